// A piece is entered only at its head. So a definition that dominated a use in the same piece still
// does, and only the values that cross between pieces need a slot.
#include "Backends/Llvm/Emit/SplitFunction.h"

#include "Backends/Llvm/Emit/AliasTags.h"
#include "Support/Safepoint.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <deque>
#include <map>

namespace heddle::codegen {
namespace {

using llvm::BasicBlock;

/// The branches of a chain of else-ifs end in a run of empty blocks. Each would become a piece.
void merge_empty_joins(llvm::Function &function) {
  auto is_empty = [](const BasicBlock *block) {
    return block && block->getSingleSuccessor() && &block->front() == block->getTerminator();
  };
  std::vector<BasicBlock *> joins;
  for (BasicBlock &block : llvm::drop_begin(function))
    if (is_empty(&block) && is_empty(block.getSingleSuccessor())) joins.push_back(&block);
  for (BasicBlock *join : llvm::reverse(joins)) {
    if (join->getSingleSuccessor() == join) continue;
    join->replaceAllUsesWith(join->getSingleSuccessor());
    join->eraseFromParent();
  }
}

/// Each block comes after its predecessors, back edges aside, and otherwise where it was emitted.
std::vector<BasicBlock *> in_forward_order(llvm::Function &function,
                                           const llvm::DominatorTree &dominators) {
  struct Node {
    size_t position;
    size_t waiting;
  };
  llvm::DenseMap<BasicBlock *, Node> nodes;
  for (auto [position, block] : llvm::enumerate(function)) {
    auto is_forward = [&](BasicBlock *from) { return !dominators.dominates(&block, from); };
    nodes[&block] = {position, size_t(llvm::count_if(predecessors(&block), is_forward))};
  }
  std::vector<BasicBlock *> order;
  for (std::map<size_t, BasicBlock *> ready = {{0, &function.front()}}; !ready.empty();) {
    BasicBlock *block = order.emplace_back(ready.extract(ready.begin()).mapped());
    for (BasicBlock *next : successors(block))
      if (Node &node = nodes[next]; !dominators.dominates(next, block) && --node.waiting == 0)
        ready.emplace(node.position, next);
  }
  return order;
}

/// Where a use needs its value: a phi does so at the end of the block that it comes from.
llvm::Instruction *place_of(const llvm::Use &use) {
  if (auto *phi = llvm::dyn_cast<llvm::PHINode>(use.getUser()))
    return phi->getIncomingBlock(use)->getTerminator();
  return llvm::cast<llvm::Instruction>(use.getUser());
}

template <class Blocks> size_t length_of(const Blocks &blocks, const PieceLimits &limits) {
  size_t length = 0;
  for (const BasicBlock *block : blocks) length += block->size() + limits.block;
  return length;
}

bool is_convergent(const BasicBlock *block) {
  return llvm::any_of(*block, [](const llvm::Instruction &each) {
    const auto *call = llvm::dyn_cast<llvm::CallBase>(&each);
    return call && call->isConvergent();
  });
}

} // namespace

class Pieces::Splitter {
public:
  Splitter(llvm::Function &function, const PieceLimits &limits, Pieces &result)
      : whole_(function), limits_(limits), result_(result), dominators_(function),
        loops_(dominators_), b_(function.getContext()),
        slot_tag_(alias_tag(function.getContext(), "frame")) {}

  void split() {
    partition();
    for (Piece &piece : pieces_) make_function(piece);
    for (Piece &piece : pieces_) pass_phis(piece);
    place_allocas();
    for (Piece &piece : pieces_) pass_values(piece);
    for (Piece &piece : pieces_) link(piece);
    for (Piece &piece : pieces_) {
      Call &call = result_.calls_[piece.number];
      call.length = length_of(piece.blocks, limits_);
      call.stack_bytes = piece.stack_bytes;
      call.is_convergent = llvm::any_of(piece.blocks, is_convergent);
      move_blocks(piece);
    }
  }

private:
  /// A piece's own copy of a cell that lives in the frame.
  struct Copy {
    llvm::AllocaInst *cell;
    int64_t slot;
  };

