// The chips that the stand-in can play. The numbers are the vendors', not read from Heddle's table.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace stand_in {

using Dim3 = std::array<uint32_t, 3>;
inline uint64_t volume(const Dim3 &d) { return uint64_t(d[0]) * d[1] * d[2]; }

enum class Vendor { Nvidia, Amd };

struct Model {
  std::string_view name;
  int warp_size;
  uint32_t shared_kib; ///< With the opt-in.
  Dim3 grid_limit = {INT32_MAX, 65535, 65535};

  static constexpr uint32_t block_threads = 1024, multiprocessors = 4;

  Vendor vendor() const { return name.starts_with("sm_") ? Vendor::Nvidia : Vendor::Amd; }
  bool is_nvidia() const { return vendor() == Vendor::Nvidia; }
  Dim3 block_limit() const { return {1024, 1024, is_nvidia() ? 64u : 1024u}; }
  uint32_t shared_bytes() const { return shared_kib << 10; }
  uint32_t shared_bytes_unasked() const { return is_nvidia() ? 48 << 10 : shared_bytes(); }
  /// For one thread.
  uint32_t local_bytes() const { return is_nvidia() ? 512 << 10 : 128 << 10; }
};

inline constexpr Model models[] = {
    {"sm_75", 32, 64},   {"sm_80", 32, 163},  {"sm_86", 32, 99},   {"sm_89", 32, 99},
    {"sm_90", 32, 227},  {"sm_100", 32, 227}, {"sm_120", 32, 99},  {"sm_121", 32, 99},
    {"gfx90a", 64, 64},  {"gfx942", 64, 64},  {"gfx1030", 32, 64}, {"gfx1100", 32, 64},
    {"gfx1201", 32, 64},
};

} // namespace stand_in
