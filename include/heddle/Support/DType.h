#pragma once

#include "heddle/Support/Export.h"
#include "heddle/Support/Float16.h"

#include <cstdint>
#include <string>
#include <type_traits>

namespace heddle {

/// The type of a value or of a buffer's elements: boolean, i8 to i64, u8 to u64, f16, bf16, f32 or
/// f64. It is as wide as an `int` because g++ does not extend a narrower argument, and clang
/// expects that.
enum class DType : uint32_t {
#define HEDDLE_DTYPE(name, ...) name,
#include "heddle/Support/DTypes.def"
};

inline namespace types {
using enum DType;
} // namespace types

namespace detail {

struct DTypeRow {
  enum Kind : uint8_t { None, Boolean, Signed, Unsigned, Float } kind;
  uint8_t bits;
};

inline constexpr DTypeRow dtype_rows[] = {
#define HEDDLE_DTYPE(name, kind, Host, ...) {DTypeRow::kind, 8 * sizeof(Host)},
#include "heddle/Support/DTypes.def"
};
inline constexpr uint32_t dtype_count = std::extent_v<decltype(dtype_rows)>;

/// A number that is no DType has no kind and no bits.
constexpr DTypeRow row_of(DType type) {
  return uint32_t(type) < dtype_count ? dtype_rows[uint32_t(type)] : DTypeRow{};
}

/// The position of the row whose C++ type is `T`, or else `dtype_count`.
template <class T> constexpr uint32_t position_of() {
#define HEDDLE_DTYPE(name, kind, Host, ...)                                                        \
  if (std::is_same_v<T, Host>) return uint32_t(name);
#include "heddle/Support/DTypes.def"
  // Such as `char` and `long long`, which have the representation of a row's type.
  for (uint32_t i = 0; std::is_integral_v<T> && i < dtype_count; ++i)
    if (dtype_rows[i].kind == (std::is_signed_v<T> ? DTypeRow::Signed : DTypeRow::Unsigned) &&
        dtype_rows[i].bits == 8 * sizeof(std::conditional_t<std::is_integral_v<T>, T, char>))
      return i;
  return dtype_count;
}

} // namespace detail

/// The width in memory; a boolean takes 8 bits.
constexpr int bits(DType type) { return detail::row_of(type).bits; }

constexpr bool is_float(DType type) { return detail::row_of(type).kind == detail::DTypeRow::Float; }
constexpr bool is_integer(DType type) {
  auto kind = detail::row_of(type).kind;
  return kind == detail::DTypeRow::Signed || kind == detail::DTypeRow::Unsigned;
}
/// True for the signed integers and the floats, as `std::is_signed` is.
constexpr bool is_signed(DType type) {
  auto kind = detail::row_of(type).kind;
  return kind == detail::DTypeRow::Signed || kind == detail::DTypeRow::Float;
}

HEDDLE_API std::string to_string(DType);

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// A C++ type that a tensor can hold.
template <class T>
concept Scalar = Number<T> || detail::position_of<std::remove_cv_t<T>>() < detail::dtype_count;

/// The DType with the representation of `T`.
template <Scalar T>
inline constexpr DType dtype_of = [] {
  static_assert(sizeof(T) <= 8, "Heddle has no type wider than 64 bits");
  constexpr uint32_t position = detail::position_of<std::remove_cv_t<T>>();
  static_assert(sizeof(T) > 8 || position < detail::dtype_count, "Heddle has no such float");
  return DType(position);
}();

} // namespace heddle
