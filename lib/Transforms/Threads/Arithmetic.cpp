// Integer operations as exact sums of unknowns.
#include "Transforms/Threads/Unknowns.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// A longer sum becomes one unknown, so that each operation takes constant time.
constexpr size_t most_terms = 8;
/// Of the places in a constant mask where a run of ones begins or ends.
constexpr int most_edges = 4;

WideInt power_of_two(WideInt exponent) { return WideInt(1) << exponent; }

} // namespace

Affine Unknowns::translate(const Expr &e) {
  auto operand = [&](size_t index) { return of(e[index]); };
  switch (e.op()) {
  case Op::Add: return wrapped(e, operand(0) + operand(1));
  case Op::Sub: return wrapped(e, operand(0) - operand(1));
  case Op::Mul: return wrapped(e, product(operand(0), operand(1)));
  case Op::Neg: return wrapped(e, 0 - operand(0));
  case Op::Not: return wrapped(e, -1 - operand(0));
  case Op::Cast:
  case Op::Bitcast: return wrapped(e, operand(0));
  case Op::Shl:
  case Op::Shr: {
    Range count = ranges_.of(e[1]);
    if (count.low != count.high || !count.within({0, bits(e.dtype()) - 1})) break;
    WideInt factor = power_of_two(count.low);
    return e.is(Op::Shl) ? wrapped(e, factor * operand(0)) : quotient(operand(0), factor);
  }
  case Op::And:
  case Op::Or:
  case Op::Xor: return bitwise(e, operand(0), operand(1));
  case Op::Div:
  case Op::Rem:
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

Affine Unknowns::wrapped(const Expr &e, const Affine &exact) {
  if (exact.overflowed || exact.terms.size() > most_terms) return opaque(e);
  if (std::optional<Range> range = range_of(exact); range && range->fits(e.dtype())) return exact;
  Affine turns = derive({}, exact), result = derive(ranges_.of(e), exact);
  define(result, {{equal(result, exact - power_of_two(bits(e.dtype())) * turns)}});
  return result;
}

Affine Unknowns::bitwise(const Expr &e, const Affine &a, const Affine &b) {
  if (a.terms.empty() && !b.terms.empty()) return bitwise(e, b, a);
  if (!b.terms.empty()) {
    Affine result = opaque(e);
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
    if (++edges > most_edges) return opaque(e);
    masked = masked.plus((bit - below) * power_of_two(k), quotient(a, power_of_two(k)));
    below = bit;
  }
  Affine exact = e.is(Op::And) ? masked : (a + b).plus(e.is(Op::Or) ? -1 : -2, masked);
  // As one unknown it keeps its narrow range, which its terms have lost.
  Affine result = opaque(e);
  define(result, {{equal(result, exact)}});
  return result;
}

Affine Unknowns::divided(const Expr &e, const Affine &a, const Affine &b) {
  Affine whole = quotient(a, b), result = opaque(e);
  bool is_quotient = e.is(Op::Div) || e.is(Op::FloorDiv),
       truncates = e.is(Op::Div) || e.is(Op::Rem);
  Choice cases = {{equal(result, is_quotient ? whole : a - product(b, whole))}};
  if (ranges_.of(e[1]).low <= 0) cases.push_back({at_most(b, 0)});
  if (truncates && ranges_.of(e[0]).low < 0) cases.push_back({less(a, 0)});
  define(result, cases);
  return result;
}

Affine Unknowns::quotient(const Affine &dividend, const Affine &divisor) {
  if (divisor == Affine(1)) return dividend;
  auto [known, is_new] = quotients_.try_emplace({dividend, divisor});
  if (!is_new) return known->second;
  std::optional<Range> range = range_of(dividend), divisors = range_of(divisor);
  if (range) range = Range{std::min<WideInt>(range->low, 0), std::max<WideInt>(range->high, 0)};
  Affine whole = known->second = derive(range, dividend, divisor);
  Affine rest = dividend - product(divisor, whole);
  Choice cases = {{at_most(0, rest), less(rest, divisor)}};
  if (!divisors || divisors->low <= 0) cases.push_back({at_most(divisor, 0)});
  define(whole, cases);
  return whole;
}

Affine Unknowns::product(const Affine &a, const Affine &b) {
  Affine sum = (a.constant * b).plus(b.constant, a - a.constant);
  for (const Affine::Term &x : a.terms)
    for (const Affine::Term &y : b.terms)
      sum = sum.plus(x.coefficient, y.coefficient * product(x.unknown, y.unknown));
  return sum;
}

Affine Unknowns::product(int a, int b) {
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

std::optional<Range> Unknowns::range_of(const Affine &form) const {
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
