// The 16-bit floats, for the host's side of a tensor or an argument. Arithmetic on them is done in
// `float`.
#pragma once

#include "heddle/Support/Rounding.h"

namespace heddle {

/// IEEE 754 binary16: 11 significant bits, up to 65504.
struct float16 { // NOLINT(readability-identifier-naming): named as a built-in type is
  uint16_t bits;

  float16() = default;
  /// Rounds once, as `cast` does.
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr explicit float16(T number)
      : bits(uint16_t(detail::Binary16::encode(detail::unpack(number)))) {}
  constexpr explicit float16(float number)
      : bits(uint16_t(detail::Binary16::encode(detail::unpack(number)))) {}

  constexpr operator float() const {
    uint32_t sign = (bits & 0x8000u) << 16, magnitude = bits & 0x7fffu;
    // This product is exact and is no subnormal, so the thread's modes do not matter.
    if (magnitude < 0x400) return float(magnitude) * (sign ? -0x1p-24f : 0x1p-24f);
    uint32_t more_bias = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
    return std::bit_cast<float>(sign | ((magnitude << 13) + (more_bias << 23)));
  }
};

/// The upper half of a `float`: its range, and 8 significant bits.
struct bfloat16 { // NOLINT(readability-identifier-naming)
  uint16_t bits;

  bfloat16() = default;
  /// Rounds once, as `cast` does.
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr explicit bfloat16(T number)
      : bits(uint16_t(detail::Brain16::encode(detail::unpack(number)))) {}
  constexpr explicit bfloat16(float number)
      : bits(uint16_t(detail::Brain16::encode(detail::unpack(number)))) {}

  constexpr operator float() const { return std::bit_cast<float>(uint32_t(bits) << 16); }
};

} // namespace heddle
