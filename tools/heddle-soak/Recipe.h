// The kernels that the soak compiles, and what they must compute.
#pragma once

#include "heddle/heddle.h"

#include <cstdint>
#include <vector>

namespace heddle::soak {

/// A function from an array of `i32` to another of the same length.
struct Recipe {
  enum class Shape {
    Map,       ///< A parallel vector loop.
    Sum,       ///< A parallel reduction.
    Math,      ///< It imports a function from SLEEF.
    LongChain, ///< So long that LLVM runs on a thread of its own.
  };

  Shape shape;
  int32_t constant;

  Function build() const;
  /// Throws unless `out` is what the function gives for `x`.
  void check(const std::vector<int32_t> &x, const std::vector<int32_t> &out) const;

  auto operator<=>(const Recipe &) const = default;
};

/// Takes arrays like a recipe's. It never ends if the first is all zeros.
Function endless_function();

} // namespace heddle::soak
