#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

namespace heddle::detail {

/// The addresses from an array's lowest element to the end of its highest.
struct AddressRange {
  uint64_t begin, end;

  bool contains(AddressRange other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(AddressRange other) const { return begin < other.end && other.begin < end; }
};

/// The range of an array that is not empty, and whose element (0, ..., 0) is at `address`. Nothing
/// if it reaches outside the address space.
inline std::optional<AddressRange> range_of(uint64_t address, int64_t element_bytes,
                                            std::span<const int64_t> shape,
                                            const int64_t *strides) {
  int64_t begin = int64_t(address), end = 0;
  bool overflows = __builtin_add_overflow(begin, element_bytes, &end);
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    int64_t reach = 0;
    overflows |= __builtin_mul_overflow(strides[dim], shape[dim] - 1, &reach);
    overflows |= __builtin_mul_overflow(reach, element_bytes, &reach);
    overflows |= __builtin_add_overflow(begin, std::min<int64_t>(reach, 0), &begin);
    overflows |= __builtin_add_overflow(end, std::max<int64_t>(reach, 0), &end);
  }
  if (overflows || begin <= 0) return std::nullopt;
  return AddressRange{uint64_t(begin), uint64_t(end)};
}

} // namespace heddle::detail
