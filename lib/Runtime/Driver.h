// What stands behind a Device.
#pragma once

#include "Runtime/ThreadPool.h"
#include "heddle/Support/Target.h"

namespace heddle::detail {

/// Memory that a set of devices can address. Views point at it, so it is never destroyed.
class AddressSpace {
public:
  /// For messages: "host memory".
  virtual std::string name() const = 0;
  /// Aligned to 64 bytes, and not null even for 0 bytes. Null if there is no room.
  virtual void *allocate(int64_t bytes) const = 0;
  virtual void free(void *data) const = 0;
  virtual void clear(void *data, int64_t bytes) const = 0;
  /// From the host's memory.
  virtual void upload(void *to, const void *from, int64_t bytes) const = 0;
  /// To the host's memory.
  virtual void download(void *to, const void *from, int64_t bytes) const = 0;

protected:
  ~AddressSpace() = default;
};

/// What every CPU device and "check" address.
const AddressSpace &host_memory();

struct Driver {
  std::string name;
  Target target;
  const AddressSpace &memory;
  ThreadPool pool; ///< For what runs on the host.
};

} // namespace heddle::detail
