// A condition is proved if the solver finds no solution to its negation and the assumptions.
// The solver is slow, so it is asked only if the ranges do not settle the condition and no sample
// refutes it.
#include "Analysis/Facts.h"

#include "Analysis/Linear.h"
#include "Analysis/Presburger/Problem.h"
#include "Analysis/Presburger/Solver.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "Support/Safepoint.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace heddle::ir {
namespace {

// The budget of one question. To leave out an assumption or a case can only lose a proof.
constexpr size_t max_assumptions_searched = 256;
constexpr size_t max_assumptions_used = 24;
constexpr int max_cases_per_proof = 32;
constexpr int max_draws_per_refutation = 32;

/// The condition's value, if the ranges settle it.
std::optional<bool> value_by_ranges(const Expr &condition, Ranges &ranges) {
  if (auto [low, high] = ranges.of(condition); low == high) return low != 0;
  if ((!condition.is(Op::Lt) && !condition.is(Op::Le)) || !is_integer(condition[0].dtype()))
    return std::nullopt;
  Range gap = range_of_difference(condition[1], condition[0], ranges);
  int least = condition.is(Op::Lt);
  if (gap.low >= least || gap.high < least) return gap.low >= least;
  return std::nullopt;
}

} // namespace

void Facts::assume(const Expr &condition, bool truth) {
  if (constant_int(condition) == int64_t(truth) || condition.type().is_vector()) return;
  assumptions_.push_back({condition, truth});
}

void Facts::assume(const Stmt &stmt) {
  auto assume_within = [&](const Expr &variable, const Expr &begin, const Expr &end) {
    samples_.declare_counter(variable, begin, end, index_constant(1));
    assume(le(begin, variable) & lt(variable, end));
  };
  if (const auto *let = stmt.as<Let>()) {
    model_.bind(*let);
  } else if (const auto *require = stmt.as<Require>()) {
    if (!require->is_deferred) assume(require->condition);
  } else if (const auto *loop = stmt.as<For>()) {
    assume_counting(*loop);
  } else if (const auto *sum = stmt.as<Accumulate>()) {
    assume_within(sum->variable, sum->begin, sum->end);
  } else if (const auto *each = stmt.as<ForEach>()) {
    for (size_t d = 0; d < each->variables.size(); ++d)
      assume_within(each->variables[d], index_constant(0), each->extents[d]);
  } else if (const auto *task = stmt.as<Task>()) {
    assume(lt(task->first, task->last) & le(task->last, task->count));
  } else if (const auto *launch = stmt.as<Launch>()) {
    // Ranges knows all about an axis whose extent is a constant.
    for (size_t i = 0; i < launch->variables.size(); ++i)
      if (constant_int(launch->extents[i]).value_or(0) < 1)
        assume_within(launch->variables[i], index_constant(0), launch->extents[i]);
    Expr number = index_constant(0);
    for (Axis axis : {Axis::ThreadZ, Axis::ThreadY, Axis::ThreadX})
      number = number * launch->extent(axis) + launch->variable(axis);
    model_.bind({launch->thread, number});
  }
}

void Facts::assume_counting(const For &loop) {
  const Expr &counter = loop.variable, &begin = loop.begin, &end = loop.end, &step = loop.step;
  samples_.declare_counter(counter, begin, end, step);
  Range steps = ranges_.of(step);
  auto rises = [&] { return lt(0, step) & le(begin, counter) & lt(counter, end); };
  auto falls = [&] { return lt(step, 0) & lt(end, counter) & le(counter, begin); };
  assume(steps.low >= 0 ? rises() : steps.high <= 0 ? falls() : rises() | falls());
  if (steps.within({-1, 1})) return;
  // As a u64, the distance from the start cannot wrap.
  Expr distance = cast(u64, select(lt(0, step), counter - begin, begin - counter));
  assume(eq(distance % cast(u64, fold(Op::Abs, {step})), 0));
}

bool Facts::prove(const Expr &condition, bool truth) {
  if (std::optional<bool> value = value_by_ranges(condition, ranges_)) return *value == truth;
  if (condition.type().is_vector() || witnesses(condition, !truth)) return false;
  if (!budget_.add_question()) return false;
  safepoint();

  Formula negation = pose(condition, !truth);
  int64_t clauses = std::max<int64_t>(std::ssize(negation), 1);
  int cases = int(std::min<int64_t>(budget_.cases_for(clauses), max_cases_per_proof)), fuel = cases;
  if (!may_hold(negation, fuel)) return true;
  // Posing the question costs about as much as one case.
  budget_.spend(clauses * (cases - fuel + 1));
  return false;
}

std::optional<Assignment> Facts::refute(const Expr &condition) {
  if (condition.type().is_vector() || assumptions_.size() > max_assumptions_searched)
    return std::nullopt;
  for (int draw = 0; draw < max_draws_per_refutation; ++draw) {
    samples_.redraw();
    if (Samples::Mask found = witnesses(condition, false))
      return samples_.assignment(std::countr_zero(found));
  }
  return std::nullopt;
}

std::span<Facts::Assumption> Facts::recent_assumptions() {
  return std::span(assumptions_).last(std::min(assumptions_.size(), max_assumptions_searched));
}

Samples::Mask Facts::witnesses(const Expr &condition, bool truth) {
  Samples::Mask mask = samples_.where(condition, truth);
  for (const Assumption &next : recent_assumptions())
    if (mask) mask &= samples_.where(next.condition, next.truth);
  return mask;
}

Formula Facts::pose(const Expr &condition, bool truth) {
  Problem problem(model_);
  problem.add(model_.given(condition, truth));
  // First the assumptions that share a variable with the condition, then those that share one with
  // them, and so on. In each round the innermost come first.
  std::span<Assumption> recent = recent_assumptions();
  size_t used = 0;
  for (Signature covered = 0, relevant = signature_of(condition); covered != relevant;) {
    Signature earlier = std::exchange(covered, relevant);
    for (size_t i = recent.size(); i-- > 0 && used < max_assumptions_used;) {
      Assumption &next = recent[i];
      if (!next.signature) next.signature = signature_of(next.condition);
      if (!(*next.signature & covered) || (*next.signature & earlier)) continue;
      if (!next.formula) next.formula = model_.given(next.condition, next.truth);
      problem.add(*next.formula);
      relevant |= *next.signature;
      ++used;
    }
  }
  problem.add_definitions();
  return problem.finish();
}

Facts::Signature Facts::signature_of(const Expr &e, int depth) {
  if (is_constant(e)) return 0;
  if (auto known = signatures_.find(e); known != signatures_.end()) return known->second;
  // A chain of Lets can be longer than the stack allows.
  if (depth > max_depth) return ~Signature(0);
  Signature signature = 0;
  if (const Expr *value = model_.value_of(e))
    signature = signature_of(*value, depth + 1);
  else if (is_variable(e))
    signature = Signature(1) << (variable_count_++ % 64);
  for (const Expr &operand : e.operands()) signature |= signature_of(operand, depth + 1);
  return signatures_[e] = signature;
}

} // namespace heddle::ir
