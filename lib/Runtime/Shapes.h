// Arithmetic on shapes, where any product may overflow.
#pragma once

#include "Support/Text.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

namespace heddle::detail {

/// `factor` times the product of `extents`, none of them negative. Nothing if that overflows.
inline std::optional<int64_t> product(std::span<const int64_t> extents, int64_t factor = 1) {
  if (std::ranges::count(extents, 0) != 0) return 0;
  for (int64_t extent : extents)
    if (__builtin_mul_overflow(factor, extent, &factor)) return std::nullopt;
  return factor;
}

/// "{2, 3}"
template <class Items> std::string braced(const Items &items) {
  std::string text;
  for (const auto &item : items) text += concat(text.empty() ? "" : ", ", item);
  return concat('{', text, '}');
}

/// "1 element", "2 elements"
inline std::string counted(int64_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

} // namespace heddle::detail
