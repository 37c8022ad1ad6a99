#include "Analysis/Trips.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Walk.h"

#include <algorithm>
#include <ranges>
#include <span>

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

/// A condition, and whether it holds.
using Outcome = std::pair<Expr, bool>;

/// Adds what must hold if `condition` is to have this value.
void add_implied(const Expr &condition, bool value, std::vector<Outcome> &facts) {
  constexpr size_t enough = 16;
  if (facts.size() >= enough || condition.depth() > int(enough)) return;
  if (condition.is(Op::Not)) return add_implied(condition[0], !value, facts);
  if (!condition.is(value ? Op::And : Op::Or)) return void(facts.emplace_back(condition, value));
  for (const Expr &term : condition.operands()) add_implied(term, value, facts);
}

/// The load among the body's own statements that binds `variable`, unless it has a mask.
Block::const_iterator find_load(const Expr &variable, const Block &body) {
  return std::ranges::find_if(body, [&](const Stmt &stmt) {
    return stmt.as<Load>() && stmt.get<Load>().variable == variable && !stmt.get<Load>().mask;
  });
}

/// The value that each iteration stores to the cell from which it has loaded `variable`, if it
/// writes that cell in no other way.
Expr next_value_of(const Expr &variable, const Block &body) {
  auto load = find_load(variable, body);
  if (load == body.end()) return {};
  const Memory &cell = load->get<Load>().memory;
  int writes = 0;
  for_each_access(body, [&](const Access &a) { writes += a.memory == cell && a.writes(); });
  if (cell.rank() != 0 || writes != 1) return {};
  for (const Stmt &stmt : std::span(load, body.end()))
    if (const auto *store = stmt.as<Store>(); store && store->memory == cell && !store->mask)
      return store->value;
  return {};
}

/// True if each iteration adds 1 to the counter, in all lanes or in those of `active`.
bool counts_up(const Expr &counter, const Block &body, const Expr &active) {
  Expr next = next_value_of(counter, body);
  if (next && next.is(Op::Select) && next[0] == active) next = Expr(next[1]);
  return next && next.is(Op::Add) && next[0] == counter && is_integer(counter.dtype()) &&
         constant_int(next[1]) == 1;
}

/// The least value that a cell can hold after these statements, going by the last few.
WideInt least_value(const Memory &cell, std::span<const Stmt> before, Ranges &ranges) {
  constexpr size_t max_searched = 16;
  auto is_write = [&](const Access &access) { return access.memory == cell && access.writes(); };
  for (const Stmt &stmt : before | std::views::reverse | std::views::take(max_searched)) {
    const auto *store = stmt.as<Store>();
    if (store && store->memory == cell && !store->mask) return ranges.of(store->value).low;
    if (is_loop(stmt) || any_access(Block{stmt}, is_write)) break;
  }
  return Range::of(cell.type().element).low;
}

/// The most iterations of a loop that goes on only while `stays` holds, if that limits a counter.
std::optional<WideInt> counted_trips(const Outcome &stays, const Block &body,
                                     std::span<const Stmt> before, Ranges &ranges) {
  auto [condition, value] = stays;
  if (condition.is(Op::Not)) return counted_trips({condition[0], !value}, body, before, ranges);
  Expr active = value && condition.is(Op::ReduceOr) ? condition[0] : Expr();
  std::vector<Outcome> facts;
  add_implied(active ? active : condition, value, facts);
  // A vector loop runs as long as its slowest lane, provided that no lane that has left comes back.
  auto stayed_so_far = [&](const Outcome &fact) {
    return fact.second && next_value_of(fact.first, body) == active;
  };
  if (active && std::ranges::none_of(facts, stayed_so_far)) return std::nullopt;

  for (const auto &[test, holds] : facts) {
    if (!test.is(holds ? Op::Lt : Op::Le)) continue;
    const Expr &counter = test[!holds], &limit = test[holds];
    if (!counts_up(counter, body, active)) continue;
    WideInt first = least_value(find_load(counter, body)->get<Load>().memory, before, ranges);
    return std::max<WideInt>(ranges.of(limit).high - first, 0) + 1;
  }
  return std::nullopt;
}

/// `x`, if `e` is `x & (x - 1)`.
Expr with_lowest_bit(const Expr &e) {
  if (!e || !e.is(Op::And) || e.type().is_vector()) return {};
  for (int side : {0, 1}) {
    Linear distance = Linear::difference(e[side], e[1 - side]);
    if (distance.terms.empty() && distance.constant == 1) return e[side];
  }
  return {};
}

/// True if each iteration clears the lowest set bit of a word, and `tested` is that word before or
/// after.
bool walks_bits(const Expr &tested, const Block &body) {
  Expr before = with_lowest_bit(tested), word = before ? before : tested;
  return with_lowest_bit(next_value_of(word, body)) == word;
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

std::optional<WideInt> max_trip_count(const While &loop, Ranges &ranges,
                                      std::span<const Stmt> before) {
  if (jumps_in(loop.body).continues) return std::nullopt;
  if (ends_in_jump(loop.body)) return 1;
  constexpr int max_tests = 8;
  for (int tests = 0; const Stmt &stmt : loop.body) {
    const auto *test = stmt.as<If>();
    if (!test || !ends_in_jump(test->then_body) || ++tests > max_tests) continue;
    const Expr &leaves = test->condition;
    if (leaves.is(Op::Eq) && constant_int(leaves[1]) == 0 && walks_bits(leaves[0], loop.body))
      return bits(leaves[0].dtype()) + 1;
    if (auto trips = counted_trips({leaves, false}, loop.body, before, ranges)) return trips;
  }
  return std::nullopt;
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
