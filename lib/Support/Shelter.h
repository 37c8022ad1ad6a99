#pragma once

#include "heddle/Support/Export.h"

#include <cfenv>
#include <new>

namespace heddle::detail {

/// A host that flushes subnormals or rounds otherwise would print and fold constants wrongly, and
/// a cache would hand that on to others.
class HEDDLE_API DefaultFloats {
public:
  DefaultFloats();
  DefaultFloats(const DefaultFloats &) = delete;
  ~DefaultFloats();

private:
  std::fenv_t callers_{};
};

/// Allocates nothing but the exception.
[[noreturn]] HEDDLE_API void fail_for_lack_of_memory();

/// For the public functions that work on a whole function: the floating-point environment is the
/// default, and running out of memory is an Error.
template <class Action> auto sheltered(const Action &action) {
  DefaultFloats floats;
  try {
    return action();
  } catch (const std::bad_alloc &) {
    fail_for_lack_of_memory();
  }
}

} // namespace heddle::detail

namespace heddle {
using detail::sheltered;
} // namespace heddle
