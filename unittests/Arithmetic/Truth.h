// The true values of the inexact functions, from MPFR, and how far a result lies from them.
#pragma once

#include "Support/Scalars.h"
#include "heddle/IR/Expr.h"

namespace heddle::ir {

struct Truth {
  long double value;
  bool is_required; ///< One of C's special values, or a result that docs/math.md calls exact.
};

/// It throws for an op that it does not know, so a new row of the op table cannot go untested.
Truth true_value(Op, double x, double y);

/// In units in the last place. It is infinite for a wrong NaN, sign of zero or required value.
double ulps_off(DType, Bits got, Truth);

/// Operands for one function, and what it should give.
struct Samples {
  DType type;
  std::vector<Bits> x, y;
  std::vector<Truth> truths;

  /// Each value of a 16-bit type. For the others, the hard points and seeded samples. The count is
  /// a multiple of any vector's lanes.
  Samples(Op, DType);

  /// With `flushes`, an f32 subnormal may stand for zero, as an operand or as a result.
  double ulps_off(size_t index, Bits result, bool flushes) const;
};

/// Fills `x` with the f32s whose encodings count up from `first`.
void count_encodings(uint32_t first, std::vector<float> &x);

/// The greatest error of `results`, for such a run, or else `record`. MPFR
/// would take a day for them all, so it judges only where the C library's f64 finds a new record.
double worst_in_run(Op, uint32_t first, const std::vector<float> &results, bool flushes,
                    double record);

} // namespace heddle::ir
