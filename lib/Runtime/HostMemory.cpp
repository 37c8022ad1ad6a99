#include "Runtime/Driver.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace heddle::detail {
namespace {

class HostMemory final : public AddressSpace {
public:
  std::string name() const override { return "host memory"; }

  void *allocate(int64_t bytes) const override {
    void *data = nullptr;
    return posix_memalign(&data, 64, std::max<int64_t>(bytes, 1)) == 0 ? data : nullptr;
  }

  void free(void *data) const override { std::free(data); }
  void clear(void *data, int64_t bytes) const override { std::memset(data, 0, bytes); }

  void upload(void *to, const void *from, int64_t bytes) const override {
    if (bytes != 0) std::memcpy(to, from, bytes); // an empty vector's data is null
  }

  void download(void *to, const void *from, int64_t bytes) const override {
    upload(to, from, bytes);
  }
};

constexpr HostMemory the_host_memory;

} // namespace

const AddressSpace &host_memory() { return the_host_memory; }

} // namespace heddle::detail
