// Counts of what a run has reached, so that a gap in the generator shows.
#pragma once

#include "Support/Scalars.h"
#include "Target/Choices.h"
#include "heddle/IR/Function.h"

namespace heddle::fuzz {

enum class Feature {
#define HEDDLE_FEATURE(id, ...) id,
#include "Features.def"
};

/// It holds no pointers, so processes can share it.
class Coverage {
public:
  void count(Feature feature) { ++features_[int(feature)]; }
  /// Counts what the CPU's planners chose in one run of the passes.
  void count(ChoiceSet);
  /// Counts that a pass changed the function, if it is one that only some loops suit.
  void count_change(std::string_view pass);
  /// Counts the operations that the builder kept.
  void count_built(const Function &);
  /// Counts what storage-sync did.
  void count_synced(const Function &before, const Function &after);
  /// Counts what the passes made.
  void count_lowered(const Function &);

  std::string report() const;

private:
  static constexpr int feature_count = std::size({
#define HEDDLE_FEATURE(id, ...) Feature::id,
#include "Features.def"
  });
  static constexpr int op_count = std::size({
#define HEDDLE_OP(id, ...) ir::Op::id,
#include "heddle/IR/Ops.def"
  });
  /// By op, and by the type that its row leaves open.
  using OpCounts = std::array<std::array<uint64_t, all_dtypes.size()>, op_count>;

  std::array<uint64_t, feature_count> features_{};
  static constexpr std::array<std::string_view, 4> loop_passes = {"unroll-short", "carry-loads",
                                                                  "peel-edges", "unroll-and-jam"};
  std::array<uint64_t, loop_passes.size()> changes_{};
  std::array<uint64_t, std::size(detail::choice_names)> choices_{};
  OpCounts built_{}, on_vectors_{};
};

} // namespace heddle::fuzz
