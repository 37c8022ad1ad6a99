// What a call must match, and how its arguments reach the code.
#pragma once

#include "heddle/Support/DType.h"
#include "heddle/Support/Layout.h"
#include "heddle/Support/Location.h"

#include <vector>

namespace heddle::detail {

/// What Executable::derive gives for an extent whose computation overflows.
inline constexpr int64_t overflowed_extent = INT64_MIN;

/// Arguments travel as an array of 64-bit slots: the value of each size, then each parameter in
/// order. A scalar takes one slot, its Bits. A tensor takes the address of its element (0, ..., 0)
/// and then a stride for each dimension, in elements, whatever its layout. If there are in-place
/// pairs, a last slot has a bit for each that is one array. Only the in-place form reads that slot.
struct Signature {
  struct Size {
    std::string name;
    int64_t maximum; ///< Inclusive.
  };

  struct Dimension {
    enum class Kind { Constant, Size, Derived };
    Kind kind;
    /// The extent, an index into `sizes`, or an index into what Executable::derive gives.
    int64_t value;
    std::string text; ///< For messages: "64", "n", "ceildiv(n, 64)".
  };

  struct Parameter {
    enum class Kind { Scalar, Input, Output };
    Kind kind;
    std::string name;
    DType dtype;
    Layout layout;
    std::vector<Dimension> shape;
    Location location; ///< Where it was declared.
  };

  /// The numbers of an input and an output that a call may give as one array. Such a call runs the
  /// kernel's in-place form (Transforms/InPlace/InPlace.h).
  struct InPlace {
    int64_t input, output;
    bool operator==(const InPlace &) const = default;
  };
  static constexpr size_t max_in_place_pairs = 64;

  std::string name;
  Location location;
  std::vector<Size> sizes;
  std::vector<Parameter> parameters;
  int derived_count = 0;
  std::vector<InPlace> in_place;
};

} // namespace heddle::detail
