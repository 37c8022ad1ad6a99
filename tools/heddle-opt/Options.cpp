#include "Options.h"

#include "CommandLine.h"

#include "Backends/Backend.h"
#include "Support/Fail.h"

#include <unistd.h>

namespace heddle::opt {

const std::string_view usage = R"(Usage: heddle-opt [OPTIONS] FILE

Reads a function in Heddle's text form from FILE, or from standard input if FILE is -,
runs passes on it and prints the result.

  --pass=A,B          run these passes in order; "default" is the target's whole pipeline
  --target=NAME       "cpu" (the default) or a chip, such as "cpu:x86-64-v3"
  --emit=FORM         "ir", the text form (the default); or compile to "llvm", "asm" or an
                      "artifact", which heddle-run and Kernel::load run
  -o FILE             write to FILE, not to standard output
  --no-contract       do not fuse products into sums
  --fast-math         allow inexact rewrites of floating-point arithmetic
  --no-insert-barriers
                      keep only the author's barriers
  --warp-size=32|64   the lanes of a warp; 32 by default
  --without-workaround=NAME
                      let a known fault of the back end show in "llvm" or "asm", for tests
  --print-after-all   print the function after each pass, to standard error
  --time-passes       print the time that each pass takes, to standard error
  --remarks           print the compiler's remarks, to standard error
  --split-input-file  cut the input at each line "// -----", and treat the parts separately
  --list-passes       list the passes
  -h, --help          print this help
)";

namespace {

Emit parse_emit(std::string_view name) {
  if (name == "ir") return Emit::Ir;
  if (name == "llvm") return Emit::Llvm;
  if (name == "asm") return Emit::Asm;
  if (name == "artifact") return Emit::Artifact;
  fail({}, "--emit takes ir, llvm, asm or artifact, not ", quote(name));
}

ir::Pipeline parse_passes(std::string_view list, const Target &target) {
  ir::Pipeline pipeline;
  while (!list.empty()) {
    std::string_view name = list.substr(0, list.find(','));
    list.remove_prefix(std::min(name.size() + 1, list.size()));
    ir::Pipeline next =
        name == "default" ? codegen::pipeline_for(target) : ir::parse_pipeline(name);
    pipeline.insert(pipeline.end(), next.begin(), next.end());
  }
  return pipeline;
}

} // namespace

Options parse_options(std::span<const char *const> arguments) {
  Options options;
  std::string passes;
  std::vector<std::string_view> files;
  for (tools::CommandLine next(arguments); !next.empty();) {
    if (auto list = next.value("--pass"))
      passes += concat(*list, ',');
    else if (auto name = next.value("--target"))
      options.target = Target::parse(*name);
    else if (auto form = next.value("--emit"))
      options.emit = parse_emit(*form);
    else if (auto path = next.value("-o"))
      options.output = *path;
    else if (auto workaround = next.value("--without-workaround"))
      options.without_workarounds.emplace_back(*workaround);
    else if (next.flag("--print-after-all"))
      options.print_after_all = true;
    else if (next.flag("--time-passes"))
      options.time_passes = true;
    else if (next.flag("--remarks"))
      options.remarks = true;
    else if (next.flag("--split-input-file"))
      options.split_input_file = true;
    else if (next.flag("--list-passes"))
      options.list_passes = true;
    else if (next.flag("--help") || next.flag("-h"))
      options.help = true;
    else if (!next.compile_option(options.compile))
      files.push_back(next.operand());
  }
  if (options.help || options.list_passes) return options;

  if (files.empty()) fail({}, "no input: name a file, or - for standard input; --help says more");
  if (files.size() > 1)
    fail({}, "more than one input: ", quote(files[0]), " and ", quote(files[1]));
  if (options.emit == Emit::Artifact && options.split_input_file)
    fail({}, "an artifact holds one function, so it cannot be made with --split-input-file");
  if (options.emit == Emit::Artifact && options.output == "-" && isatty(STDOUT_FILENO))
    fail({}, "an artifact is not text; name a file for it with -o");
  if (!options.without_workarounds.empty() && options.emit != Emit::Llvm &&
      options.emit != Emit::Asm)
    fail({}, "--without-workaround gives wrong code, so it needs --emit=llvm or --emit=asm");
  options.input = files[0];
  options.passes = parse_passes(passes, options.target);
  return options;
}

} // namespace heddle::opt
