// Integers are a sign and a magnitude here, or a row of bits, where the library widens them. Floats
// go through `long double`, which holds every value of every type.
#include "Arithmetic/Reference.h"

#include "IR/OpTable.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace heddle::ir {
namespace {

using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

[[noreturn]] void unknown(Op op) {
  throw std::logic_error("there is no reference for " + std::string(info(op).name));
}

/// A 16-bit float's magnitude. Infinity's encoding gives the power of two after the largest.
Real decoded(DType type, Bits magnitude) {
  int fraction = type == f16 ? 10 : 7, least = type == f16 ? -24 : -133;
  int exponent = int(magnitude >> fraction);
  Bits digits = magnitude % (1 << fraction) + (exponent ? 1 << fraction : 0);
  return std::ldexp(Real(digits), least + std::max(exponent - 1, 0));
}

Bits infinity_of(DType type) { return type == f16 ? 0x7c00 : 0x7f80; }

/// The nearest 16-bit float, by search.
Bits nearest(DType type, Real x) {
  if (x != x) return 0x7fff;
  Bits low = 0, high = infinity_of(type);
  while (high - low > 1) {
    Bits middle = (low + high) / 2;
    (decoded(type, middle) <= std::abs(x) ? low : high) = middle;
  }
  Real tie = (decoded(type, low) + decoded(type, high)) / 2;
  bool goes_down = std::abs(x) == tie ? low % 2 == 0 : std::abs(x) < tie;
  return (goes_down ? low : high) | (std::signbit(x) ? 0x8000 : 0);
}

Real real(Typed x) {
  if (x.type == f16 || x.type == bf16) {
    Bits magnitude = x.bits & 0x7fff, infinity = infinity_of(x.type);
    Real size = magnitude < infinity    ? decoded(x.type, magnitude)
                : magnitude == infinity ? INFINITY
                                        : NAN;
    return x.bits == magnitude ? size : -size;
  }
  return with_type(x.type, [&]<class T>(T) { return Real(from_bits<T>(x.bits)); });
}

template <class T> Bits clamped(Real x) {
  using Limits = std::numeric_limits<T>;
  if (x != x) return 0;
  return to_bits(x <= Limits::lowest() ? Limits::lowest()
                 : x >= Limits::max()  ? Limits::max()
                                       : T(x));
}

template <class To> Bits converted(Typed x, bool saturates) {
  Real value = real(x);
  if constexpr (std::is_same_v<To, bool>)
    return value != 0;
  else if constexpr (!Number<To>) {
    Real most = saturates && std::isfinite(value)
                    ? decoded(dtype_of<To>, infinity_of(dtype_of<To>) - 1)
                    : INFINITY;
    return nearest(dtype_of<To>, std::clamp(value, -most, most));
  } else if constexpr (std::is_integral_v<To>)
    return saturates || is_float(x.type) ? clamped<To>(value) : to_bits(To(x.bits));
  else
    return saturates && std::isfinite(value) ? clamped<To>(value) : to_bits(To(value));
}

/// By hand, in halves of 32 bits.
Bits high_half(Bits a, Bits b) {
  constexpr Bits low = 0xffffffff;
  Bits cross = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
  Bits other = (a & low) * (b >> 32) + (cross & low);
  return (a >> 32) * (b >> 32) + (cross >> 32) + (other >> 32);
}

class Integer {
public:
  explicit Integer(Typed x) : value_(x.bits), width_(bits(x.type)), negative_(real(x) < 0) {}

  Bits magnitude() const { return negative_ ? -value_ : value_; }

  Bits divided(Op op, const Integer &by) const {
    if (by.value_ == 0) return 0;
    bool opposite = negative_ != by.negative_, inexact = magnitude() % by.magnitude() != 0;
    Bits quotient = magnitude() / by.magnitude();
    bool floors = op == Op::FloorDiv || op == Op::FloorMod;
    if (inexact && (opposite ? floors : op == Op::CeilDiv)) ++quotient;
    if (opposite) quotient = -quotient;
    return op == Op::Rem || op == Op::FloorMod ? value_ - quotient * by.value_ : quotient;
  }

  Bits high_product(const Integer &by) const {
    if (width_ < 64) return value_ * by.value_ >> width_;
    return high_half(value_, by.value_) - (negative_ ? by.value_ : 0) - (by.negative_ ? value_ : 0);
  }

  Bits moved(Op op, const Integer &count) const {
    Bits steps = count.value_ << (64 - count.width_) >> (64 - count.width_);
    int by = int(op == Op::Shl || op == Op::Shr ? std::min<Bits>(steps, 64) : steps % width_);
    Bits result = 0;
    for (int to = 0; to < width_; ++to) {
      int from = op == Op::Shl || op == Op::Rotl ? to - by : to + by;
      if (op == Op::Rotl || op == Op::Rotr) from = (from + width_) % width_;
      result |= Bits(bit(from)) << to;
    }
    return result;
  }

  Bits counted(Op op) const {
    int count = 0;
    for (int k = 0; k < width_; ++k) {
      bool set = bit(op == Op::Clz ? width_ - 1 - k : k);
      if (set && op != Op::Popcount) break;
      count += set == (op == Op::Popcount);
    }
    return count;
  }

private:
  bool bit(int k) const { return k >= width_ ? negative_ : k >= 0 && (value_ >> k & 1) != 0; }

