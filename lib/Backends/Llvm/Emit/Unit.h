// What the functions of one LLVM module share.
#pragma once

#include "Analysis/Accesses/ArrayShape.h"
#include "Analysis/Accumulators.h"
#include "Analysis/Alignments.h"
#include "Analysis/Polls.h"
#include "Analysis/Ranges.h"
#include "Backends/Llvm/Emit/FloatFacts.h"
#include "IR/Interface.h"
#include "Runtime/Abi/NativeCode.h"
#include "Target/Chip.h"

#include <unordered_map>

namespace llvm {
class GlobalVariable;
class Module;
} // namespace llvm

namespace heddle::codegen {

/// The width of each cell that holds a mask: that of the comparisons that feed it.
std::unordered_map<ir::Memory, int> choose_mask_widths(const ir::Block &);

class DebugInfo;

struct Unit {
  Unit(const Function &function, llvm::Module &module, const Chip &chip)
      : module(module), chip(chip), ranges(function), floats(function, ranges),
        alignments(function), shapes(function, ranges),
        accumulators(ir::find_accumulators(function.body())) {
    for (const ir::Table &table : function.interface()->tables) tables.emplace(table.memory, table);
  }

  llvm::Module &module;
  const Chip &chip;
  ir::Ranges ranges;
  FloatFacts floats;
  ir::Alignments alignments;
  ir::ArrayShapes shapes;
  ir::Accumulators accumulators;
  ir::PollPlan polls; ///< Only host code has any.
  std::unordered_map<ir::Memory, ir::Table> tables;
  std::unordered_map<ir::Memory, llvm::GlobalVariable *> emitted_tables;
  unsigned table_address_space = 0;
  std::unordered_map<ir::Memory, int> mask_widths;
  /// If true, each offset into a table or a private array is clamped to its size.
  bool clamps_offsets = false;
  int array_count = 0;
  DebugInfo *debug = nullptr;
  std::vector<detail::FailureSite> sites;

  /// True if a test asks for the code that only the largest functions would get.
  bool is_forced_large() const { return chip.costs.forced.contains(Choice::TightFrames); }

  int64_t add_site(const Location &location, const std::string &text) {
    sites.push_back({location, text});
    return std::ssize(sites) - 1;
  }
};

} // namespace heddle::codegen
