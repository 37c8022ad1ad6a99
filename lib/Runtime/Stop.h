// Requests to stop a call or a stream's work.
#pragma once

#include "Support/DeviceLog.h"
#include "heddle/Support/Error.h"

#include <stop_token>

namespace heddle::detail {

inline Cancelled cancelled() { return {Location(), cancelled_message}; }

inline void throw_if_stopped(const std::stop_token &stop) {
  if (stop.stop_requested()) [[unlikely]]
    throw cancelled();
}

} // namespace heddle::detail
