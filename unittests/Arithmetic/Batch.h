// Many operations over the same rows of operands, so that one kernel tests them all.
#pragma once

#include "heddle/IR/Expr.h"
#include "heddle/Runtime/Device.h"

namespace heddle::ir {

/// Each way to type an exact op that works lane by lane with `type` as its open type. Its operands
/// are variables that stand for columns of edge values and random ones.
Exprs operations_on(DType type);

/// Folds the operations on all rows. Gives a line on the first wrong result of each.
std::string wrong_foldings(const Exprs &operations);

enum class Lanes { Scalar, Vector };

/// The same for a kernel that runs them.
std::string wrong_results(const Exprs &operations, const Device &, Lanes);

/// The same for the ops that make a vector of `type` or combine its lanes.
std::string wrong_results_across(DType type, int lanes, const Device &);

} // namespace heddle::ir
