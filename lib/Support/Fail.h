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
} // namespace detail

template <class... Parts> [[noreturn]] void internal_error(const Parts &...parts) {
  throw detail::InternalError(concat(parts...));
}

} // namespace heddle
