#pragma once

#include "Runtime/NativeExecutable.h"
#include "Support/Chip.h"
#include "heddle/IR/Function.h"

namespace llvm {
class Module;
} // namespace llvm

namespace heddle::codegen {

/// The symbols of an EntryFunction and, if any extent is an expression, of a DeriveFunction.
inline constexpr const char *entry_symbol = "heddle_entry";
inline constexpr const char *derive_symbol = "heddle_derive";

struct Output {
  llvm::Module *module = nullptr;
  const Chip *chip = nullptr;
};

struct Emitted {
  std::vector<detail::FailureSite> sites;
  std::vector<detail::DeviceImage::Kernel> kernels;
};

/// Fills the modules from the output of a pipeline. Only a GPU has a `device`.
Emitted emit_modules(const Function &, Output host, Output device);

} // namespace heddle::codegen
