// Whether two threads of a block may touch the same element of shared memory.
#pragma once

#include "Transforms/Spmd/SharedAccesses.h"

#include <limits>

namespace heddle::ir {

/// What lies between two accesses. By default they are in the same iteration of every loop that
/// holds both.
struct Distance {
  /// The nesting depth, counted from 1, of the loop whose back edge lies between them.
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

  /// Adds one access's share to the budget for proofs, so that they take time linear in the number
  /// of accesses. While the budget is spent, every pair counts as a hazard.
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

  /// Has a solution if two threads may pass these guards and reach the same element.
  Formula collision(const SharedAccess &earlier, const SharedAccess &later,
                    std::array<int, 2> guards, const Distance &) const;

  SharedAccesses &accesses_;
  std::vector<Affine> axes_; ///< A thread's place in its block.
  Affine thread_;
  /// Two accesses have the same shape if their indices differ only by constants.
  std::vector<int> shapes_;
  std::map<Question, bool> answers_;
  int64_t credit_;
};

} // namespace heddle::ir
