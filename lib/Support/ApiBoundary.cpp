#include "Support/ApiBoundary.h"

#include "heddle/Support/Error.h"

namespace heddle::detail {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it cannot be allocated when it is needed
static const Error &lack_of_memory = *new Error({}, "out of memory");

void fail_for_lack_of_memory() { throw Error(lack_of_memory); }

} // namespace heddle::detail
