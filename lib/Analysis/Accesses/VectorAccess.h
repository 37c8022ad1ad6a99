// One vector access, or a group of them, and the geometry of each way to make it. The planner costs
// that geometry, and the emitter follows it.
#pragma once

#include "Analysis/Accesses/LaneAddress.h"
#include "Target/Chip.h"

namespace heddle::ir {

/// Most shuffles stay within this many bits of a register, which is called a segment.
inline constexpr int segment_bits = 128;

/// Loads of whole segments that between them hold each lane's elements.
struct Cover {
  /// Neighbouring fields that share their loads.
  struct Band {
    size_t first, end; ///< Among the fields.
    /// For each segment, where its loads start, in rising order.
    std::vector<std::vector<int64_t>> starts;

    /// The most loads that a segment has.
    size_t sources() const;
  };

  int width;         ///< The elements of each load.
  int part_lanes;    ///< The lanes of one register of the result.
  int segment_lanes; ///< The lanes that one list of loads serves.
  std::vector<Band> bands;
  int64_t low, high; ///< The least and the greatest offset that is loaded.
  /// The loads are the aligned registers of an array in the frame. A small array was often just
  /// stored, and only loads of the same registers can be forwarded from those stores. A load that
  /// would lie outside the array is left out: it serves only inactive lanes.
  bool is_aligned;
};

/// Neighbouring fields that each lane moves with one instruction.
struct Chunk {
  int64_t first;
  int size; ///< A power of two.
};

/// A run of elements that is loaded into registers, where the lanes look their own up.
struct Lookup {
  Expr first; ///< Its offset in the array. Absent for a window, which starts at the first lane.
  int64_t size;
  /// The elements that one instruction chooses among, and the lanes that share a window.
  int piece;
  Expr guard = {}; ///< Whether it lies inside the array. Absent if it always does.

  int64_t pieces() const { return (size + piece - 1) / piece; }
};

/// The `n` of a mask `ramp(0, 1) < n`. Absent for any other mask, or for none.
Expr prefix_of(const Expr &mask, const Definition &);

struct VectorAccess {
  const Chip &chip;
  const ArrayShape &array;
  LaneAddress address;
  /// Each lane moves the elements at these distances from its address, which rise.
  std::vector<int64_t> fields;
  bool is_masked;
  bool is_store;
  /// If the mask keeps the lanes below some number, as a tail's does, this is the number.
  Expr active_prefix = {};
  /// It runs only a few times in a call, so short code counts for more than fast code.
  bool runs_seldom = false;

  int element_bits() const { return bits(array.element); }
  /// The lanes of one register.
  int part_lanes() const { return std::min(address.lanes, chip.vector_bits / element_bits()); }
  int parts() const { return address.lanes / part_lanes(); }
  int segment_lanes() const { return std::min(part_lanes(), segment_bits / element_bits()); }
  bool has_masked_moves() const;
  /// True if a lookup permutes whole registers of 32-bit words. Otherwise it shuffles bytes.
  bool permutes_words() const { return chip.can_permute(element_bits()); }

  /// The address must have a pattern. The result's elements may be `spread` times as wide.
  Cover cover(int spread = 1) const;
  /// A load's chunks may take in the gaps between fields.
  std::vector<Chunk> chunks() const;
  /// Absent unless the array, or the range of the index, bounds the lanes to a few registers.
  std::optional<Lookup> table(Ranges &) const;
  /// Absent unless the lanes seem to rise slowly. Whether they do is tested at run time.
  std::optional<Lookup> window(const Definition &) const;
  LaneOffsets offsets(Choice way, Ranges &) const;
};

} // namespace heddle::ir
