#pragma once

#include "Transforms/Pass.h"

namespace heddle::detail {

/// `lowered`, with `checked_extents` on each parameter whose extents in `written` may overflow. It
/// comes after the passes, which match the plain extents against the body's bounds.
Function with_checked_extents(const Function &lowered, const ir::Interface &written,
                              ir::PassContext &);

} // namespace heddle::detail
