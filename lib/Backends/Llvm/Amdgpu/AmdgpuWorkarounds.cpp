// Ways around faults in LLVM 22's AMDGPU back end. The table is at the end. The reproducer of the
// row NAME is test/Workarounds/Amdgpu/NAME.ir.
//
// A report "llvm#N" is at https://github.com/llvm/llvm-project/issues/N, and "FuzzX mN" is under
// https://github.com/SemiAnalysisAI/FuzzX/tree/HEAD/amdgpu/known-miscompiles.
#include "Backends/Llvm/Amdgpu/Amdgpu.h"
#include "Backends/Llvm/Emit/VendorMath.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineLoopInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {
namespace {

// LLVM cannot take back a DAG combine that a target has asked for, and the set of them is private.
// C++ lets an explicit instantiation name a private member.
unsigned char *target_combines(llvm::TargetLoweringBase &);
template <auto member> struct TargetCombines {
  friend unsigned char *target_combines(llvm::TargetLoweringBase &lowering) {
    return lowering.*member;
  }
};
template struct TargetCombines<&llvm::TargetLoweringBase::TargetDAGCombineArray>;

/// Turns off the target's own combines for these nodes. The generic ones still run.
template <llvm::ISD::NodeType... nodes> void skip_combines(llvm::TargetLoweringBase &lowering) {
  ((target_combines(lowering)[nodes / CHAR_BIT] &= ~(1 << nodes % CHAR_BIT)), ...);
}

/// The same constant, in a scalar register whose contents LLVM does not know. It is still known to
/// be the same in all lanes.
llvm::Value *opaque_constant(llvm::IRBuilderBase &b, llvm::Constant *constant) {
  return opaque(b, constant, "=s,0");
}

llvm::Value *opaque_copy(const llvm::Use &constant) {
  llvm::IRBuilder<> b(llvm::cast<llvm::Instruction>(constant.getUser()));
  return opaque_constant(b, llvm::cast<llvm::Constant>(constant));
}

bool is_signed_division(const llvm::Instruction &division) {
  return division.getOpcode() == llvm::Instruction::SDiv ||
         division.getOpcode() == llvm::Instruction::SRem;
}

/// True if LLVM will shift or multiply, or if the operands are small enough for its f32 reciprocal.
bool divides_exactly(const llvm::Instruction &division) {
  auto *divisor = llvm::dyn_cast<llvm::ConstantInt>(division.getOperand(1));
  if (divisor && (divisor->getBitWidth() <= 32 || divisor->getValue().isPowerOf2())) return true;
  return llvm::all_of(division.operands(), [&](const llvm::Value *x) {
    const llvm::DataLayout &layout = division.getDataLayout();
    return is_signed_division(division)
               ? llvm::ComputeMaxSignificantBits(x, layout) <= 23
               : llvm::computeKnownBits(x, layout).countMaxActiveBits() <= 22;
  });
}

/// Hides the low 32 bits only, so that a 64-bit division of 32-bit numbers is still narrowed.
void hide_dividends(llvm::Function &function, const Chip &) {
  for (llvm::Instruction &division : llvm::instructions(function)) {
    if (!division.isIntDivRem() || divides_exactly(division)) continue;
    llvm::IRBuilder<> b(&division);
    llvm::Value *zero = b.CreateIntCast(opaque_constant(b, b.getInt32(0)), division.getType(),
                                        is_signed_division(division));
    // LLVM takes a 64-bit xor for a hash, and then adds no quick path for operands that turn out to
    // fit in 32 bits. An `or` keeps that path, but does not hide leading ones.
    llvm::Value *dividend = division.getOperand(0);
    bool may_or = dividend->getType()->isIntegerTy(64) &&
                  !llvm::computeKnownBits(dividend, function.getDataLayout()).One[31];
    division.setOperand(0, may_or ? b.CreateOr(dividend, zero) : b.CreateXor(dividend, zero));
  }
}

/// The operands fit in 24 bits here. Only later does LLVM drop the masks that make them fit.
void restore_wide_products(llvm::Function &function, const Chip &) {
  for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto *product = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (!product || product->getIntrinsicID() != llvm::Intrinsic::amdgcn_mul_u24 ||
        !product->getType()->isIntegerTy(64))
      continue;
    llvm::IRBuilder<> b(product);
    llvm::Value *left = b.CreateZExt(product->getArgOperand(0), b.getInt64Ty());
    product->replaceAllUsesWith(
        b.CreateMul(left, b.CreateZExt(product->getArgOperand(1), b.getInt64Ty())));
    product->eraseFromParent();
  }
}

