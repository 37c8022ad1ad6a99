#include "Runtime/Call/Footprint.h"

#include <algorithm>
#include <cstdlib>

namespace heddle::detail {

std::optional<std::pair<Footprint, Footprint>> find_overlap(std::span<Footprint> footprints) {
  // For a few, trying every pair is quicker than sorting.
  if (footprints.size() <= 8) {
    for (const Footprint &output : footprints) {
      if (!output.is_output) continue;
      for (const Footprint &other : footprints)
        if (&other != &output && output.begin < other.end && other.begin < output.end)
          return {{output, other}};
    }
    return std::nullopt;
  }

  // In order of address, each need only be held against the earlier one that reaches furthest.
  std::ranges::sort(footprints, {}, &Footprint::begin);
  Footprint furthest{}, furthest_output{};
  for (const Footprint &next : footprints) {
    if (next.begin < furthest_output.end) return {{furthest_output, next}};
    if (next.is_output && next.begin < furthest.end) return {{next, furthest}};
    if (next.end > furthest.end) furthest = next;
    if (next.is_output) furthest_output = next;
  }
  return std::nullopt;
}

bool may_repeat_elements(std::span<const int64_t> shape, const int64_t *strides) {
  // The exact question is NP-hard. It is enough that each stride steps over all that the lesser
  // ones reach, as it does in every slice and transposition of a dense array.
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) continue;
    int64_t step = std::abs(strides[dim]);
    uint64_t reach = 0;
    for (size_t other = 0; other < shape.size(); ++other)
      if (int64_t lesser = std::abs(strides[other]); other != dim && lesser <= step)
        reach += uint64_t(lesser) * (shape[other] - 1);
    if (uint64_t(step) <= reach) return true;
  }
  return false;
}

} // namespace heddle::detail
