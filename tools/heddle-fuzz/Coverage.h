// Counts of what a run has reached, so that a gap in the generator shows.
#pragma once

#include "Support/Scalars.h"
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
  OpCounts built_{}, on_vectors_{};
};

} // namespace heddle::fuzz
