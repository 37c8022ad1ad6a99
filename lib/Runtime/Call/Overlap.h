// Whether a call's arrays share memory, with each other or with themselves.
#pragma once

#include "Runtime/AddressRange.h"

#include <utility>

namespace heddle::detail {

struct ArgumentRange : AddressRange {
  uint32_t parameter;
  bool is_output;
};

/// Two that share an address, the first of them an output. It reorders `ranges`.
std::optional<std::pair<ArgumentRange, ArgumentRange>>
find_overlap(std::span<ArgumentRange> ranges);

/// False if every index surely has an element of its own. The array is not empty, and lies within
/// the address space.
bool may_repeat_elements(std::span<const int64_t> shape, const int64_t *strides);

} // namespace heddle::detail
