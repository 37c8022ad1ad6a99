#include "Backends/OpenClC/Helpers.h"

#include "Runtime/Drivers/OpenCl/Arguments.h"
#include "Support/Fail.h"

#include <algorithm>

namespace heddle::codegen::clc {
namespace {

struct HelperRow {
  std::string_view key, name, definition;
};

constexpr HelperRow helper_rows[] = {
#define HELPER(key, name, definition) {#key, name, definition},
#include "Backends/OpenClC/Helpers.def"
#undef HELPER
};

/// The head of Helpers.def lists the placeholders.
std::string placeholder(std::string_view name, DType type, DType source) {
  if (name == "T") return type_name(type);
  if (name == "S") return type_name(source);
  if (name == "TYPE") return to_string(type);
  if (name == "SOURCE") return to_string(source);
  if (name == "U") return type_name(integer_type(bits(type), false));
  if (name == "W") return type_name(bits(type) == 64 ? u64 : u32);
  if (name == "BITS") return concat(bits(type));
  if (name == "LOWEST") return literal(type, lowest_bits(type)).text;
  if (name == "HIGHEST") return literal(type, highest_bits(type)).text;
  if (name == "LIMIT")
    return concat("0x1p", bits(type) - is_signed(type), source == f32 ? "f" : "");
  if (name == "EXACT") return detail::cl::exact_division_macro;
  if (name == "CLANGFMA") return detail::cl::clang_fma_macro;
  if (name == "MOVES") return detail::cl::moved_accesses_macro;
  internal_error("Helpers.def has no placeholder ", name);
}

} // namespace

bool Helpers::has(std::string_view key) {
  return std::ranges::count(helper_rows, key, &HelperRow::key) != 0;
}

Code Helpers::call(std::string_view key, DType type, const std::vector<Code> &arguments,
                   std::optional<DType> source) {
  return clc::call(instantiate(key, type, source.value_or(type)), arguments);
}

void Helpers::define(const std::string &name, const std::function<std::string()> &write) {
  if (!defined_.insert(name).second) return;
  // Writing it first defines the helpers that it calls.
  std::string definition = write();
  text_ += definition + '\n';
}

std::string Helpers::instantiate(std::string_view key, DType type, DType source) {
  const auto *row = std::ranges::find(helper_rows, key, &HelperRow::key);
  if (row == std::end(helper_rows)) internal_error("Helpers.def has no row ", key);
  std::string name = expand(row->name, type, source);
  define(name, [&] { return expand(row->definition, type, source); });
  return name;
}

std::string Helpers::expand(std::string_view pattern, DType type, DType source) {
  std::string text;
  for (size_t mark; (mark = pattern.find_first_of("$@")) != std::string_view::npos;) {
    bool is_call = pattern[mark] == '@';
    size_t end = is_call ? pattern.find('(', mark)
                         : pattern.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ", mark + 1);
    end = std::min(end, pattern.size());
    std::string_view name = pattern.substr(mark + 1, end - mark - 1);
    text += pattern.substr(0, mark);
    text += is_call ? instantiate(name, type, source) : placeholder(name, type, source);
    pattern.remove_prefix(end);
  }
  return concat(text, pattern);
}

} // namespace heddle::codegen::clc
