// Indices wrap, so two are equal if they agree modulo 2^64. The base cancels, and each other term
// is shown to be small. What is left then agrees as whole numbers too.
#include "Transforms/InPlace/Digits.h"

#include "IR/Fold.h"
#include "Support/Limits.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>
#include <vector>

namespace heddle::ir {
namespace {

/// A normal form has at most 12 terms, so two indices' terms of this size cannot add up to 2^63.
constexpr double small_term = 0x1p58;

class DigitFinder {
public:
  DigitFinder(Nests &nests, const NestLevel &loop, const Expr &extent)
      : nests_(nests), forms_(nests.forms), loop_(loop), extent_(extent) {}

  std::optional<Digit> find(const Expr &index) {
    if (!split(index)) return std::nullopt;
    auto own = std::ranges::find(places_, loop_.number, &Place::symbol);
    auto fits = [&](const Place &place) { return is_small(place); };
    if (own == places_.end() || !std::ranges::all_of(places_, fits)) return std::nullopt;

    Digit digit{.base = base_, .stride = own->stride};
    digit.may_stand_still = !steps_in(*own);
    places_.erase(own);
    digit.has_higher =
        std::erase_if(places_, [&](const Place &place) { return is_higher(place, digit); }) > 0;
    bool is_within = is_constant(digit.stride) ? bound_lower(digit) : prove_lower(digit);
    return is_within ? std::optional(digit) : std::nullopt;
  }

private:
  using Term = NormalForms::Term;

  /// `stride * symbol`, where the loop changes only the symbol.
  struct Place {
    Expr symbol, stride;
  };

  /// Sorts the terms into the constant, the base and the places.
  bool split(const Expr &index) {
    base_ = index_constant(0);
    for (const auto &[coefficient, factors] : forms_.terms_of(index)) {
      Expr symbol, product = index_constant(coefficient);
      for (const Expr &factor : factors) {
        if (nests_.depth_of(factor) < loop_.depth)
          product = product * factor;
        else if (std::exchange(symbol, factor))
          return false;
      }
      if (factors.empty())
        constant_ = coefficient;
      else if (!symbol)
        base_ = base_ + product;
      else if (auto at = std::ranges::find(places_, symbol, &Place::symbol); at != places_.end())
        at->stride = at->stride + product;
      else
        places_.push_back({symbol, product});
    }
    base_ = forms_.of(base_);
    for (Place &place : places_) place.stride = forms_.of(place.stride);
    return true;
  }

  double magnitude(const Expr &atom) {
    auto [low, high] = nests_.ranges.of(atom);
    return double(std::max(-low, high));
  }

  /// Bounds the polynomial as a whole number.
  double magnitude_of_sum(const Expr &form) {
    double sum = 0;
    for (const auto &[coefficient, factors] : forms_.terms_of(form)) {
      double product = std::abs(double(coefficient));
      for (const Expr &factor : factors) product *= magnitude(factor);
      sum += product;
    }
    return sum;
  }

  /// The constant that the place's stride is of its loop's step.
  std::optional<int64_t> steps_in(const Place &place) {
    Expr step = nests_.bounds_of(place.symbol).step;
    if (!step || magnitude_of_sum(step) > small_term) return std::nullopt;
    std::vector<Term> steps = forms_.terms_of(step), strides = forms_.terms_of(place.stride);
    if (steps.empty() || strides.empty() || strides[0].coefficient == INT64_MIN) return {};
    int64_t times = strides[0].coefficient / steps[0].coefficient;
    return forms_.of(step * times) == place.stride ? std::optional(times) : std::nullopt;
  }

  /// The product of two normal forms of one term each, if its coefficient does not wrap.
  std::optional<Term> product_of(const Expr &a, const Expr &b) {
    if (!a || !b) return std::nullopt;
    std::vector<Term> left = forms_.terms_of(a), right = forms_.terms_of(b);
    if (left.size() != 1 || right.size() != 1) return std::nullopt;
    Term product = left[0];
    product.factors.insert(product.factors.end(), right[0].factors.begin(), right[0].factors.end());
    if (__builtin_mul_overflow(left[0].coefficient, right[0].coefficient, &product.coefficient))
      return std::nullopt;
    return product;
  }

  static bool has_factors(const Term &whole, const Term &part) {
    return std::ranges::all_of(part.factors, [&](const Expr &factor) {
      return std::ranges::count(whole.factors, factor) >= std::ranges::count(part.factors, factor);
    });
  }

