// What a pass may need to be true of its input. The pass table says which pass needs, gives and
// breaks each property, and the runner enforces that.
#pragma once

#include "Transforms/Pass.h"

#include <optional>

namespace heddle::ir {

enum class Property {
  /// The target is a GPU.
  GpuTarget,
  /// It is decided which float products fuse into sums. That depends on how often each is used, so
  /// it must be decided before a pass copies, merges or drops arithmetic.
  FusionSettled,
  /// Fusion is settled, only Core ops remain, and the warp size is a constant.
  IntrinsicsLowered,
  /// There is no ForEach, Accumulate or Fragment.
  NoTiles,
  /// Host code checks each launch against the chip's limits.
  LaunchesChecked,
  /// Barriers order all accesses to shared memory, so the threads need not run in lockstep.
  Synchronized,
  /// There is no task, vector type or `call_host`.
  GpuCompatible,
  /// Only launches write a GPU's memory.
  GridsMade,
  /// No float sum is left to be compensated, except within loops that may still be dealt out.
  SumsLowered,
  /// There is no warp operation, unless the chip has warps.
  WarpsExist,
  /// A block with warp operations has one row, unless the chip's warps span rows.
  WarpsInRows,
  /// Warp operations are those that a GPU has, and no thread fails while another waits for it.
  WarpsLowered,
  NoLaunches,
  /// Each launch is a kernel. Once a function has kernels, only the passes that need this property
  /// change it; the runner skips the others, or refuses one whose work is still undone.
  Outlined,
};
inline constexpr int property_count = int(Property::Outlined) + 1;

class Properties {
public:
  constexpr Properties(std::initializer_list<Property> properties = {}) {
    for (Property property : properties) bits_ |= 1U << int(property);
  }

  constexpr bool contains(Property property) const { return bits_ >> int(property) & 1; }
  void add(Properties other) { bits_ |= other.bits_; }
  void remove(Properties other) { bits_ &= ~other.bits_; }
  std::vector<Property> list() const;

private:
  unsigned bits_ = 0;
};

struct Violation {
  Location location;
  std::string_view cause;
};

/// Why the function may lack the property, if it may.
std::optional<Violation> find_violation(Property, const Function &, const PassContext &);

/// False for a property that only the history of passes can show. `find_violation` then reports the
/// first launch.
constexpr bool is_decidable(Property property) {
  return property != Property::LaunchesChecked && property != Property::Synchronized &&
         property != Property::GridsMade && property != Property::WarpsLowered;
}

} // namespace heddle::ir
