// Turns a GPU's LLVM IR into the host's.
#pragma once

#include "StandIn/Kernel.h"

namespace llvm {
class Module;
}

namespace stand_in {

/// Describes the kernels, all but their `entry`. That of kernel k becomes the function named
/// `entry_prefix` + k, and nothing else stays visible. The triple and the layout are left alone.
std::vector<Kernel> port_to_host(llvm::Module &, const std::string &entry_prefix);

} // namespace stand_in
