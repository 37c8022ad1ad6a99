// What the functions of one LLVM module share.
#pragma once

#include "Analysis/Alignments.h"
#include "Analysis/Ranges.h"
#include "IR/Interface.h"
#include "Runtime/Abi/NativeCode.h"
#include "Target/Chip.h"

#include <unordered_map>
#include <unordered_set>

namespace llvm {
class GlobalVariable;
class Module;
} // namespace llvm

namespace heddle::codegen {

/// The width of each cell that holds a mask: that of the comparisons that feed it.
std::unordered_map<ir::Memory, int> choose_mask_widths(const ir::Block &);

class DebugInfo;

struct Unit {
  llvm::Module &module;
  const Chip &chip;
  ir::Ranges &ranges;
  ir::Alignments &alignments;
  std::vector<detail::FailureSite> &sites;
  std::unordered_map<ir::Memory, ir::Table> tables;
  std::unordered_map<ir::Memory, int> mask_widths;
  std::unordered_map<ir::Memory, llvm::GlobalVariable *> emitted_tables;
  std::unordered_set<ir::Memory> write_only;
  int array_count = 0;
  DebugInfo *debug = nullptr;

  int64_t add_site(const Location &location, const std::string &text) {
    sites.push_back({location, text});
    return std::ssize(sites) - 1;
  }

  /// Of a GPU's host code: where its kernels go, and those so far.
  Unit *device = nullptr;
  std::vector<detail::DeviceImage::Kernel> kernels;
  bool kernels_may_fail = false;
};

} // namespace heddle::codegen
