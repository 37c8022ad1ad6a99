// NVIDIA's GPUs.
#include "Target/Families.h"

namespace heddle::detail {
namespace {

constexpr Chip nvidia(std::string_view name, int64_t shared_kib) {
  return {.family = &nvidia_family,
          .name = name,
          .warp_size = 32,
          .has = {.fma = true,
                  .rounding = true,
                  .ieee_min_max = true,
                  .quick_exp2 = true,
                  .f16 = true,
                  .bf16 = true,
                  .short_compares = true,
                  .barrier_votes = true},
          .limits = {.extents = {INT32_MAX, 65535, 65535, 1024, 1024, 64},
                     .shared_bytes = shared_kib << 10,
                     .static_shared_bytes = 48 << 10,
                     .parameters = 512}};
}

constexpr Chip nvidia_chips[] = {
    nvidia("sm_75", 64),   nvidia("sm_80", 163),  nvidia("sm_86", 99),  nvidia("sm_87", 163),
    nvidia("sm_88", 99),   nvidia("sm_89", 99),   nvidia("sm_90", 227), nvidia("sm_100", 227),
    nvidia("sm_103", 227), nvidia("sm_110", 227), nvidia("sm_120", 99),
};

} // namespace

constinit const Family nvidia_family = {.prefix = "cuda", .is_gpu = true, .chips = nvidia_chips};

} // namespace heddle::detail