  struct Piece {
    size_t number;
    llvm::Loop *cut_loop; ///< The innermost around its head. With none, the piece runs only once.
    std::vector<BasicBlock *> blocks; ///< The first is its head.
    size_t length = 0;
    /// It, or a piece that may run after it, reads a cell from the frame.
    bool needs_cells = false;
    int64_t stack_bytes = 0;
    llvm::Function *function = nullptr;
    BasicBlock *entry = nullptr;
    std::vector<Copy> changed_copies;
  };

  void partition() {
    for (BasicBlock *block : in_forward_order(whole_, dominators_)) {
      if (Piece *placed = piece_of_.lookup(block)) {
        placed->blocks.push_back(block);
        continue;
      }
      llvm::Loop *loop = loops_.isLoopHeader(block) ? loops_.getLoopFor(block) : nullptr;
      std::vector<BasicBlock *> members = loop ? with_exits(*loop) : std::vector{block};
      bool heads_cut_loop = loop && length_of(members, limits_) > limits_.whole_loop;
      if (heads_cut_loop) {
        loop = nullptr;
        members = {block};
      }
      llvm::Loop *cut_loop = loop ? loop->getParentLoop() : loops_.getLoopFor(block);
      size_t length = length_of(members, limits_);

      Piece *piece = heads_cut_loop ? nullptr : common_predecessor(block, loop);
      // Threads leave a loop at different times, and meet again only after the calls of its pieces.
      if (piece && piece->cut_loop != cut_loop && llvm::any_of(members, is_convergent))
        piece = nullptr;
      if (!piece || piece->length + length > limits_.piece)
        piece = &pieces_.emplace_back(Piece{.number = pieces_.size(), .cut_loop = cut_loop});
      piece->blocks.push_back(block);
      piece->length += length;
      for (BasicBlock *member : members) piece_of_[member] = piece;
      if (loop) in_whole_loops_.insert_range(loop->blocks());
    }
  }

  /// The loop, and the blocks that only one of its own leads to, such as the arm of a `break`.
  static std::vector<BasicBlock *> with_exits(const llvm::Loop &loop) {
    llvm::SmallVector<BasicBlock *> exits;
    loop.getUniqueExitBlocks(exits);
    std::vector<BasicBlock *> blocks = loop.getBlocks().vec();
    llvm::copy_if(exits, std::back_inserter(blocks), [](BasicBlock *exit) {
      return exit->getSinglePredecessor() && !is_convergent(exit);
    });
    return blocks;
  }

  /// The piece that all edges into the block come from, but for those of the loop that it heads.
  Piece *common_predecessor(BasicBlock *block, const llvm::Loop *loop) const {
    Piece *common = nullptr;
    for (BasicBlock *from : predecessors(block)) {
      if (loop && loop->contains(from)) continue;
      Piece *piece = piece_of_.lookup(from);
      if (common && piece != common) return nullptr;
      common = piece;
    }
    return common;
  }

  void make_function(Piece &piece) {
    safepoint();
    llvm::Type *frame = b_.getPtrTy(whole_.getDataLayout().getAllocaAddrSpace());
    piece.function = declare_piece(whole_, {frame});
    result_.calls_.push_back({piece.function, piece.number, piece.number});
    piece.entry = BasicBlock::Create(b_.getContext(), "entry", piece.function);
    piece_of_[piece.entry] = &piece;
    b_.SetInsertPoint(piece.entry);
    b_.CreateUnreachable(); // `link` makes this the jump to the head.
  }

  // ---- The frame

  int64_t new_slot(int64_t bytes, llvm::Align alignment) {
    auto slot = int64_t(llvm::alignTo(result_.frame_bytes_, alignment));
    result_.frame_bytes_ = slot + bytes;
    return slot;
  }

  int64_t new_slot(llvm::Type *type) {
    // A GPU's short pointers grow to 8 bytes where its code is run on a CPU.
    if (type->isPointerTy()) type = b_.getInt64Ty();
    return new_slot(int64_t(whole_.getDataLayout().getTypeAllocSize(type)), alignment_of(type));
  }

  llvm::Align alignment_of(llvm::Type *type) const {
    return std::min(whole_.getDataLayout().getPrefTypeAlign(type), llvm::Align(frame_alignment));
  }

  /// These three emit code before `place`.
  llvm::Value *address(int64_t slot, llvm::Instruction *place) {
    b_.SetInsertPoint(place);
    return b_.CreateConstGEP1_64(b_.getInt8Ty(), piece_of(place).function->getArg(0), slot);
  }

