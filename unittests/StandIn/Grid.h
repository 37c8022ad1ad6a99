// Runs a launch, and gives its threads what a GPU would.
#pragma once

#include "StandIn/Kernel.h"
#include "StandIn/Memory.h"

namespace stand_in {

struct Launch {
  const Kernel *kernel;
  Dim3 grid, block;
  uint32_t dynamic_shared_bytes;
  std::vector<uint64_t> slots;
};

/// Refuses if a thread faults. Only one grid may run at a time.
void run_grid(const Launch &, const Model &, const Memory &);

/// Only a running GPU thread may call these.
namespace this_thread {

struct Position {
  const Launch *launch;
  Dim3 block, thread;
  uint32_t lane;
};
const Position &position();

/// Ends the launch.
[[noreturn]] void fault(const char *reason);
/// Lets the other lanes of the warp run.
void pause();

/// Waits for the block, and counts the true votes. All must come from one `site`.
uint32_t meet_block(const void *site, bool vote);

struct Offers {
  uint32_t width;
  uint64_t lanes; ///< Those that exist.
  std::array<uint64_t, 64> values;
};
/// Waits for the warp, and gives what each lane brought. NVIDIA's operations name their `members`.
const Offers &meet_warp(const void *site, uint64_t value, std::optional<uint32_t> members);

/// Where the host keeps the bytes that an access reaches, by the pointer's address space.
void *find_global(Address, uint64_t size, uint64_t alignment);
void *find_shared(Address, uint64_t size, uint64_t alignment);
void *find_generic(Address, uint64_t size, uint64_t alignment);

} // namespace this_thread
} // namespace stand_in
