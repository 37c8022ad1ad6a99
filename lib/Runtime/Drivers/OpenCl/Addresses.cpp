#include "Runtime/Drivers/OpenCl/Addresses.h"

namespace heddle::detail::cl {
namespace {

/// No x86-64 process can map these, so the host faults if it reads through one.
constexpr uint64_t first_address = uint64_t(1) << 57, last_address = uint64_t(1) << 62;
/// Buffers start at multiples of this, with at least as much between them.
constexpr uint64_t gap = 1 << 20;

std::atomic<uint64_t> next_address = first_address + gap;

} // namespace

bool Addresses::is_made_up(const void *address) {
  auto number = reinterpret_cast<uint64_t>(address);
  return first_address <= number && number < next_address;
}

void *Addresses::add(Handle buffer, int64_t bytes) {
  std::lock_guard lock(mutex_);
  uint64_t &start = starts_[buffer];
  if (start == 0) {
    start = next_address.fetch_add((bytes / gap + 2) * gap);
    if (start > last_address) fail({}, "this process has allocated 2^62 bytes of OpenCL buffers");
  }
  ++by_start_.try_emplace(start, Entry{buffer, start + bytes}).first->second.uses;
  return reinterpret_cast<void *>(start);
}

void Addresses::remove(const void *first) {
  std::lock_guard lock(mutex_);
  auto entry = by_start_.find(reinterpret_cast<uint64_t>(first));
  if (--entry->second.uses != 0) return;
  starts_.erase(entry->second.buffer);
  by_start_.erase(entry);
}

std::optional<Addresses::Place> Addresses::find(const void *address) const {
  auto number = reinterpret_cast<uint64_t>(address);
  std::lock_guard lock(mutex_);
  auto after = by_start_.upper_bound(number + gap / 2);
  if (after == by_start_.begin()) return std::nullopt;
  const auto &[start, entry] = *std::prev(after);
  if (number >= entry.end + gap / 2) return std::nullopt;
  if (number < start || number > entry.end) return Place{};
  return Place{entry.buffer, {start, entry.end}, number - start};
}

} // namespace heddle::detail::cl
