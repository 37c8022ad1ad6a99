// What is known about an f32 or an f64 in the generated code.
#pragma once

#include "Analysis/Ranges.h"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

namespace heddle::codegen {

constexpr bool is_full_float(DType type) { return type == f32 || type == f64; }

struct FloatRange {
  /// They bound each lane that is not NaN, with -0 below +0.
  double low = -INFINITY, high = INFINITY;
  bool may_be_nan = true;
  /// The language leaves a NaN's sign open, but the instructions that are emitted settle it.
  bool may_be_negative_nan = true;

  bool may_be(double value) const;
  bool has_clear_sign() const { return !std::signbit(low) && !may_be_negative_nan; }
};

/// True if the code for `max` of these gives a clear sign bit, even in a NaN.
bool max_clears_sign(const FloatRange &, const FloatRange &);

/// Interval arithmetic. It reads the function at the first question, since most kernels ask none.
class FloatFacts {
public:
  FloatFacts(const Function &function, ir::Ranges &integers)
      : body_(function.body()), integers_(integers) {}

  /// Nothing is known of other types.
  FloatRange of(const ir::Expr &);

private:
  void read_body();
  /// Returns false if a store has shown that what was assumed of some cell is wrong.
  bool assumptions_hold();
  FloatRange look_up(const ir::Expr &);
  FloatRange derive(const ir::Expr &);
  FloatRange at_corners(const ir::Expr &);

  const ir::Block &body_;
  ir::Ranges &integers_;
  bool has_read_body_ = false;
  /// The cells that never hold a negative NaN, such as a running maximum of absolute values.
  std::unordered_set<ir::Memory> plain_cells_;
  std::unordered_map<ir::Expr, FloatRange> known_;
};

} // namespace heddle::codegen
