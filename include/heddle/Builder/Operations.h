// Operations on values. Each is pure and has a result for every input; docs/meanings.md gives it.
// On constants they need no builder, and the exact ones are computed at once.
#pragma once

#include "heddle/Builder/Value.h"

#include <concepts>

namespace heddle {

namespace detail {
HEDDLE_API Value typed_constant(DType, const Operand &number);
} // namespace detail

// ---- Constants

/// It is an error if the number does not fit the type.
template <Scalar T>
Value constant(DType type, T number, detail::Site site = detail::Site::current()) {
  return detail::typed_constant(type,
                                Operand(std::conditional_t<Number<T>, T, float>(number), site));
}
/// The least and the greatest value of a type; for a float, the infinities.
HEDDLE_API Value lowest(DType, detail::Site = detail::Site::current());
HEDDLE_API Value highest(DType, detail::Site = detail::Site::current());

// ---- Conversions

/// Between integers it wraps. From a float to an integer it truncates and saturates.
HEDDLE_API Value cast(DType, Operand);
/// A finite value that is out of range becomes the nearest that is in it.
HEDDLE_API Value saturating_cast(DType, Operand);
/// The same bits as another type of the same width.
HEDDLE_API Value bitcast(DType, Operand);

// ---- Arithmetic. Integers wrap, and dividing one by zero gives 0.

HEDDLE_API Value operator+(Operand, Operand);
HEDDLE_API Value operator-(Operand, Operand);
HEDDLE_API Value operator*(Operand, Operand);
HEDDLE_API Value operator/(Operand, Operand);
HEDDLE_API Value operator-(Operand);
HEDDLE_API Value abs(Operand);
/// NaN propagates, and -0 is below +0.
HEDDLE_API Value min(Operand, Operand);
HEDDLE_API Value max(Operand, Operand);
/// `min(max(x, low), high)`, and its two halves.
HEDDLE_API Value clamp(Operand x, Operand low, Operand high);
HEDDLE_API Value clamp_min(Operand x, Operand low);
HEDDLE_API Value clamp_max(Operand x, Operand high);

// ---- Integers

HEDDLE_API Value operator%(Operand, Operand);
HEDDLE_API Value floordiv(Operand, Operand);
HEDDLE_API Value floormod(Operand, Operand);
HEDDLE_API Value ceildiv(Operand, Operand);
/// The same on C++ integers, to size what is passed to a kernel.
template <std::integral A, std::integral B> constexpr int64_t ceildiv(A a, B b) {
  __extension__ __int128 dividend = a, divisor = b; // NOLINT(bugprone-signed-char-misuse)
  if (divisor == 0) return 0;
  return int64_t(dividend / divisor + (dividend % divisor * divisor > 0));
}
/// The high half of the full product.
HEDDLE_API Value mulhi(Operand, Operand);
HEDDLE_API Value saturating_add(Operand, Operand);
HEDDLE_API Value saturating_sub(Operand, Operand);

// ---- Bits. A count is of any integer type, and the result has the type of `x`.

HEDDLE_API Value operator&(Operand, Operand);
HEDDLE_API Value operator|(Operand, Operand);
HEDDLE_API Value operator^(Operand, Operand);
HEDDLE_API Value operator~(Operand);
HEDDLE_API Value operator<<(Operand x, Operand count);
HEDDLE_API Value operator>>(Operand x, Operand count);
HEDDLE_API Value rotl(Operand x, Operand count);
HEDDLE_API Value rotr(Operand x, Operand count);
HEDDLE_API Value clz(Operand x);
HEDDLE_API Value ctz(Operand x);
HEDDLE_API Value popcount(Operand x);

// ---- Conditions. All operands are evaluated; `IRBuilder::if_then_else` is the lazy form.

HEDDLE_API Value operator==(Operand, Operand);
HEDDLE_API Value operator!=(Operand, Operand);
HEDDLE_API Value operator<(Operand, Operand);
HEDDLE_API Value operator<=(Operand, Operand);
HEDDLE_API Value operator>(Operand, Operand);
HEDDLE_API Value operator>=(Operand, Operand);
HEDDLE_API Value operator!(Operand);
HEDDLE_API Value operator!(Value); ///< A closer match than the built-in `!`.
HEDDLE_API Value select(Operand condition, Operand if_true, Operand if_false);
/// The condition itself, with a hint that it mostly holds.
HEDDLE_API Value hint_likely(Operand);

namespace detail {
HEDDLE_API Value connect(ir::Op, std::initializer_list<Operand> conditions);
} // namespace detail

/// What `&&` and `||` would give.
template <std::convertible_to<Operand>... More>
Value all(Operand first, Operand second, const More &...more) {
  return detail::connect(ir::Op::And, {first, second, Operand(more, first.site())...});
}
template <std::convertible_to<Operand>... More>
Value any(Operand first, Operand second, const More &...more) {
  return detail::connect(ir::Op::Or, {first, second, Operand(more, first.site())...});
}

// ---- Rounding and classes. These take integers and booleans too.

/// Both round ties to even.
HEDDLE_API Value round(Operand);
HEDDLE_API Value nearbyint(Operand);
HEDDLE_API Value trunc(Operand);
HEDDLE_API Value ceil(Operand);
HEDDLE_API Value floor(Operand);
HEDDLE_API Value isnan(Operand);
HEDDLE_API Value isinf(Operand);
HEDDLE_API Value isfinite(Operand);

// ---- Floats, as in C. Each gives the same bits on every device.

HEDDLE_API Value fma(Operand, Operand, Operand);
HEDDLE_API Value sqrt(Operand);
/// NaN is ignored, and -0 is below +0.
HEDDLE_API Value fmin(Operand, Operand);
HEDDLE_API Value fmax(Operand, Operand);
HEDDLE_API Value fmod(Operand, Operand);
HEDDLE_API Value copysign(Operand magnitude, Operand sign);
HEDDLE_API Value nextafter(Operand from, Operand towards);
HEDDLE_API Value ldexp(Operand, Operand exponent);

// ---- Inexact functions of floats, as in C, one for each HEDDLE_MATH row of Ops.def. docs/math.md
// bounds their errors.
//
//   exp exp2 exp10 expm1    log log2 log10 log1p    pow rsqrt cbrt hypot    sigmoid erf erfc
//   sin cos tan    asin acos atan atan2    sinh cosh tanh    asinh acosh atanh

#define HEDDLE_OPERANDS_1 Operand
#define HEDDLE_OPERANDS_2 Operand, Operand
#define HEDDLE_MATH(id, name, arity, ...) HEDDLE_API Value name(HEDDLE_OPERANDS_##arity);
#include "heddle/IR/Ops.def"
#undef HEDDLE_OPERANDS_1
#undef HEDDLE_OPERANDS_2

} // namespace heddle
