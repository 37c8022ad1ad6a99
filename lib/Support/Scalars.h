// Scalars of a type known only at run time. Nothing here depends on the thread's floating-point
// modes.
#pragma once

#include "heddle/Support/DType.h"

#include <array>
#include <bit>
#include <optional>

namespace heddle {

inline constexpr std::array all_dtypes = {
#define HEDDLE_DTYPE(name, ...) name,
#include "heddle/Support/DTypes.def"
};

/// A scalar of any type: 0 or 1, an integer extended by its own sign, or a float's encoding
/// extended with zeros.
using Bits = uint64_t;

template <Scalar T> constexpr Bits to_bits(T value) {
  if constexpr (!Number<T>)
    return value.bits;
  else if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<uint32_t>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<uint64_t>(value);
  else
    return Bits(value); // NOLINT(bugprone-signed-char-misuse): extending the sign is the point
}

template <Scalar T> constexpr T from_bits(Bits value) {
  if constexpr (!Number<T>)
    return std::bit_cast<T>(decltype(T::bits)(value));
  else if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(uint32_t(value));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(value);
  else
    return T(value);
}

/// Calls `action` with a zero of the C++ type that stands for `type`.
template <class Action> constexpr decltype(auto) with_type(DType type, Action &&action) {
  switch (type) {
#define HEDDLE_DTYPE(name, kind, Host, ...)                                                        \
  case name: return action(Host());
#include "heddle/Support/DTypes.def"
  }
  return action(double());
}

constexpr int bytes(DType type) { return bits(type) / 8; }

/// True for the floats that are computed in f32 and then rounded.
constexpr bool is_short_float(DType type) { return is_float(type) && bits(type) < 32; }

/// How many bits of a float's encoding lie below its exponent.
constexpr int fraction_bits(DType type) {
  switch (type) {
#define HEDDLE_FLOAT(name, Format, ...)                                                            \
  case name: return detail::Format::fraction_bits;
#include "heddle/Support/DTypes.def"
  default: return 0;
  }
}

/// The exponent of a float's largest power of two, which is also its bias.
constexpr int highest_exponent(DType type) {
  return (1 << (bits(type) - fraction_bits(type) - 2)) - 1;
}

constexpr DType integer_type(int width, bool sign) {
  return DType(int(sign ? i8 : u8) + std::countr_zero(unsigned(width / 8)));
}

/// Keeps the low bits of `raw` that `type` has room for.
constexpr Bits wrap(DType type, uint64_t raw) {
  return with_type(type, [&]<class T>(T) { return to_bits(from_bits<T>(raw)); });
}

namespace detail {

/// The least and the greatest value; for a float, the infinities.
HEDDLE_API Bits lowest_bits(DType);
HEDDLE_API Bits highest_bits(DType);

/// What `cast` gives.
HEDDLE_API Bits cast_bits(DType to, DType from, Bits);

/// A C++ number as a `to`. Nothing if an integer does not fit, a finite number would become
/// infinite, or a floating number would become an integer. Only 0 and 1 fit a boolean, and a `bool`
/// is nothing else.
HEDDLE_API std::optional<Bits> convert_number(DType to, DType from, Bits);

/// The shortest text that reads back as this value: "true", "-3", "0.1", "1e+30", "inf".
HEDDLE_API std::string number_text(DType, Bits);

/// Any number as the nearest double.
inline double real_value(DType type, Bits value) {
  return from_bits<double>(cast_bits(f64, type, value));
}

} // namespace detail

using detail::cast_bits;
using detail::convert_number;
using detail::highest_bits;
using detail::lowest_bits;
using detail::number_text;
using detail::real_value;

} // namespace heddle
