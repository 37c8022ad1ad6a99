// Tells the user of the accesses whose lanes are not neighbours in memory.
#pragma once

#include "IR/Effects.h"
#include "Transforms/Pass.h"

#include <unordered_map>

namespace heddle::ir {

class GatherRemarks {
public:
  GatherRemarks(const Function &, PassContext &);

  void add_for(const Block &vector_code);

private:
  bool is_scattered(const Access &) const;
  std::optional<int64_t> lane_stride(const Memory &, const Exprs &indices) const;

  PassContext &context_;
  /// Those of a Rows argument are absent, and a Strided one has none: a call may make any stride 1.
  std::unordered_map<Memory, Exprs> extents_;
};

} // namespace heddle::ir
