// Writes the loops that stand for one Vectorize loop.
#pragma once

#include "Transforms/Cpu/Vectorize/Stages.h"
#include "Transforms/Cpu/Vectorize/Widener.h"

#include <map>
#include <span>

namespace heddle::ir {

/// The loop as serial code, for where its `count` is at most `most`.
For scalar_copy(const For &, const Expr &count, int64_t most);

/// Where a loop's accumulators start and are joined, if they last through the loops around it.
struct KeptLanes {
  std::vector<Reduction> totals; ///< One for each of the loop's reductions.
  Block *before, *after;
};

class StageWriter final : Emitter {
public:
  /// The loop runs `count` times, which is at most `most`.
  StageWriter(const For &, const Location &, Expr count, int64_t most, int element_bits,
              const Uniformity &, const Estimator &, SafeLoads = {});

  const Estimate &estimate(Stage);
  /// What widening has chosen, and the ways in those of the stages that have been estimated.
  ChoiceSet choices(std::span<const Stage>) const;
  /// Call it once.
  Block write(const LoopPlan &, std::optional<KeptLanes> = {});

private:
  /// A stage's body is widened once, for its estimate and for the result.
  struct Draft {
    LaneGroup group;
    WideBody body;
    std::optional<Estimate> estimate;
  };

  Draft &draft(Stage);
  void write_from(std::span<const Stage>, const Expr &start);
  void write_with_premise(Stage main);
  /// The loops, between the start of the stage's accumulators and the joining of their lanes.
  /// If there is a `next` stage, they are joined only into its accumulators.
  Block with_accumulators(Stage, const Body &write_loops, std::optional<Stage> next = {});
  Expr fold_lanes(Op, Expr vector, int lanes);
  /// Runs the iterations from `first` to `last`, counted from 0. The body may also add to the cells
  /// in `reductions`.
  void write_loop(Stage, const Expr &first, const Expr &last,
                  std::vector<Reduction> reductions = {});

  const For &loop_;
  Expr count_;
  int64_t most_;
  int element_bits_;
  Estimator estimator_;
  Widener widener_;
  Block output_;
  std::map<Stage, Draft> drafts_;
  std::map<int, std::vector<Reduction>> accumulators_; ///< By their stages' lanes.
  std::optional<Estimate> scalar_estimate_;
  std::optional<KeptLanes> kept_;
  bool skips_main_ = false; ///< One test then skips an empty main stage with all of its set-up.
};

} // namespace heddle::ir
