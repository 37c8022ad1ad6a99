#pragma once

#include "Backends/Llvm/Toolchain/Workarounds.h"

#include <memory>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace heddle::codegen {

/// LLVM's back end for one chip. It serves one thread at a time.
class Machine {
public:
  Machine(const Chip &, std::vector<Workaround>);
  ~Machine();

  llvm::TargetMachine &target() { return *target_; }
  /// Applies the workarounds that precede code generation. Call it once, after optimising.
  void work_around(llvm::Module &);
  std::string object(llvm::Module &);
  std::string assembly(llvm::Module &);

private:
  class Writer;
  const Chip &chip_;
  std::vector<Workaround> workarounds_;
  std::unique_ptr<llvm::TargetMachine> target_;
  std::unique_ptr<Writer> object_writer_;
};

/// When dropped it goes back to a pool: making one takes as long as compiling a small kernel.
/// One that lacks a workaround is never pooled.
std::shared_ptr<Machine> borrow_machine(const Chip &,
                                        std::span<const std::string> without_workarounds);

} // namespace heddle::codegen
