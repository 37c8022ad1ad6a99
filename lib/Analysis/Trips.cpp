#include "Analysis/Trips.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Loops.h"

namespace heddle::ir {

Expr count_trips(const For &loop, Ranges &ranges) {
  constexpr int64_t most = int64_t(1) << 62;
  auto is_modest = [&](const Expr &e) { return ranges.of(e).within({-most / 4, most / 4}); };
  int64_t step = constant_int(loop.step).value_or(0);
  if (step == 0 || !is_modest(loop.begin) || !is_modest(loop.end) || !is_modest(loop.step))
    return cast(i64, min(trip_count(loop.begin, loop.end, loop.step), most));
  Expr distance = max(step > 0 ? loop.end - loop.begin : loop.begin - loop.end, 0);
  return (distance + (std::abs(step) - 1)) / std::abs(step);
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
