// What the inline forms of the math functions are made of. All of it works on f32.
#pragma once

#include "IR/Fold.h"

#include <span>

namespace heddle::ir::math {

/// Adding this to a small number leaves the nearest integer in the low bits.
inline constexpr double shifter = 0x1.8p23;
inline constexpr int fraction = fraction_bits(f32), bias = highest_exponent(f32);
inline constexpr double least_normal = 0x1p-126, least_subnormal = 0x1p-149;

inline Expr number(double value) { return float_constant(f32, value); }
inline Expr fma(const Expr &a, const Expr &b, const Expr &c) { return fold(Op::Fma, {a, b, c}); }
inline Expr abs(const Expr &x) { return fold(Op::Abs, {x}); }
inline Expr floor(const Expr &x) { return fold(Op::Floor, {x}); }
inline Expr copysign(const Expr &x, const Expr &sign) { return fold(Op::CopySign, {x, sign}); }

/// The lowest power comes first.
Expr polynomial(std::span<const double> terms, const Expr &x);

/// x = 2^exponent * (1 + offset), with 1 + offset between sqrt(1/2) and sqrt(2).
struct Split {
  Expr exponent, offset;
};

/// The logarithms give their special cases to a likely select, which a vector can branch around.
class LogOperand {
public:
  explicit LogOperand(const Expr &x);

  /// Whether it is positive, normal and finite, as `split_normal` requires.
  const Expr &is_normal() const { return is_normal_; }
  Split split() const;
  Split split_normal() const;
  /// `logarithm` serves from `least` up to the largest number.
  Expr result(const Expr &logarithm, double least = least_subnormal) const;

private:
  Expr x_, encoding_, is_normal_;
};

/// pow(x, y), given `size`, which is 2^(y log2 |x|).
Expr signed_power(const Expr &x, const Expr &y, const Expr &size);

} // namespace heddle::ir::math
