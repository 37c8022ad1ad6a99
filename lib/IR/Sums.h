// Float sums whose error does not grow with the number of terms.
//
// A loop adds a run of 16 terms to its cell as written, and 8 such runs make a block. The blocks
// are added with compensation: `low` starts each block with what rounding `high` has lost.
//
//   for i in 0..n reduce(add sum)        for i in 0..n
//     sum += A[i]                   =>     after each run:   low += sum; sum = 0
//                                          after each block: high, low = two_sum(high, low)
//                                          sum += A[i]
//                                        sum = high + (low + sum)
//
// A sum is known by its loop's `reduce` clause. So a pass that deals out a loop's iterations gives
// the clause to the loops that it writes, and a pass that must drop the clause compensates first.
#pragma once

#include "IR/Nodes.h"

#include <functional>

namespace heddle::ir {

/// The most terms that are added in a row.
inline constexpr int sum_run = 16;

/// The reductions that add floats.
std::vector<Reduction> float_sums(std::vector<Reduction>);

/// How many iterations make a run: fewer than `sum_run` if one iteration adds several terms.
int iterations_a_run(const For &);

/// True for a For with a float sum that may take more than one run.
bool has_long_sum(const Stmt &);

/// False for a loop that a later pass may still deal out to lanes, tasks or a grid.
bool runs_in_order(const For &, bool is_gpu, bool in_launch);

/// Compensates the long sums of the `chosen` loops, which then run in order. `chosen` is handed the
/// input's own statements.
Block compensate_sums(const Block &, const std::function<bool(const Stmt &)> &chosen);

/// Compensates every long sum, and leaves each loop its kind. That is for the interpreter, and is
/// not valid IR: an independent loop names the new cells as reductions.
Block compensate_sums_in_place(const Block &);

} // namespace heddle::ir
