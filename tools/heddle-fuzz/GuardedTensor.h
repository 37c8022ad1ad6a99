// An argument's memory, between two pages that may not be touched.
#pragma once

#include "Case.h"

#include <span>

namespace heddle::fuzz {

/// Calls `action(offset)` for each element of a tensor, in row-major order.
template <class Action>
void for_each_offset(std::span<const int64_t> shape, std::span<const int64_t> strides,
                     const Action &action, int64_t base = 0) {
  if (shape.empty()) return action(base);
  for (int64_t i = 0; i < shape[0]; ++i)
    for_each_offset(shape.subspan(1), strides.subspan(1), action, base + i * strides[0]);
}

class GuardedTensor {
public:
  /// All the bytes between the guards, the gaps between elements included.
  using Image = std::vector<std::byte>;

  GuardedTensor(DType, const Argument &, bool writable);

  /// The address of element (0, ..., 0).
  void *data() const { return bytes_.data() + origin_; }

  Image save() const { return {bytes_.begin(), bytes_.end()}; }
  void restore(const Image &);
  /// The element at `offset` elements from the origin. A boolean is its byte.
  Bits read(std::span<const std::byte> image, int64_t offset) const;

  /// How the memory differs from `expected`, NaN payloads aside; or nothing.
  std::optional<std::string> difference(const Image &expected) const;
  /// The same for the bytes between and around the elements alone.
  std::optional<std::string> stray_write(const Image &expected) const;

private:
  struct Unmap {
    size_t length;
    void operator()(void *) const;
  };

  DType type_;
  std::vector<int64_t> shape_, strides_;
  std::unique_ptr<void, Unmap> mapping_;
  std::span<std::byte> bytes_;
  int64_t origin_;
};

} // namespace heddle::fuzz
