// Which powers of two divide an integer.
#pragma once

#include "IR/Nodes.h"
#include "heddle/IR/Function.h"

#include <functional>
#include <unordered_map>

namespace heddle::ir {

class Alignments {
public:
  /// Knows all the variables of the function.
  explicit Alignments(const Function &);

  /// Learns the variable of a Let or a For. It does not look into blocks.
  void declare(const Stmt &);
  void declare(const Expr &variable, int zeros) { zeros_[variable] = zeros; }
  /// How many of a scalar's low bits are known to be 0.
  int low_zeros(const Expr &);

private:
  int of_operation(const Expr &);

  std::unordered_map<Expr, int> zeros_;
};

/// Lane k is `(first + k) ^ bits`, as a thread's partner in a butterfly is. If `first` is aligned,
/// the lanes fill aligned runs.
struct FlippedRamp {
  Expr first, bits;
};
/// It looks through one cast, and through variables by `definition`.
std::optional<FlippedRamp> as_flipped_ramp(const Expr &,
                                           const std::function<Expr(const Expr &)> &definition);

} // namespace heddle::ir
