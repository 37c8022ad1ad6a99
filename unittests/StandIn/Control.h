// What a test may ask of the stand-ins, beside the vendors' own entry points. A program that links
// `heddle_stand_in` finds them without LD_LIBRARY_PATH.
#pragma once

#include "StandIn/Model.h"

#include <functional>
#include <string>

#pragma GCC visibility push(default)
namespace stand_in::control {

struct Census {
  int64_t allocations, pinned_blocks, modules, streams, events;
  /// Launches, copies, waits and the like that have not run yet.
  int64_t queued;
};
Census census(Vendor);

/// How often an entry point was called, by its symbol.
int64_t calls(const std::string &symbol);
/// Its next call gives `status` and does nothing.
void fail_next(const std::string &symbol, int status);

/// The calls and kernels that were refused as mistakes, each of which also prints a line that
/// starts with "stand-in:". Work that is not ready and memory that has run out do not count.
int64_t mistakes();
std::string last_mistake();

/// The chip and its limits. Change them before the device is opened.
Model &model(Vendor, int ordinal);
uint64_t &memory_capacity(Vendor, int ordinal);
/// Before ROCm 6.1, HIP refuses every wait during a capture, whatever the thread's capture mode.
void act_as_rocm_6_0(bool);
/// Lets the devices work again after a kernel faulted, which no real driver would.
void recover(Vendor);

/// As capturing a graph in the global mode. The result queues the graph on the stream.
void begin_capture(Vendor, void *stream);
std::function<void()> end_capture(Vendor, void *stream);

} // namespace stand_in::control
#pragma GCC visibility pop
