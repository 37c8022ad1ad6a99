#pragma once

#include "Runtime/Drivers/CudaLike/Gpu.h"
#include "Runtime/Streams.h"

namespace heddle::detail {

std::shared_ptr<StreamState> create_gpu_stream(const Gpu &, std::source_location);
/// Borrows the application's stream.
std::shared_ptr<StreamState> wrap_gpu_stream(const Gpu &, GpuHandle stream, std::source_location);

} // namespace heddle::detail
