#pragma once

#include "Builder/Races/Terms.h"

#include <span>

namespace heddle::races {

/// True if it finds values for the symbols that make all the conditions true. It spends `budget`,
/// and gives up when that is gone.
bool can_satisfy(std::span<const Term> conditions, int64_t &budget);

} // namespace heddle::races
