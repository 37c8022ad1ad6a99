#include "IR/Evaluate.h"

#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <algorithm>
#include <cmath>

namespace heddle::ir {
namespace {

/// Holds any operand, and any sum or quotient of two.
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

Wide widen(DType type, Bits value) { return is_signed(type) ? Wide(int64_t(value)) : Wide(value); }

Bits saturate(DType type, Wide value) {
  return Bits(std::clamp(value, widen(type, lowest_bits(type)), widen(type, highest_bits(type))));
}

Bits as_unsigned(DType type, Bits value) { return value & (~Bits(0) >> (64 - bits(type))); }

Wide divide(Op op, Wide a, Wide b) {
  if (b == 0) return 0;
  Wide quotient = a / b, remainder = a % b;
  bool below = remainder != 0 && (remainder < 0) != (b < 0);
  switch (op) {
  case Op::Rem: return remainder;
  case Op::FloorDiv: return quotient - below;
  case Op::FloorMod: return below ? remainder + b : remainder;
  case Op::CeilDiv: return quotient + (remainder != 0 && !below);
  default: return quotient;
  }
}

Bits rotate_left(DType type, Bits value, Bits count) {
  int width = bits(type), by = int(count % width);
  value = as_unsigned(type, value);
  return by == 0 ? value : value << by | value >> (width - by);
}

/// The result still has to be wrapped to its type.
Bits on_integers(Op op, OpTypes types, Bits a, Bits b) {
  DType type = types.first;
  Bits width = bits(type);
  Wide x = widen(type, a), y = widen(type, b);
  switch (op) {
  case Op::Add: return a + b;
  case Op::Sub: return a - b;
  case Op::Mul: return a * b;
  case Op::Neg: return -a;
  case Op::Abs: return x < 0 ? -a : a;
  case Op::Min: return x < y ? a : b;
  case Op::Max: return x < y ? b : a;
  case Op::Div:
  case Op::Rem:
  case Op::FloorDiv:
  case Op::FloorMod:
  case Op::CeilDiv: return Bits(divide(op, x, y));
  case Op::MulHi: return Bits(UnsignedWide(x) * UnsignedWide(y) >> width);
  case Op::SaturatingAdd: return saturate(type, x + y);
  case Op::SaturatingSub: return saturate(type, x - y);
  case Op::And: return a & b;
  case Op::Or: return a | b;
  case Op::Xor: return a ^ b;
  case Op::Not: return type == boolean ? a ^ 1 : ~a;
  case Op::Shl: return as_unsigned(types.last, b) < width ? a << b : 0;
  case Op::Shr: return Bits(x >> std::min(as_unsigned(types.last, b), width));
  case Op::Rotl: return rotate_left(type, a, b);
  case Op::Rotr: return rotate_left(type, a, -b);
  case Op::Clz: return width - std::bit_width(as_unsigned(type, a));
  case Op::Ctz: return std::min<Bits>(std::countr_zero(a), width);
  case Op::Popcount: return std::popcount(as_unsigned(type, a));
  case Op::Eq: return a == b;
  case Op::Ne: return a != b;
  case Op::Lt: return x < y;
  case Op::Le: return x <= y;
  case Op::IsNan:
  case Op::IsInf: return false;
  case Op::IsFinite: return true;
  case Op::Likely:
  case Op::Round:
  case Op::Trunc:
  case Op::Ceil:
  case Op::Floor: return a;
  default: internal_error(info(op).name, " has no meaning on ", type);
  }
}

/// Orders numbers, with -0 below +0.
template <class T> bool precedes(T x, T y) { return x == y ? std::signbit(x) : x < y; }

/// The spare bits keep the C library's own error far below any bound in the op table.
long double approximate(Op op, long double x, long double y) {
  switch (op) {
  case Op::Exp: return std::exp(x);
  case Op::Exp2: return std::exp2(x);
  case Op::Exp10: return exp10l(x);
  case Op::Expm1: return std::expm1(x);
  case Op::Log: return std::log(x);
  case Op::Log2: return std::log2(x);
  case Op::Log10: return std::log10(x);
  case Op::Log1p: return std::log1p(x);
  // glibc's powl(-inf, -2^63) is infinite.
  case Op::Pow: return std::isinf(x) ? std::pow(double(x), double(y)) : std::pow(x, y);
  case Op::Rsqrt: return 1 / std::sqrt(x);
  case Op::Cbrt: return std::cbrt(x);
  case Op::Hypot: return std::hypot(x, y);
  case Op::Sin: return std::sin(x);
  case Op::Cos: return std::cos(x);
  case Op::Tan: return std::tan(x);
  case Op::Asin: return std::asin(x);
  case Op::Acos: return std::acos(x);
  case Op::Atan: return std::atan(x);
  case Op::Atan2: return std::atan2(x, y);
  case Op::Sinh: return std::sinh(x);
  case Op::Cosh: return std::cosh(x);
  case Op::Tanh: return std::tanh(x);
  case Op::Asinh: return std::asinh(x);
  case Op::Acosh: return std::acosh(x);
  case Op::Atanh: return std::atanh(x);
  case Op::Sigmoid: return 1 / (1 + std::exp(-x));
  case Op::Erf: return std::erf(x);
  case Op::Erfc: return std::erfc(x);
  default: internal_error(info(op).name, " has no meaning on floats");
  }
}

template <class T> Bits on_floats(Op op, OpTypes types, Bits a, Bits b, Bits c) {
  T x = from_bits<T>(a), y = from_bits<T>(b);
  bool unordered = std::isunordered(x, y);
  switch (op) {
  case Op::Add: return to_bits(x + y);
  case Op::Sub: return to_bits(x - y);
  case Op::Mul: return to_bits(x * y);
  case Op::Div: return to_bits(x / y);
  case Op::Neg: return to_bits(-x);
  case Op::Abs: return to_bits(std::abs(x));
  case Op::Min: return unordered ? to_bits(x + y) : precedes(x, y) ? a : b;
  case Op::Max: return unordered ? to_bits(x + y) : precedes(x, y) ? b : a;
  case Op::FMin: return std::isnan(y) || precedes(x, y) ? a : b;
  case Op::FMax: return std::isnan(y) || precedes(y, x) ? a : b;
  case Op::Eq: return x == y;
  case Op::Ne: return x != y;
  case Op::Lt: return x < y;
  case Op::Le: return x <= y;
  case Op::IsNan: return std::isnan(x);
  case Op::IsInf: return std::isinf(x);
  case Op::IsFinite: return std::isfinite(x);
  case Op::Round: return to_bits(std::nearbyint(x));
  case Op::Trunc: return to_bits(std::trunc(x));
  case Op::Ceil: return to_bits(std::ceil(x));
  case Op::Floor: return to_bits(std::floor(x));
  case Op::Fma: return to_bits(std::fma(x, y, from_bits<T>(c)));
  case Op::Sqrt: return to_bits(std::sqrt(x));
  case Op::CopySign: return to_bits(std::copysign(x, y));
  case Op::FMod: return to_bits(std::fmod(x, y));
  case Op::NextAfter: return to_bits(std::nextafter(x, y));
  case Op::Ldexp: return to_bits(std::ldexp(x, int(saturate(i32, widen(types.last, b)))));
  default: return to_bits(T(approximate(op, x, y)));
  }
}

Bits saturating_cast(DType to, DType from, Bits value) {
  if (is_integer(to) && is_integer(from)) return saturate(to, widen(from, value));
  Bits result = cast_bits(to, from, value);
  bool overflows = std::isinf(real_value(to, result)) && std::isfinite(real_value(from, value));
  return result - overflows; // The encoding before an infinity's is that of the largest number.
}

/// An f32 has so many more digits that for one basic operation, rounding twice is as rounding once.
Bits on_short_floats(Op op, OpTypes types, Bits a, Bits b, Bits c) {
  DType type = types.first;
  Bits sign = Bits(1) << (bits(type) - 1);
  auto widened = [&](Bits value) { return cast_bits(f32, type, value); };
  if (op == Op::NextAfter) {
    double x = real_value(type, a), y = real_value(type, b);
    if (std::isunordered(x, y) || x == y) return std::isnan(x) ? a : b;
    return x == 0 ? (b & sign) | 1 : (x < y) == (x > 0) ? a + 1 : a - 1;
  }
  Bits result =
      on_floats<float>(op, types, widened(a), op == Op::Ldexp ? b : widened(b), widened(c));
  return types.result == boolean ? result : cast_bits(type, f32, result);
}

} // namespace

OpTypes types_of(const Expr &operation) {
  return {operation.dtype(), operation[0].dtype(), operation.operands().back().dtype()};
}

Bits evaluate(Op op, OpTypes types, Bits a, Bits b, Bits c) {
  switch (op) {
  case Op::Select: return a ? b : c;
  case Op::Cast: return cast_bits(types.result, types.first, a);
  case Op::SaturatingCast: return saturating_cast(types.result, types.first, a);
  case Op::Bitcast: return wrap(types.result, a);
  default: break;
  }
  if (is_short_float(types.first)) return on_short_floats(op, types, a, b, c);
  if (types.first == f32) return on_floats<float>(op, types, a, b, c);
  if (types.first == f64) return on_floats<double>(op, types, a, b, c);
  return wrap(types.result, on_integers(op, types, a, b));
}

Bits identity_of(Op combiner, DType type) {
  switch (combiner) {
  case Op::Add:
  case Op::Or:
  case Op::Xor: return 0;
  case Op::Mul: return cast_bits(type, i64, 1);
  case Op::Min: return highest_bits(type);
  case Op::Max: return lowest_bits(type);
  case Op::And: return wrap(type, ~Bits(0));
  default: internal_error(info(combiner).name, " is not a combiner");
  }
}

} // namespace heddle::ir
