#pragma once

#include <cstdint>
#include <string>

namespace heddle::soak {

/// What the process holds of each resource that could leak.
struct Footprint {
  int64_t heap_kib, code_kib, mappings, descriptors, threads;

  static Footprint now();
  /// Throws if a resource has grown since `start` by more than caches and pools explain.
  void check_against(const Footprint &start) const;
  std::string text() const;
};

} // namespace heddle::soak
