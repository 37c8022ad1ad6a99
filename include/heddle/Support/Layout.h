#pragma once

namespace heddle {

/// The strides that a kernel accepts for an argument. The stricter, the faster the code.
enum class Layout {
  Dense,   ///< Row-major with no gaps.
  Rows,    ///< The innermost stride is 1; the others are free.
  Strided, ///< Any strides, also 0 and negative ones.
};

} // namespace heddle
