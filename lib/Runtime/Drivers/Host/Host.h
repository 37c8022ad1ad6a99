// The devices that run on the host: the CPU and "check". They share their memory and streams.
#pragma once

#include "Runtime/Drivers/Driver.h"

namespace heddle::detail {

std::unique_ptr<Platform> make_cpu_platform();
std::unique_ptr<Platform> make_check_platform();

std::shared_ptr<StreamState> create_host_stream(std::string device_name);
/// As `host_memory().allocate`, but the caller frees the memory with `std::free`.
void *allocate_on_host(int64_t bytes);

} // namespace heddle::detail
