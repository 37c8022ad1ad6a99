#pragma once

#include "heddle/IR/Stmt.h"

#include <optional>

namespace heddle::ir {

/// Makes a cell of each element of the small Local arrays whose indices are all constants.
/// Nothing if there is no such array.
std::optional<Block> split_arrays(const Block &);

} // namespace heddle::ir
