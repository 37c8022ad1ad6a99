// Integer operations as exact sums of unknowns.
#include "Analysis/Presburger/AffineModel.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// A longer sum becomes one unknown, so that each operation takes constant time.
constexpr size_t max_terms = 8;
/// A constant mask needs a quotient for each place where a run of ones begins or ends.
constexpr int max_edges = 4;

WideInt power_of_two(WideInt exponent) { return WideInt(1) << exponent; }

} // namespace

Affine AffineModel::translate(const Expr &e) {
  auto operand = [&](size_t index) { return of(e[index]); };
  switch (e.op()) {
  case Op::Add: return wrapped(e, operand(0) + operand(1));
  case Op::Sub: return wrapped(e, operand(0) - operand(1));
  case Op::Mul: return wrapped(e, product(operand(0), operand(1)));
  case Op::Neg: return wrapped(e, 0 - operand(0));
  case Op::Not: return wrapped(e, -1 - operand(0));
  case Op::Select: {
    Affine result = chosen(e, operand(1), operand(2));
    if (Expr modulus = modulus_of(e)) {
      // The solver splits cases in order, and this one mostly settles the question.
      Affine m = of(modulus);
      Formula &definition = entry(result).definition;
      definition.insert(definition.begin(),
                        {{at_most(0, result), less(result, m)}, {at_most(m, 0)}});
    }
    return result;
  }
  case Op::Cast:
  case Op::Bitcast: return e[0].dtype() == boolean ? chosen(e, 1, 0) : wrapped(e, operand(0));
  case Op::Shl:
  case Op::Shr: {
    Range count = ranges_.of(e[1]);
    if (!count.within({0, bits(e.dtype()) - 1})) break;
    Affine factor = power(operand(1), count);
    if (e.is(Op::Shl)) return wrapped(e, product(factor, operand(0)));
    return factor.terms.empty() ? quotient(operand(0), factor)
                                : named(e, quotient(operand(0), factor));
  }
  case Op::And:
  case Op::Or:
  case Op::Xor: return bitwise(e, operand(0), operand(1));
  case Op::Div:
  case Op::Rem:
  case Op::CeilDiv:
  case Op::FloorDiv:
  case Op::FloorMod: return divided(e, operand(0), operand(1));
  case Op::Min:
  case Op::Max: {
    Affine a = operand(0), b = operand(1), result = opaque(e);
    WideInt sign = e.is(Op::Min) ? 1 : -1;
    define(result, {{at_most(sign * result, sign * a), at_most(sign * result, sign * b)}});
    define(result, {{equal(result, a)}, {equal(result, b)}});
    return result;
  }
  default: break;
  }
  return opaque(e);
}

Affine AffineModel::wrapped(const Expr &e, const Affine &exact) {
  if (exact.overflowed || exact.terms.size() > max_terms) return opaque(e);
  if (std::optional<Range> range = range_of(exact); range && range->fits(e.dtype())) return exact;
  Affine turns = derive({}, exact), result = derive(ranges_.of(e), exact);
  define(result, {{equal(result, exact - power_of_two(bits(e.dtype())) * turns)}});
  return result;
}

Affine AffineModel::named(const Expr &e, const Affine &exact) {
  Affine result = opaque(e);
  define(result, {{equal(result, exact)}});
  return result;
}

Affine AffineModel::chosen(const Expr &e, const Affine &a, const Affine &b) {
  Affine flag = of(e[0]), result = opaque(e);
  define(result, {{equal(flag, 1), equal(result, a)}, {equal(flag, 0), equal(result, b)}});
  for (bool truth : {true, false})
    for (Disjunction &fact : given(e[0], truth)) {
      fact.push_back({equal(flag, !truth)});
      define(result, std::move(fact));
    }
  return result;
}

Affine AffineModel::bitwise(const Expr &e, const Affine &a, const Affine &b) {
  if (a.terms.empty() && !b.terms.empty()) return bitwise(e, b, a);
  if (e.is(Op::And))
    for (const auto &[value, mask] : {std::pair(a, b), std::pair(b, a)}) {
      if (is_power(mask + 1)) return named(e, remainder(value, mask + 1));
      if (!is_power(mask)) continue;
      Affine rest = remainder(value, 2 * mask), bit = opaque(e);
      define(bit, {{equal(bit, 0), less(rest, mask)}, {equal(bit, mask), at_most(mask, rest)}});
      return bit;
    }
  if (!b.terms.empty()) {
    Affine result = opaque(e);
    if (e.is(Op::And))
      for (const Affine &mask : {a, b})
        define(result, {{at_most(0, result), at_most(result, mask)}, {less(mask, 0)}});
    if (!e.is(Op::Xor)) return result;
    entry(result).op = Op::Xor;
    entry(result).operands = {a, b};
    return result;
  }
  // The bits of `a` from k on are worth 2^k * floor(a / 2^k). Past the type, all repeat the sign.
  Affine masked;
  int edges = 0;
  for (int k = 0, below = 0; k <= bits(e.dtype()); ++k) {
    int bit = int(b.constant >> k) & 1;
    if (bit == below) continue;
    if (++edges > max_edges) return opaque(e);
    masked = masked.plus((bit - below) * power_of_two(k), quotient(a, power_of_two(k)));
    below = bit;
  }
  return named(e, e.is(Op::And) ? masked : (a + b).plus(e.is(Op::Or) ? -1 : -2, masked));
}

