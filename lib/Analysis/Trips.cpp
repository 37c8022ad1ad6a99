#include "Analysis/Trips.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Loops.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// `m`, if `e` is `x & -m`. That lies less than `m` below `x`, and never above it.
int64_t rounding_of(const Expr &e) {
  int64_t mask = e.is(Op::And) ? constant_int(e[1]).value_or(0) : 0;
  return mask < 0 && mask != INT64_MIN ? -mask : 0;
}

/// An upper bound on `high - low`. It looks through `depth` of the clamps and roundings by which
/// passes cut a loop into pieces.
WideInt max_distance(const Expr &high, const Expr &low, Ranges &ranges, int depth = 3) {
  WideInt most = range_of_difference(high, low, ranges).high;
  if (depth == 0) return most;
  auto consider = [&](const Expr &a, const Expr &b, int64_t slack = 0) {
    most = std::min(most, max_distance(a, b, ranges, depth - 1) + slack);
  };
  for (int side : {0, 1}) {
    if (high.is(Op::Min)) consider(high[side], low);
    if (low.is(Op::Max)) consider(high, low[side]);
  }
  if (int64_t multiple = rounding_of(low)) consider(high, low[0], multiple - 1);
  if (rounding_of(high) != 0 && ranges.of(high[0]).low >= 0) consider(high[0], low);
  return most;
}

/// The upper bound that `guard` puts on `high - low`, if it compares a count of steps with a
/// constant, as in `(n + 7) >> 3 <= 16`.
std::optional<WideInt> guarded_distance(const Expr &high, const Expr &low, const Expr &guard,
                                        Ranges &ranges) {
  if (!guard || !guard.is(Op::Le) || guard[0].type() != high.type() || !is_constant(guard[1]))
    return std::nullopt;
  Expr e = guard[0];
  WideInt most = ranges.of(guard[1]).high;
  if (int64_t by = e.is(Op::Shr) ? constant_int(e[1]).value_or(0) : 0; by > 0 && by < 32) {
    most = (most + 1) * (int64_t(1) << by) - 1;
    e = e[0];
  }
  Range distance = range_of_difference(high, low, ranges);
  for (const Expr &candidate : {e, e.is(Op::Max) ? e[0] : e}) {
    Linear excess = Linear::difference(candidate, high - low);
    if (excess.terms.empty() &&
        Range{distance.low + excess.constant, distance.high + excess.constant}.fits(high.dtype()))
      return most - excess.constant;
  }
  return std::nullopt;
}

} // namespace

Expr count_trips(const For &loop, Ranges &ranges) {
  constexpr int64_t most = int64_t(1) << 62;
  auto is_modest = [&](const Expr &e) { return ranges.of(e).within({-most / 4, most / 4}); };
  int64_t step = constant_int(loop.step).value_or(0);
  if (step == 0 || !is_modest(loop.begin) || !is_modest(loop.end) || !is_modest(loop.step))
    return cast(i64, min(trip_count(loop.begin, loop.end, loop.step), most));
  Expr distance = max(step > 0 ? loop.end - loop.begin : loop.begin - loop.end, 0);
  return (distance + (std::abs(step) - 1)) / std::abs(step);
}

WideInt max_trip_count(const For &loop, Ranges &ranges, const Expr &guard) {
  auto trips = [&](const Expr &high, const Expr &low, WideInt least_step) {
    least_step = std::max<WideInt>(least_step, 1);
    WideInt most = max_distance(high, low, ranges);
    most = std::min(most, guarded_distance(high, low, guard, ranges).value_or(most));
    return (std::max<WideInt>(most, 0) + least_step - 1) / least_step;
  };
  Range step = ranges.of(loop.step);
  return std::max(step.high > 0 ? trips(loop.end, loop.begin, step.low) : 0,
                  step.low < 0 ? trips(loop.begin, loop.end, -step.high) : 0);
}

std::optional<uint64_t> nominal_trip_count(const For &loop) {
  if (auto trips = constant_trip_count(loop)) return trips;
  Linear distance = Linear::difference(loop.end, loop.begin);
  if (!distance.terms.empty()) return std::nullopt;
  auto trips = constant_bits(trip_count(index_constant(0), distance.build(), loop.step));
  // A loop that would be empty becomes a long one if its end overflows.
  return trips == 0 ? std::nullopt : trips;
}

} // namespace heddle::ir
