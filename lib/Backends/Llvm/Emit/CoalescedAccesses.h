// Loads or stores of neighbouring elements, which a GPU's thread can make as one of up to 16 bytes.
#pragma once

#include "IR/Nodes.h"

#include <unordered_map>

namespace heddle::codegen {

/// Its members may all be moved to the first load, or to the last store.
struct CoalescedAccess {
  std::vector<const ir::Stmt *> members; ///< By rising address; a power of two of them.
  const ir::Stmt *site;                  ///< The member where they all happen.
  ir::Exprs indices;                     ///< Of the first member, as they can be computed there.
};

/// By each member.
using CoalescedAccesses =
    std::unordered_map<const ir::Stmt *, std::shared_ptr<const CoalescedAccess>>;
CoalescedAccesses find_coalesced_accesses(const ir::Block &);

} // namespace heddle::codegen
