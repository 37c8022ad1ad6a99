#include "Support/Fail.h"

namespace heddle {

Error::Error(const Location &at, std::string_view message)
    : runtime_error(at.known() ? concat(at, ": error: ", message) : concat("error: ", message)) {}

detail::InternalError::InternalError(const std::string &cause)
    : Error({}, "a bug in Heddle: " + cause), cause(cause) {}

} // namespace heddle
