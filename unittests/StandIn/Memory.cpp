#include "StandIn/Memory.h"

#include "StandIn/Refusal.h"

#include <cstdlib>
#include <cstring>

namespace stand_in {

Address Memory::allocate(uint64_t size) {
  constexpr uint64_t alignment = 256, gap = 1 << 20, max_poison = 16 << 20;
  require(size > 0, Status::InvalidValue, "an allocation of no bytes");
  require(size <= capacity && bytes_in_use_ <= capacity - size, Status::OutOfMemory);
  uint64_t padded = (size + alignment - 1) / alignment * alignment;
  auto *bytes = static_cast<char *>(std::aligned_alloc(alignment, padded));
  require(bytes, Status::OutOfMemory);
  std::memset(bytes, poison, std::min(size, max_poison));

  auto address = reinterpret_cast<Address>(bytes);
  if (pinned_) {
    address = next_address;
    next_address += padded + gap;
  }
  allocations_[address] = {bytes, size};
  bytes_in_use_ += size;
  return address;
}

void Memory::free(Address address) {
  auto found = allocations_.find(address);
  require(found != allocations_.end(), Status::InvalidValue,
          "this is not the start of a live allocation of that kind");
  bytes_in_use_ -= found->second.size;
  std::free(found->second.bytes);
  allocations_.erase(found);
}

char *Memory::find(Address address, uint64_t size) const {
  if (pinned_ && !is_on_device(address)) return pinned_->find(address, size);
  auto found = allocations_.lower_bound(address);
  if (found == allocations_.end()) return nullptr;
  const auto &[start, allocation] = *found;
  bool inside = size <= allocation.size && address - start <= allocation.size - size;
  return inside ? allocation.bytes + (address - start) : nullptr;
}

} // namespace stand_in
