// A device's memory. Its addresses mean nothing to the host, which crashes on one, and are never
// used twice. Every access of a kernel or a copy is looked up here, so bounds are exact.
#pragma once

#include <cstdint>
#include <map>

namespace stand_in {

using Address = uint64_t;

/// What uninitialised memory holds. It makes a huge integer or float, and a true boolean.
inline constexpr char poison = 0x7b;

class Memory {
public:
  /// Pinned memory. It is the host's, and a device sees it at the same address.
  Memory() = default;
  explicit Memory(const Memory *pinned) : pinned_(pinned) {}

  Address allocate(uint64_t size);
  void free(Address);

  /// Where the host keeps these bytes; null unless they lie in one allocation, here or pinned.
  char *find(Address, uint64_t size) const;
  int64_t allocations() const { return allocations_.size(); }

  /// Whether some device gave, or might give, this address.
  static bool is_on_device(Address address) { return address >= first_address; }

  uint64_t capacity = uint64_t(16) << 30;

private:
  struct Allocation {
    char *bytes;
    uint64_t size;
  };
  static constexpr Address first_address = Address(1) << 58;
  static inline Address next_address = first_address;

  const Memory *pinned_ = nullptr;
  std::map<Address, Allocation, std::greater<>> allocations_;
  uint64_t bytes_in_use_ = 0;
};

} // namespace stand_in
