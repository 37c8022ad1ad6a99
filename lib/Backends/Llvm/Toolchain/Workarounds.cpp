#include "Backends/Llvm/Toolchain/Workarounds.h"

#include "Support/Fail.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include <algorithm>

namespace heddle::codegen {
namespace {

template <class Base, class Code> class RewritePass : public Base {
public:
  using Rewrite = void (*)(Code &, const Chip &);
  RewritePass(Rewrite rewrite, const Chip &chip) : Base(id), rewrite_(rewrite), chip_(chip) {}

protected:
  bool rewrite(Code &code) {
    rewrite_(code, chip_);
    return true;
  }

private:
  static inline char id;
  Rewrite rewrite_;
  const Chip &chip_;
};

struct IrPass final : RewritePass<llvm::FunctionPass, llvm::Function> {
  using RewritePass::RewritePass;
  bool runOnFunction(llvm::Function &function) override { return rewrite(function); }
};

struct MachineCodePass final : RewritePass<llvm::MachineFunctionPass, llvm::MachineFunction> {
  using RewritePass::RewritePass;
  bool runOnMachineFunction(llvm::MachineFunction &function) override { return rewrite(function); }
};

/// True if LLVM takes the select for a minimum or a maximum, and both operands may be zeros.
bool chooses_between_zeros(llvm::SelectInst &select) {
  using namespace llvm::PatternMatch;
  llvm::Value *left = nullptr, *right = nullptr;
  llvm::SelectPatternFlavor flavor = llvm::matchSelectPattern(&select, left, right).Flavor;
  return (flavor == llvm::SPF_FMINNUM || flavor == llvm::SPF_FMAXNUM) &&
         !match(left, m_NonZeroFP()) && !match(right, m_NonZeroFP());
}

} // namespace

/// A select of integers is the same instruction, and LLVM leaves it alone.
void select_zeros_by_bits(llvm::Function &function, const Chip &) {
  for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto *select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
    if (!select || !select->getType()->isFloatingPointTy() || !chooses_between_zeros(*select))
      continue;
    llvm::IRBuilder<> b(select);
    llvm::Type *encoding = b.getIntNTy(select->getType()->getScalarSizeInBits());
    llvm::Value *if_true = b.CreateBitCast(select->getTrueValue(), encoding);
    llvm::Value *if_false = b.CreateBitCast(select->getFalseValue(), encoding);
    select->replaceAllUsesWith(b.CreateBitCast(
        b.CreateSelect(select->getCondition(), if_true, if_false), select->getType()));
    select->eraseFromParent();
  }
}

std::vector<Workaround> select_workarounds(std::span<const Workaround> table,
                                           std::span<const std::string> without, const Chip &chip) {
  std::vector<Workaround> rows(table.begin(), table.end());
  for (const std::string &name : without) {
    if (std::ranges::find(table, name, &Workaround::name) == table.end())
      fail({}, chip.target().name(), " has no workaround named ", quote(name));
    std::erase_if(rows, [&](const Workaround &row) { return row.name == name; });
  }
  return rows;
}

llvm::Pass *make_pass(IrPass::Rewrite rewrite, const Chip &chip) {
  return new IrPass(rewrite, chip);
}

llvm::Pass *make_pass(MachineCodePass::Rewrite rewrite, const Chip &chip) {
  return new MachineCodePass(rewrite, chip);
}

} // namespace heddle::codegen
