// The store's counters get the values that Witness.h guesses. The conditions then say that loops
// reach those values, that the guards hold there, and that the indices match. So a bad guess only
// loses a proof.
#include "Transforms/Clearing/Coverage.h"

#include "IR/Fold.h"
#include "IR/Make.h"
#include "Transforms/Clearing/Witness.h"
#include "Transforms/Legalize/Expand.h"

#include <algorithm>
#include <unordered_map>

namespace heddle::ir {

/// One execution of a store.
class Coverage::Execution {
public:
  Execution(Coverage &coverage, const StoreGroup &group, const Precedence &order)
      : coverage_(coverage), forms_(coverage.forms_), group_(group), order_(order) {
    const Region *top = order.threads ? order.threads->parent : order.shared;
    for (const Region *region = group.store.region; region != top; region = region->parent)
      path_.push_back(region);
    std::ranges::reverse(path_);
  }

  std::optional<Exprs> conditions(const Exprs &element) {
    Exprs witness = guess(element);
    auto next = witness.begin();
    for (const Region *region : path_) {
      if (region->condition) require(here(region->condition));
      if (!has_own_counters(*region)) continue;
      for (const Counter &counter : region->counters) {
        const Expr &guessed = *next++;
        Expr value = may_stop_early(*region) ? here(counter.begin) : guessed;
        count_to(counter, value);
        if (region != order_.carrier) continue;
        require(counts_down(counter) ? lt(counter.variable, value) : lt(value, counter.variable));
      }
    }
    for (const Counter &offset : group_.offsets) count_to(offset, *next++);
    for (size_t d = 0; d < element.size(); ++d)
      require(eq(here(group_.store.indices[d]), element[d]));

    if (is_impossible_) return std::nullopt;
    std::erase_if(conditions_, [&](const Expr &e) { return std::ranges::count(lemmas_, e) != 0; });
    return std::move(conditions_);
  }

private:
  bool has_own_counters(const Region &region) const {
    return region.depth > order_.shared->depth || &region == order_.threads;
  }
  /// If true, only the first iteration is sure to start. The carrier has got as far as the read.
  bool may_stop_early(const Region &region) const {
    return region.may_break && &region != order_.carrier;
  }
  bool counts_down(const Counter &counter) const {
    return coverage_.ranges_.of(counter.step).high < 0;
  }
  bool is_small(const Expr &e) const {
    return coverage_.ranges_.of(e).within({INT64_MIN / 4, INT64_MAX / 4});
  }

  Exprs guess(const Exprs &element) {
    std::vector<Counter> counters;
    std::vector<Equation> equations;
    equations.reserve(element.size());
    for (size_t d = 0; d < element.size(); ++d)
      equations.push_back({group_.store.indices[d], element[d]});
    for (const Region *region : path_) {
      if (region->condition) add_equations(region->condition, equations);
      if (!has_own_counters(*region)) continue;
      for (Counter counter : region->counters) {
        bool is_previous = region == order_.carrier && order_.prefers_previous;
        if (is_previous) counter.begin = counter.variable - counter.step;
        if (is_previous || may_stop_early(*region)) counter.step = index_constant(0);
        counters.push_back(std::move(counter));
      }
    }
    counters.insert(counters.end(), group_.offsets.begin(), group_.offsets.end());
    return guess_witness(counters, equations, forms_);
  }

  /// A guard such as `t == 0` says which iteration stores.
  static void add_equations(const Expr &guard, std::vector<Equation> &equations) {
    constexpr size_t most = 12;
    if (guard.is(Op::Eq) && guard[0].dtype() == i64 && equations.size() < most)
      equations.push_back({guard[0] - guard[1], index_constant(0)});
    if (guard.is(Op::And) && guard.depth() < int(most))
      for (const Expr &part : guard.operands()) add_equations(part, equations);
  }

  /// The value that an expression of the store has in this execution.
  Expr here(const Expr &e) {
    return forms_.substitute(e, [&](const Expr &variable) { return value_of(variable); });
  }

  Expr value_of(const Expr &variable) {
    if (auto counter = counters_.find(variable); counter != counters_.end()) return counter->second;
    auto opaque = coverage_.tree_.opaque_values.find(variable);
    if (opaque == coverage_.tree_.opaque_values.end()) return variable;

    std::vector<const void *> key = {variable.get()};
    bool is_elsewhere = false;
    for (const Region *region = opaque->second.region; region; region = region->parent)
      for (const Counter &counter : region->counters) {
        auto own = counters_.find(counter.variable);
        const Expr &value = own == counters_.end() ? counter.variable : own->second;
        key.push_back(value.get());
        bool is_same_in_all = region->kind == Region::Kind::Threads && opaque->second.is_uniform;
        is_elsewhere |= value != counter.variable && !is_same_in_all;
      }
    if (!is_elsewhere) return variable;
    Expr &copy = coverage_.copies_[key];
    if (!copy) copy = make_variable("elsewhere", variable.type());
    return copy;
  }