  llvm::Value *load(llvm::Type *type, int64_t slot, llvm::Instruction *place) {
    llvm::LoadInst *value = b_.CreateAlignedLoad(type, address(slot, place), alignment_of(type));
    value->setMetadata(llvm::LLVMContext::MD_tbaa, slot_tag_);
    return value;
  }

  void store(llvm::Value *value, int64_t slot, llvm::Instruction *place) {
    b_.CreateAlignedStore(value, address(slot, place), alignment_of(value->getType()))
        ->setMetadata(llvm::LLVMContext::MD_tbaa, slot_tag_);
  }

  Piece &piece_of(const llvm::Instruction *instruction) const {
    return *piece_of_.lookup(instruction->getParent());
  }

  // ---- Stack slots

  using Users = llvm::SmallVector<llvm::Instruction *, 4>;

  void place_allocas() {
    llvm::MapVector<llvm::AllocaInst *, llvm::MapVector<Piece *, Users>> users;
    for (llvm::Instruction &each : whole_.front())
      if (auto *alloca = llvm::dyn_cast<llvm::AllocaInst>(&each)) users[alloca];
    for (Piece &piece : pieces_)
      for (BasicBlock *block : piece.blocks)
        for (llvm::Instruction &each : *block)
          for (llvm::Value *operand : each.operands())
            if (auto *alloca = llvm::dyn_cast<llvm::AllocaInst>(operand))
              users[alloca][&piece].push_back(&each);

    for (auto &[alloca, by_piece] : users) {
      bool is_cell = isAllocaPromotable(alloca) && !alloca->getAllocatedType()->isAggregateType();
      if (by_piece.size() == 1 && keep_in_piece(alloca, is_cell, by_piece.front().second)) continue;
      int64_t slot = is_cell ? new_slot(alloca->getAllocatedType())
                             : new_slot(bytes_of(alloca), alloca->getAlign());
      for (auto &[piece, own] : by_piece) {
        if (is_cell) {
          share_cell(alloca, slot, *piece, own);
          continue;
        }
        llvm::Value *moved = address(slot, piece->entry->getTerminator());
        for (llvm::Instruction *user : own) user->replaceUsesOfWith(alloca, moved);
      }
      alloca->eraseFromParent();
    }
  }

  int64_t bytes_of(const llvm::AllocaInst *alloca) const {
    return int64_t(whole_.getDataLayout().getTypeAllocSize(alloca->getAllocatedType()));
  }

  /// Moves a slot that one piece alone uses to that piece's stack, where LLVM can turn it into
  /// registers. That is wrong if a later run of the piece may read what an earlier one wrote, or if
  /// another piece may be given its address.
  bool keep_in_piece(llvm::AllocaInst *alloca, bool is_cell, const Users &users) {
    Piece &piece = piece_of(users[0]);
    auto follows_first = [&](const llvm::Instruction *user) {
      return dominators_.dominates(users[0]->getParent(), user->getParent());
    };
    if (is_cell) {
      bool starts_anew = llvm::isa<llvm::StoreInst>(users[0]) && llvm::all_of(users, follows_first);
      if (piece.cut_loop && !starts_anew) return false;
    } else {
      if (piece.cut_loop || piece.stack_bytes + bytes_of(alloca) > max_stack_bytes ||
          !is_only_accessed(alloca, piece))
        return false;
      piece.stack_bytes += bytes_of(alloca);
    }
    alloca->moveBefore(*piece.entry, piece.entry->begin());
    return true;
  }

  bool is_only_accessed(const llvm::Value *pointer, const Piece &piece) const {
    return llvm::all_of(pointer->users(), [&](const llvm::User *user) {
      if (&piece_of(llvm::cast<llvm::Instruction>(user)) != &piece) return false;
      if (llvm::isa<llvm::GetElementPtrInst>(user)) return is_only_accessed(user, piece);
      return llvm::getLoadStorePointerOperand(user) == pointer;
    });
  }

