// Ways around faults in LLVM 22's X86 back end. The table is at the end. The reproducer of the row
// NAME is test/Workarounds/X86/NAME.ir.
//
// A report "llvm#N" is at https://github.com/llvm/llvm-project/issues/N.
#include "Backends/Llvm/X86/X86.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {
namespace {

namespace pattern = llvm::PatternMatch;

/// The same vector, which LLVM cannot see through. It costs no instruction.
llvm::Value *fenced(llvm::IRBuilderBase &b, llvm::Value *vector) {
  llvm::Type *type = vector->getType();
  auto *floats = llvm::FixedVectorType::get(b.getFloatTy(), type->getPrimitiveSizeInBits() / 32);
  return b.CreateBitCast(b.CreateArithmeticFence(b.CreateBitCast(vector, floats), floats), type);
}

bool is_masked_store(llvm::Value *value) {
  return pattern::match(value, pattern::m_Intrinsic<llvm::Intrinsic::masked_store>());
}

void hide_stored_truncations(llvm::Function &function, const Chip &chip) {
  if (!chip.has.mask_registers) return;
  for (llvm::Instruction &store : llvm::instructions(function)) {
    if (!is_masked_store(&store) || !store.getOperand(0)->getType()->isIntOrIntVectorTy()) continue;
    llvm::IRBuilder<> b(&store);
    store.setOperand(0, fenced(b, store.getOperand(0)));
  }
}

/// Makes each masked move of 8 bytes one of 16, with a mask whose upper half is really computed.
void widen_masked_bytes(llvm::Function &function, const Chip &) {
  for (llvm::Instruction &move : llvm::make_early_inc_range(llvm::instructions(function))) {
    bool stores = is_masked_store(&move);
    if (!stores && !pattern::match(&move, pattern::m_Intrinsic<llvm::Intrinsic::masked_load>()))
      continue;
    llvm::IRBuilder<> b(&move);
    // A store takes (value, pointer, mask), and a load (pointer, mask, value of inactive lanes).
    llvm::Value *value = move.getOperand(stores ? 0 : 2), *pointer = move.getOperand(stores);
    llvm::Type *bytes = llvm::FixedVectorType::get(b.getInt8Ty(), 8);
    if (value->getType() != bytes) continue;

    auto padded = [&](llvm::Value *half) {
      return llvm::concatenateVectors(b, {half, llvm::Constant::getNullValue(bytes)});
    };
    llvm::Value *mask =
        b.CreateIsNeg(fenced(b, padded(b.CreateSExt(move.getOperand(stores + 1), bytes))));
    value = padded(value);
    llvm::Instruction *wide =
        stores ? b.CreateMaskedStore(value, pointer, llvm::Align(), mask)
               : b.CreateMaskedLoad(value->getType(), pointer, llvm::Align(), mask, value);
    wide->copyMetadata(move);
    if (!stores)
      move.replaceAllUsesWith(b.CreateShuffleVector(wide, llvm::createSequentialMask(0, 8, 0)));
    move.eraseFromParent();
  }
}

llvm::Value *without_bitcasts(llvm::Value *value) {
  while (auto *cast = llvm::dyn_cast<llvm::BitCastInst>(value)) value = cast->getOperand(0);
  return value;
}

/// Gives the operation that makes `value`, if LLVM may turn it into an `and` with a constant.
llvm::Instruction *as_clearing_bits(llvm::Value *value) {
  auto *step = llvm::dyn_cast<llvm::Instruction>(without_bitcasts(value));
  return step && (step->isBitwiseLogicOp() || step->isShift() || step->isCast() ||
                  pattern::match(step, pattern::m_FAbs(pattern::m_Value())))
             ? step
             : nullptr;
}

/// True if `part` is made from `whole` by up to `steps` such operations.
bool is_part_of(llvm::Value *part, llvm::Value *whole, int steps) {
  llvm::Instruction *step = steps > 0 ? as_clearing_bits(part) : nullptr;
  return step && llvm::any_of(step->operands(), [&](llvm::Value *operand) {
           return without_bitcasts(operand) == whole || is_part_of(operand, whole, steps - 1);
         });
}

/// True if `value` may take some fixed bits from `source`, and the rest from another value.
bool merges_bits_of(llvm::Value *value, llvm::Value *source) {
  using namespace pattern;
  value = without_bitcasts(value);
  source = without_bitcasts(source);
  llvm::Value *x = nullptr, *y = nullptr;
  if (match(value, m_CopySign(m_Value(), m_Value()))) return true;
  bool joins = match(value, m_BitwiseLogic(m_Value(x), m_Value(y))) ||
               match(value, m_Add(m_Value(x), m_Value(y)));
  return joins && as_clearing_bits(x) && as_clearing_bits(y) &&
         (is_part_of(x, source, 3) || is_part_of(y, source, 3));
}

void unmask_bit_merges(llvm::Function &function, const Chip &chip) {
  if (!chip.has.mask_registers) return;
  for (llvm::Instruction &select : llvm::instructions(function)) {
    if (!llvm::isa<llvm::SelectInst>(select) || !select.getType()->isVectorTy() ||
        select.getType()->getScalarSizeInBits() < 32)
      continue;
    llvm::IRBuilder<> b(&select);
    for (unsigned arm : {1, 2})
      if (merges_bits_of(select.getOperand(arm), select.getOperand(3 - arm)))
        select.setOperand(arm, fenced(b, select.getOperand(arm)));
  }
}

} // namespace

std::span<const Workaround> x86_workarounds() {
  static constexpr Workaround table[] = {
      // A masked move of 8 bytes becomes one of 16. The mask's upper half is cleared by a move that
      // LLVM takes for a copy, and drops when it spills. We know of no report.
      {.name = "eight-masked-bytes", .rewrite_ir = widen_masked_bytes},
      // A truncation is merged into a masked store. If only one lane then proves active, it is
      // stored at its old width. We know of no report.
      {.name = "one-narrowed-lane", .rewrite_ir = hide_stored_truncations},
      // `select(c, x & K | y & ~K, y)` becomes one masked `vpternlog`. If an operand is in memory,
      // two of the patterns that reorder the operands get the truth table wrong. llvm#157929.
      {.name = "masked-bit-merge", .rewrite_ir = unmask_bit_merges},
  };
  return table;
}

} // namespace heddle::codegen
