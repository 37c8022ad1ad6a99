// What the functions of one LLVM module share.
#pragma once

#include "Analysis/Ranges.h"
#include "Runtime/NativeExecutable.h"
#include "Support/Chip.h"

#include <unordered_map>

namespace llvm {
class Module;
} // namespace llvm

namespace heddle::codegen {

/// The width of each cell that holds a mask: that of the comparisons that feed it.
std::unordered_map<ir::Memory, int> choose_mask_widths(const ir::Block &);

struct Unit {
  llvm::Module &module;
  const Chip &chip;
  ir::Ranges &ranges;
  std::unordered_map<ir::Memory, int> mask_widths;
  std::vector<detail::FailureSite> sites;
  int array_count = 0;

  /// Of a GPU's host code: where its kernels go, and those so far.
  Unit *device = nullptr;
  std::vector<detail::DeviceImage::Kernel> kernels;
};

} // namespace heddle::codegen