  /// A piece that uses a cell often works on a copy, which becomes a register.
  void share_cell(llvm::AllocaInst *cell, int64_t slot, Piece &piece, const Users &users) {
    llvm::Type *type = cell->getAllocatedType();
    if (llvm::any_of(users, llvm::IsaPred<llvm::LoadInst>)) need_cells(piece);
    if (users.size() <= 2 && llvm::none_of(users, [&](auto *user) { return is_hot(user); })) {
      for (llvm::Instruction *user : users) {
        if (llvm::isa<llvm::LoadInst>(user))
          user->replaceAllUsesWith(load(type, slot, user));
        else
          store(user->getOperand(0), slot, user);
        user->eraseFromParent();
      }
      return;
    }
    b_.SetInsertPoint(piece.entry->begin());
    llvm::AllocaInst *copy = b_.CreateAlloca(type);
    b_.CreateStore(load(type, slot, piece.entry->getTerminator()), copy);
    for (llvm::Instruction *user : users) user->replaceUsesOfWith(cell, copy);
    if (llvm::any_of(users, llvm::IsaPred<llvm::StoreInst>))
      piece.changed_copies.push_back({copy, slot});
  }

  void need_cells(Piece &reader) {
    for (std::vector<Piece *> work = {&reader}; !work.empty();) {
      Piece *piece = work.back();
      work.pop_back();
      if (std::exchange(piece->needs_cells, true)) continue;
      for (BasicBlock *from : predecessors(piece->blocks[0]))
        work.push_back(piece_of_.lookup(from));
    }
  }

  bool is_hot(const llvm::Instruction *instruction) const {
    return in_whole_loops_.contains(instruction->getParent());
  }

  // ---- Values

  /// The other pieces leave the values of the head's phis in the frame.
  void pass_phis(Piece &piece) {
    for (llvm::PHINode &phi : piece.blocks[0]->phis()) {
      int64_t slot = new_slot(phi.getType());
      auto is_foreign = [&](unsigned i) {
        return piece_of_.lookup(phi.getIncomingBlock(i)) != &piece;
      };
      for (unsigned i = 0; i < phi.getNumIncomingValues(); ++i)
        if (is_foreign(i)) store(phi.getIncomingValue(i), slot, place_of(phi.getOperandUse(i)));
      phi.removeIncomingValueIf(is_foreign, false);
      phi.addIncoming(load(phi.getType(), slot, piece.entry->getTerminator()), piece.entry);
    }
  }

  /// Loads what the piece uses and does not define. A value for one block is loaded as late as it
  /// can be, which spares a register.
  void pass_values(Piece &piece) {
    safepoint();
    llvm::MapVector<llvm::Value *, llvm::SmallVector<llvm::Use *, 2>> foreign;
    for (BasicBlock *block : piece.blocks)
      for (llvm::Instruction &each : *block)
        for (llvm::Use &use : each.operands())
          if (is_foreign(use, piece)) foreign[use].push_back(&use);

    for (auto &[value, uses] : foreign) {
      llvm::Instruction *place = place_of(*uses[0]);
      auto is_elsewhere = [&](const llvm::Use *use) {
        return llvm::isa<llvm::PHINode>(use->getUser()) ||
               place_of(*use)->getParent() != place->getParent();
      };
      if (is_hot(place) || llvm::any_of(uses, is_elsewhere)) place = piece.entry->getTerminator();
      llvm::Value *loaded = load(value->getType(), slot_of(value), place);
      for (llvm::Use *use : uses) use->set(loaded);
    }
  }

  bool is_foreign(const llvm::Value *value, const Piece &piece) const {
    if (const auto *argument = llvm::dyn_cast<llvm::Argument>(value))
      return argument->getParent() == &whole_;
    const auto *definition = llvm::dyn_cast<llvm::Instruction>(value);
    return definition && &piece_of(definition) != &piece;
  }

  int64_t slot_of(llvm::Value *value) {
    auto [found, is_new] = slots_.try_emplace(value);
    if (!is_new) return found->second;
    found->second = new_slot(value->getType());
    if (auto *definition = llvm::dyn_cast<llvm::Instruction>(value))
      store(value, found->second, &**definition->getInsertionPointAfterDef());
    else
      result_.argument_slots_.emplace_back(value, found->second);
    return found->second;
  }

  // ---- Control flow

