#include "Backends/Llvm/X86/Tuning.h"

#include "Backends/Llvm/Emit/SplitFunction.h"

#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineLoopInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace heddle::codegen {
namespace {

/// Moves each vector comparison down to the select that uses it. There are only seven mask
/// registers, so a loop's own masks would spill if all the comparisons came first.
void sink_comparisons(llvm::BasicBlock &block) {
  for (llvm::Instruction &instruction : block) {
    auto *blend = llvm::dyn_cast<llvm::SelectInst>(&instruction);
    auto *test = blend ? llvm::dyn_cast<llvm::CmpInst>(blend->getCondition()) : nullptr;
    if (test && test->hasOneUse() && test->getParent() == &block && test->getType()->isVectorTy())
      test->moveBefore(blend->getIterator());
  }
}

/// LLVM selects and schedules instructions in time that grows with the square or the cube of a
/// block's length.
void cut_long_blocks(llvm::Function &function) {
  constexpr size_t max_instructions = 400;
  // Storing a block's address keeps LLVM from merging the block with its predecessor again.
  for (llvm::BasicBlock *block : cut_blocks(function, max_instructions)) {
    llvm::Constant *address = llvm::BlockAddress::get(block);
    function.getParent()->insertGlobalVariable(new llvm::GlobalVariable(
        address->getType(), true, llvm::GlobalValue::PrivateLinkage, address, "cut"));
  }
}

/// LLVM spills vectors to a stack that is aligned to 16 bytes. A spill that straddles a page makes
/// a loop three times slower, so a function whose loops may well spill aligns its frame.
void align_spills(llvm::Function &function, const Chip &chip) {
  auto is_crowded = [&](const llvm::BasicBlock &block) {
    auto is_vector = [](const llvm::PHINode &phi) { return phi.getType()->isVectorTy(); };
    return 2 * llvm::count_if(block.phis(), is_vector) >= chip.vector_registers;
  };
  if (llvm::any_of(function, is_crowded))
    function.addFnAttr(llvm::Attribute::getWithStackAlignment(function.getContext(),
                                                              llvm::Align(chip.vector_bits / 8)));
}

/// LLVM knows an x86 instruction's length only once it has encoded it.
unsigned estimated_bytes(const llvm::MachineBasicBlock &block) {
  constexpr unsigned typical_bytes = 4;
  return typical_bytes * llvm::count_if(block, [](const llvm::MachineInstr &instruction) {
           return !instruction.isMetaInstruction();
         });
}

/// Pads before a run of blocks that would straddle two cache lines. Gives false if it is too long.
bool keep_in_one_line(llvm::MachineBasicBlock &first, llvm::MachineBasicBlock &last) {
  constexpr unsigned line_bytes = 64;
  auto blocks = make_range(first.getIterator(), std::next(last.getIterator()));
  unsigned bytes = 0;
  for (const llvm::MachineBasicBlock &block : blocks) bytes += estimated_bytes(block);
  if (bytes > line_bytes) return false;
  // LLVM has aligned no block of a loop that seldom runs.
  auto is_aligned = [](const llvm::MachineBasicBlock &block) { return block.getAlignment() > 1; };
  if (llvm::none_of(blocks, is_aligned)) return true;
  for (llvm::MachineBasicBlock &block : blocks) block.setAlignment(llvm::Align(1));
  // If it takes more padding than this, the run fits where it is.
  first.setAlignment(llvm::Align(line_bytes), bytes - 1);
  return true;
}

/// Of a long loop it takes the inner loops, or else the way round that LLVM has placed first.
void keep_in_one_line(llvm::MachineLoop &loop) {
  llvm::MachineBasicBlock &top = *loop.getTopBlock(), &bottom = *loop.getBottomBlock();
  if (keep_in_one_line(top, bottom)) return;
  for (llvm::MachineLoop *inner : loop) keep_in_one_line(*inner);
  if (!loop.isInnermost()) return;
  auto latch = std::find_if(top.getIterator(), bottom.getIterator(),
                            [&](const auto &block) { return block.isSuccessor(&top); });
  keep_in_one_line(top, *latch);
}

} // namespace

void tune_before_isel(llvm::Function &function, const Chip &chip) {
  if (chip.has.mask_registers)
    for (llvm::BasicBlock &block : function) sink_comparisons(block);
  cut_long_blocks(function);
  align_spills(function, chip);
}

/// The front end delivers one line a cycle, so a short loop that straddles two is slower. LLVM
/// aligns loops to 16 bytes, which leaves that to chance.
void align_tight_loops(llvm::MachineFunction &function, const Chip &) {
  llvm::MachineDominatorTree dominators(function);
  for (llvm::MachineLoop *loop : llvm::MachineLoopInfo(dominators)) keep_in_one_line(*loop);
}

} // namespace heddle::codegen
