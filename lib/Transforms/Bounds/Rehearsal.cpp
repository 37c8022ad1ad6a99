#include "Transforms/Bounds/Rehearsal.h"

#include "Analysis/Facts.h"
#include "Analysis/Linear.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Rewrite.h"

#include <algorithm>
#include <span>

namespace heddle::ir {
namespace {

/// A few milliseconds of checks.
constexpr double max_steps_in_order = 1 << 22;

Expr runs(const Counter &counter) {
  return (lt(0, counter.step) & lt(counter.begin, counter.end)) |
         (lt(counter.step, 0) & lt(counter.end, counter.begin));
}

/// It is right for a loop that runs.
Expr last_value(const Counter &counter) {
  const auto &[variable, begin, end, step] = counter;
  if (constant_int(step) == 1 || constant_int(step) == -1) return end - step;
  return begin + (cast(i64, trip_count(begin, end, step)) - 1) * step;
}

/// True if the i64 `e` is `a + b * counter`, in wrapping arithmetic.
bool is_affine(const Expr &e, const Dependents &moving, int reach = 8) {
  if (!is_operation(e) || !moving.contains(e)) return true;
  bool scales = (e.is(Op::Mul) && !moving.contains(e[0])) ||
                ((e.is(Op::Mul) || e.is(Op::Shl)) && !moving.contains(e[1]));
  if (reach == 0 || (!scales && !e.is(Op::Add) && !e.is(Op::Sub) && !e.is(Op::Neg))) return false;
  return std::ranges::all_of(e.operands(),
                             [&](const Expr &x) { return is_affine(x, moving, reach - 1); });
}

/// Evaluates expressions at one value of each counter.
class Iteration {
public:
  void set(const Expr &variable, const Expr &value) { values_[variable] = value; }

  Expr at(const Expr &e) {
    if (auto known = values_.find(e); known != values_.end()) return known->second;
    if (!is_operation(e)) return e;
    Exprs operands;
    for (const Expr &operand : e.operands()) operands.push_back(at(operand));
    return values_[e] = refold(e, std::move(operands));
  }

private:
  std::unordered_map<Expr, Expr> values_;
};

} // namespace

void Rehearsal::add(const Check &check) {
  constexpr size_t max_searched = 16;
  std::vector<std::pair<int64_t, Check *>> relatives; // By their distance from `check`.
  for (Check &other : std::span(checks).last(std::min(checks.size(), max_searched))) {
    Linear distance = Linear::difference(other.index, check.index);
    if (other.whole_test && other.extent == check.extent && distance.terms.empty() &&
        distance.constant == int32_t(distance.constant))
      relatives.emplace_back(distance.constant, &other);
  }
  if (relatives.size() < 2 || !check.whole_test) return checks.push_back(check);
  auto [lowest, highest] = std::ranges::minmax(relatives);
  if (lowest.first > 0) *lowest.second = check;
  if (highest.first < 0) *highest.second = check;
  // Their own tests may have relied on the check that is dropped.
  for (Check *outer : {lowest.second, highest.second}) outer->test = outer->whole_test;
}

Block Rehearsal::code() const {
  const Location &at = checks[0].stmt.location();
  Block nest;
  for (const Check &check : checks) nest.push_back(check.stmt);
  // A bad index is mostly at a corner, so a vast nest first jumps from corner to corner.
  Expr by_corners = make_variable("by_corners", i64), size = float_constant(f64, 1);
  for (auto step = path.rbegin(); step != path.rend(); ++step) {
    if (step->condition) continue;
    const auto &[variable, begin, end, by] = step->counter;
    if (std::ranges::count(counters, variable) == 0) {
      nest.insert(nest.begin(), Stmt(Let{variable, begin}, at));
      continue;
    }
    Expr trips = cast(i64, min(trip_count(begin, end, by), INT64_MAX / 2));
    Expr trip = make_variable(variable.name(), i64);
    Expr jump = counters.size() == 1 ? index_constant(1) : max(by_corners * (trips - 1), 1);
    nest.insert(nest.begin(), Stmt(Let{variable, begin + trip * by}, at));
    nest = {Stmt(For{trip, index_constant(0), trips, jump, Loop::Serial, {}, std::move(nest)}, at)};
    size = size * cast(f64, trips);
  }
  if (counters.size() > 1) {
    Expr is_vast = cast(i64, lt(float_constant(f64, max_steps_in_order), size));
    nest = {Stmt(For{by_corners,
                     is_vast,
                     index_constant(-1),
                     index_constant(-1),
                     Loop::Serial,
                     {},
                     std::move(nest)},
                 at)};
  }
  // An empty inner loop is tested first, since the outer ones may be vast.
  for (auto step = path.rbegin(); step != path.rend(); ++step)
    if (Expr reached = step->condition ? step->condition : runs(step->counter);
        constant_int(reached) != 1)
      nest = {Stmt(If{reached, std::move(nest)}, at)};
  return clone(nest);
}

std::optional<Exprs> solve_for_failure(const Path &path, const Expr &counter, const Exprs &indices,
                                       size_t d, const Expr &extent) {
  auto is_own = [&](const PathStep &step) { return step.counter.variable == counter; };
  const auto &[variable, begin, end, step] = std::ranges::find_if(path, is_own)->counter;
  if (!is_affine(indices[d], Dependents({counter}))) return std::nullopt;

  Iteration start, second, failing;
  start.set(counter, begin);
  second.set(counter, begin + step);
  Expr first = start.at(indices[d]);
  Expr stride = Linear::difference(second.at(indices[d]), first).build();
  // The step that leaves the array may wrap, but never so far as to come back into it.
  Expr room = cast(u64, select(lt(stride, 0), first, extent - 1 - first));
  Expr inside = room / cast(u64, fold(Op::Abs, {stride})) + 1;
  Expr passed = select(le(0, first) & lt(first, extent),
                       min(inside, trip_count(begin, end, step) - 1), int_constant(u64, 0));
  failing.set(counter, begin + cast(i64, passed) * step);
  Exprs element;
  for (const Expr &index : indices) element.push_back(failing.at(index));
  return element;
}

std::optional<Exprs> find_certain_failure(const Path &path, const Exprs &indices,
                                          const Exprs &extents, const Interface &interface) {
  for (bool is_last : {false, true}) {
    Iteration corner;
    Expr reached = bool_constant(true), fails = bool_constant(false);
    for (const auto &[condition, counter] : path) {
      reached = reached & (condition ? corner.at(condition) : runs(counter));
      if (!condition) corner.set(counter.variable, is_last ? last_value(counter) : counter.begin);
    }
    Exprs element;
    for (size_t d = 0; d < indices.size(); ++d) {
      element.push_back(Linear::of(corner.at(indices[d])).build());
      fails = fails | lt(element[d], 0) | le(extents[d], element[d]);
    }
    Ranges ranges(interface);
    Facts facts(ranges);
    if (facts.prove(fails) && facts.prove(reached)) return element;
  }
  return std::nullopt;
}

} // namespace heddle::ir
