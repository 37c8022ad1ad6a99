#include "Runtime/Call/Overlap.h"

#include <algorithm>
#include <cstdlib>

namespace heddle::detail {

std::optional<std::pair<ArgumentRange, ArgumentRange>>
find_overlap(std::span<ArgumentRange> ranges) {
  // For a few, trying every pair is quicker than sorting.
  if (ranges.size() <= 8) {
    for (const ArgumentRange &output : ranges) {
      if (!output.is_output) continue;
      for (const ArgumentRange &other : ranges)
        if (&other != &output && output.overlaps(other)) return {{output, other}};
    }
    return std::nullopt;
  }

  // Sweep in order of address. Each range need only be compared with the earlier range, and the
  // earlier output, that end last.
  std::ranges::sort(ranges, {}, &ArgumentRange::begin);
  ArgumentRange furthest{}, furthest_output{};
  for (const ArgumentRange &next : ranges) {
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
