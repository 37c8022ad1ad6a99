#pragma once

#include "heddle/Support/Export.h"
#include "heddle/Support/Float16.h"

#include <cstdint>
#include <string>
#include <type_traits>

namespace heddle {

/// The type of a value or of a buffer's elements.
/// It is as wide as an `int` because g++ does not extend a narrower argument, and clang expects
/// that.
enum class DType : uint32_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

inline namespace types {
using enum DType;
} // namespace types

/// The width in memory; a boolean takes 8 bits.
constexpr int bits(DType type) {
  switch (type) {
  case boolean:
  case i8:
  case u8: return 8;
  case i16:
  case u16:
  case f16:
  case bf16: return 16;
  case i32:
  case u32:
  case f32: return 32;
  case i64:
  case u64:
  case f64: return 64;
  }
  return 0;
}

constexpr bool is_float(DType type) { return type >= f16 && type <= f64; }
constexpr bool is_integer(DType type) { return type >= i8 && type <= u64; }
/// True for the signed integers and the floats, as `std::is_signed` is.
constexpr bool is_signed(DType type) { return (type >= i8 && type <= i64) || is_float(type); }

HEDDLE_API std::string to_string(DType);

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// A C++ type that a tensor can hold.
template <class T>
concept Scalar = Number<T> || std::is_same_v<std::remove_cv_t<T>, float16> ||
                 std::is_same_v<std::remove_cv_t<T>, bfloat16>;

/// The DType with the representation of `T`.
template <Scalar T>
inline constexpr DType dtype_of = [] {
  static_assert(sizeof(T) <= 8, "Heddle has no type wider than 64 bits");
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return boolean;
  if (!Number<T>) return std::is_same_v<std::remove_cv_t<T>, float16> ? f16 : bf16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? f32 : f64;
  constexpr bool sign = std::is_signed_v<T>;
  switch (sizeof(T)) {
  case 1: return sign ? i8 : u8;
  case 2: return sign ? i16 : u16;
  case 4: return sign ? i32 : u32;
  default: return sign ? i64 : u64;
  }
}();

} // namespace heddle
