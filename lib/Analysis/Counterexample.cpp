// Facts::refute, by branch and bound. The solver prunes the ranges of the variables one at a time.
// It may admit values that are no solution, so each candidate is checked by evaluation.
#include "Analysis/Facts.h"
#include "Analysis/Presburger/Problem.h"
#include "Analysis/Presburger/Solver.h"
#include "IR/Evaluate.h"
#include "IR/Make.h"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr size_t max_nodes_evaluated = 512;
constexpr int max_cases_per_search = 2048;

/// Cuts a range in two, with the values nearer to 0 first. Near 0 the first part is short, so that
/// a small value takes few steps to reach.
std::array<Range, 2> halves(Range range) {
  auto [low, high] = range;
  if (low < 0 && high >= 0) return {{{0, high}, {low, -1}}};
  WideInt length = std::min((high - low) / 2, low >= 0 ? low : -high);
  if (low >= 0) return {{{low, low + length}, {low + length + 1, high}}};
  return {{{high - length, high}, {low, high - length - 1}}};
}

class CounterexampleSearch {
public:
  CounterexampleSearch(AffineModel &model, Ranges &ranges) : model_(model), ranges_(ranges) {}

  /// Asks for values under which `condition` is `truth`. False if it is too large to evaluate, or
  /// uses floats or vectors.
  bool require(const Expr &condition, bool truth) {
    goals_.emplace_back(condition, truth);
    return collect(condition);
  }

  std::optional<Counterexample> run(Problem problem) {
    for (const Expr &variable : variables_) forms_.push_back(problem.copy(model_.of(variable)));
    formula_ = problem.finish();
    return choose_from(0) ? std::optional(chosen_) : std::nullopt;
  }

private:
  bool collect(const Expr &e) {
    if (!values_.try_emplace(e, is_constant(e) ? e.bits() : 0).second) return true;
    if (values_.size() > max_nodes_evaluated || e.type().is_vector() || is_float(e.dtype()))
      return false;
    const Expr *value = model_.value_of(e);
    if (value && !collect(*value)) return false;
    if (!std::ranges::all_of(e.operands(), [&](const Expr &x) { return collect(x); })) return false;
    if (!is_constant(e)) (is_variable(e) && !value ? variables_ : computed_).push_back(e);
    return true;
  }

  bool choose_from(size_t index) {
    return index == variables_.size() ? meets_goals()
                                      : choose(index, ranges_.of(variables_[index]));
  }

  bool choose(size_t index, Range range) {
    formula_.push_back({{at_most(range.low, forms_[index]), at_most(forms_[index], range.high)}});
    bool found = fuel_ > 0 && may_hold(formula_, fuel_);
    if (found && range.low < range.high) {
      found = std::ranges::any_of(halves(range), [&](Range half) { return choose(index, half); });
    } else if (found) {
      chosen_[variables_[index]] = range.low;
      found = choose_from(index + 1);
    }
    formula_.pop_back();
    return found;
  }

  bool meets_goals() {
    for (const auto &[variable, value] : chosen_) values_[variable] = Bits(value);
    for (const Expr &e : computed_) {
      std::array<Bits, 3> in{};
      std::ranges::transform(e.operands(), in.begin(), [&](const Expr &x) { return values_[x]; });
      const Expr *value = model_.value_of(e);
      values_[e] = value ? values_[*value] : evaluate(e.op(), types_of(e), in[0], in[1], in[2]);
    }
    return std::ranges::all_of(
        goals_, [&](const auto &goal) { return values_[goal.first] == Bits(goal.second); });
  }

  AffineModel &model_;
  Ranges &ranges_;
  std::vector<std::pair<Expr, bool>> goals_;
  Exprs variables_;           ///< Those to choose values for.
  std::vector<Affine> forms_; ///< One for each of them.
  Exprs computed_;            ///< Operations and the variables of Lets, each after its operands.
  std::unordered_map<Expr, Bits> values_;
  Formula formula_;
  Counterexample chosen_;
  int fuel_ = max_cases_per_search;
};

} // namespace

std::optional<Counterexample> Facts::refute(const Expr &condition) {
  if (assumptions_.size() > max_nodes_evaluated) return std::nullopt;
  CounterexampleSearch search(model_, ranges_);
  for (const Assumption &assumption : assumptions_)
    if (!search.require(assumption.condition, assumption.truth)) return std::nullopt;
  if (!search.require(condition, false)) return std::nullopt;
  return search.run(pose(condition, false, ~Signature(0)));
}

} // namespace heddle::ir
