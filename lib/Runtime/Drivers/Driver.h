// What stands behind a Device.
#pragma once

#include "Runtime/ThreadPool.h"
#include "heddle/Target/Target.h"

#include <source_location>

namespace heddle::detail {

class Gpu;

/// A copy into, out of or within an AddressSpace.
struct Transfer {
  enum class Kind { FromHost, ToHost, Within };
  Kind kind;
  void *to;
  const void *from;
  int64_t bytes;
};

/// Memory that a set of devices can address. Views point at it, so it is never destroyed. Each
/// function has finished when it returns, and gives a driver's failure as an Error at the line.
class AddressSpace {
public:
  /// For messages: "host memory".
  virtual std::string name() const = 0;
  /// Aligned to 64 bytes, and not null even for 0 bytes. Null if there is no room.
  virtual std::shared_ptr<void> allocate(int64_t bytes, std::source_location) const = 0;
  /// The same in the host's memory, of the kind that is best for copies to and from this space.
  virtual std::shared_ptr<void> allocate_pinned(int64_t bytes, std::source_location) const = 0;
  /// False if `data` is known to lie elsewhere.
  virtual bool may_hold(const void *data, std::source_location) const = 0;
  virtual void clear(void *data, int64_t bytes, std::source_location) const = 0;
  virtual void copy(const Transfer &, std::source_location) const = 0;

protected:
  ~AddressSpace() = default;
};

/// What every CPU device and "check" address.
const AddressSpace &host_memory();
/// As its `allocate`, for `std::free`.
void *allocate_on_host(int64_t bytes);

struct Driver {
  std::string name;
  Target target;
  const AddressSpace &memory;
  ThreadPool pool; ///< For what runs on the host.
  const Gpu *gpu = nullptr;
};

} // namespace heddle::detail
