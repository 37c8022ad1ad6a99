// What all code that runs on the CPU has: arguments, heap memory, failures and calls out, through
// the runtime's HostApi.
#pragma once

#include "Backends/Llvm/Emit/HostCalls.h"
#include "Backends/Llvm/Emit/StatementEmitter.h"

namespace heddle::codegen {

/// A function with these parameters, set up for the unit's chip.
llvm::Function *declare_function(Unit &, const char *name, llvm::Type *result,
                                 llvm::ArrayRef<llvm::Type *> parameters);

class HostEmitter : public StatementEmitter {
public:
  /// If the function calls the runtime, its first parameter is the `HostCall *`.
  HostEmitter(Unit &, llvm::Function *, const Location &);

  /// Reads the slots that Signature describes.
  void bind_arguments(const ir::Interface &, llvm::Value *slots, bool with_tensors = true);
  /// Emits the statements and the return.
  void emit_body(const ir::Block &);

protected:
  void emit_block(const ir::Block &) override;
  void emit(const ir::Stmt &) override;
  bool hides_counter(llvm::Value *begin, llvm::Value *end, llvm::Value *step) const override;
  void emit_poll() override { host_.poll(); }
  /// Returns the address of heap memory that lasts to the end of the block.
  llvm::Value *reserve(const ir::Allocate &, const Location &, bool on_device);

  HostCalls host_;

private:
  void allocate_array(const ir::Allocate &, const Location &);
  void emit_require(const ir::Require &, const Location &);
  void emit_call_out(const ir::CallOut &, const Location &);
};

// Each fills in an EntryFunction that has been declared.
void emit_cpu_code(Unit &, llvm::Function *entry, const Function &);
void emit_launcher(Unit &, llvm::Function *entry, const Function &);

} // namespace heddle::codegen
