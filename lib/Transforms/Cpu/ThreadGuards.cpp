#include "Transforms/Cpu/ThreadGuards.h"

#include "Analysis/RangeChecks.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "Support/Limits.h"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr int max_guard_depth = 6;

bool picks_few(const Expr &condition, const Expr &index, int64_t extent, int reach) {
  if (condition.is(Op::And) && reach > 0)
    return std::ranges::any_of(condition.operands(), [&](const Expr &part) {
      return picks_few(part, index, extent, reach - 1);
    });
  if (step_where(condition, index)) return true;
  std::optional<ThreadSpan> span = span_where(condition, index, extent);
  return span && 4 * (span->end - span->begin) <= extent;
}

} // namespace

std::optional<ThreadSpan> span_where(const Expr &comparison, const Expr &index, int64_t extent) {
  if (!comparison.is(Op::Lt) && !comparison.is(Op::Le) && !comparison.is(Op::Eq)) return {};
  if (comparison.depth() > max_guard_depth ||
      std::ranges::none_of(comparison.operands(), is_constant))
    return {};
  Ranges ranges{Interface()};
  ranges.declare(index, {0, extent - 1});
  auto check = RangeCheck::of(comparison, index, Dependents({index}), ranges);
  if (!check || !check->is_exact || !is_constant(check->offset)) return {};
  auto bound = [&](const Expr &limit, int64_t absent) {
    return limit ? constant_int(limit - check->offset) : absent;
  };
  std::optional<int64_t> low = bound(check->low, 0), high = bound(check->high, extent);
  if (!low || !high) return {};
  int64_t begin = std::clamp<int64_t>(*low, 0, extent);
  return ThreadSpan{begin, std::clamp(*high, begin, extent)};
}

std::optional<int64_t> step_where(const Expr &condition, const Expr &index) {
  if (!condition.is(Op::Eq) || !is_constant(condition[1]) || !condition[0].is(Op::And) ||
      condition[0][0] != index)
    return {};
  // With a shorter step, masks are faster than strided accesses.
  constexpr int64_t least_step = 4;
  int64_t low_bits = constant_int(condition[0][1]).value_or(0);
  bool is_step =
      low_bits >= least_step - 1 && low_bits < INT32_MAX && std::has_single_bit(Bits(low_bits + 1));
  return is_step && condition[1].bits() <= Bits(low_bits) ? std::optional(low_bits + 1)
                                                          : std::nullopt;
}

bool may_become_bound(const Expr &condition) {
  if (condition.is(Op::Not)) return condition[0].is(Op::Lt) || condition[0].is(Op::Le);
  if (condition.is(Op::Eq) && condition[0].is(Op::And))
    return is_variable(condition[0][0]) && step_where(condition, condition[0][0]);
  if (condition.is(Op::And))
    return condition.depth() <= max_guard_depth &&
           std::ranges::any_of(condition.operands(), may_become_bound);
  return condition.is(Op::Lt) || condition.is(Op::Le) ||
         (condition.is(Op::Eq) && is_variable(condition[0]));
}

bool is_for_few_threads(const Stmt &stmt, const Launch &launch) {
  Expr condition;
  if (const auto *branch = stmt.as<If>(); branch && branch->else_body.empty())
    condition = branch->condition;
  if (const auto *store = stmt.as<Store>()) condition = store->mask;
  if (const auto *atomic = stmt.as<Atomic>(); atomic && !atomic->variable) condition = atomic->mask;
  int64_t extent = constant_int(launch.extent(Axis::ThreadX)).value_or(max_block_threads);
  return condition && extent > 1 && extent <= max_block_threads &&
         picks_few(condition, launch.variable(Axis::ThreadX), extent, 2);
}

} // namespace heddle::ir
