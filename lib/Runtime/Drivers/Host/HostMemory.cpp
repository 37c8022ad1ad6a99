#include "Runtime/Drivers/Host/Host.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace heddle::detail {
namespace {

class HostMemory final : public AddressSpace {
public:
  std::string name() const override { return "host memory"; }
  DLDevice dlpack_device() const override { return {kDLCPU, 0}; }

  std::shared_ptr<void> allocate(int64_t bytes, std::source_location) const override {
    return {allocate_on_host(bytes), [](void *data) { std::free(data); }};
  }

  std::shared_ptr<void> allocate_pinned(int64_t bytes, std::source_location at) const override {
    return allocate(bytes, at);
  }

  bool may_hold(const void *, std::source_location) const override { return true; }

  void clear(void *data, int64_t bytes, std::source_location) const override {
    std::memset(data, 0, bytes);
  }

  void copy(const Transfer &transfer, std::source_location) const override {
    // An empty vector's data is null.
    if (transfer.bytes != 0) std::memcpy(transfer.to, transfer.from, transfer.bytes);
  }
};

constexpr HostMemory the_host_memory;

} // namespace

const AddressSpace &host_memory() { return the_host_memory; }

void *allocate_on_host(int64_t bytes) {
  void *data = nullptr;
  return posix_memalign(&data, 64, std::max<int64_t>(bytes, 1)) == 0 ? data : nullptr;
}

} // namespace heddle::detail
