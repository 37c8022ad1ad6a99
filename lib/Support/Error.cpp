#include "Support/Fail.h"

namespace heddle {

Error::Error(const Location &at, std::string_view message)
    : runtime_error(at.known() ? concat(at, ": error: ", message) : concat("error: ", message)) {}

detail::InternalError::InternalError(const std::string &cause)
    : Error({}, "a bug in Heddle: " + cause), cause(cause) {}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): there may be no room for it later
static const Error &lack_of_memory = *new Error({}, "out of memory");

void detail::fail_for_lack_of_memory() { throw Error(lack_of_memory); }

} // namespace heddle
