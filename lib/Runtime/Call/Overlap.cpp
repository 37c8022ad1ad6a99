#include "Runtime/Call/Overlap.h"

#include <cstdlib>

namespace heddle::detail {
namespace {

/// True if each stride steps over all that the lesser ones reach, as it does in every slice and
/// transposition of a dense array.
bool has_nested_strides(const Footprint &array) {
  for (size_t dim = 0; dim < array.shape.size(); ++dim) {
    if (array.shape[dim] == 1) continue;
    int64_t step = std::abs(array.strides[dim]);
    uint64_t reach = 0;
    for (size_t other = 0; other < array.shape.size(); ++other)
      if (int64_t lesser = std::abs(array.strides[other]); other != dim && lesser <= step)
        reach += uint64_t(lesser) * (array.shape[other] - 1);
    if (uint64_t(step) <= reach) return false;
  }
  return true;
}

} // namespace

// Count the bytes of `a` up from its lowest, and those of `b` down from its highest. The two meet
// if the distances add up to the distance between those ends.
Answer share_memory(const Footprint &a, const Footprint &b) {
  if (!a.range.overlaps(b.range)) return Answer::No;
  BoundedSum distances;
  for (const Footprint *array : {&a, &b}) {
    distances.add(1, array->element_bytes - 1);
    for (size_t dim = 0; dim < array->shape.size(); ++dim)
      distances.add(std::abs(array->strides[dim]) * array->element_bytes, array->shape[dim] - 1);
  }
  return distances.can_equal(b.range.end - 1 - a.range.begin);
}

// Two indices meet if their difference d has sum(stride * d) = 0. Let `first` be the first
// dimension in which they differ, with d >= 1. Each later d is shifted by its greatest magnitude,
// so that it counts from 0.
Answer repeats_elements(const Footprint &array) {
  if (has_nested_strides(array)) return Answer::No;
  Answer result = Answer::No;
  for (size_t first = 0; first < array.shape.size(); ++first) {
    if (array.shape[first] == 1) continue;
    BoundedSum offsets;
    uint64_t step = std::abs(array.strides[first]), shift = 0;
    offsets.add(step, array.shape[first] - 2);
    for (size_t dim = first + 1; dim < array.shape.size(); ++dim) {
      uint64_t stride = std::abs(array.strides[dim]), most = array.shape[dim] - 1;
      offsets.add(stride, 2 * most);
      shift += stride * most;
    }
    Answer answer = step > shift ? Answer::No : offsets.can_equal(shift - step);
    if (answer == Answer::Yes) return answer;
    if (answer == Answer::Unknown) result = answer;
  }
  return result;
}

bool is_same_view(const Footprint &a, const Footprint &b) {
  if (a.range.begin != b.range.begin || a.element_bytes != b.element_bytes ||
      !std::ranges::equal(a.shape, b.shape))
    return false;
  for (size_t dim = 0; dim < a.shape.size(); ++dim)
    if (a.shape[dim] != 1 && a.strides[dim] != b.strides[dim]) return false;
  return true;
}

} // namespace heddle::detail
