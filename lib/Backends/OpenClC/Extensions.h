#pragma once

#include "heddle/IR/Function.h"
#include "heddle/Support/Target.h"

namespace heddle::codegen::clc {

/// The optional features that the function's kernels use. If the target lacks one, that is an Error
/// at the first statement to use it.
std::vector<std::string> extensions_needed(const Function &, const Target &);

} // namespace heddle::codegen::clc
