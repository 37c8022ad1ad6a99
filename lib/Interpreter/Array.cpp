#include "Interpreter/Array.h"

#include <algorithm>

namespace heddle::interpreter {

bool Array::allocate() {
  if (std::ranges::any_of(dimensions, [](auto &d) { return d.extent < 0; })) return false;
  if (std::ranges::any_of(dimensions, [](auto &d) { return d.extent == 0; })) return true;

  int64_t element_bytes = bytes(type_.element) * type_.lanes, count = 1;
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension) {
    if (dimension->extent > max_size / element_bytes / count) return false;
    dimension->stride = count;
    count *= dimension->extent;
  }

  // The vectoriser blends active lanes into vector elements, which reads the others.
  tracks_initialisation_ = !type_.is_vector();
  ++life_;
  if (count <= capacity_) return true;

  // The pages of a large calloc cost nothing until they are touched.
  int64_t words = (count + 63) / 64;
  flags_.reset(static_cast<Flags *>(std::calloc(words * sizeof(Flags) + count * element_bytes, 1)));
  if (!flags_) return false;
  data_ = reinterpret_cast<std::byte *>(&flags_[words]);
  capacity_ = count;
  return true;
}

} // namespace heddle::interpreter
