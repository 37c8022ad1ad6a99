#pragma once

#include "Backends/Backend.h"

namespace heddle::codegen {

/// Its image is the text of a program in OpenCL C 1.2.
const Backend &opencl_c_backend();

} // namespace heddle::codegen
