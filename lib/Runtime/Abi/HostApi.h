// How generated code reaches the runtime. Saved code depends on this layout: it may only grow.
#pragma once

#include "Support/DeviceLog.h"

#include <atomic>
#include <cstdint>

namespace heddle::detail {

struct HostCall;

/// Generated functions give 0, or 1 after a function of the HostApi has recorded a failure or
/// a poll has found `must_stop` set.
using EntryFunction = int32_t (*)(HostCall *, const uint64_t *slots);
using TaskFunction = int32_t (*)(HostCall *, const void *captures, int64_t first, int64_t last);
using DeriveFunction = void (*)(const uint64_t *slots, int64_t *extents);

/// UBSan would read a signature from just before the function, where nothing may be mapped.
template <class Function, class... Args>
__attribute__((no_sanitize("undefined"))) auto call_generated(Function function, Args... args) {
  return function(args...);
}

/// The symbols of an EntryFunction and, if any extent is an expression, of a DeriveFunction.
inline constexpr const char *entry_symbol = "heddle_entry";
inline constexpr const char *derive_symbol = "heddle_derive";

/// Heap memory that a generated function owns. It starts as all zeros.
struct HeapBlock {
  void *data;
  int64_t capacity;
};

/// What one launch needs to write to a DeviceLog.
struct LogTicket {
  void *log;           ///< The address of its word `failure`.
  uint64_t first_site; ///< To be added to the code's own numbers.
  uint64_t launch;     ///< It counts from 1 in each call.
};

/// None of these throws. Once `must_stop` is set, those that can fail do so at once.
struct HostApi {
  /// Runs `task` over ranges that partition [0, count). Gives 1 if any of them did.
  int32_t (*parallel_for)(HostCall *, TaskFunction task, const void *captures, int64_t count,
                          int64_t grain);
  /// Makes `block` large enough for a dense array, aligned to 64 bytes, and gives its address. Its
  /// old contents are lost. On a negative extent or too large a size it records a failure at
  /// `site` and gives null.
  void *(*reserve)(HostCall *, HeapBlock *block, int64_t site, int64_t element_bytes, int64_t rank,
                   const int64_t *extents);
  /// Frees `block`, if it holds anything, and zeroes it.
  void (*release)(HeapBlock *block);
  /// Records that the requirement at `site` failed, with the values for its message.
  void (*refuse)(HostCall *, int64_t site, int64_t count, const int64_t *values);

  // Only code for a GPU calls the next five. They work in the order of the call's stream.

  /// Starts one of the DeviceImage's kernels, unless an extent is 0. There is an extent for each
  /// Axis, and the caller has checked the limits.
  int32_t (*launch)(HostCall *, int64_t kernel, const int64_t *extents,
                    int64_t dynamic_shared_bytes, const uint64_t *parameters);
  /// As `reserve` and `release`, in the device's memory.
  void *(*reserve_on_device)(HostCall *, HeapBlock *block, int64_t site, int64_t element_bytes,
                             int64_t rank, const int64_t *extents);
  void (*release_on_device)(HostCall *, HeapBlock *block);
  /// Waits for the work so far, and copies from the device's memory.
  int32_t (*read_from_device)(HostCall *, void *to, const void *from, int64_t bytes);
  /// Gives the ticket for the next launch. If `may_stop`, a launch that fails cancels the call's
  /// later launches and reads.
  int32_t (*open_log)(HostCall *, LogTicket *, int64_t may_stop);

  /// Writes the line whose format is at `site`. A value is its DType, and then its bits.
  int32_t (*print)(HostCall *, int64_t site, int64_t count, const uint64_t *values);
  /// Calls one of the code's HostFunctions.
  int32_t (*call_application)(HostCall *, int64_t function, const uint64_t *arguments,
                              uint64_t *result);
  /// As `refuse`, for a bounds check. The values are the indices, and then the extents.
  void (*refuse_access)(HostCall *, int64_t site, int64_t count, const int64_t *values);
  /// As `parallel_for`, for a task that does not poll. Its ranges are a few grains at most.
  int32_t (*parallel_for_in_slices)(HostCall *, TaskFunction task, const void *captures,
                                    int64_t count, int64_t grain);
};

/// One call of a kernel. The runtime keeps its own state behind this.
struct HostCall {
  const HostApi *api;
  /// Set from any thread once the call has failed or been cancelled. Generated code polls it.
  std::atomic<bool> must_stop = false;
};

} // namespace heddle::detail
