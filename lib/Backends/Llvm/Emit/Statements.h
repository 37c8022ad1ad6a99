// Emits one LLVM function. Statements.cpp has the control flow, Tasks.cpp the outlined loops,
// Effects.cpp what reaches out, and Gpu/Launches.cpp the kernels.
#pragma once

#include "Backends/Llvm/Emit/Storage.h"
#include "Backends/Llvm/Emit/WarpIntrinsics.h"

namespace heddle::codegen {

struct LogWriter;

/// A function with these parameters, set up for the unit's chip.
llvm::Function *declare_function(Unit &, const char *name, llvm::Type *result,
                                 llvm::ArrayRef<llvm::Type *> parameters);

class FunctionEmitter {
public:
  /// If the function calls the host, its first parameter is the `HostCall *`.
  FunctionEmitter(Unit &, llvm::Function *, const Location &);

  PartBuilder b;
  ExprEmitter exprs;
  HostCalls host;
  Storage storage;

  /// Emits the statements and the return.
  void emit_body(const ir::Block &);

private:
  struct LoopTargets {
    llvm::BasicBlock *next;
    llvm::BasicBlock *done;
  };

  void emit(const ir::Block &);
  void emit(const ir::Stmt &);
  void emit_require(const ir::Require &, const Location &);
  void emit_call_out(const ir::CallOut &, const Location &);
  void emit_if(const ir::If &);
  void emit_for(const ir::For &);
  /// Notes the loop's streaming accesses. It gives whether any store goes past the cache, or null
  /// if none can.
  llvm::Value *open_streams(const ir::For &);
  void emit_while(const ir::While &);
  void emit_task(const ir::Task &, const Location &);
  void emit_launch(const ir::Launch &, const Location &);
  void emit_barrier(const ir::Barrier &);
  /// Emits the body, and goes on in `next`.
  void emit_iteration(const ir::Block &body, LoopTargets);
  void jump_to(llvm::BasicBlock *);
  void move_to(const Location &);

  Unit &unit_;
  std::vector<LoopTargets> loops_;
  /// The stores of those loops that may go past the cache, and whether they should.
  std::unordered_map<const ir::Stmt *, llvm::Value *> streams_;
  std::unordered_set<const ir::Stmt *> prefetched_;
  const WarpShape *warp_ = nullptr; ///< In a GPU's kernel.
  const LogWriter *log_ = nullptr;  ///< In one that needs it.
};

} // namespace heddle::codegen
