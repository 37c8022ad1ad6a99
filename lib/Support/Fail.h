// The two kinds of failure: the user's mistake, and ours.
#pragma once

#include "Support/Text.h"
#include "heddle/Support/Error.h"

namespace heddle {

/// Refuses what the user asked for. Pass `{}` where no line is to blame.
template <class... Parts> [[noreturn]] void fail(const Location &at, const Parts &...parts) {
  throw Error(at, concat(parts...));
}

namespace detail {
/// A broken invariant. The pass runner adds the name of the pass.
class HEDDLE_API InternalError : public Error {
public:
  explicit InternalError(const std::string &cause);
  std::string cause;
};

/// Allocates nothing but the exception.
[[noreturn]] HEDDLE_API void fail_for_lack_of_memory();
} // namespace detail

template <class... Parts> [[noreturn]] void internal_error(const Parts &...parts) {
  throw detail::InternalError(concat(parts...));
}

/// For the public functions that may need much memory.
template <class Action> auto catching_bad_alloc(const Action &action) {
  try {
    return action();
  } catch (const std::bad_alloc &) {
    detail::fail_for_lack_of_memory();
  }
}

} // namespace heddle
