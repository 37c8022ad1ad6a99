#pragma once

#include "Support/Chip.h"

#include <memory>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace heddle::codegen {

/// LLVM's back end for one chip. It serves one thread at a time.
class Machine {
public:
  explicit Machine(const Chip &);
  ~Machine();

  llvm::TargetMachine &target() { return *target_; }
  std::string object(llvm::Module &);
  std::string assembly(llvm::Module &);

private:
  class Writer;
  std::unique_ptr<llvm::TargetMachine> target_;
  std::unique_ptr<Writer> object_writer_;
};

/// When dropped it goes back to a pool: making one takes as long as compiling a small kernel.
std::shared_ptr<Machine> borrow_machine(const Chip &);

} // namespace heddle::codegen