/// The operand that would be subtracted from, if the DAG combiner made a subtraction of this. It
/// does so for `-x + y` and `fma(x, -1, y)`.
llvm::Use *possible_minuend(llvm::Instruction &instruction) {
  using namespace llvm::PatternMatch;
  if (match(&instruction, m_FSub(m_PosZeroFP(), m_Value())) ||
      match(&instruction, m_FAdd(m_PosZeroFP(), m_Value())))
    return &instruction.getOperandUse(0);
  if (match(&instruction, m_FAdd(m_Value(), m_PosZeroFP())) ||
      match(&instruction, m_FSub(m_Value(), m_NegZeroFP())))
    return &instruction.getOperandUse(1);
  auto fma = [&](auto x, auto y) {
    return match(&instruction, m_Intrinsic<llvm::Intrinsic::fma>(x, y, m_PosZeroFP()));
  };
  return fma(m_Constant(), m_Value()) || fma(m_Value(), m_Constant())
             ? &instruction.getOperandUse(2)
             : nullptr;
}

void hide_zero_minuends(llvm::Function &function, const Chip &) {
  for (llvm::BasicBlock &block : function) {
    llvm::SmallDenseMap<llvm::Value *, llvm::Value *> hidden_zeros;
    for (llvm::Instruction &instruction : block)
      if (llvm::Use *zero = possible_minuend(instruction)) {
        llvm::Value *&hidden = hidden_zeros[*zero];
        if (!hidden) hidden = opaque_copy(*zero);
        *zero = hidden;
      }
  }
}

/// This runs before the optimiser, which would also move the cast into a division or a square root
/// and so make one of f16s.
void hide_operands_of_f16_casts(llvm::Function &function, const Chip &) {
  for (llvm::Instruction &cast : llvm::instructions(function)) {
    if (!llvm::isa<llvm::FPTruncInst>(cast) || !cast.getType()->isHalfTy()) continue;
    llvm::IRBuilder<> b(&cast);
    cast.setOperand(0, opaque(b, cast.getOperand(0), "=v,0"));
  }
}

/// False only for a comparison that the DAG combiner cannot turn into "ordered and unequal".
bool may_test_ordered_inequality(const llvm::Value *condition) {
  auto *comparison = llvm::dyn_cast<llvm::FCmpInst>(condition);
  return !comparison || comparison->getPredicate() == llvm::CmpInst::FCMP_ONE ||
         comparison->getPredicate() == llvm::CmpInst::FCMP_UEQ;
}

/// Hides a constant that a select gives, if the function also compares with it or its negation.
void hide_selected_comparands(llvm::Function &function, const Chip &) {
  auto magnitude = [](llvm::Value *value) -> llvm::Constant * {
    auto *constant = llvm::dyn_cast<llvm::ConstantFP>(value);
    if (!constant || !constant->getValue().isNormal()) return nullptr;
    return llvm::ConstantFP::get(constant->getType(), abs(constant->getValue()));
  };
  llvm::SmallPtrSet<llvm::Constant *, 8> comparands;
  for (llvm::Instruction &comparison : llvm::instructions(function))
    if (llvm::isa<llvm::FCmpInst>(comparison))
      for (llvm::Value *operand : comparison.operands())
        if (llvm::Constant *constant = magnitude(operand)) comparands.insert(constant);
  for (llvm::Instruction &select : llvm::instructions(function))
    if (llvm::isa<llvm::SelectInst>(select) && may_test_ordered_inequality(select.getOperand(0)))
      for (llvm::Use &operand : select.operands())
        if (comparands.contains(magnitude(operand))) operand = opaque_copy(operand);
}

llvm::StringRef name_of(const llvm::MachineInstr &instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
}

llvm::StringRef name_of(const llvm::MachineFunction &function, llvm::Register physical) {
  return function.getSubtarget().getRegisterInfo()->getName(physical);
}

const llvm::MCInstrDesc &describe(const llvm::MachineFunction &function, unsigned opcode) {
  return function.getSubtarget().getInstrInfo()->get(opcode);
}

/// An instruction that takes any operands and emits nothing.
const llvm::MCInstrDesc &marker(const llvm::MachineFunction &function) {
  return describe(function, llvm::TargetOpcode::KILL);
}

bool is_word_or(const llvm::MachineInstr &instruction) {
  llvm::StringRef name = name_of(instruction);
  return name == "S_OR_B32" || name == "V_OR_B32_e32" || name == "V_OR_B32_e64";
}

/// LLVM does not constant-fold an instruction that has a live implicit result, so each `or` gets
/// one, in no register.
void guard_ors(llvm::MachineFunction &function, const Chip &) {
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &instruction : block)
      if (is_word_or(instruction))
        llvm::MachineInstrBuilder(function, instruction).addReg(0, llvm::RegState::ImplicitDefine);
}

