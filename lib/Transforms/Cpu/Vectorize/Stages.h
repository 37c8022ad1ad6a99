// Cuts a Vectorize loop into the loops that run it, from the widest to the narrowest.
#pragma once

#include "Transforms/Cpu/Vectorize/Estimate.h"
#include "Transforms/Cpu/Vectorize/Plan.h"

#include <functional>

namespace heddle::ir {

/// One loop over some of the iterations that the stages before it have left.
struct Stage {
  enum class Kind {
    Whole,  ///< As many whole groups of lanes as fit.
    Masked, ///< All that are left, with a mask for the last group.
    /// All that are left, if the loop has at least one group. The last group is moved back to end
    /// with the loop, and so repeats some iterations.
    Overlapped,
    Scalar, ///< All that are left, one at a time.
  };

  Kind kind;
  int lanes;

  auto operator<=>(const Stage &) const = default;
};

/// The choice that a stage after the first stands for.
Choice choice_of(Stage);

/// What is known of how long a loop is, and how often it starts.
struct Trips {
  std::optional<int64_t> exact;
  int64_t most;
  /// It stands in another loop, so its last iterations may take much of the time.
  bool is_repeated;
  /// Its length comes from memory, so the end of each stage is mispredicted.
  bool is_erratic;
  /// The count is known before the loop around this one, which may be copied for short counts.
  bool is_settled_outside = false;
  /// Its lanes are joined only after some loop around it.
  bool keeps_lanes = false;
};

/// Estimates one iteration of a stage.
using StageEstimate = std::function<const Estimate &(Stage)>;

/// A loop of at most this many known iterations is unrolled if it stays scalar.
inline constexpr int64_t max_unrolled_trips = 7;

struct LoopPlan {
  /// The last is one that takes all that are left, unless the count is known. A loop that has only
  /// a scalar stage is not vectorised.
  std::vector<Stage> stages;
  /// With at most this many iterations, the loop runs as scalar code instead.
  int64_t most_if_scalar = 0;
  /// It starts often, so what it spends before its first iteration counts.
  bool may_be_short = false;
};

LoopPlan plan_stages(const For &, const LanePlan &, const Trips &, const Chip &,
                     const StageEstimate &);

} // namespace heddle::ir
