#include "Options.h"

#include "CommandLine.h"

#include "Backends/Backend.h"
#include "Support/Fail.h"

#include <unistd.h>

namespace heddle::opt {
namespace {

constexpr const char *help_header = R"(Usage: heddle-opt [OPTIONS] FILE

Reads a function in Heddle's text form from FILE, or from standard input if FILE is -,
runs passes on it and prints the result.)";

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

Options parse_options(int argc, const char *const *argv) {
  Options options;
  std::string passes;
  tools::CommandLine line(help_header);
  line.option("--pass A,B", R"(run these passes in order; "default" is the target's pipeline)",
              [&](const std::string &list) { passes += list + ','; });
  line.option("--target NAME",
              R"("cpu" (the default) or a chip, such as "cpu:x86-64-v3", "cuda:sm_90" or "opencl")",
              [&](const std::string &name) { options.target = Target::parse(name); });
  line.choice("--emit FORM",
              R"("ir", the text form (the default); or compile to "llvm", "asm" or an)"
              "\n\"artifact\", which heddle-run and Kernel::load run",
              {"ir", "llvm", "asm", "artifact"}, [&](size_t index) { options.emit = Emit(index); });
  line.option("-o FILE", "write to FILE, not to standard output", options.output);
  line.compile_options(options.compile);
  line.option("--without-workaround NAME",
              R"(let a known fault of the back end show in "llvm" or "asm", for tests)",
              options.without_workarounds);
  line.flag("--print-after-all", "print the function after each pass, to standard error",
            options.print_after_all);
  line.flag("--time-passes", "print the time that each pass takes, to standard error",
            options.time_passes);
  line.flag("--remarks", "print the compiler's remarks, to standard error", options.remarks);
  line.flag("--split-input-file", R"(treat the parts between lines "// -----" as separate files)",
            options.split_input_file);
  line.flag("--list-passes", "list the passes", options.list_passes);
  std::vector<std::string> files = line.parse(argc, argv);
  if (options.list_passes) return options;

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
