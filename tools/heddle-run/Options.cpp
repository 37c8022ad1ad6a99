#include "Options.h"

#include "CommandLine.h"

#include "Support/Fail.h"

#include <charconv>
#include <cmath>

namespace heddle::run {

const std::string_view usage = R"(Usage: heddle-run [OPTIONS] FILE [NAME=VALUE]...

Runs the kernel in FILE, which holds Heddle's text form or an artifact; - is standard input.

Each NAME is one of the kernel's own:
  a scalar    needs a number, as in a=2.5
  an input    needs a .npy file, or a .bin file of bare little-endian, row-major elements
  an output   starts as zeros, unless it is given such a file, which is only read
  a size      is read off the files; give it, as in n=100, where they leave it open

  --device=NAME       "cpu" (the default), "check", or a GPU, such as "cuda:0"
  -o NAME=FILE        write this output to a .npy or .bin file; may be repeated
  --expect NAME=FILE  compare this output with a .npy or .bin file; may be repeated
  --atol=A            let an element differ by A + R * |expected|; both are 0 by default
  --rtol=R            see --atol
  --time              run the kernel many times more, and print how long a run takes
  --no-contract       do not fuse products into sums
  --fast-math         allow inexact rewrites of floating-point arithmetic
  --no-insert-barriers
                      keep only the author's barriers
  --warp-size=32|64   the lanes of a warp; 32 by default
  --devices           list this machine's devices
  -h, --help          print this help

The exit status is 0, 1 if an output is not as expected, or 2 after an error.

Example: heddle-run axpy.ir a=2.5 X=x.npy Y=y.npy -o Y=result.npy --expect Y=golden.npy
)";

namespace {

double parse_tolerance(std::string_view option, std::string_view text) {
  double value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value) ||
      value < 0)
    fail({}, option, " takes a finite number, 0 or more, not ", quote(text));
  return value;
}

} // namespace

Options parse_options(std::span<const char *const> arguments) {
  Options options;
  std::vector<std::string_view> operands;
  for (tools::CommandLine next(arguments); !next.empty();) {
    if (auto name = next.value("--device"))
      options.device = *name;
    else if (auto output = next.value("-o"))
      options.outputs.push_back(*output);
    else if (auto golden = next.value("--expect"))
      options.expectations.push_back(*golden);
    else if (auto absolute = next.value("--atol"))
      options.tolerance.absolute = parse_tolerance("--atol", *absolute);
    else if (auto relative = next.value("--rtol"))
      options.tolerance.relative = parse_tolerance("--rtol", *relative);
    else if (next.flag("--time"))
      options.time = true;
    else if (next.flag("--devices"))
      options.list_devices = true;
    else if (next.flag("--help") || next.flag("-h"))
      options.help = true;
    else if (next.compile_option(options.compile))
      options.has_compile_option = true;
    else
      operands.push_back(next.operand());
  }
  if (options.help || options.list_devices) return options;

  if (operands.empty())
    fail({}, "no kernel: name a file, or - for standard input; --help says more");
  options.input = operands[0];
  options.arguments.assign(operands.begin() + 1, operands.end());
  return options;
}

} // namespace heddle::run
