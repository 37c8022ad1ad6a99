// Whether two threads of a block may meet at one element of shared memory.
#pragma once

#include "Transforms/Spmd/SharedAccesses.h"

#include <limits>

namespace heddle::ir {

/// What lies between two accesses. By default they are in the same iteration of every loop that
/// holds both.
struct Distance {
  /// Of the loop whose back edge lies between them, counted from 1.
  int depth = std::numeric_limits<int>::max();
  const For *loop = nullptr; ///< Null for a While.
  bool is_one_iteration = false;
  bool has_tile_edge = false; ///< In that loop.

  auto operator<=>(const Distance &) const = default;
};

class Hazards {
public:
  Hazards(const Launch &, SharedAccesses &);

  /// False if one thread's `earlier` and another's `later` are proved to commute. They are numbers
  /// of accesses to one memory, of which at least one writes.
  bool between(int earlier, int later, const Distance &);

  /// Proofs are paid for, and without credit all is a hazard. This adds the share of one access, so
  /// that the whole takes time linear in their number.
  void add_credit();

private:
  /// All that an answer depends on.
  struct Question {
    std::array<int, 2> shapes;
    std::vector<WideInt> offsets;
    Distance distance;
    std::array<int, 2> guards;
    auto operator<=>(const Question &) const = default;
  };

  const SharedAccesses &accesses_;
  std::vector<Affine> axes_; ///< A thread's place in its block.
  Affine thread_;
  /// Accesses have one shape if their indices differ only by constants.
  std::vector<int> shapes_;
  std::map<Question, bool> answers_;
  int64_t credit_;
};

} // namespace heddle::ir
