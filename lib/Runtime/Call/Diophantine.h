// Bounded linear Diophantine equations: whether a[0] * x[0] + a[1] * x[1] + ... can equal a given
// sum, with each x[k] an integer from 0 to a bound of its own.
#pragma once

#include "Support/Limits.h"

#include <cstddef>
#include <cstdint>
#include <span>

namespace heddle::detail {

enum class Answer { No, Yes, Unknown };

/// The left side of such an equation. It allocates nothing.
class BoundedSum {
public:
  /// The problem is NP-complete, so a search gives up after this many steps.
  static constexpr int max_steps = 10'000;
  /// Enough for the dimensions and the element bytes of two arrays.
  static constexpr size_t max_terms = 2 * (max_rank + 1);

  /// Adds `coefficient * x`, for x from 0 to `most`. The greatest sum must stay below 2^64.
  void add(uint64_t coefficient, uint64_t most);
  Answer can_equal(uint64_t sum);

private:
  struct Term {
    uint64_t coefficient, most;
    uint64_t reach() const { return coefficient * most; }
  };
  /// The values `first`, `first + step`, ... of an unknown.
  struct Candidates {
    uint64_t first, step, count;
  };

  void merge_terms();
  Answer search(std::span<Term>, uint64_t sum);
  Answer fix_one(std::span<Term>, uint64_t sum);
  static Candidates candidates_for(size_t term, std::span<const Term>, uint64_t sum);

  Term terms_[max_terms];
  size_t count_ = 0;
  int steps_left_ = max_steps;
};

} // namespace heddle::detail
