// With N bits, a divisor of magnitude d, and l = ceil(log2(d)):
//
//   n / d  =  (n + mulhi(n, m)) >> l,  where  m = floor(2^N (2^l - d) / d) + 1
#include "Transforms/Legalize/Reciprocals.h"

#include "IR/Fold.h"

namespace heddle::ir {
namespace {

Expr mulhi(const Expr &a, const Expr &b) { return fold(Op::MulHi, {a, b}); }

Expr bound(Emitter &out, const std::string &name, const Expr &value) {
  return is_operation(value) ? out.emit_let(name, value) : value;
}

/// floor(2^32 rest / divisor), for u64s with rest < divisor and the divisor's top bit set. It is a
/// step of Knuth's algorithm D, whose estimate is at most 2 too large.
Expr next_digit(const Expr &rest, const Expr &divisor) {
  Expr high = divisor >> 32, estimate = rest / high;
  Expr needed = estimate * (divisor & UINT32_MAX), left = (rest - estimate * high) << 32;
  return select(lt(left, needed), estimate - 1 - cast(u64, lt(divisor, needed - left)), estimate);
}

/// floor(2^N part / whole), for part < whole.
Expr fraction(Emitter &out, const Expr &part, const Expr &whole) {
  DType type = whole.dtype();
  if (type != u64) return cast(type, (cast(u64, part) << bits(type)) / cast(u64, whole));
  Expr shift = fold(Op::Clz, {whole}) & 63;
  // The top bit is set already. Setting it again shows that no division is by 0.
  Expr divisor = bound(out, "normalised", whole << shift | INT64_MIN), rest = part << shift;
  Expr high = bound(out, "digit", next_digit(rest, divisor));
  return high << 32 | next_digit((rest << 32) - high * divisor, divisor);
}

} // namespace

/// LLVM drops the values that no division goes on to use.
Reciprocal::Reciprocal(Emitter &out, const Expr &given, Range range)
    : type_(integer_type(std::max(bits(given.dtype()), 16), is_signed(given.dtype()))),
      range_(range) {
  int width = bits(type_);
  DType plain = integer_type(width, false);
  Expr divisor = bound(out, "divisor", cast(type_, given));
  sign_ = bound(out, "sign", is_signed(type_) ? min(max(divisor, -1), 1) : min(divisor, 1));
  nonzero_ = bound(out, "nonzero", -cast(type_, ne(divisor, 0)));
  magnitude_ = bound(out, "magnitude", max(cast(plain, fold(Op::Abs, {divisor})), 1));

  Expr log = bound(out, "log", width - fold(Op::Clz, {magnitude_ - 1}));
  Expr excess = bound(out, "excess", fraction(out, (1 << log) - magnitude_, magnitude_));
  multiplier_ = bound(out, "multiplier", excess + 1);
  shift_ = bound(out, "shift", min(log, width - 1));
  first_shift_ = bound(out, "shift", min(log, 1));
  last_shift_ = bound(out, "shift", max(log, 1) - 1);
  if (!is_signed(type_)) return;
  // floor(2^(N + l - 1) / d) + 1 - 2^N, where l is at least 1.
  Expr halved = cast(type_, excess >> 1) + int64_t(Range::of(type_).low + 1);
  signed_multiplier_ = bound(out, "multiplier", select(eq(log, 0), int_constant(type_, 1), halved));
}

/// If both operands are small, the sum cannot carry. Otherwise it is halved as it is formed.
Expr Reciprocal::unsigned_quotient(const Expr &dividend, bool is_small) const {
  Expr n = cast(multiplier_.dtype(), dividend), high = mulhi(n, multiplier_);
  return cast(type_, is_small ? (n + high) >> shift_
                              : (high + ((n - high) >> first_shift_)) >> last_shift_);
}

/// The quotient by the divisor's magnitude. It is rounded down, and then up by 1 if it is negative.
Expr Reciprocal::signed_quotient(const Expr &n) const {
  return ((n + mulhi(n, signed_multiplier_)) >> cast(type_, last_shift_)) -
         (n >> (bits(type_) - 1));
}

Expr Reciprocal::divide(Op op, const Expr &dividend, Range range) const {
  Expr n = cast(type_, dividend);
  bool multiplies_slowly = n.type().is_vector() && bits(type_) == 64;
  bool multiplies_by_sign = op == Op::Div && range_.low < 0 && !multiplies_slowly;
  // A divisor of 0 has the magnitude 1, so a dividend of 0 gives both of its results.
  if (Range{0, 0}.within(range_) && !multiplies_by_sign) n = n & nonzero_;

  WideInt half = WideInt(1) << (bits(type_) - 1);
  Expr quotient = range.low < 0 ? signed_quotient(n)
                                : unsigned_quotient(n, range.high < half && range_.high <= half);
  if (op == Op::Rem) return cast(dividend.dtype(), n - quotient * cast(type_, magnitude_));
  if (multiplies_by_sign) return cast(dividend.dtype(), quotient * sign_);
  Expr flip = range_.low < 0 ? sign_ >> 1 : int_constant(type_, 0);
  return cast(dividend.dtype(), (quotient ^ flip) - flip);
}

} // namespace heddle::ir
