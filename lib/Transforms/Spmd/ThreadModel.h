// The affine model of one thread of a launch. It adds what storage-sync needs to compare two
// threads: their indices, the iterations of loops, and which values the two have in common.
#pragma once

#include "Analysis/Presburger/AffineModel.h"
#include "Analysis/Uniformity.h"

namespace heddle::ir {

class ThreadModel : public AffineModel {
public:
  ThreadModel(const Launch &, const Uniformity &, Ranges &);

  /// Learns what a statement binds. `depth` counts the launch's loops around it.
  void declare(const Stmt &, int depth);

  /// What holds in the body of a declared loop.
  Formula inside(const For &);
  /// How many iterations of a declared loop have ended. Threads in lockstep agree on it.
  const Affine &iteration(const For &loop) const { return iterations_.at(&loop); }
  /// True if an unknown is the same in all threads, and in all iterations of the loops from `depth`
  /// inwards.
  bool is_shared(int unknown, int depth);

private:
  struct Variation {
    bool between_threads = false;
    int depth = 0; ///< That of the innermost loop in which it changes.
  };

  void declare(const For &, int depth);
  int depth_of(const Expr &);
  Variation &variation_of(int unknown);

  const Uniformity &uniformity_;
  std::unordered_map<Expr, int> depths_;
  std::unordered_map<const For *, Affine> iterations_;
  std::vector<Variation> variations_; ///< By unknown, and filled on demand.
};

} // namespace heddle::ir
