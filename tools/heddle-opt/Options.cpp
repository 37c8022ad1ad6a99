#include "Options.h"

#include "Support/Fail.h"

#include <optional>

namespace heddle::opt {

const std::string_view usage = R"(Usage: heddle-opt [OPTIONS] FILE

Reads a function in Heddle's text form from FILE, or from standard input if FILE is -,
runs passes on it and prints the result.

  --pass=A,B          run these passes in order; "default" is the target's whole pipeline
  --target=NAME       "cpu" (the default) or a chip, such as "cpu:x86-64-v3"
  --emit=ir|llvm|asm  print the text form (the default), or compile to LLVM IR or assembly
  -o FILE             write to FILE, not to standard output
  --no-contract       do not fuse products into sums
  --fast-math         allow inexact rewrites of floating-point arithmetic
  --no-insert-barriers
                      keep only the author's barriers
  --warp-size=32|64   the lanes of a warp; 32 by default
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
  fail({}, "--emit takes ir, llvm or asm, not ", quote(name));
}

int parse_warp_size(std::string_view lanes) {
  if (lanes != "32" && lanes != "64") fail({}, "--warp-size takes 32 or 64, not ", quote(lanes));
  return lanes == "32" ? 32 : 64;
}

ir::Pipeline parse_passes(std::string_view list, const Target &target) {
  ir::Pipeline pipeline;
  while (!list.empty()) {
    std::string_view name = list.substr(0, list.find(','));
    list.remove_prefix(std::min(name.size() + 1, list.size()));
    ir::Pipeline next = name == "default" ? ir::pipeline_for(target) : ir::parse_pipeline(name);
    pipeline.insert(pipeline.end(), next.begin(), next.end());
  }
  return pipeline;
}

/// The arguments that are yet to be read.
class Arguments {
public:
  explicit Arguments(std::span<const char *const> rest) : rest_(rest) {}

  bool empty() const { return rest_.empty(); }

  std::string_view take() {
    std::string_view first = rest_.front();
    rest_ = rest_.subspan(1);
    return first;
  }

  bool flag(std::string_view name) {
    if (rest_.front() != name) return false;
    take();
    return true;
  }

  /// "--name=value" or "--name value".
  std::optional<std::string_view> value(std::string_view name) {
    if (std::string_view(rest_.front()).starts_with(concat(name, '=')))
      return take().substr(name.size() + 1);
    if (!flag(name)) return std::nullopt;
    if (empty()) fail({}, name, " needs a value");
    return take();
  }

private:
  std::span<const char *const> rest_;
};

} // namespace

Options parse_options(std::span<const char *const> arguments) {
  Options options;
  std::string passes;
  std::vector<std::string_view> files;
  for (Arguments next(arguments); !next.empty();) {
    if (auto list = next.value("--pass"))
      passes += concat(*list, ',');
    else if (auto name = next.value("--target"))
      options.context.target = Target::parse(*name);
    else if (auto form = next.value("--emit"))
      options.emit = parse_emit(*form);
    else if (auto path = next.value("-o"))
      options.output = *path;
    else if (auto size = next.value("--warp-size"))
      options.context.warp_size = parse_warp_size(*size);
    else if (next.flag("--no-insert-barriers"))
      options.context.insert_barriers = false;
    else if (next.flag("--no-contract"))
      options.context.contract = false;
    else if (next.flag("--fast-math"))
      options.context.fast_math = true;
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
    else
      files.push_back(next.take());
  }
  for (std::string_view file : files)
    if (file.starts_with('-') && file != "-")
      fail({}, "unknown option ", quote(file), "; --help lists the options");
  if (options.help || options.list_passes) return options;

  if (files.empty()) fail({}, "no input: name a file, or - for standard input; --help says more");
  if (files.size() > 1)
    fail({}, "more than one input: ", quote(files[0]), " and ", quote(files[1]));
  options.input = files[0];
  options.passes = parse_passes(passes, options.context.target);
  return options;
}

} // namespace heddle::opt
