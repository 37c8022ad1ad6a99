// The 16-bit floats, for the host's side of a tensor or an argument. Arithmetic on them is done in
// `float`.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace heddle {

namespace detail {

/// The nearest 16-bit float with that many bits of fraction, with ties to even.
template <int fraction, class T> constexpr uint16_t nearest_encoding(T number) {
  constexpr int bias = (1 << (14 - fraction)) - 1;
  constexpr uint64_t infinity = 0x7fff >> fraction << fraction, hidden_bit = uint64_t(1) << 52;
  auto value = double(number);
  auto raw = std::bit_cast<uint64_t>(value);
  uint64_t sign = raw >> 48 & 0x8000;
  if (value != value) return uint16_t(sign | infinity | 1 << (fraction - 1));

  // What the double could not hold still decides a tie.
  if constexpr (sizeof(T) >= 8 && !std::is_same_v<T, double>)
    if (long double exact = number; exact != value)
      raw = (raw - (sign ? value < exact : value > exact)) | 1;

  int exponent = int(raw >> 52 & 0x7ff) - 1023 + bias, held = exponent < 1 ? 1 : exponent;
  int dropped = 52 - fraction + held - exponent;
  if (dropped > 53) return uint16_t(sign);
  uint64_t digits = raw % hidden_bit + hidden_bit;
  digits = (digits + (uint64_t(1) << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  uint64_t magnitude = (uint64_t(held - 1) << fraction) + digits;
  return uint16_t(sign | (magnitude < infinity ? magnitude : infinity));
}

} // namespace detail

/// IEEE 754 binary16: 11 significant bits, up to 65504.
struct float16 { // NOLINT(readability-identifier-naming): named as a built-in type is
  uint16_t bits;

  float16() = default;
  /// Rounds once, as `cast` does.
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr explicit float16(T number) : bits(detail::nearest_encoding<10>(number)) {}
  constexpr explicit float16(float number) : bits(detail::nearest_encoding<10>(number)) {}

  constexpr operator float() const {
    uint32_t sign = (bits & 0x8000u) << 16, magnitude = bits & 0x7fffu;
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
  constexpr explicit bfloat16(T number) : bits(detail::nearest_encoding<7>(number)) {}
  constexpr explicit bfloat16(float number) : bits(detail::nearest_encoding<7>(number)) {}

  constexpr operator float() const { return std::bit_cast<float>(uint32_t(bits) << 16); }
};

} // namespace heddle