/// Also folds `x | 0`, which is common in the halves of 64-bit values, as LLVM would have.
void unguard_ors(llvm::MachineFunction &function, const Chip &) {
  auto is_guard = [](const llvm::MachineOperand &x) { return x.isReg() && !x.getReg(); };
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &instruction : llvm::make_early_inc_range(block)) {
      if (!is_word_or(instruction)) continue;
      auto guard = llvm::find_if(instruction.implicit_operands(), is_guard);
      if (guard != instruction.operands_end()) instruction.removeOperand(guard->getOperandNo());

      const llvm::MachineOperand *x = &instruction.getOperand(1), *y = &instruction.getOperand(2);
      if (x->isImm()) std::swap(x, y);
      if (!x->isReg() || !y->isImm() || y->getImm() != 0 || !instruction.allImplicitDefsAreDead())
        continue;
      llvm::BuildMI(block, instruction, instruction.getDebugLoc(),
                    describe(function, llvm::TargetOpcode::COPY),
                    instruction.getOperand(0).getReg())
          .add(*x);
      instruction.eraseFromParent();
    }
}

/// True if the instruction's result, or a copy of it, is used outside the loop.
bool escapes(const llvm::MachineInstr &instruction, const llvm::MachineLoop &loop) {
  llvm::Register result = instruction.getOperand(0).getReg();
  return result.isVirtual() &&
         llvm::any_of(instruction.getMF()->getRegInfo().use_instructions(result),
                      [&](const llvm::MachineInstr &user) {
                        return !loop.contains(&user) ||
                               ((user.isCopy() || user.isRegSequence()) && escapes(user, loop));
                      });
}

/// Finds the copies from a scalar to a vector register that carry a value out of the loop that
/// computes it. LLVM does not fold them if they pose as KILLs, of which there are no others at this
/// stage.
void disguise_escaping_copies(llvm::MachineFunction &function, const Chip &) {
  const llvm::MachineRegisterInfo &registers = function.getRegInfo();
  auto is_vector = [&](llvm::Register reg) {
    return registers.getTargetRegisterInfo()->isDivergentRegClass(registers.getRegClass(reg));
  };
  llvm::MachineDominatorTree dominators(function);
  llvm::MachineLoopInfo loops(dominators);
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &copy : block) {
      if (!copy.isCopy()) continue;
      llvm::Register to = copy.getOperand(0).getReg(), from = copy.getOperand(1).getReg();
      if (!to.isVirtual() || !from.isVirtual() || !is_vector(to) || is_vector(from)) continue;
      const llvm::MachineInstr *source = registers.getVRegDef(from);
      const llvm::MachineLoop *loop = source ? loops.getLoopFor(source->getParent()) : nullptr;
      if (loop && loop->contains(&copy) && escapes(copy, *loop)) copy.setDesc(marker(function));
    }
}

void reveal_copies(llvm::MachineFunction &function, const Chip &) {
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &copy : block)
      if (copy.isKill()) copy.setDesc(describe(function, llvm::TargetOpcode::COPY));
}

/// LLVM finds the `s_and` as the last write of the branch's mask, so a marker that claims to write
/// the mask hides it.
void keep_condition_codes(llvm::MachineFunction &function, const Chip &) {
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &mask : block) {
      if (!name_of(mask).starts_with("S_AND_B") || mask.isTerminator() ||
          mask.allImplicitDefsAreDead())
        continue;
      llvm::Register result = mask.getOperand(0).getReg();
      if (name_of(function, result).starts_with("VCC"))
        llvm::BuildMI(block, std::next(mask.getIterator()), mask.getDebugLoc(), marker(function),
                      result)
            .addReg(result);
    }
}

/// The parity of the vector register that is this operand, if the instruction may be half of a
/// pair.
std::optional<int> source_parity(const llvm::MachineInstr &instruction, unsigned index) {
  llvm::StringRef name = name_of(instruction);
  bool may_pair = name.ends_with("_e32") || name == "V_FMAAK_F32" || name == "V_FMAMK_F32";
  if (!may_pair || index >= instruction.getNumExplicitOperands()) return {};
  const llvm::MachineOperand &source = instruction.getOperand(index);
  const llvm::MachineFunction &function = *instruction.getMF();
  if (!source.isReg() || !name_of(function, source.getReg()).starts_with("VGPR")) return {};
  return function.getSubtarget().getRegisterInfo()->getEncodingValue(source.getReg()) % 2;
}

