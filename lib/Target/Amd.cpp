// AMD's GPUs.
#include "Target/Families.h"

namespace heddle::detail {
namespace {

constexpr Chip amd(std::string_view name, int warp_size) {
  return {.family = &amd_family,
          .name = name,
          .warp_size = warp_size,
          .has = {.fma = true,
                  .rounding = true,
                  .ieee_min_max = true,
                  .quick_exp2 = true,
                  .f16 = true,
                  .short_compares = true},
          .limits = {.extents = {INT32_MAX, 65535, 65535, 1024, 1024, 1024},
                     .threads_along_axis = UINT32_MAX,
                     .shared_bytes = 64 << 10,
                     .static_shared_bytes = 48 << 10,
                     .parameters = 512}};
}

constexpr Chip amd_chips[] = {amd("gfx90a", 64), amd("gfx942", 64), amd("gfx1100", 32),
                              amd("gfx1201", 32)};

} // namespace

constinit const Family amd_family = {.prefix = "hip", .is_gpu = true, .chips = amd_chips};

} // namespace heddle::detail
