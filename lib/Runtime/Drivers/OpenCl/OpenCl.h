#pragma once

#include "Runtime/Drivers/Driver.h"

namespace heddle::detail {

std::unique_ptr<Platform> make_opencl_platform();

} // namespace heddle::detail
