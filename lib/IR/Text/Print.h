#pragma once

#include "heddle/IR/Expr.h"

namespace heddle::ir {

/// For messages: "ceildiv(n, 64)". Constants show no type, and a long expression ends in "...".
std::string to_string(const Expr &);

} // namespace heddle::ir
