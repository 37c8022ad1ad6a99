#include "Options.h"

#include "CommandLine.h"

#include "Support/Fail.h"

#include <charconv>
#include <cmath>

namespace heddle::run {
namespace {

constexpr const char *help_header = R"(Usage: heddle-run [OPTIONS] FILE [NAME=VALUE]...

Runs the kernel in FILE, which holds Heddle's text form or an artifact; - is standard input.

Each NAME is one of the kernel's own:
  a scalar    needs a number, as in a=2.5
  an input    needs a .npy file, or a .bin file of bare little-endian, row-major elements
  an output   starts as zeros, unless it is given such a file, which is only read
  a size      is read off the files; give it, as in n=100, where they leave it open)";

constexpr const char *help_footer =
    R"(The exit status is 0, 1 if an output is not as expected, or 2 after an error.

Example: heddle-run axpy.ir a=2.5 X=x.npy Y=y.npy -o Y=result.npy --expect Y=golden.npy)";

double parse_tolerance(std::string_view option, std::string_view text) {
  double value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value) ||
      value < 0)
    fail({}, option, " takes a finite number, 0 or more, not ", quote(text));
  return value;
}

} // namespace

Options parse_options(int argc, const char *const *argv) {
  Options options;
  Tolerance &tolerance = options.tolerance;
  tools::CommandLine line(help_header, help_footer);
  line.option("--device NAME",
              R"("cpu" (the default), "check", or a GPU, such as "cuda:0" or "opencl:0")",
              options.device);
  line.option("-o NAME=FILE", "write this output to a .npy or .bin file; may be repeated",
              options.outputs);
  line.option("--expect NAME=FILE", "compare this output with a .npy or .bin file; may be repeated",
              options.expectations);
  line.option("--atol A", "let an element differ by A + R * |expected|; both are 0 by default",
              [&](const std::string &a) { tolerance.absolute = parse_tolerance("--atol", a); });
  line.option("--rtol R", "see --atol",
              [&](const std::string &r) { tolerance.relative = parse_tolerance("--rtol", r); });
  line.flag("--time", "run the kernel many times more, and print how long a run takes",
            options.time);
  line.compile_options(options.compile, &options.has_compile_option);
  line.flag("--devices", "list this machine's devices", options.list_devices);
  std::vector<std::string> operands = line.parse(argc, argv);
  if (options.list_devices) return options;

  if (operands.empty())
    fail({}, "no kernel: name a file, or - for standard input; --help says more");
  options.input = operands[0];
  options.arguments.assign(operands.begin() + 1, operands.end());
  return options;
}

} // namespace heddle::run