  bool is_small(const Place &place) {
    // No loop has 2^64 iterations.
    if (places_.size() == 1 && is_unit(constant_int(place.stride))) return true;
    if (magnitude_of_sum(place.stride) * std::max(magnitude(place.symbol), 1.0) <= small_term)
      return true;
    CounterBounds bounds = nests_.bounds_of(place.symbol);
    if (auto times = steps_in(place);
        times && std::abs(double(*times)) * bounds.distance <= small_term)
      return true;
    // A call has checked that an extent such as `rows * cols` does not overflow.
    std::optional<Term> reach = product_of(place.stride, bounds.limit);
    std::optional<Term> room = as_written(extent_);
    return reach && room && has_factors(*room, *reach) &&
           std::abs(double(reach->coefficient)) * double(max_size) <=
               small_term * std::abs(double(room->coefficient));
  }

  /// The extent as one term, if it is written as a product. Any other spelling may wrap on purpose.
  std::optional<Term> as_written(const Expr &extent) {
    auto is_product = [](auto &self, const Expr &e, int depth) -> bool {
      if (!e.is(Op::Mul)) return !is_operation(e);
      return depth > 0 && self(self, e[0], depth - 1) && self(self, e[1], depth - 1);
    };
    if (!is_product(is_product, extent, 4)) return std::nullopt;
    return product_of(forms_.of(extent), forms_.of(index_constant(1)));
  }

  bool is_higher(const Place &place, const Digit &digit) {
    Expr length = nests_.bounds_of(loop_.number).limit;
    std::optional<Term> period = product_of(digit.stride, length);
    return period && magnitude_of_sum(length) <= small_term &&
           std::ranges::all_of(forms_.terms_of(place.stride), [&](const Term &term) {
             return WideInt(term.coefficient) % period->coefficient == 0 &&
                    has_factors(term, *period);
           });
  }

  /// For a constant stride, ranges show that the lower places and the constant lie within one.
  bool bound_lower(Digit &digit) {
    if (std::abs(double(constant_)) > small_term) return false;
    Range sum = {constant_, constant_};
    for (const Place &place : places_) {
      std::optional<int64_t> stride = constant_int(place.stride);
      if (!stride) return false;
      auto [low, high] = nests_.ranges.of(place.symbol);
      sum.low += std::min(low * *stride, high * *stride);
      sum.high += std::max(low * *stride, high * *stride);
    }
    auto stride = int64_t(digit.stride.bits());
    WideInt width = std::abs(stride);
    auto strides_below = [&](WideInt x) { return (x < 0 ? x - width + 1 : x) / width; };
    digit.offset = int64_t(strides_below(sum.low)) * (stride < 0 ? -1 : 1);
    digit.may_stand_still = false;
    return strides_below(sum.low) == strides_below(sum.high);
  }

  bool is_product_or_small(const Expr &form) {
    std::vector<Term> terms = forms_.terms_of(form);
    return magnitude_of_sum(form) <= small_term ||
           (terms.size() == 1 && terms[0].coefficient > 0 && are_natural(terms[0].factors));
  }

  bool are_natural(const Exprs &atoms) {
    return std::ranges::all_of(atoms, [&](const Expr &e) { return nests_.ranges.of(e).low >= 0; });
  }

  /// For any other stride, their greatest sum must be the stride less a constant.
  bool prove_lower(Digit &digit) {
    if (places_.empty()) {
      digit.base = forms_.of(base_ + constant_);
      return true;
    }
    Expr slack = digit.stride - 1;
    for (const Place &place : places_) {
      Expr limit = nests_.bounds_of(place.symbol).limit;
      // A lone place's limit is bounded by the stride. Those of several might wrap, and cancel.
      if (!limit || (places_.size() > 1 && !is_product_or_small(limit))) return false;
      for (const auto &[coefficient, factors] : forms_.terms_of(place.stride))
        if (coefficient < 0 || !are_natural(factors)) return false;
      slack = slack - place.stride * (limit - 1);
    }
    int64_t spare = constant_int(forms_.of(slack)).value_or(-1);
    if (spare < 0 || double(spare) > small_term) return false;
    if (constant_ < 0 || constant_ > spare) digit.base = forms_.of(base_ + constant_);
    digit.may_stand_still = false;
    return true;
  }

  Nests &nests_;
  NormalForms &forms_;
  const NestLevel &loop_;
  const Expr &extent_;
  int64_t constant_ = 0;
  Expr base_;
  std::vector<Place> places_;
};

} // namespace

std::optional<Digit> find_digit(Nests &nests, const NestLevel &loop, const Expr &index,
                                const Expr &extent) {
  if (!loop.number) return std::nullopt;
  // An inner variable has the tighter bound, but its number shows where it starts and how it steps.
  Expr by_variables = nests.with_numbers(index, loop.depth);
  if (auto digit = DigitFinder(nests, loop, extent).find(by_variables)) return digit;
  Expr by_numbers = nests.with_numbers(index, INT_MAX);
  if (by_numbers == by_variables) return std::nullopt;
  return DigitFinder(nests, loop, extent).find(by_numbers);
}

} // namespace heddle::ir
