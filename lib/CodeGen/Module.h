#pragma once

#include "Runtime/NativeExecutable.h"
#include "heddle/IR/Function.h"

namespace llvm {
class Module;
} // namespace llvm

namespace heddle::codegen {

/// The symbols of an EntryFunction and, if any extent is an expression, of a DeriveFunction.
inline constexpr const char *entry_symbol = "heddle_entry";
inline constexpr const char *derive_symbol = "heddle_derive";

/// Fills `module` from the output of the target's pipeline, and gives the places that can fail.
std::vector<detail::FailureSite> emit_module(llvm::Module &, const Function &, const Target &,
                                             bool fast_math);

} // namespace heddle::codegen
