#pragma once

#include "Case.h"
#include "Coverage.h"
#include "Dice.h"

namespace heddle::fuzz {

/// The stage to blame while `generate` runs.
inline constexpr const char *building_stage = "the builder";

/// A kernel made with the public builder, and calls of it. Whatever the script, the kernel reads
/// nothing uninitialised, has no race, ends, and gives results that depend on no order that is left
/// open and on no NaN's payload. Only its `risky_accesses` may be out of bounds.
Case generate(Script &, Kernels, Coverage &, BadIndices = BadIndices::None);

} // namespace heddle::fuzz
