#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Target/Chip.h"
#include "heddle/IR/Function.h"

namespace llvm {
class Module;
} // namespace llvm

namespace heddle::codegen {

using detail::derive_symbol;
using detail::entry_symbol;

struct Output {
  llvm::Module *module = nullptr;
  const Chip *chip = nullptr;
};

struct Emitted {
  std::vector<detail::FailureSite> sites;
  std::vector<detail::DeviceImage::Kernel> kernels;
};

/// Fills the modules from the output of a pipeline. Only a GPU has a `device`.
Emitted emit_modules(const Function &, Output host, Output device, bool debug_info);

} // namespace heddle::codegen
