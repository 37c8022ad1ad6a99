#include "Analysis/Overflow.h"

#include "Analysis/Ranges.h"
#include "IR/Fold.h"

#include <algorithm>
#include <unordered_map>

namespace heddle::ir {
namespace {

/// True for `x & 7` and the like. Wrapping changes only bits that they drop.
bool keeps_low_bits(const Expr &e) {
  return e.is(Op::And) && is_integer(e.dtype()) &&
         std::ranges::any_of(e.operands(), [](const Expr &x) {
           return is_constant(x) && std::has_single_bit(x.bits() + 1);
         });
}

/// `-x` of an unsigned `x` always wraps. That is meant in `n & -alignment` and `-n % alignment`.
Expr without_unsigned_negation(const Expr &e) {
  return e.is(Op::Neg) && !is_signed(e.dtype()) ? e[0] : e;
}

class OverflowFinder {
public:
  explicit OverflowFinder(const Interface &interface)
      : ranges_(interface), is_lowered_(interface.lowered) {}

  Expr overflows(const Expr &e) {
    const Status &status = status_of(e);
    return status.is_spoiled | ne(status.carries, 0);
  }

  Expr any_overflows(const Exprs &exprs) {
    Expr any = bool_constant(false);
    for (const Expr &e : exprs) any = any | overflows(e);
    return any;
  }

private:
  /// Unless it is spoiled, the exact value is the wrapped one plus `carries` * 2^width.
  struct Status {
    Expr is_spoiled = bool_constant(false);
    Expr carries = index_constant(0);
  };

  const Status &status_of(const Expr &e) {
    if (auto known = known_.find(e); known != known_.end()) return known->second;
    return known_.emplace(e, find_status(e)).first->second;
  }

  Status find_status(const Expr &e) {
    if (!is_operation(e) || e.is(Op::Bitcast) || keeps_low_bits(e)) return {};
    // The float functions that lower-intrin writes out wrap on purpose.
    if (is_lowered_ && is_float(e[0].dtype())) return {};
    if (e.is(Op::Select)) return {overflows(e[0]) | choose(e[0], overflows(e[1]), overflows(e[2]))};
    if (!is_integer(e.dtype())) return {any_overflows(e.operands())};
    if (e.is(Op::Add) || e.is(Op::Sub)) return status_of_sum(e.op(), e[0], e[1]);
    if (e.is(Op::Neg)) return status_of_sum(Op::Sub, int_constant(e.type(), 0), e[0]);
    if (e.is(Op::And) || e.is(Op::Rem) || e.is(Op::FloorMod))
      return {any_overflows({without_unsigned_negation(e[0]), without_unsigned_negation(e[1])})};
    return {any_overflows(e.operands()) | pruned(step_overflows(e))};
  }

  Status status_of_sum(Op op, const Expr &a, const Expr &b) {
    // Each limit is moved by b in the direction in which that cannot wrap.
    Expr high = highest(a), low = lowest(a), gain = max(b, 0), loss = min(b, 0);
    Expr above = pruned(lt(op == Op::Add ? high - gain : high + loss, a));
    Expr below = pruned(lt(a, op == Op::Add ? low - loss : low + gain));
    const Status &left = status_of(a), &right = status_of(b);
    return {left.is_spoiled | right.is_spoiled,
            fold(op, {left.carries, right.carries}) + (cast(i64, above) - cast(i64, below))};
  }

  /// Whether the operation itself overflows, on the operands that it gets.
  Expr step_overflows(const Expr &e) {
    const Expr &a = e[0];
    bool has_sign = is_signed(e.dtype());
    switch (e.op()) {
    case Op::Mul: return product_overflows(e);
    case Op::Shl: return ne(e >> e[1], a);
    case Op::Abs: return bool_constant(has_sign) & eq(a, lowest(a));
    case Op::Div:
    case Op::FloorDiv:
    case Op::CeilDiv: return bool_constant(has_sign) & eq(a, lowest(a)) & eq(e[1], -1);
    case Op::Cast: return is_outside(Range::of(e.dtype()), a);
    default: return bool_constant(false);
    }
  }

  Expr product_overflows(const Expr &e) {
    auto most = [&](const Expr &x) { return std::max(-ranges_.of(x).low, ranges_.of(x).high); };
    if (most(e[1]) == 0 || most(e[0]) <= Range::of(e.dtype()).high / most(e[1]))
      return bool_constant(false);
    Expr extension = is_signed(e.dtype()) ? e >> (bits(e.dtype()) - 1) : int_constant(e.type(), 0);
    return ne(fold(Op::MulHi, e.operands()), extension);
  }

  Expr is_outside(const Range &range, const Expr &x) {
    if (is_float(x.dtype())) {
      // Both limits are 0 or powers of two, so an f64 holds them. A NaN is outside.
      Expr whole = fold(Op::Trunc, {cast(f64, x)});
      Expr high = cast(f64, make_constant(u64, Bits(range.high / 2 + 1))) * 2;
      return ~(le(int64_t(range.low), whole) & lt(whole, high));
    }
    Expr outside = bool_constant(false);
    if (ranges_.of(x).low < range.low) outside = lt(x, int64_t(range.low));
    if (ranges_.of(x).high > range.high) outside = outside | lt(int64_t(range.high), x);
    return outside;
  }

  Expr pruned(const Expr &condition) {
    return ranges_.of(condition).high == 0 ? bool_constant(false) : condition;
  }

  static Expr choose(const Expr &c, const Expr &a, const Expr &b) { return (c & a) | (~c & b); }
  static Expr lowest(const Expr &e) { return make_constant(e.dtype(), lowest_bits(e.dtype())); }
  static Expr highest(const Expr &e) { return make_constant(e.dtype(), highest_bits(e.dtype())); }

  Ranges ranges_;
  bool is_lowered_;
  std::unordered_map<Expr, Status> known_;
};

} // namespace

Expr overflows(const Exprs &extents, const Interface &interface) {
  if (std::ranges::none_of(extents, is_operation)) return bool_constant(false);
  return OverflowFinder(interface).any_overflows(extents);
}

} // namespace heddle::ir
