#pragma once

#include "Backends/Backend.h"

namespace llvm {
class Module;
} // namespace llvm

namespace heddle::codegen {

using detail::derive_symbol;
using detail::entry_symbol;

struct Emitted {
  std::vector<detail::FailureSite> sites;
  std::vector<detail::DeviceImage::Kernel> kernels;
};

/// Each fills an empty module from the output of a pipeline.
Emitted emit_host(const Request &, llvm::Module &);
void emit_kernels(const Request &, llvm::Module &);

} // namespace heddle::codegen
