#pragma once

#include "Runtime/Drivers/OpenCl/Device.h"

#include <stop_token>

namespace heddle::detail::cl {

/// A buffer over a word of the host's memory, which is set when a token is stopped.
///
/// A device that shares the host's memory sees the change at once. Another may work on a copy. The
/// word is never cleared, so a stale copy can only let a kernel run on.
class StopFlag {
public:
  StopFlag(const GpuScope &, const Device &, const std::stop_token &);

  const std::stop_token token;
  Handle buffer() const { return buffer_.get(); }

private:
  Resource buffer_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

} // namespace heddle::detail::cl
