// Each counter is written as `begin + step * trip`. An index is then read as a number in a mixed
// radix, whose digits are the trips, or operations on them that can be undone.
#include "Transforms/Clearing/Witness.h"

#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Make.h"
#include "IR/Walk.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

namespace heddle::ir {
namespace {

constexpr int max_equations = 24;

class WitnessSolver {
public:
  WitnessSolver(std::span<const Counter> counters, NormalForms &forms) : forms_(forms) {
    for (const Counter &counter : counters) {
      Expr trip = make_variable("trip", i64);
      unknown_.add(trip);
      solved_[trip] = {};
      if (int64_t step = constant_int(counter.step).value_or(0); step == 1 || step == -1)
        last_trips_[trip] = in_trips((counter.end - counter.begin) * step - 1);
      Expr value = forms_.of(in_trips(counter.begin) + in_trips(counter.step) * trip);
      counters_[counter.variable] = value;
    }
  }

  void solve(std::span<const Equation> equations) {
    for (const auto &[written, wanted] : equations) zeros_.push_back(in_trips(written) - wanted);
    for (int round = 0; round < max_equations; ++round) {
      if (zeros_.empty() && !dividends_.empty()) {
        // The deepest comes first, since `i / 8 = x` has a part to add to `i`.
        auto deepest = std::ranges::max_element(
            dividends_, {}, [](const Equation &e) { return e.written.depth(); });
        zeros_.push_back(deepest->written - deepest->wanted);
        dividends_.erase(deepest);
      }
      if (zeros_.empty()) return;
      for (Expr &zero : zeros_) zero = with_solutions(zero);
      auto easiest =
          std::ranges::min_element(zeros_, {}, [&](const Expr &e) { return count_unknowns(e); });
      Expr zero = std::move(*easiest);
      zeros_.erase(easiest);
      split_into_digits(zero);
    }
  }

  Expr value_of(const Counter &counter) {
    return forms_.substitute(with_solutions(counters_.at(counter.variable)), [&](const Expr &v) {
      return solved_.contains(v) ? index_constant(0) : v;
    });
  }

private:
  /// The part `weight * atom` of a sum.
  struct Digit {
    Expr atom, weight;
    /// The degree and the coefficient of the weight's greatest term. A symbol is taken to be large.
    std::pair<size_t, double> size;
    bool is_negative;
  };

  Expr in_trips(const Expr &e) {
    return forms_.substitute(
        e, [&](const Expr &v) { return counters_.contains(v) ? counters_.at(v) : v; });
  }

  Expr with_solutions(const Expr &e) {
    return forms_.substitute(e, [&](const Expr &v) {
      auto found = solved_.find(v);
      return found != solved_.end() && found->second ? found->second : v;
    });
  }

  int count_unknowns(const Expr &e) const {
    int count = 0;
    ExprWalker([&](const Expr &part) { count += solved_.contains(part); }).visit(e);
    return count;
  }

  static Expr product_of(const NormalForms::Term &term) {
    Expr product = index_constant(term.coefficient);
    for (const Expr &factor : term.factors) product = product * factor;
    return product;
  }

  /// Solves `zero = 0`, from the heaviest digit down.
  void split_into_digits(const Expr &zero) {
    std::vector<Digit> digits;
    Expr rest = index_constant(0);
    for (NormalForms::Term &term : forms_.terms_of(zero)) {
      auto is_unknown = [&](const Expr &factor) { return unknown_.contains(factor); };
      if (std::ranges::count_if(term.factors, is_unknown) > 1) return;
      auto factor = std::ranges::find_if(term.factors, is_unknown);
      if (factor == term.factors.end()) {
        rest = rest - product_of(term);
        continue;
      }
      auto digit = std::ranges::find(digits, *factor, &Digit::atom);
      if (digit == digits.end()) digit = digits.insert(digit, {*factor, index_constant(0), {}, {}});
      term.factors.erase(factor);
      digit->weight = digit->weight + product_of(term);
      std::pair size(term.factors.size(), std::abs(double(term.coefficient)));
      if (size > digit->size) digit->is_negative = term.coefficient < 0;
      digit->size = std::max(digit->size, size);
    }
    std::ranges::sort(digits, std::greater(), &Digit::size);

    if (digits.size() > 1 && count_unknowns(zero) == 1 && match_operands(zero, digits)) return;

    // A digit of negative weight counts down from its last value.
    for (Digit &digit : digits) {
      if (!digit.is_negative) continue;
      digit.weight = -digit.weight;
      rest = rest + digit.weight * last_value(digit.atom);
    }
    Exprs values = digit_values(forms_.of(rest), digits);
    for (size_t i = 0; i < digits.size(); ++i) {
      const Expr &atom = digits[i].atom;
      assign(atom, forms_.of(digits[i].is_negative ? last_value(atom) - values[i] : values[i]));
    }
  }

  /// Solves `t + (t >> 5) = u + (u >> 5)` by `t = u`.
  bool match_operands(const Expr &zero, std::span<const Digit> digits) {
    for (const NormalForms::Term &term : forms_.terms_of(zero))
      for (const Expr &known : term.factors)
        for (const Digit &digit : digits)
          if (known.operands().size() == 2 && !unknown_.contains(known) &&
              digit.atom.is(known.op()) && digit.atom[1] == known[1]) {
            zeros_.push_back(digit.atom[0] - known[0]);
            return true;
          }
    return false;
  }

