#pragma once

#include "Builder/Call.h"

namespace heddle::detail {

/// The open launch. If there is none, `what`, the user's name for this call, is refused.
const OpenLaunch &required_launch(const Call &, std::string_view what);

/// Moves the computation of the extents ahead of the open launch, if there is one. Throws if they
/// depend on what its threads do; `what` names them in the message.
void compute_before_launch(const Call &, const ir::Exprs &extents, std::string_view what);
/// Makes the call fail if `what`, one of the extents, overflows. They must be known before the
/// launch, if one is open.
void require_no_overflow(const Call &, const ir::Exprs &extents, std::string_view what);

} // namespace heddle::detail
