// OpenCL 1.2 has buffers and no addresses, so each buffer gets a range of made-up ones.
#pragma once

#include "Runtime/AddressRange.h"
#include "Runtime/Drivers/Gpu/Gpu.h"
#include "Runtime/Drivers/OpenCl/Api.h"

#include <unordered_map>

namespace heddle::detail::cl {

/// The addresses of one device's buffers. No address of the process is among them, and none is
/// ever used twice. Any thread may use it.
class Addresses {
public:
  struct Place {
    Handle buffer;
    AddressRange range; ///< Of the whole buffer.
    size_t offset;
  };

  /// True if it is made up, for any device.
  static bool is_made_up(const void *address);

  /// Gives the buffer's first address. A buffer that is added again keeps its addresses.
  void *add(Handle buffer, int64_t bytes);
  /// Undoes one `add`.
  void remove(const void *first);
  /// A buffer's end counts as the buffer's. An address near it, which only an empty array can have,
  /// gives a place with no buffer.
  std::optional<Place> find(const void *address) const;

private:
  struct Entry {
    Handle buffer;
    uint64_t end;
    int uses = 0;
  };

  mutable std::mutex mutex_;
  std::map<uint64_t, Entry> by_start_;
  std::unordered_map<Handle, uint64_t> starts_;
};

} // namespace heddle::detail::cl
