// What every entry point does round its own work.
#pragma once

#include "StandIn/Driver.h"

#define ENTRY extern "C" [[gnu::visibility("default")]]

namespace stand_in {

/// Calls `body` under the one lock, and gives the status.
int enter(Vendor, const char *symbol, const std::function<void(Driver &)> &body);

/// As in ROCm 7, a failure stays set for its thread, whatever succeeds later, until this reads it.
int take_last_hip_error();

/// Where an entry point puts a result.
template <class T> T &out(T *pointer) {
  require(pointer, Status::InvalidValue, "a null pointer for a result");
  return *pointer;
}

inline Address address_of(const void *pointer) { return reinterpret_cast<Address>(pointer); }

struct StatusText {
  const char *cuda_name, *hip_name, *description;
};
/// Null if the status is unknown.
const StatusText *text_of(int status);

} // namespace stand_in
