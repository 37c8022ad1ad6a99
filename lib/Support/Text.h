// Putting messages together.
#pragma once

#include "heddle/Support/Export.h"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace heddle::detail {

/// Joins strings, characters, integers and anything that has a `to_string`.
template <class... Parts> std::string concat(const Parts &...parts) {
  std::string text;
  [[maybe_unused]] auto append = [&]<class Part>(const Part &part) {
    using std::to_string;
    if constexpr (std::is_convertible_v<Part, std::string_view> || std::is_same_v<Part, char>)
      text += part;
    else
      text += to_string(part);
  };
  (append(parts), ...);
  return text;
}

template <class List> std::string comma_separated(const List &items) {
  std::string text;
  for (const auto &item : items) text += concat(text.empty() ? "" : ", ", item);
  return text;
}

/// Returns the name with its control characters escaped.
HEDDLE_API std::string on_one_line(std::string_view name);
/// A user's name between two `mark`s, with marks, backslashes and control characters escaped.
HEDDLE_API std::string quote(std::string_view name, char mark = '\'');

/// Replaces each "{}" with the next value. If a name within the message contains "{}", its opening
/// brace must be written as `\x7b`, which this turns back into a brace.
HEDDLE_API std::string fill_in(std::string_view message, std::span<const int64_t> values);
HEDDLE_API size_t count_blanks(std::string_view message);

} // namespace heddle::detail

namespace heddle {
using detail::comma_separated;
using detail::concat;
using detail::count_blanks;
using detail::fill_in;
using detail::quote;
} // namespace heddle
