// Works out a call's sizes and shapes from its files.
#pragma once

#include "Operands.h"

#include "Runtime/Call/Kernels.h"

namespace heddle::run {

/// Gives each operand and each raw file its shape. A file that does not fit is an Error.
void infer_shapes(Call &, const detail::KernelParts &);

} // namespace heddle::run
