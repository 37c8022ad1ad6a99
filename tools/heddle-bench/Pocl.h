// PoCL, through an OpenCL loader that is looked for only when a row asks for it.
#pragma once

#include "Race.h"

#include <span>

namespace heddle::bench {

struct OpenClLaunch {
  const char *kernel;                        ///< In peers/threads.cl.
  std::vector<std::span<std::byte>> buffers; ///< Its arguments, which it uses in place.
  size_t items, items_per_group;
};

/// Enters the launch on one thread, with its loops rolled and unrolled, or shows PoCL as absent.
void enter_pocl(Race &, const OpenClLaunch &);

} // namespace heddle::bench
