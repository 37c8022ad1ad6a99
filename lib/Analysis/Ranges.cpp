// Interval arithmetic on whole numbers, wrapped to the type after each step.
#include "Analysis/Ranges.h"

#include "IR/Interface.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

namespace heddle::ir {
namespace {

WideInt widen(DType type, Bits value) {
  return is_signed(type) ? WideInt(int64_t(value)) : WideInt(value);
}

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
Range hull(std::initializer_list<WideInt> values) { return {std::min(values), std::max(values)}; }
WideInt magnitude(Range a) { return std::max(-a.low, a.high); }

/// A range stays narrow if all of it wraps by the same amount.
Range wrapped(DType type, Range exact) {
  WideInt low = widen(type, wrap(type, Bits(exact.low)));
  Range moved = {low, low + (exact.high - exact.low)};
  return moved.fits(type) ? moved : Range::of(type);
}

Range product(DType type, Range a, Range b) {
  // Past this, the corners or their distance could overflow a WideInt.
  if (std::bit_width(Bits(magnitude(a))) + std::bit_width(Bits(magnitude(b))) > 120)
    return Range::of(type);
  return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}

Range quotient(Range a, Range b) {
  if (b.low > 0 || b.high < 0)
    return hull({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
  Range result = {0, 0};
  if (b.high > 0) result = hull(result, a);
  if (b.low < 0) result = hull(result, {-a.high, -a.low});
  return result;
}

Range remainder(Range a, Range b) {
  WideInt most = std::max<WideInt>(magnitude(b) - 1, 0);
  return {std::clamp<WideInt>(a.low, -most, 0), std::clamp<WideInt>(a.high, 0, most)};
}

/// What the low bits that both operands need can hold: [0, 2^k), or [-2^k, 2^k) for either sign.
Range same_bits(Range a, Range b) {
  Range both = hull(a, b);
  WideInt limit = WideInt(1) << std::bit_width(Bits(std::max(~both.low, both.high)));
  return {both.low < 0 ? -limit : 0, limit - 1};
}

Range bitwise_and(Range a, Range b) {
  if (a.low >= 0 && b.low == b.high) return {0, std::min(a.high, b.low & same_bits(a, a).high)};
  if (a.low >= 0 && b.low >= 0) return {0, std::min(a.high, b.high)};
  if (a.low >= 0 || b.low >= 0) return {0, a.low >= 0 ? a.high : b.high};
  return {same_bits(a, b).low, std::max(a.high, b.high)};
}

Range inverted(Range a) { return {~a.high, ~a.low}; }

Range bitwise_or(Range a, Range b) {
  if (a.low >= 0 && b.low >= 0) return {std::max(a.low, b.low), same_bits(a, b).high};
  return inverted(bitwise_and(inverted(a), inverted(b)));
}

/// A negative count reads as a huge one, and all counts from the width on act alike.
Range shift_count(Range count, int width) {
  if (count.low < 0) return {count.high < 0 ? width : 0, width};
  return {std::min<WideInt>(count.low, width), std::min<WideInt>(count.high, width)};
}

Range truth(bool always, bool never) { return {always, !never}; }

Range comparison(Op op, Range a, Range b) {
  if (op == Op::Lt) return truth(a.high < b.low, a.low >= b.high);
  if (op == Op::Le) return truth(a.high <= b.low, a.low > b.high);
  bool same = a.low == b.high && a.high == b.low, apart = a.high < b.low || b.high < a.low;
  return op == Op::Eq ? truth(same, apart) : truth(apart, same);
}

Range saturated(DType type, Range exact) {
  Range all = Range::of(type);
  return {std::clamp(exact.low, all.low, all.high), std::clamp(exact.high, all.low, all.high)};
}

/// The bounds of `e` before it wraps, given those of its first and its last operand.
Range unwrapped(const Expr &e, Range a, Range b) {
  DType type = e.dtype();
  int width = bits(type);
  switch (e.op()) {
  case Op::Add: return {a.low + b.low, a.high + b.high};
  case Op::Sub: return {a.low - b.high, a.high - b.low};
  case Op::Mul: return product(type, a, b);
  case Op::Neg: return {-a.high, -a.low};
  case Op::Abs: return {std::max<WideInt>({a.low, -a.high, 0}), magnitude(a)};
  case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case Op::Div: return quotient(a, b);
  case Op::Rem: return remainder(a, b);
  case Op::FloorDiv: {
    Range q = quotient(a, b);
    return {q.low - (a.low < 0 || b.low < 0), q.high};
  }
  case Op::CeilDiv: {
    Range q = quotient(a, b);
    return {q.low, q.high + 1};
  }
  case Op::FloorMod: return {std::min<WideInt>(b.low + 1, 0), std::max<WideInt>(b.high - 1, 0)};
  case Op::SaturatingAdd: return saturated(type, {a.low + b.low, a.high + b.high});
  case Op::SaturatingSub: return saturated(type, {a.low - b.high, a.high - b.low});
  case Op::And: return type == boolean ? Range{a.low & b.low, a.high & b.high} : bitwise_and(a, b);
  case Op::Or: return bitwise_or(a, b);
  case Op::Xor: return same_bits(a, b);
  case Op::Not: return type == boolean ? Range{1 - a.high, 1 - a.low} : inverted(a);
  case Op::Shl: {
    Range by = shift_count(b, width);
    if (by.high == width) return by.low == width ? Range{0, 0} : Range::of(type);
    return product(type, a, {WideInt(1) << by.low, WideInt(1) << by.high});
  }
  case Op::Shr: {
    Range by = shift_count(b, width);
    return hull({a.low >> by.low, a.low >> by.high, a.high >> by.low, a.high >> by.high});
  }
  case Op::Clz:
  case Op::Ctz:
  case Op::Popcount: return {0, width};
  case Op::Eq:
  case Op::Ne:
  case Op::Lt:
  case Op::Le: return comparison(e.op(), a, b);
  case Op::SaturatingCast:
    if (type != boolean) return saturated(type, a);
    [[fallthrough]];
  case Op::Cast: return type == boolean ? comparison(Op::Ne, a, {0, 0}) : a;
  case Op::Ramp: {
    WideInt last = e.lanes() - 1;
    return {a.low + std::min<WideInt>(b.low * last, 0),
            a.high + std::max<WideInt>(b.high * last, 0)};
  }
  case Op::ReduceAdd: return {a.low * e[0].lanes(), a.high * e[0].lanes()};
  case Op::ReduceAnd:
  case Op::ReduceOr: return type == boolean ? a : same_bits(a, a);
  case Op::Bitcast:
  case Op::Broadcast:
  case Op::ReduceMin:
  case Op::ReduceMax:
  case Op::Likely:
  case Op::Round:
  case Op::Trunc:
  case Op::Ceil:
  case Op::Floor: return a;
  default: return Range::of(type);
  }
}

/// The values that a For's variable takes. If there are none, any range is true.
Range counter(Range begin, Range end, Range step) {
  Range rising = {begin.low, std::max(begin.low, end.high - 1)};
  Range falling = {std::min(begin.high, end.low + 1), begin.high};
  if (step.low < 0 && step.high > 0) return hull(rising, falling);
  Range range = step.low < 0 ? falling : rising;
  if (begin.low != begin.high || step.low != step.high || step.low == 0) return range;
  WideInt stride = magnitude(step);
  return hull({begin.low, begin.low + (range.high - range.low) / stride * step.low});
}

} // namespace

Range Range::of(DType type) {
  if (type == boolean) return {0, 1};
  WideInt count = WideInt(1) << bits(type);
  return is_signed(type) ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

Expr modulus_of(const Expr &e) {
  if (!e.is(Op::Select) || !e[2].is(Op::Rem)) return {};
  const Expr &test = e[0], &rest = e[2], &modulus = rest[1];
  auto has_rest = [&](const Expr &x, Op op) { return x.is(op) && x[0] == rest && x[1] == modulus; };
  auto compares_with_zero = [](const Expr &x, Op op) {
    return x.is(op) && constant_int(x[1]) == 0;
  };
  bool is_negative = compares_with_zero(test, Op::Lt) && test[0] == rest;
  bool differs_in_sign = test.is(Op::And) && compares_with_zero(test[0], Op::Ne) &&
                         test[0][0] == rest && compares_with_zero(test[1], Op::Lt) &&
                         has_rest(test[1][0], Op::Xor);
  return (is_negative || differs_in_sign) && has_rest(e[1], Op::Add) ? modulus : Expr();
}

struct Ranges::State {
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<Expr, Range> known{&arena};
};

Ranges::Ranges(const Interface &interface) : state_(std::make_unique<State>()) {
  for (const Size &size : interface.sizes) declare(size.variable, {0, size.maximum});
  if (interface.warp_size && is_variable(interface.warp_size))
    declare(interface.warp_size, {min_warp_size, max_warp_size});
}

Ranges::Ranges(const Function &function) : Ranges(*function.interface()) {
  walk(function.body(), [&](const Stmt &stmt) { declare(stmt); });
}

Ranges::~Ranges() = default;

void Ranges::declare(const Expr &variable, Range range) {
  state_->known.insert_or_assign(variable, range);
}

void Ranges::declare(const Stmt &stmt) {
  if (const auto *let = stmt.as<Let>()) {
    if (!is_float(let->value.dtype())) declare(let->variable, of(let->value));
  } else if (const auto *loop = stmt.as<For>()) {
    declare(loop->variable, counter(of(loop->begin), of(loop->end), of(loop->step)));
  } else if (const auto *task = stmt.as<Task>()) {
    WideInt count = std::max<WideInt>(of(task->count).high, 1);
    declare(task->first, {0, count - 1});
    declare(task->last, {1, count});
  } else if (const auto *launch = stmt.as<Launch>()) {
    // A launch that is past the limits does not run.
    auto declare_axis = [&](Axis axis, int64_t limit) {
      if (launch->kernel) limit = launch->kernel->bounds[size_t(axis)];
      WideInt count = std::clamp<WideInt>(of(launch->extent(axis)).high, 1, limit);
      declare(launch->variable(axis), {0, count - 1});
      return count;
    };
    WideInt threads = 1;
    for (Axis axis : block_axes) declare_axis(axis, max_blocks);
    for (Axis axis : thread_axes) threads *= declare_axis(axis, max_block_threads);
    declare(launch->thread, {0, std::min<WideInt>(threads, max_block_threads) - 1});
  }
}

Range Ranges::of(const Expr &e) {
  DType type = e.dtype();
  if (is_constant(e)) return {widen(type, e.bits()), widen(type, e.bits())};
  if (auto found = state_->known.find(e); found != state_->known.end()) return found->second;
  if (is_variable(e) || is_float(e[0].dtype())) return Range::of(type);

  Range first = of(e[0]), last = of(e.operands().back()), result;
  if (!e.is(Op::Select))
    result = wrapped(type, unwrapped(e, first, last));
  else if (first.low == first.high)
    result = first.low ? of(e[1]) : last;
  else
    result = hull(of(e[1]), last);
  state_->known.emplace(e, result);
  return result;
}

} // namespace heddle::ir
