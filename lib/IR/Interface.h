// What a function looks like from outside.
#pragma once

#include "IR/Nodes.h"
#include "Support/Scalars.h"
#include "heddle/Support/HostFunction.h"
#include "heddle/Support/Layout.h"

namespace heddle::ir {

/// An i64 variable that each call reads off its arguments' shapes.
struct Size {
  Expr variable;
  int64_t maximum; ///< Inclusive, and at most max_size.
  Location location;
};

struct Parameter {
  enum class Kind { Scalar, Input, Output };
  Kind kind;
  Expr variable; ///< Of a scalar. The next three are of an input or output.
  Memory memory;
  Exprs extents; ///< Each an i64 that uses only sizes and scalar parameters.
  Layout layout = Layout::Dense;
  Location location;
  /// What a call compares the shape with, if that is more than `extents`: each also tells whether
  /// it has overflowed. The compiler sets them after the last pass.
  Exprs checked_extents = {};

  const Exprs &extents_to_check() const {
    return checked_extents.empty() ? extents : checked_extents;
  }
};

/// A read-only array of rank 1 that is part of the function.
struct Table {
  Memory memory;
  std::shared_ptr<const std::string> bytes; ///< As they lie in memory. A boolean is 0 or 1.
  Location location;

  int64_t count() const { return std::ssize(*bytes) / heddle::bytes(memory.type().element); }
  Expr length() const; ///< The count, as a constant.
  Bits element(int64_t index) const;
};

struct Interface {
  std::string name;
  Location location;
  std::vector<Size> sizes;
  std::vector<Parameter> parameters;
  /// Set by lower-intrin. Which products fuse depends on how the author shared them, which later
  /// passes change, so it is settled once.
  bool lowered = false;
  /// Set by outline-kernels to its target's name. Kernels depend on that chip's warp size, limits
  /// and instructions, so they are refused for any other.
  std::string kernels_target;
  /// An i64 variable that the whole body can see, until lower-intrin puts a constant in its place.
  /// Absent if the function has no use for it.
  Expr warp_size;
  /// A boolean variable that picks between two ways to the same result. lower-intrin settles it and
  /// removes it; until then it is false on `check`. Absent if the function has no use for it.
  Expr on_gpu;
  std::vector<Table> tables;
  /// What the CallOuts name. Text holds no addresses, so those of a parsed function are null.
  std::vector<detail::HostFunction> host_functions;
};

/// The parameters' extents to check that are neither a constant nor a size, in order of
/// declaration.
Exprs derived_extents(const Interface &);

} // namespace heddle::ir