/// LLVM pairs only neighbours, so a marker keeps two instructions apart.
void separate_hazardous_pairs(llvm::MachineFunction &function, const Chip &chip) {
  if (!chip.name.starts_with("gfx11")) return;
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &second : block) {
      const llvm::MachineInstr *first = second.getPrevNode();
      auto clash = [&](unsigned index) {
        std::optional<int> parity = source_parity(second, index);
        return parity && parity == source_parity(*first, index);
      };
      if (first && (clash(1) || clash(2)))
        llvm::BuildMI(block, second, second.getDebugLoc(), marker(function));
    }
}

/// The last pass that computes new values in IR.
constexpr std::string_view late_ir_pass = "amdgpu-late-codegenprepare";

} // namespace

std::span<const Workaround> amdgpu_workarounds() {
  static constexpr Workaround table[] = {
      // The combine that forms v_dot4 takes any operation in a sum of byte products for an
      // addition, and drops the upper half of a 64-bit sum. llvm#198412, llvm#216015.
      {.name = "byte-dot-product", .features = "-dot7-insts"},
      // The combine that forms v_perm_b32 takes the sign bytes of an arithmetic shift for zeros or
      // for other bytes. llvm#198708, FuzzX m039 and m041.
      {.name = "byte-permute", .adjust_lowering = skip_combines<llvm::ISD::OR, llvm::ISD::FSHR>},
      // `x | -1` is folded to x. It arises from halves of 64-bit operands, as in `y | ~u64(x)` for
      // a u32 x. llvm#189655, FuzzX m031.
      {.name = "or-with-ones",
       .before_pass = "si-fold-operands",
       .rewrite_machine_code = guard_ors,
       .restore_machine_code = unguard_ors},
      // The carry out of `(x + y) + carry` becomes that of all three terms, and likewise for a
      // borrow. llvm#204362.
      {.name = "carry-out",
       .adjust_lowering = skip_combines<llvm::ISD::UADDO_CARRY, llvm::ISD::USUBO_CARRY>},
      // Operands that seem to fit in 24 bits are divided by an f32 reciprocal, which is exact only
      // for 22 and a sign. An unsigned operand with many leading ones seems to fit too.
      // llvm#201186, llvm#202753, llvm#209711, llvm#196418.
      {.name = "short-division", .rewrite_ir = hide_dividends},
      // A 24-bit product that is added to a 64-bit number becomes a 32-bit one, after the masks on
      // its operands have been dropped. llvm#198729, FuzzX m054.
      {.name = "short-product", .before_pass = late_ir_pass, .rewrite_ir = restore_wide_products},
      // `0 - x` becomes a source modifier that flips the sign, which gives -0 for +0. FuzzX m106.
      {.name = "zero-minus", .before_pass = late_ir_pass, .rewrite_ir = hide_zero_minuends},
      // A product and its cast to f16 become one v_fma_mixlo_f16 that adds +0, which turns -0 into
      // +0. llvm#214544.
      {.name = "narrowed-product", .rewrite_emitted_ir = hide_operands_of_f16_casts},
      // `select(x < K or x > K, y, K)` gives x in place of K, though x may be NaN. llvm#213029,
      // FuzzX m092.
      {.name = "select-comparand",
       .before_pass = late_ir_pass,
       .rewrite_ir = hide_selected_comparands},
      // `select(x < 0, x, 0)` becomes a minimum, which gives -0 for -0. llvm#93414.
      {.name = "select-of-zeros", .rewrite_ir = select_zeros_by_bits},
      // The pass that folds shifts and masks into operands extends a 16-bit shift's sign to 32
      // bits, and combines two selections wrongly. llvm#198491, llvm#218512.
      {.name = "sub-dword-operand", .skipped_pass = "si-peephole-sdwa"},
      // Each lane copies a scalar as it leaves a loop. A use after the loop is made to read the
      // scalar itself, which by then holds the last lane's value. llvm#203256, FuzzX m051.
      {.name = "divergent-loop-exit",
       .before_pass = "si-fold-operands",
       .rewrite_machine_code = disguise_escaping_copies,
       .restore_machine_code = reveal_copies},
      // An `s_and` before a branch is deleted, though a later select reads its condition code.
      // llvm#215745.
      {.name = "live-condition-code",
       .before_pass = "si-pre-emit-peephole",
       .rewrite_machine_code = keep_condition_codes},
      // On gfx11, a dual-issue pair whose sources have one parity can read one of them before it
      // has been written. llvm#220348.
      {.name = "dual-issue",
       .before_pass = "gcn-create-vopd",
       .rewrite_machine_code = separate_hazardous_pairs},
  };
  return table;
}

} // namespace heddle::codegen
