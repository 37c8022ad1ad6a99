#pragma once

#include "Backends/Llvm/LlvmBackend.h"

#include <memory>

namespace heddle::codegen {

/// LLVM's optimiser and code generator for one chip. It serves one thread at a time.
class Machine {
public:
  Machine(const LlvmBackend &, const Chip &, std::span<const std::string> without_workarounds = {});
  ~Machine();

  llvm::TargetMachine &target() { return *target_; }
  /// Optimises the module, with the workarounds that precede code generation. Call it once.
  void optimize(llvm::Module &);
  std::string object(llvm::Module &);
  std::string assembly(llvm::Module &);

private:
  class Writer;
  LlvmBackend::PassNames skipped_passes(const llvm::Module &) const;

  const LlvmBackend &backend_;
  const Chip &chip_;
  std::vector<Workaround> workarounds_;
  std::unique_ptr<llvm::TargetMachine> target_;
  std::unique_ptr<Writer> object_writer_;
};

/// Takes a Machine from a pool, to which it returns when the pointer is dropped. Making one takes
/// as long as compiling a small kernel. One that lacks a workaround is never pooled.
std::shared_ptr<Machine> borrow_machine(const LlvmBackend &, const Chip &,
                                        std::span<const std::string> without_workarounds);

} // namespace heddle::codegen