Affine AffineModel::divided(const Expr &e, const Affine &a, const Affine &b) {
  Affine result = opaque(e);
  bool truncates = e.is(Op::Div) || e.is(Op::Rem);
  Affine exact = e.is(Op::Rem) || e.is(Op::FloorMod)
                     ? remainder(a, b)
                     : quotient(e.is(Op::CeilDiv) ? a + b - 1 : a, b);
  // For any other signs, only the range is known.
  Disjunction cases = {{equal(result, exact)}};
  if (ranges_.of(e[1]).low <= 0) cases.push_back({at_most(b, 0)});
  if (truncates && ranges_.of(e[0]).low < 0) {
    cases.push_back({less(a, 0)});
    if (e.is(Op::Rem))
      cases.back().insert(cases.back().end(), {less(0 - b, result), at_most(result, 0)});
    cases.front().push_back(at_most(0, a));
  }
  define(result, cases);
  return result;
}

Affine AffineModel::quotient(const Affine &dividend, const Affine &divisor) {
  if (divisor == Affine(1)) return dividend;
  auto [known, is_new] = quotients_.try_emplace({dividend, divisor});
  if (!is_new) return known->second;
  std::optional<Range> range = range_of(dividend), divisors = range_of(divisor);
  if (range) range = Range{std::min<WideInt>(range->low, 0), std::max<WideInt>(range->high, 0)};
  Affine whole = known->second = derive(range, dividend, divisor);
  Affine rest = dividend - product(divisor, whole);
  Disjunction cases = {{at_most(0, rest), less(rest, divisor)}};
  if (!divisors || divisors->low <= 0) cases.push_back({at_most(divisor, 0)});
  define(whole, cases);
  return whole;
}

Affine AffineModel::remainder(const Affine &dividend, const Affine &divisor) {
  return dividend - product(divisor, quotient(dividend, divisor));
}

Affine AffineModel::power(const Affine &exponent, Range range) {
  if (range.low == range.high) return power_of_two(range.low);
  // Counted from the least, so that 2^k and 2^(k + 1) share an unknown.
  auto [known, is_new] = powers_.try_emplace(exponent - range.low);
  if (is_new) {
    known->second = derive(Range{1, power_of_two(range.high - range.low)}, exponent);
    entry(known->second).is_power = true;
  }
  return power_of_two(range.low) * known->second;
}

bool AffineModel::is_power(const Affine &form) const {
  if (form.overflowed || form.constant != 0 || form.terms.size() != 1) return false;
  auto [unknown, factor] = form.terms[0];
  return unknowns_[unknown].is_power && factor > 0 && (factor & (factor - 1)) == 0;
}

Affine AffineModel::product(const Affine &a, const Affine &b) {
  Affine sum = (a.constant * b).plus(b.constant, a - a.constant);
  for (const Affine::Term &x : a.terms)
    for (const Affine::Term &y : b.terms)
      sum = sum.plus(x.coefficient, y.coefficient * product(x.unknown, y.unknown));
  return sum;
}

Affine AffineModel::product(int a, int b) {
  auto [known, is_new] = products_.try_emplace(std::minmax(a, b));
  if (!is_new) return known->second;
  std::optional<Range> range, first = unknowns_[a].range;
  if (first) {
    std::optional<Range> low = range_of(first->low * Affine::of(b)),
                         high = range_of(first->high * Affine::of(b));
    if (low && high) range = Range{std::min(low->low, high->low), std::max(low->high, high->high)};
  }
  Affine result = known->second = derive(range, Affine::of(a), Affine::of(b));
  entry(result).op = Op::Mul;
  entry(result).operands = {Affine::of(a), Affine::of(b)};
  return result;
}

std::optional<Range> AffineModel::range_of(const Affine &form) const {
  Affine low = form.constant, high = form.constant;
  for (const auto &[unknown, coefficient] : form.terms) {
    const std::optional<Range> &range = unknowns_[unknown].range;
    if (!range) return std::nullopt;
    low = low.plus(coefficient, coefficient > 0 ? range->low : range->high);
    high = high.plus(coefficient, coefficient > 0 ? range->high : range->low);
  }
  if (form.overflowed || low.overflowed || high.overflowed) return std::nullopt;
  return Range{low.constant, high.constant};
}

} // namespace heddle::ir
