// Compares an output with a golden file.
#pragma once

#include "ArrayFile.h"

namespace heddle::run {

/// An element may differ by `absolute + relative * |expected|`.
struct Tolerance {
  double absolute = 0, relative = 0;
};

struct Verdict {
  bool matches;
  std::string report; ///< Whole lines.
};

/// The two arrays must have the same type and shape.
Verdict compare(const std::string &name, const HostArray &actual, const ArrayFile &golden,
                Tolerance);

} // namespace heddle::run
