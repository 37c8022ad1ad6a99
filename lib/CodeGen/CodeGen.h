// The way in to this layer. It shows no LLVM.
#pragma once

#include "Runtime/NativeExecutable.h"
#include "heddle/IR/Function.h"

namespace heddle::codegen {

struct Request {
  Function function; ///< The output of the target's pipeline.
  Target target;
  bool fast_math;
};

/// Compiles and links into this process.
detail::NativeCode jit(const Request &);
/// These compile anew, to the same code.
std::string llvm_ir(const Request &);
std::string assembly(const Request &);

} // namespace heddle::codegen