  Bits value_;
  int width_;
  bool negative_;
};

template <class T> Bits on_integers(Op op, Typed a, Typed b) {
  Integer x(a), y(b);
  auto cut = [](Bits value) { return to_bits(T(value)); };
  switch (op) {
  case Op::Add: return cut(a.bits + b.bits);
  case Op::Sub: return cut(a.bits - b.bits);
  case Op::Mul: return cut(a.bits * b.bits);
  case Op::Neg: return cut(~a.bits + 1);
  case Op::Abs: return cut(x.magnitude());
  case Op::Div:
  case Op::Rem:
  case Op::FloorDiv:
  case Op::FloorMod:
  case Op::CeilDiv: return cut(x.divided(op, y));
  case Op::MulHi: return cut(x.high_product(y));
  case Op::SaturatingAdd: return clamped<T>(real(a) + real(b));
  case Op::SaturatingSub: return clamped<T>(real(a) - real(b));
  case Op::And: return a.bits & b.bits;
  case Op::Or: return a.bits | b.bits;
  case Op::Xor: return a.bits ^ b.bits;
  case Op::Not: return a.type == boolean ? a.bits == 0 : cut(~a.bits);
  case Op::Shl:
  case Op::Shr:
  case Op::Rotl:
  case Op::Rotr: return cut(x.moved(op, y));
  case Op::Clz:
  case Op::Ctz:
  case Op::Popcount: return x.counted(op);
  default: unknown(op);
  }
}

Real rounded(Op op, Real x) {
  if (!(std::abs(x) < 0x1p63L)) return x;
  auto whole = int64_t(x);
  Real fraction = std::abs(x - Real(whole));
  bool nearer = fraction > 0.5L || (fraction == 0.5L && whole % 2 != 0);
  bool away = op == Op::Round ? nearer : op == (x < 0 ? Op::Floor : Op::Ceil) && fraction > 0;
  return std::copysign(std::abs(Real(whole)) + away, x);
}

/// The operations that IEEE 754 defines are left to the host's hardware and C library.
template <class T> T on_floats(Op op, Typed a, Typed b, Typed c) {
  T x = from_bits<T>(a.bits), y = from_bits<T>(b.bits);
  switch (op) {
  case Op::Add: return x + y;
  case Op::Sub: return x - y;
  case Op::Mul: return x * y;
  case Op::Div: return x / y;
  case Op::Sqrt: return std::sqrt(x);
  case Op::Fma: return std::fma(x, y, from_bits<T>(c.bits));
  case Op::Neg: return -x;
  case Op::Abs: return std::signbit(x) ? -x : x;
  case Op::CopySign: return std::signbit(x) == std::signbit(y) ? x : -x;
  case Op::FMod: return T(std::fmod(Real(x), Real(y)));
  case Op::Ldexp: return T(x * std::exp2(std::fmax(std::fmin(real(b), 4000), -4000)));
  case Op::NextAfter:
    if (x != x || y != y || x == y) return x != x ? x : y;
    if (x == 0) return std::copysign(std::numeric_limits<T>::denorm_min(), y);
    return from_bits<T>((x < y) == (x > 0) ? a.bits + 1 : a.bits - 1);
  default: unknown(op);
  }
}

Bits extreme(Op op, Typed a, Typed b) {
  Real x = real(a), y = real(b);
  bool wants_nan = op == Op::Min || op == Op::Max, wants_least = op == Op::Min || op == Op::FMin;
  if (x != x || y != y) return (x != x) == wants_nan ? a.bits : b.bits;
  bool is_less = x < y || (x == y && std::signbit(x) && !std::signbit(y));
  return is_less == wants_least ? a.bits : b.bits;
}

/// A double has more than twice the digits, so rounding its result is as rounding once.
Bits on_short_floats(Op op, Typed a, Typed b, Typed c) {
  Real x = real(a), y = real(b);
  switch (op) {
  case Op::Fma: return nearest(a.type, std::fma(float(x), float(y), float(real(c))));
  case Op::NextAfter:
    if (x != x || y != y || x == y) return x != x ? a.bits : b.bits;
    if (x == 0) return y < 0 ? 0x8001 : 1;
    return std::abs(y) > std::abs(x) && (x < 0) == (y < 0) ? a.bits + 1 : a.bits - 1;
  default:
    Typed second = op == Op::Ldexp ? b : Typed{f64, to_bits(double(y))};
    return nearest(a.type, on_floats<double>(op, {f64, to_bits(double(x))}, second, c));
  }
}

} // namespace

Bits reference(Op op, DType result, std::span<const Typed> operands) {
  Typed a = operands.front(), b = operands[operands.size() > 1], c = operands.back();
  Real x = real(a), y = real(b), infinity = std::numeric_limits<Real>::infinity();
  switch (op) {
  case Op::Eq: return x == y;
  case Op::Ne: return x != y;
  case Op::Lt: return x < y;
  case Op::Le: return x <= y;
  case Op::IsNan: return x != x;
  case Op::IsInf: return x == infinity || x == -infinity;
  case Op::IsFinite: return -infinity < x && x < infinity;
  case Op::Select: return x != 0 ? b.bits : c.bits;
  case Op::Likely: return a.bits;
  case Op::Min:
  case Op::Max:
  case Op::FMin:
  case Op::FMax: return extreme(op, a, b);
  default: break;
  }
  return with_type(result, [&]<class T>(T) {
    if (op == Op::Cast || op == Op::SaturatingCast) return converted<T>(a, op != Op::Cast);
    if (op == Op::Bitcast) return to_bits(from_bits<T>(a.bits));
    if (op == Op::Round || op == Op::Trunc || op == Op::Ceil || op == Op::Floor)
      return Number<T> ? to_bits(T(rounded(op, x))) : nearest(result, rounded(op, x));
    if constexpr (!Number<T>)
      return on_short_floats(op, a, b, c);
    else if constexpr (std::is_floating_point_v<T>)
      return to_bits(on_floats<T>(op, a, b, c));
    else
      return on_integers<T>(op, a, b);
  });
}

} // namespace heddle::ir