  void require(const Expr &condition) {
    Expr form = forms_.of(condition);
    if (std::ranges::count(split_, form) != 0) return;
    split_.push_back(form);
    std::optional<int64_t> truth = constant_int(form);
    if (form.is(Op::Eq) && form[0].dtype() == i64)
      if (std::optional<int64_t> gap = constant_int(forms_.of(form[0] - form[1])))
        truth = *gap == 0;
    if (truth)
      is_impossible_ |= !*truth;
    else if (form.is(Op::And))
      for (const Expr &part : form.operands()) require(part);
    else
      conditions_.push_back(form);
  }

  /// Requires that the counter takes this value.
  void count_to(const Counter &counter, const Expr &value) {
    Expr begin = here(counter.begin), end = here(counter.end), step = here(counter.step);
    counters_[counter.variable] = value;
    if (counts_down(counter)) {
      require(lt(end, value) & le(value, begin));
      return require_multiple(begin - value, -step);
    }
    require(lt(0, step));
    Expr distance = forms_.of(value - begin);
    if (constant_int(step) == 1 && distance.is(Op::FloorDiv) && is_small(begin) && is_small(end))
      return require_below(distance, forms_.of(end - begin));
    require(lt(value, end));
    if (Expr trips = quotient_in(distance, step)) {
      // The distance is at most the dividend, and a sum that wraps is negative.
      if (!is_small(begin) || !is_small(trips[0])) require(le(0, value));
      require(le(0, trips[0]));
      return note_division(trips);
    }
    require(le(begin, value));
    require_multiple(distance, step);
  }

  /// Requires `0 <= a / b < count` without a division. It follows from `0 <= a < b * count`, which
  /// also rules out `b = 0`. If the product wraps, it only gets smaller.
  void require_below(const Expr &quotient, const Expr &count) {
    const Expr &a = quotient[0], &b = quotient[1];
    note_division(quotient);
    if (Expr total = is_constant(b) ? Expr() : rounded_up_from(count, b))
      return require(lt(0, b) & le(0, a) & lt(a, total));

    require(le(0, count) & le(0, b));
    Expr dividend = a, bound = b * count;
    for (; dividend.is(Op::FloorDiv); dividend = Expr(dividend[0])) {
      require(le(0, dividend[1]));
      note_division(dividend);
      bound = bound * dividend[1];
    }
    require(le(0, dividend) & lt(dividend, bound));
  }

  /// `n`, if `count` is `n / divisor` rounded up, as an author or lower-intrin writes that.
  Expr rounded_up_from(const Expr &count, const Expr &divisor) {
    if (count.is(Op::CeilDiv) && count[1] == divisor) return count[0];
    if (count.is(Op::Div) && count[1] == divisor && is_small(count[0]) && is_small(divisor))
      return count[0] - divisor + 1;
    for (const NormalForms::Term &term : forms_.terms_of(count))
      for (const Expr &factor : term.factors)
        if (factor.is(Op::Div) && factor[1] == divisor &&
            forms_.of(expand(make_operation(Op::CeilDiv, i64, factor.operands()), {})) == count)
          return factor[0];
    return {};
  }

  void require_multiple(const Expr &distance, const Expr &step) {
    // As a u64, the distance from the start cannot wrap.
    if (constant_int(step) != 1 && constant_int(forms_.of(distance)) != 0)
      require(eq(cast(u64, distance) % cast(u64, step), 0));
  }

  /// `a / step`, if `distance` is `step * (a / step)`.
  Expr quotient_in(const Expr &distance, const Expr &step) {
    for (const NormalForms::Term &term : forms_.terms_of(distance))
      for (const Expr &factor : term.factors)
        if (factor.is(Op::FloorDiv) && factor[1] == step && forms_.of(factor * step) == distance)
          return factor;
    return {};
  }

  /// The conditions make the divisor positive, so the remainder's bounds need no proof.
  void note_division(const Expr &quotient) {
    Expr remainder = quotient[0] - quotient * quotient[1];
    lemmas_.push_back(forms_.of(le(0, remainder)));
    lemmas_.push_back(forms_.of(lt(remainder, quotient[1])));
  }

  Coverage &coverage_;
  NormalForms &forms_;
  const StoreGroup &group_;
  const Precedence &order_;
  std::vector<const Region *> path_; ///< Down to the store, from the first that may differ.
  std::unordered_map<Expr, Expr> counters_;
  Exprs conditions_, lemmas_;
  Exprs split_; ///< All that `require` has been given.
  bool is_impossible_ = false;
};

std::optional<Exprs> Coverage::conditions(const StoreGroup &group, const Precedence &order,
                                          const Exprs &element) {
  return Execution(*this, group, order).conditions(element);
}

} // namespace heddle::ir