  /// The digits of `number`, heaviest first.
  Exprs digit_values(Expr number, std::span<const Digit> digits) {
    Exprs values;
    for (size_t i = 0; i < digits.size(); ++i) {
      // Dividing by one ratio of weights at a time avoids products of sizes, which may wrap.
      Expr value = number, divided_by = index_constant(1);
      for (size_t lighter = digits.size(); lighter-- > i;) {
        Expr weight = forms_.of(digits[lighter].weight);
        bool is_step = lighter == i ||
                       (digits[i].size.first > 1 && is_exact_multiple(digits[i].weight, weight));
        if (!is_step || !is_exact_multiple(weight, divided_by)) continue;
        value =
            quotient(value, constant_int(divided_by) == 1 ? weight : multiples(weight, divided_by));
        divided_by = weight;
      }
      values.push_back(value);
      number = forms_.of(number - value * digits[i].weight);
    }
    return values;
  }

  /// The last value of a trip, or 0 if that is not known. Any number serves for a lone digit.
  Expr last_value(const Expr &atom) const {
    auto last = last_trips_.find(atom);
    return last == last_trips_.end() || unknown_.contains(last->second) ? index_constant(0)
                                                                        : last->second;
  }

  /// The terms of `sum` that are multiples of `divisor`, divided by it.
  Expr multiples(const Expr &sum, const Expr &divisor) {
    std::vector<NormalForms::Term> divisors = forms_.terms_of(forms_.of(divisor));
    Expr whole = index_constant(0);
    if (divisors.size() != 1 || divisors[0].coefficient <= 0) return forms_.of(whole);
    for (NormalForms::Term &term : forms_.terms_of(forms_.of(sum))) {
      auto cancel = [&](const Expr &factor) {
        auto found = std::ranges::find(term.factors, factor);
        if (found == term.factors.end()) return false;
        term.factors.erase(found);
        return true;
      };
      if (term.coefficient % divisors[0].coefficient != 0 ||
          !std::ranges::all_of(divisors[0].factors, cancel))
        continue;
      term.coefficient /= divisors[0].coefficient;
      whole = whole + product_of(term);
    }
    return forms_.of(whole);
  }

  bool is_exact_multiple(const Expr &sum, const Expr &divisor) {
    return constant_int(divisor) == 1 ||
           forms_.of(multiples(sum, divisor) * divisor) == forms_.of(sum);
  }

  /// Takes `(i * n + j) / n` to be `i`, which spares the prover a division by a symbol.
  Expr quotient(const Expr &dividend, const Expr &divisor) {
    if (is_constant(divisor)) return forms_.of(fold(Op::FloorDiv, {dividend, divisor}));
    Expr whole = multiples(dividend, divisor), rest = forms_.of(dividend - whole * divisor);
    // A remainder that an earlier digit left is exact: `(r - n * q) / n` is `r / n - q`.
    bool is_remainder =
        std::ranges::any_of(forms_.terms_of(whole), [](const NormalForms::Term &term) {
          return term.coefficient < 0 &&
                 std::ranges::any_of(
                     term.factors, [](const Expr &e) { return e.is(Op::FloorDiv); });
        });
    if (!is_constant(whole) && !is_remainder) return whole;
    return forms_.of(is_remainder ? whole + fold(Op::FloorDiv, {rest, divisor})
                                  : fold(Op::FloorDiv, {dividend, divisor}));
  }

  /// Records `atom = value`, or undoes the atom's operation to get a simpler equation.
  void assign(const Expr &atom, const Expr &value) {
    if (is_variable(atom)) {
      solved_[atom] = value;
    } else if (atom.is(Op::Div) || atom.is(Op::FloorDiv)) {
      add_to_dividend(atom[0], value * atom[1]);
    } else if (atom.is(Op::Shr)) {
      add_to_dividend(atom[0], value << atom[1]);
    } else if (atom.is(Op::Rem) || atom.is(Op::FloorMod)) {
      add_to_dividend(atom[0], value);
    } else if (atom.is(Op::And) || atom.is(Op::Xor) || atom.is(Op::Min) || atom.is(Op::Max)) {
      int side = unknown_.contains(atom[0]) ? 0 : 1;
      if (unknown_.contains(atom[1 - side])) return;
      if (atom.is(Op::And)) return add_to_dividend(atom[side], value);
      zeros_.push_back(atom[side] - (atom.is(Op::Xor) ? value ^ atom[1 - side] : value));
    }
  }

  /// A quotient and a remainder may come from different equations, as in `S[t / 8, t % 8]`.
  void add_to_dividend(const Expr &dividend, const Expr &part) {
    auto known = std::ranges::find(dividends_, dividend, &Equation::written);
    if (known == dividends_.end())
      dividends_.push_back({dividend, part});
    else
      known->wanted = known->wanted + part;
  }

  NormalForms &forms_;
  Dependents unknown_;
  std::unordered_map<Expr, Expr> counters_;   ///< In terms of the trips.
  std::unordered_map<Expr, Expr> solved_;     ///< For each trip. Absent until it is solved.
  std::unordered_map<Expr, Expr> last_trips_; ///< Of the loops whose step is 1 or -1.
  Exprs zeros_;                               ///< The equations that are left.
  std::vector<Equation> dividends_;           ///< Those that wait until no other is left.
};

} // namespace

Exprs guess_witness(std::span<const Counter> counters, std::span<const Equation> equations,
                    NormalForms &forms) {
  if (counters.empty()) return {};
  WitnessSolver solver(counters, forms);
  solver.solve(equations);
  Exprs values;
  for (const Counter &counter : counters) values.push_back(solver.value_of(counter));
  return values;
}

} // namespace heddle::ir
