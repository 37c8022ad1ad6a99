#pragma once

#include "Runtime/Drivers/CudaLike/Vendor.h"
#include "Runtime/Drivers/Gpu/CommandQueue.h"

namespace heddle::detail {

/// The commands of a CUstream or a hipStream_t, which the application knows as `native`.
std::unique_ptr<CommandQueue> make_vendor_stream(const Vendor &, Resource stream, GpuHandle native);

} // namespace heddle::detail
