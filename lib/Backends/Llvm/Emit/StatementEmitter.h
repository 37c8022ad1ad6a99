// Emits the statements of one LLVM function. This class has control flow and plain memory, which
// are the same everywhere. Each role derives from it and adds its own statements:
//
//   StatementEmitter
//     KernelEmitter       a GPU's kernel
//     HostEmitter         code that can call the runtime
//       CpuEmitter        a CPU target's entry and tasks
//       LauncherEmitter   a GPU target's entry, which launches the kernels
#pragma once

#include "Backends/Llvm/Emit/Storage.h"
#include "IR/Effects.h"

namespace heddle::codegen {

class StatementEmitter {
public:
  virtual ~StatementEmitter() = default;

  PartBuilder b;
  ExprEmitter exprs;
  Storage storage;

protected:
  StatementEmitter(Unit &, llvm::Function *, const Location &);

  virtual void emit_block(const ir::Block &);
  /// A role handles its own statements, and passes the others on to this.
  virtual void emit(const ir::Stmt &);
  /// The accesses that the code for a statement of the open block makes, at any depth.
  virtual void for_each_emitted_access(const ir::Stmt &, const ir::AccessAction &) const;
  /// True if LLVM should be kept from seeing how a loop with these bounds counts.
  virtual bool hides_counter(llvm::Value * /*begin*/, llvm::Value * /*end*/,
                             llvm::Value * /*step*/) const {
    return false;
  }
  /// Leaves the function if its call has been asked to stop. A kernel's polls are in its IR.
  virtual void emit_poll() {}

  bool is_in_loop() const { return !loops_.empty(); }
  /// Call it after a terminator, so that any statements that follow have a block.
  void continue_unreached() { b.continue_in(b.make_block("unreached")); }

  Unit &unit_;

private:
  struct LoopTargets {
    llvm::BasicBlock *next;
    llvm::BasicBlock *done;
  };

  class Strips;

  void emit_store(const ir::Store &);
  void emit_if(const ir::If &);
  void emit_for(const ir::For &);
  void emit_while(const ir::While &);
  void join_before_leaving(llvm::BasicBlock *head, llvm::BasicBlock *leaving);
  /// Emits the body, and goes on in `next`.
  void emit_iteration(const ir::Block &body, LoopTargets);
  void jump_to(llvm::BasicBlock *);
  void move_to(const Location &);

  std::vector<LoopTargets> loops_;
};

} // namespace heddle::codegen
