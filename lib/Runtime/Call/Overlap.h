// Whether a call's arrays share memory, with each other or with themselves.
#pragma once

#include "Runtime/AddressRange.h"
#include "Runtime/Call/Diophantine.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace heddle::detail {

/// Where the elements of an array lie. It is not empty, and is within the address space.
struct Footprint {
  AddressRange range;
  uint64_t element_bytes;
  std::span<const int64_t> shape;
  const int64_t *strides;
};

/// Whether some byte belongs to an element of each.
Answer share_memory(const Footprint &, const Footprint &);
/// Whether two indices have one element.
Answer repeats_elements(const Footprint &);
/// True if the two have the same shape, and each index has the same bytes in both.
bool is_same_view(const Footprint &, const Footprint &);

struct ArgumentRange : AddressRange {
  uint32_t parameter;
  bool is_output;
};

/// Calls `visit(output, other)` for each two ranges that overlap, unless both are inputs. It
/// reorders `ranges`.
template <class Visit> void for_each_overlap(std::span<ArgumentRange> ranges, const Visit &visit) {
  // For a few, trying every pair is quicker than sorting.
  if (ranges.size() <= 8) {
    for (const ArgumentRange &output : ranges) {
      if (!output.is_output) continue;
      for (const ArgumentRange &other : ranges)
        if ((!other.is_output || &other > &output) && output.overlaps(other)) visit(output, other);
    }
    return;
  }

  // Of two ranges that overlap, one begins inside the other.
  std::span<ArgumentRange> inputs = std::ranges::partition(ranges, &ArgumentRange::is_output);
  std::span<ArgumentRange> outputs = ranges.first(ranges.size() - inputs.size());
  for (auto part : {inputs, outputs}) std::ranges::sort(part, {}, &ArgumentRange::begin);
  auto beginning_in = [](std::span<ArgumentRange> sorted, uint64_t begin, uint64_t end) {
    return std::span(std::ranges::lower_bound(sorted, begin, {}, &ArgumentRange::begin),
                     std::ranges::lower_bound(sorted, end, {}, &ArgumentRange::begin));
  };
  for (size_t k = 0; k < outputs.size(); ++k) {
    const ArgumentRange &output = outputs[k];
    for (auto others : {outputs.subspan(k + 1), inputs})
      for (const ArgumentRange &other : beginning_in(others, output.begin, output.end))
        visit(output, other);
  }
  for (const ArgumentRange &input : inputs)
    for (const ArgumentRange &output : beginning_in(outputs, input.begin + 1, input.end))
      visit(output, input);
}

} // namespace heddle::detail
