#include "CommandLine.h"

#include "Support/Fail.h"

namespace heddle::tools {
namespace {

int parse_warp_size(std::string_view lanes) {
  if (lanes != "32" && lanes != "64") fail({}, "--warp-size takes 32 or 64, not ", quote(lanes));
  return lanes == "32" ? 32 : 64;
}

} // namespace

bool CommandLine::flag(std::string_view name) {
  if (rest_.front() != name) return false;
  take();
  return true;
}

std::optional<std::string_view> CommandLine::value(std::string_view name) {
  if (std::string_view(rest_.front()).starts_with(concat(name, '=')))
    return take().substr(name.size() + 1);
  if (!flag(name)) return std::nullopt;
  if (empty()) fail({}, name, " needs a value");
  return take();
}

bool CommandLine::compile_option(CompileOptions &options) {
  if (auto lanes = value("--warp-size"))
    options.cpu_warp_size = parse_warp_size(*lanes);
  else if (flag("--no-insert-barriers"))
    options.insert_barriers = false;
  else if (flag("--no-contract"))
    options.contract = false;
  else if (flag("--fast-math"))
    options.fast_math = true;
  else
    return false;
  return true;
}

std::string_view CommandLine::operand() {
  std::string_view first = take();
  if (first.starts_with('-') && first != "-")
    fail({}, "unknown option ", quote(first), "; --help lists the options");
  return first;
}

std::string_view CommandLine::take() {
  std::string_view first = rest_.front();
  rest_ = rest_.subspan(1);
  return first;
}

} // namespace heddle::tools
