#pragma once

#include "heddle/Support/DType.h"

#include <string_view>

namespace heddle {

namespace detail {
struct Chip;
} // namespace detail

/// The chip that code is generated for.
class HEDDLE_API Target {
public:
  /// The chip that this process runs on.
  static Target host();
  /// "cpu" for the host, or a named chip such as "cpu:x86-64-v3", "cuda:sm_90" or "hip:gfx942". An
  /// unknown name is an Error.
  static Target parse(std::string_view);

  std::string name() const;
  /// How many elements of this type fill a vector register. On a GPU, 1.
  int vector_lanes(DType) const;
  /// The lanes of a warp. For a CPU, the default of `cpu_warp_size`.
  int warp_size() const;

  bool operator==(const Target &) const = default;

private:
  friend struct detail::Chip;
  explicit Target(const detail::Chip &chip) : chip_(&chip) {}
  const detail::Chip *chip_;
};

} // namespace heddle