  void link(Piece &piece) {
    llvm::MapVector<Piece *, BasicBlock *> exits;
    for (BasicBlock *block : piece.blocks) {
      llvm::Instruction *last = block->getTerminator();
      if (auto *leave = llvm::dyn_cast<llvm::ReturnInst>(last)) {
        b_.SetInsertPoint(leave);
        llvm::Value *result = leave->getReturnValue();
        b_.CreateRet(b_.CreateNot(result ? result : b_.getInt32(0)));
        leave->eraseFromParent();
        continue;
      }
      for (llvm::Use &operand : last->operands()) {
        auto *target = llvm::dyn_cast<BasicBlock>(operand);
        Piece *next = target ? piece_of_.lookup(target) : &piece;
        if (next == &piece) continue;
        BasicBlock *&exit = exits[next];
        if (!exit) exit = make_exit(piece, *next);
        operand.set(exit);
      }
    }
    llvm::append_range(piece.blocks, exits.values());
    piece.entry->getTerminator()->eraseFromParent();
    b_.SetInsertPoint(piece.entry);
    b_.CreateBr(piece.blocks[0]);
  }

  BasicBlock *make_exit(Piece &piece, const Piece &next) {
    if (next.number < piece.number) result_.calls_[next.number].loop_end = piece.number;
    BasicBlock *exit = BasicBlock::Create(b_.getContext(), "exit", &whole_);
    piece_of_[exit] = &piece;
    b_.SetInsertPoint(exit);
    llvm::ReturnInst *leave = b_.CreateRet(b_.getInt32(next.number));
    if (!next.needs_cells) return exit;
    for (auto [cell, slot] : piece.changed_copies) {
      b_.SetInsertPoint(leave);
      store(b_.CreateLoad(cell->getAllocatedType(), cell), slot, leave);
    }
    return exit;
  }

  void move_blocks(Piece &piece) {
    for (BasicBlock *block : piece.blocks)
      piece.function->splice(piece.function->end(), &whole_, block->getIterator());
    llvm::DISubprogram *described = piece.function->getSubprogram();
    if (!described) return;
    llvm::DenseMap<const llvm::MDNode *, llvm::MDNode *> scopes;
    for (llvm::Instruction &each : instructions(piece.function))
      if (each.getDebugLoc())
        each.setDebugLoc(llvm::DebugLoc::replaceInlinedAtSubprogram(each.getDebugLoc(), *described,
                                                                    b_.getContext(), scopes));
  }

  llvm::Function &whole_;
  const PieceLimits &limits_;
  Pieces &result_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::IRBuilder<> b_;
  llvm::MDNode *slot_tag_;

  std::deque<Piece> pieces_;
  llvm::DenseMap<const BasicBlock *, Piece *> piece_of_;
  llvm::DenseSet<const BasicBlock *> in_whole_loops_;
  llvm::DenseMap<llvm::Value *, int64_t> slots_;
};

std::vector<BasicBlock *> cut_blocks(llvm::Function &function, size_t max_length) {
  std::vector<llvm::Instruction *> cuts;
  for (BasicBlock &block : function) {
    size_t length = 0;
    for (llvm::Instruction &each : make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end()))
      if (++length % max_length == 0) cuts.push_back(&each);
  }
  std::vector<BasicBlock *> added;
  for (llvm::Instruction *cut : llvm::reverse(cuts))
    added.push_back(cut->getParent()->splitBasicBlock(cut));
  return added;
}

bool is_too_long(const llvm::Function &function, const PieceLimits &limits) {
  return length_of(llvm::make_pointer_range(function), limits) > limits.whole_function;
}

llvm::Function *Pieces::declare_piece(llvm::Function &like,
                                      llvm::ArrayRef<llvm::Type *> parameters) {
  llvm::LLVMContext &context = like.getContext();
  auto *type = llvm::FunctionType::get(llvm::Type::getInt32Ty(context), parameters, false);
  llvm::Function *piece = llvm::Function::Create(type, llvm::Function::InternalLinkage,
                                                 "heddle_piece", like.getParent());
  piece->addFnAttrs({context, like.getAttributes().getFnAttrs()});
  piece->addFnAttr(llvm::Attribute::NoInline);
  if (llvm::DISubprogram *described = like.getSubprogram())
    piece->setSubprogram(llvm::MDNode::replaceWithDistinct(described->clone()));
  return piece;
}

Pieces::Pieces(llvm::Function &function, const PieceLimits &limits) {
  EliminateUnreachableBlocks(function);
  merge_empty_joins(function);
  cut_blocks(function, limits.piece / 4);
  Splitter(function, limits, *this).split();
  merge_short_pieces(limits);
}

} // namespace heddle::codegen
