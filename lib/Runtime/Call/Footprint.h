// Which bytes an array may touch.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

namespace heddle::detail {

/// An argument's addresses, from its lowest element to the end of its highest.
struct Footprint {
  uint64_t begin, end;
  uint32_t parameter;
  bool is_output;
};

/// Two that share an address, the first of them an output. It reorders `footprints`.
std::optional<std::pair<Footprint, Footprint>> find_overlap(std::span<Footprint> footprints);

/// False if every index surely has an element of its own. The array is not empty, and its
/// footprint fits the address space.
bool may_repeat_elements(std::span<const int64_t> shape, const int64_t *strides);

} // namespace heddle::detail
