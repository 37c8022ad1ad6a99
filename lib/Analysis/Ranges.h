// Bounds on integer expressions.
#pragma once

#include "IR/Nodes.h"

#include <optional>

namespace heddle::ir {

/// Holds any value of any integer type, and any sum of two.
__extension__ using WideInt = __int128;

/// Inclusive. Of a vector, it bounds every lane.
struct Range {
  WideInt low;
  WideInt high;

  /// All that an integer type or a boolean can hold.
  static Range of(DType);
  bool within(const Range &other) const { return low >= other.low && high <= other.high; }
  bool fits(DType type) const { return within(of(type)); }
};

/// Integers that convert to an f64 by one addition to its bits, on chips that have no instruction.
inline constexpr Range fits_mantissa = {-(WideInt(1) << 51), (WideInt(1) << 51) - 1};

/// Ranges that hold wherever an expression is valid. They follow from the sizes' maxima, the types,
/// the Lets and the bounds of For, Task and Launch, not from the branches taken. Results are
/// memoised.
class Ranges {
public:
  /// Knows the sizes only. A pass that builds a function calls `declare` as it goes.
  explicit Ranges(const Interface &);
  /// Knows every variable of the function.
  explicit Ranges(const Function &);
  ~Ranges();

  /// Learns the variables that `stmt` itself binds. It does not look into blocks.
  void declare(const Stmt &stmt);
  void declare(const Expr &variable, Range);

  /// `e` is an integer or a boolean. An unknown variable has the range of its type.
  Range of(const Expr &e);

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// `m`, if `e` adds `m` to a negative `x % m`, as the expansion of `floormod` does. If `m` is
/// positive, `e` then lies in `0..m`.
Expr modulus_of(const Expr &e);

} // namespace heddle::ir
