#pragma once

#include "Compare.h"
#include "Isolation.h"

#include <chrono>

namespace heddle::fuzz {

struct Finding {
  Failure failure;
  std::string text; ///< Of the case; empty if it could not be built.
};

/// The shortest case that it finds, among edits of the one with this seed, to fail in the same way.
/// Each is made by the generator, so it is as right as the first.
Finding shrink(uint64_t seed, const Failure &, const Setup &, std::chrono::seconds patience);

} // namespace heddle::fuzz
