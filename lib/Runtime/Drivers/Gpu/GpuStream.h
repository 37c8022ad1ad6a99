#pragma once

#include "Runtime/Drivers/Gpu/GpuQueue.h"
#include "Runtime/Streams.h"

namespace heddle::detail {

/// `is_shared` says that the application has the queue's native handle already.
std::shared_ptr<StreamState> create_gpu_stream(std::shared_ptr<GpuQueue>, bool is_shared);

} // namespace heddle::detail
