// A depth-first search. It splits the terms into a fine and a coarse group where it can, as with
// the columns and the rows of a matrix. Otherwise it fixes one unknown. What the other terms can
// reach confines that to an interval, and their greatest common divisor confines it to one residue
// class.
#include "Runtime/Call/Diophantine.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace heddle::detail {
namespace {

__extension__ using Int128 = __int128;

/// The least x >= 0 with a * x = b (mod m), by the extended Euclidean algorithm. `a` and `m` are
/// coprime.
uint64_t divide_modulo(uint64_t b, uint64_t a, uint64_t m) {
  Int128 inverse = 0, next = 1;
  for (uint64_t r = m, s = a % m; s != 0; r = std::exchange(s, r % s))
    inverse = std::exchange(next, inverse - Int128(r / s) * next);
  Int128 x = inverse * (b % m) % m;
  return uint64_t(x < 0 ? x + m : x);
}

} // namespace

void BoundedSum::add(uint64_t coefficient, uint64_t most) {
  if (coefficient != 0 && most != 0) terms_[count_++] = {coefficient, most};
}

Answer BoundedSum::can_equal(uint64_t sum) {
  merge_terms();
  return search({terms_, count_}, sum);
}

/// A term joins a finer one that divides it and fills the gaps between its values, as the rows of a
/// dense array join its columns.
void BoundedSum::merge_terms() {
  std::ranges::sort(terms_, terms_ + count_, {}, &Term::coefficient);
  Term *kept = terms_;
  for (size_t k = 0; k < count_; ++k) {
    Term coarse = terms_[k];
    Term *fine = std::find_if(terms_, kept, [&](const Term &term) {
      return coarse.coefficient % term.coefficient == 0 &&
             coarse.coefficient - term.coefficient <= term.reach();
    });
    if (fine == kept)
      *kept++ = coarse;
    else
      fine->most += coarse.reach() / fine->coefficient;
  }
  count_ = kept - terms_;
}

/// It reorders the terms.
Answer BoundedSum::search(std::span<Term> terms, uint64_t sum) {
  if (terms.empty()) return sum == 0 ? Answer::Yes : Answer::No;
  if (--steps_left_ < 0) return Answer::Unknown;

  // The coarse terms add up to a multiple of their divisor, which may leave the rest few sums.
  constexpr uint64_t few = 3;
  std::ranges::sort(terms, {}, &Term::coefficient);
  uint64_t reach = 0, divisor = 0;
  for (const Term &term : terms) reach += term.reach();
  for (size_t fine = terms.size() - 1; fine > 0; --fine) {
    reach -= terms[fine].reach();
    divisor = std::gcd(divisor, terms[fine].coefficient);
    if (reach / divisor >= few) continue;
    for (Int128 part = sum % divisor; part <= std::min(reach, sum); part += divisor) {
      Answer answer = search(terms.first(fine), uint64_t(part));
      if (answer == Answer::Yes) answer = search(terms.subspan(fine), sum - uint64_t(part));
      if (answer != Answer::No) return answer;
    }
    return Answer::No;
  }
  return fix_one(terms, sum);
}

/// Tries each value of the unknown that has the fewest.
Answer BoundedSum::fix_one(std::span<Term> terms, uint64_t sum) {
  size_t chosen = 0;
  Candidates values = candidates_for(0, terms, sum);
  for (size_t k = 1; k < terms.size() && values.count > 1; ++k) {
    if (Candidates own = candidates_for(k, terms, sum); own.count < values.count) {
      chosen = k;
      values = own;
    }
  }

  std::swap(terms[chosen], terms[0]);
  for (uint64_t k = 0; k < values.count; ++k) {
    uint64_t part = terms[0].coefficient * (values.first + k * values.step);
    if (Answer answer = search(terms.subspan(1), sum - part); answer != Answer::No) return answer;
  }
  return Answer::No;
}

BoundedSum::Candidates BoundedSum::candidates_for(size_t term, std::span<const Term> terms,
                                                  uint64_t sum) {
  uint64_t reach = 0, divisor = 0;
  for (size_t k = 0; k < terms.size(); ++k) {
    if (k == term) continue;
    reach += terms[k].reach();
    divisor = std::gcd(divisor, terms[k].coefficient);
  }
  auto [coefficient, most] = terms[term];
  uint64_t low = sum > reach ? (sum - reach - 1) / coefficient + 1 : 0;
  uint64_t high = std::min(most, sum / coefficient), common = std::gcd(coefficient, divisor);
  if (low > high || sum % common != 0) return {};

  uint64_t step = std::max<uint64_t>(divisor / common, 1);
  uint64_t skipped = divide_modulo((sum - low * coefficient) / common, coefficient / common, step);
  if (skipped > high - low) return {};
  return {low + skipped, step, (high - low - skipped) / step + 1};
}

} // namespace heddle::detail
