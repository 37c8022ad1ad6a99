// Conversions to floats in integer arithmetic. The hardware's depend on the thread's rounding mode,
// flush subnormals if the thread says so, and may trap. Nothing here is public.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace heddle::detail {

/// Any number, exactly: `digits` / 2^63 * 2^`exponent`.
struct Unpacked {
  /// The exponent of an infinity or a NaN. Its negation is that of 0.
  static constexpr int beyond = 1 << 20;

  /// The number `magnitude` * 2^`scale`.
  static constexpr Unpacked of(bool is_negative, uint64_t magnitude, int scale) {
    if (magnitude == 0) return {is_negative, 0, -beyond};
    int zeros = std::countl_zero(magnitude);
    return {is_negative, magnitude << zeros, 63 - zeros + scale};
  }

  constexpr bool is_finite() const { return exponent != beyond; }
  constexpr bool is_nan() const { return !is_finite() && digits << 1 != 0; }

  bool is_negative;
  uint64_t digits; ///< The top bit is set, unless the number is 0. A NaN's payload follows it.
  int exponent;
};

/// An IEEE 754 binary format of `width` bits, of which `fraction` lie below the exponent.
template <int width, int fraction> struct FloatFormat {
  static constexpr int fraction_bits = fraction;
  static constexpr int bias = (1 << (width - fraction - 2)) - 1;
  static constexpr uint64_t sign_bit = uint64_t(1) << (width - 1);
  static constexpr uint64_t hidden_bit = uint64_t(1) << fraction;
  static constexpr uint64_t infinity = sign_bit - hidden_bit;

  static constexpr Unpacked decode(uint64_t encoding) {
    bool is_negative = (encoding & sign_bit) != 0;
    uint64_t low = encoding % hidden_bit, digits = (hidden_bit + low) << (63 - fraction);
    int biased = int(encoding % sign_bit >> fraction);
    if (biased == 0) return Unpacked::of(is_negative, low, 1 - bias - fraction);
    return {is_negative, digits, biased > 2 * bias ? Unpacked::beyond : biased - bias};
  }

  /// Rounds to nearest, with ties to even. A NaN becomes quiet; a 16-bit one loses its payload.
  static constexpr uint64_t encode(const Unpacked &number) {
    uint64_t sign = number.is_negative ? sign_bit : 0;
    if (number.is_nan()) {
      uint64_t payload = width > 16 ? (number.digits >> (63 - fraction)) % hidden_bit : 0;
      return sign | infinity | hidden_bit / 2 | payload;
    }
    if (number.exponent > bias) return sign | infinity;

    // A subnormal is written with the least normal exponent, and so keeps fewer digits.
    int written = number.exponent < 1 - bias ? 1 - bias : number.exponent;
    int dropped = 63 - fraction + written - number.exponent;
    if (dropped > 64) return sign;
    uint64_t kept = number.digits >> 1 >> (dropped - 1), rest = number.digits << (64 - dropped);
    bool rounds_up = rest > (uint64_t(1) << 63) - kept % 2;
    // The hidden bit adds 1 to the exponent, and so does a carry out of the fraction.
    return sign | ((uint64_t(written + bias - 1) << fraction) + kept + rounds_up);
  }
};

using Binary16 = FloatFormat<16, 10>;
using Brain16 = FloatFormat<16, 7>;
using Binary32 = FloatFormat<32, 23>;
using Binary64 = FloatFormat<64, 52>;

template <class T> constexpr Unpacked unpack(T number) {
  if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    auto raw = uint64_t(+number);
    bool is_negative = std::is_signed_v<T> && raw >> 63 != 0;
    return Unpacked::of(is_negative, is_negative ? 0 - raw : raw, 0);
  } else if constexpr (std::is_same_v<T, float>) {
    return Binary32::decode(std::bit_cast<uint32_t>(number));
  } else if constexpr (std::is_same_v<T, double>) {
    return Binary64::decode(std::bit_cast<uint64_t>(number));
  } else {
    static_assert(std::numeric_limits<long double>::digits == 64,
                  "a long double must have the 80-bit extended format");
    struct Extended {
      uint64_t digits;
      uint16_t sign_and_exponent;
      unsigned char padding[6];
    };
    auto parts = std::bit_cast<Extended>(static_cast<long double>(number));
    bool is_negative = parts.sign_and_exponent >> 15 != 0;
    int biased = parts.sign_and_exponent & 0x7fff;
    if (biased == 0x7fff) return {is_negative, parts.digits, Unpacked::beyond};
    return Unpacked::of(is_negative, parts.digits, (biased == 0 ? 1 : biased) - 0x3fff - 63);
  }
}

/// The encoding of the `double` that is nearest to a floating number.
template <class T> constexpr uint64_t nearest_double(T number) {
  if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<uint64_t>(number);
  else
    return Binary64::encode(unpack(number));
}

} // namespace heddle::detail
