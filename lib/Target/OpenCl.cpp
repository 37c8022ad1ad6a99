// OpenCL. Its one chip stands for any device, and the driver describes each real one by a copy.
#include "Target/Families.h"

namespace heddle::detail {
namespace {

/// A kernel may use these, and its artifact then records that it needs them.
constexpr std::string_view opencl_extensions[] = {OpenClExtension::doubles,
                                                  OpenClExtension::long_atomics};

constexpr Chip opencl_chips[] = {
    {.family = &opencl_family,
     .extensions = opencl_extensions,
     .warp_size = 32,
     .has = {.fma = true, .rounding = true, .warps = false, .warps_span_rows = false},
     // Every device takes 128 arguments. The log, its flag and two more are not arrays.
     .limits = {.extents = {INT32_MAX, 65535, 65535, 1024, 1024, 1024},
                .threads_along_axis = UINT32_MAX,
                .parameters = 512,
                .arrays = 124},
     // A CPU's driver has all of a block's private arrays on one stack, which may have 2 MiB.
     // Constant memory is scarce, so even an empty table is an argument.
     .costs = {.thread_stack_bytes = 1 << 10, .table_bytes_in_code = -1}},
};

} // namespace

constinit const Family opencl_family = {.prefix = "opencl", .is_gpu = true, .chips = opencl_chips};

} // namespace heddle::detail
