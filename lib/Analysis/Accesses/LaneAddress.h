// Splits the indices of an access into a scalar offset and what each lane adds to it.
#pragma once

#include "Analysis/Accesses/ArrayShape.h"
#include "Analysis/Alignments.h"

namespace heddle::ir {

/// Gives what a Let has bound a variable to, and any other expression as it is.
using Definition = std::function<Expr(const Expr &)>;

/// The value of each lane of an integer vector that uses no variable.
std::optional<std::vector<int64_t>> constant_lanes(const Expr &, const Definition &);

/// Lane k is at element `offset + k * stride`, plus lane k of each term.
struct LaneAddress {
  struct Term {
    Expr index; ///< A vector of i64 that is no ramp.
    Expr scale;
  };

  int lanes = 1;
  Expr offset;
  Expr stride;
  std::vector<Term> terms = {};
  /// What each lane adds to `offset`, if those are all constants. Else empty.
  std::vector<int64_t> pattern = {};
  /// True if the index that varies adds nothing to `offset`, in any dimension. If any lane is
  /// active, `offset` itself is then inside the array.
  bool starts_at_zero = true;
  /// The first dimension whose index varies, and the offset at which its sub-array starts.
  size_t varying_dimension = 0;
  Expr outer_offset = {};

  static LaneAddress of(const ArrayShape &, const Exprs &indices, int lanes, const Definition &);

  /// The distance between neighbouring lanes, if it is one constant.
  std::optional<int64_t> constant_stride() const;
  /// What each lane adds to `offset`, wrapped to the type.
  Expr relative(DType) const;
  /// The same lanes as `offset` plus a flipped ramp, if they are one.
  std::optional<FlippedRamp> flip(const Definition &) const;
  /// A guess at how far each lane is past the one before. Absent if the lanes depend on data, or
  /// may fall.
  std::optional<double> slope(const Definition &) const;
};

/// The offsets of an access's lanes, in the narrowest form that is exact for the active ones. Lane
/// k is at element `scalar + vector[k] * scale`.
struct LaneOffsets {
  Expr scalar;
  Expr vector; ///< Of i32, u32 or i64.
  Expr scale;
  /// The form is exact only if this holds. Absent if it always is.
  Expr guard = {};
  /// If any lane is active, a lane whose value in `vector` is 0 is inside the array.
  bool is_zero_inside = false;
  bool is_never_negative = false; ///< In an active lane.

  struct Wishes {
    bool may_scale; ///< If false, `scale` is 1 and the vector is signed.
    bool may_guard;
    bool zero_inside; ///< Prefer a form for which `is_zero_inside` holds.
  };
  static LaneOffsets of(const ArrayShape &, const LaneAddress &, Ranges &, Wishes);
};

} // namespace heddle::ir
