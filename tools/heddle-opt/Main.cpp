// heddle-opt: runs passes on the text form. docs/tools.md describes it.
#include "Files.h"
#include "Options.h"

#include "Backends/Backend.h"
#include "IR/Text/Parse.h"
#include "Support/Fail.h"
#include "Transforms/PassRunner.h"

#include <chrono>
#include <iomanip>
#include <iostream>

namespace heddle::opt {
namespace {

constexpr std::string_view separator = "// -----";

struct Part {
  std::string_view text;
  int first_line;
};

std::vector<Part> split(std::string_view text) {
  std::vector<Part> parts;
  size_t part_begin = 0;
  int first_line = 1, line = 1;
  for (size_t begin = 0; begin < text.size(); ++line) {
    size_t end = std::min(text.find('\n', begin), text.size());
    std::string_view content = text.substr(begin, end - begin);
    if (content.substr(0, content.find_last_not_of(" \t\r") + 1) == separator) {
      parts.push_back({text.substr(part_begin, begin - part_begin), first_line});
      part_begin = begin;
      first_line = line;
    }
    begin = end + 1;
  }
  parts.push_back({text.substr(part_begin), first_line});
  return parts;
}

void report_time(std::string_view step, double seconds) {
  std::cerr << std::fixed << std::setprecision(3) << std::setw(10) << seconds * 1e3 << " ms  "
            << step << '\n';
}

Function run_passes(const Function &function, const ir::Pipeline &passes, ir::PassContext &context,
                    const Options &options) {
  auto observe = [&](const ir::Pass &pass, const Function &output, double seconds) {
    if (options.print_after_all) std::cerr << "// after " << pass.name << '\n' << to_string(output);
    if (options.time_passes) report_time(pass.name, seconds);
  };
  return ir::run_pipeline(function, passes, context, observe);
}

template <class Action>
std::string timed(std::string_view step, const Options &options, const Action &action) {
  auto start = std::chrono::steady_clock::now();
  std::string result = action();
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (options.time_passes) report_time(step, elapsed.count());
  return result;
}

std::string artifact_bytes(const Function &function, const Options &options) {
  std::vector<std::byte> bytes = compile_for(function, options.target, options.compile).save();
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

std::string process(const Function &input, const Options &options) {
  ir::PassContext context{.target = options.target,
                          .contract = options.compile.contract,
                          .fast_math = options.compile.fast_math,
                          .insert_barriers = options.compile.insert_barriers,
                          .bounds_checks = options.compile.bounds_checks,
                          .warp_size = options.compile.cpu_warp_size};
  Function function = run_passes(input, options.passes, context, options), lowered = function;
  // compile_for runs the pipeline itself, but shows nothing of it.
  bool reports = options.print_after_all || options.time_passes || options.remarks;
  if (options.emit == Emit::Artifact ? reports : options.emit != Emit::Ir)
    lowered = run_passes(function, codegen::pipeline_for(options.target), context, options);
  if (options.remarks)
    for (const std::string &remark : context.remarks) std::cerr << remark << '\n';

  if (options.emit == Emit::Ir) return to_string(function);
  if (options.emit == Emit::Artifact)
    return timed("the whole artifact", options, [&] { return artifact_bytes(function, options); });
  codegen::Request request{.function = lowered,
                           .target = options.target,
                           .without_workarounds = options.without_workarounds};
  return timed("code generation", options, [&] {
    using enum codegen::Listing;
    return codegen::backend_for(options.target)
        .listing(request, options.emit == Emit::Llvm ? LlvmIr : Assembly);
  });
}

/// Gives false if any part of the input was refused.
bool process_file(const Options &options) {
  std::string text = tools::read_input(options.input, ir::max_text_bytes), output;
  Location file(options.input == "-" ? "<stdin>" : options.input, 1);
  bool succeeded = true;
  for (Part part : options.split_input_file ? split(text) : std::vector<Part>{{text, 1}}) {
    try {
      std::string result = process(ir::parse_at(part.text, file.at(part.first_line)), options);
      if (!output.empty()) output += concat(separator, '\n');
      output += result;
    } catch (const Error &error) {
      std::cerr << error.what() << '\n';
      succeeded = false;
    }
  }
  // A failure must not replace a good file, which may be the input.
  if (succeeded || options.output == "-") tools::write_output(options.output, output);
  return succeeded;
}

std::string pass_list() {
  std::string text;
  for (const ir::Pass &pass : ir::all_passes()) {
    size_t gap = 18 - std::min<size_t>(pass.name.size(), 16);
    text += concat(pass.name, std::string(gap, ' '), pass.summary, '\n');
  }
  return text;
}

bool run(const Options &options) {
  if (!options.list_passes) return process_file(options);
  tools::write_output("-", pass_list());
  return true;
}

} // namespace
} // namespace heddle::opt

int main(int argc, char **argv) {
  try {
    return heddle::opt::run(heddle::opt::parse_options(argc, argv)) ? 0 : 1;
  } catch (const heddle::Error &error) {
    std::cerr << "heddle-opt: " << error.what() << '\n';
  } catch (const std::bad_alloc &) {
    std::cerr << "heddle-opt: error: out of memory\n";
  }
  return 1;
}
