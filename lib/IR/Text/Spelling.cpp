#include "IR/Text/Spelling.h"

#include "Support/Text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace heddle::ir {
namespace {

/// Nothing unless all of the text is a T.
template <class T, class... Base> std::optional<T> read_all(std::string_view text, Base... base) {
  T value{};
  const char *begin = std::to_address(text.begin()), *end = begin + text.size();
  auto [stop, error] = std::from_chars(begin, end, value, base...);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

std::optional<Bits> read_encoding(DType type, std::string_view hex_digits) {
  auto raw = read_all<uint64_t>(hex_digits, 16);
  if (!raw || int(std::bit_width(*raw)) > bits(type)) return std::nullopt;
  return wrap(type, *raw);
}

Bits plain_nan(DType type) { return highest_bits(type) | Bits(1) << (fraction_bits(type) - 1); }

bool is_nan(DType type, Bits value) {
  return is_float(type) && std::isnan(real_value(type, value));
}

} // namespace

std::string spell_name(std::string_view name) {
  bool plain = !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word);
  return plain && name != "true" && name != "false" ? std::string(name) : quote(name, '"');
}

std::optional<Type> read_type(std::string_view text) {
  size_t x = text.find('x');
  auto element = std::ranges::find(all_dtypes, text.substr(0, x),
                                   [](DType type) { return heddle::to_string(type); });
  if (element == all_dtypes.end()) return std::nullopt;
  if (x == std::string_view::npos) return *element;
  auto lanes = read_all<int>(text.substr(x + 1));
  if (!lanes || *lanes < 2) return std::nullopt;
  return Type(*element, *lanes);
}

std::string spell_literal(DType type, Bits value) {
  if (!is_nan(type, value)) return number_text(type, value);
  if (value == plain_nan(type)) return "nan";
  char digits[16];
  return "0x" + std::string(digits, std::to_chars(digits, std::end(digits), value, 16).ptr);
}

std::optional<Bits> read_literal(DType type, std::string_view text) {
  return with_type(type, [&]<class T>(T) -> std::optional<Bits> {
    if constexpr (std::is_same_v<T, bool>) {
      if (text != "true" && text != "false") return std::nullopt;
      return text == "true";
    } else {
      if (text.starts_with("0x")) return read_encoding(type, text.substr(2));
      if (is_float(type) && text == "nan") return plain_nan(type);
      using Read = std::conditional_t<Number<T>, T, double>;
      auto value = read_all<Read>(text);
      // The C++ library has more spellings of NaN, but does not promise their bits.
      if (!value || is_nan(dtype_of<Read>, to_bits(*value))) return std::nullopt;
      std::optional<Bits> number = convert_number(type, dtype_of<Read>, to_bits(*value));
      bool vanishes = number && *value != 0 && real_value(type, *number) == 0;
      return vanishes ? std::nullopt : number;
    }
  });
}

} // namespace heddle::ir
