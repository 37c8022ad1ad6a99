// Equations are solved exactly, by Euclid's algorithm. Inequalities go by Fourier-Motzkin
// elimination, with each result rounded to whole numbers. To drop a constraint is always safe.
#include "Analysis/Presburger/Solver.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

namespace heddle::ir {
namespace {

/// Each elimination can square the number of constraints. Past this, the solver gives up.
constexpr size_t max_constraints = 256;

WideInt magnitude(WideInt x) { return x < 0 ? -x : x; }

WideInt gcd(WideInt a, WideInt b) {
  while (b != 0) a = std::exchange(b, a % b);
  return magnitude(a);
}

/// Divides by what the coefficients have in common. False if the constraint cannot hold.
bool reduce(Constraint &constraint) {
  Affine &form = constraint.form;
  if (form.overflowed) form = 0;
  WideInt divisor = 0;
  for (const Affine::Term &term : form.terms) {
    divisor = gcd(term.coefficient, divisor);
    if (divisor == 1) return true;
  }
  if (divisor == 0) return constraint.is_equation ? form.constant == 0 : form.constant >= 0;
  WideInt rest = form.constant % divisor;
  for (Affine::Term &term : form.terms) term.coefficient /= divisor;
  form.constant = form.constant / divisor - (rest < 0);
  return !constraint.is_equation || rest == 0;
}

class System {
public:
  explicit System(Conjunction constraints) : constraints_(std::move(constraints)) {}

  bool may_hold() {
    while (std::ranges::all_of(constraints_, reduce)) {
      std::erase_if(constraints_, [](const Constraint &c) { return c.form.terms.empty(); });
      if (constraints_.empty() || constraints_.size() > max_constraints) return true;
      auto equation = std::ranges::find_if(constraints_, &Constraint::is_equation);
      if (equation != constraints_.end())
        solve(equation->form);
      else if (!merge_parallels())
        eliminate(easiest_unknown());
    }
    return false;
  }

private:
  /// Eliminates an unknown whose coefficient is 1 or -1. If there is none, it makes a change of
  /// variable that reduces the other coefficients modulo the least, as a step of Euclid's
  /// algorithm.
  void solve(const Affine &equation) {
    auto [unknown, least] = std::ranges::min(
        equation.terms, {}, [](const Affine::Term &term) { return magnitude(term.coefficient); });
    Affine change = -least * equation;
    if (magnitude(least) > 1) {
      change = 0;
      for (const Affine::Term &term : equation.terms)
        if (term.unknown != unknown)
          change.terms.push_back({term.unknown, -(term.coefficient / least)});
    }
    for (Constraint &constraint : constraints_)
      if (WideInt factor = constraint.form.coefficient(unknown))
        constraint.form = constraint.form.plus(factor, change);
  }

  /// Keeps the tightest of inequalities that differ only in their constants. True if two opposite
  /// ones leave one value or none, which makes an equation.
  bool merge_parallels() {
    std::ranges::sort(constraints_, {}, &Constraint::form);
    auto terms = [](const Constraint &c) -> const auto & { return c.form.terms; };
    constraints_.erase(std::ranges::unique(constraints_, {}, terms).begin(), constraints_.end());
    for (Constraint &constraint : constraints_) {
      if (constraint.form.terms[0].coefficient < 0) continue;
      Affine opposite = -1 * constraint.form;
      auto other = std::ranges::lower_bound(constraints_, opposite.terms, {}, terms);
      if (other == constraints_.end() || other->form.terms != opposite.terms) continue;
      if (other->form.constant <= opposite.constant) return constraint.is_equation = true;
    }
    return false;
  }

  /// Elimination is exact over the integers if all lower or all upper bounds on the unknown have a
  /// coefficient of 1. This prefers such an unknown, and then the one that adds fewest constraints.
  int easiest_unknown() const {
    struct Bounds {
      int count[2] = {};
      bool is_scaled[2] = {};
    };
    std::map<int, Bounds> bounds;
    for (const Constraint &constraint : constraints_)
      for (const auto &[unknown, coefficient] : constraint.form.terms) {
        Bounds &own = bounds[unknown];
        ++own.count[coefficient < 0];
        own.is_scaled[coefficient < 0] |= magnitude(coefficient) > 1;
      }
    return std::ranges::min_element(bounds, {},
                                    [](const auto &entry) {
                                      const auto &[count, is_scaled] = entry.second;
                                      return std::pair(is_scaled[0] && is_scaled[1],
                                                       count[0] * count[1] - count[0] - count[1]);
                                    })
        ->first;
  }

  void eliminate(int unknown) {
    Conjunction lower, upper, rest;
    for (Constraint &constraint : constraints_) {
      WideInt coefficient = constraint.form.coefficient(unknown);
      (coefficient > 0 ? lower : coefficient < 0 ? upper : rest).push_back(std::move(constraint));
    }
    for (const Constraint &low : lower)
      for (const Constraint &high : upper) {
        if (rest.size() > max_constraints) break;
        WideInt a = low.form.coefficient(unknown), b = -high.form.coefficient(unknown);
        WideInt common = gcd(a, b);
        rest.push_back({(b / common * low.form).plus(a / common, high.form), false});
      }
    constraints_ = std::move(rest);
  }

  Conjunction constraints_;
};

bool search(const Conjunction &facts, std::span<const Disjunction *const> choices, int &fuel) {
  if (fuel <= 0) return true;
  --fuel;
  if (!System(facts).may_hold()) return false;
  return choices.empty() || std::ranges::any_of(*choices[0], [&](const Conjunction &option) {
           Conjunction more = facts;
           more.insert(more.end(), option.begin(), option.end());
           return search(more, choices.subspan(1), fuel);
         });
}

} // namespace

bool may_hold(const Formula &formula, int &fuel) {
  Conjunction facts;
  std::vector<const Disjunction *> choices;
  for (const Disjunction &choice : formula) {
    if (choice.size() == 1)
      facts.insert(facts.end(), choice[0].begin(), choice[0].end());
    else
      choices.push_back(&choice);
  }
  return search(facts, choices, fuel);
}

} // namespace heddle::ir
