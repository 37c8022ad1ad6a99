// Reads the lines that make up a function's Interface.
#pragma once

#include "IR/Text/ParseExpr.h"

namespace heddle::ir {

/// Adds a size, a parameter, a table or the warp size. Gives false if none comes next.
bool parse_declaration(Scanner &, ExprParser &, Interface &);

} // namespace heddle::ir
