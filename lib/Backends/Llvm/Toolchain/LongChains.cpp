#include "Backends/Llvm/Toolchain/LongChains.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <optional>

namespace heddle::codegen {
namespace {

using llvm::Instruction;

constexpr int max_summands = 6, max_other_terms = 32;

/// True if scalar evolution makes a sum of its operands' terms, or may distribute it over them.
bool is_linear(const Instruction &step) {
  if (!step.getType()->isIntOrPtrTy()) return false;
  switch (step.getOpcode()) {
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Mul:
  case Instruction::GetElementPtr:
  case Instruction::SExt:
  case Instruction::ZExt:
  case Instruction::Trunc: return true;
  case Instruction::Or: return llvm::cast<llvm::PossiblyDisjointInst>(step).isDisjoint();
  case Instruction::Shl: return llvm::isa<llvm::Constant>(step.getOperand(1));
  default: return false;
  }
}

bool is_extreme(const Instruction &step) {
  return step.isBitwiseLogicOp()
             ? step.getType()->isIntegerTy(1)
             : llvm::isa<llvm::MinMaxIntrinsic>(step) && step.getType()->isIntegerTy();
}

class ChainCutter {
public:
  explicit ChainCutter(llvm::Function &function) : function_(function) {}

  void cut() {
    for (llvm::BasicBlock *block : llvm::ReversePostOrderTraversal(&function_)) {
      for (Instruction &step : *block) {
        if (auto *phi = llvm::dyn_cast<llvm::PHINode>(&step)) add_phi(*phi);
        if (is_extreme(step)) add_link(step, extremes_, max_other_terms);
        if (is_linear(step)) add_link(step, sums_, max_summands);
      }
      visited_.insert(block);
    }
  }

private:
  /// How many terms each link has that are not constants.
  using Terms = llvm::DenseMap<const llvm::Value *, int>;

  static int terms_of(const llvm::Value *value, const Terms &terms) {
    return llvm::isa<llvm::Constant>(value) ? 0 : terms.lookup_or(value, 1);
  }

  /// It freezes an operand and not the link, so that all other users of the operand still share it.
  void add_link(Instruction &link, Terms &terms, int most) {
    auto count = [&](const llvm::Value *value) { return terms_of(value, terms); };
    auto longest = [&] {
      return *llvm::max_element(link.operand_values(),
                                [&](auto *a, auto *b) { return count(a) < count(b); });
    };
    auto total = [&] {
      return link.getOpcode() == Instruction::Mul
                 ? count(longest())
                 : llvm::sum_of(llvm::map_range(link.operand_values(), count), 0);
    };
    if (total() > most && (loops().empty() || (is_linear(link) && sums_data(link)))) return;
    while (total() > most && count(longest()) > 1) freeze(*longest());
    terms[&link] = std::min(total(), most);
  }

  /// A sum goes on through a phi with one way in. A loop's counter has one term more than its
  /// start.
  void add_phi(llvm::PHINode &phi) {
    auto is_entry = [&](const llvm::Use &use) {
      return visited_.contains(phi.getIncomingBlock(use));
    };
    if (!phi.getType()->isIntOrPtrTy() || llvm::count_if(phi.operands(), is_entry) != 1) return;
    llvm::Use &start = *llvm::find_if(phi.operands(), is_entry);
    int own = phi.getNumIncomingValues() > 1;
    if (terms_of(start, sums_) + own > max_summands) freeze(*start);
    sums_[&phi] = terms_of(start, sums_) + own;
  }

  static void freeze(llvm::Value &link) {
    auto *frozen = new llvm::FreezeInst(
        &link, "", llvm::cast<Instruction>(link).getInsertionPointAfterDef().value());
    link.replaceUsesWithIf(frozen, [&](llvm::Use &use) { return use.getUser() != frozen; });
  }

  /// True if the sum is in an innermost loop, and has a term that is neither invariant nor a
  /// counter. Strength reduction leaves such a sum alone, and a freeze might slow it.
  bool sums_data(const Instruction &sum) {
    const llvm::Loop *loop = loops().getLoopFor(sum.getParent());
    return loop && loop->isInnermost() && has_data(&sum, *loop);
  }

  bool has_data(const Instruction *link, const llvm::Loop &loop) const {
    return llvm::any_of(link->operand_values(), [&](const llvm::Value *term) {
      if (loop.isLoopInvariant(term) || llvm::isa<llvm::PHINode>(term)) return false;
      return !sums_.contains(term) || has_data(llvm::cast<Instruction>(term), loop);
    });
  }

  /// Most functions have no long chain, and so never ask.
  const llvm::LoopInfo &loops() {
    if (!loops_) loops_.emplace(llvm::DominatorTree(function_));
    return *loops_;
  }

  llvm::Function &function_;
  std::optional<llvm::LoopInfo> loops_;
  llvm::SmallPtrSet<const llvm::BasicBlock *, 32> visited_;
  Terms sums_, extremes_;
};

} // namespace

void cut_long_chains(llvm::Function &function) {
  if (!function.isDeclaration()) ChainCutter(function).cut();
}

} // namespace heddle::codegen
