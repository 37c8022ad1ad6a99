#pragma once

#include "Support/FloatModes.h"

#include <new>

namespace heddle::detail {

/// Allocates nothing but the exception.
[[noreturn]] HEDDLE_API void fail_for_lack_of_memory();

/// For the public functions that work on a whole function: the floating-point modes are the
/// default, and running out of memory is an Error.
template <class Action> auto at_api_boundary(const Action &action) {
  DefaultFloats floats;
  try {
    return action();
  } catch (const std::bad_alloc &) {
    fail_for_lack_of_memory();
  }
}

} // namespace heddle::detail

namespace heddle {
using detail::at_api_boundary;
} // namespace heddle
