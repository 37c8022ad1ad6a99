// What the generator knows of extents and parameters, before any call has fixed the sizes.
#pragma once

#include "Case.h"
#include "Coverage.h"
#include "Dice.h"
#include "heddle/Support/Layout.h"

namespace heddle::fuzz {

/// Of the long size, in an ordinary call: several of the widest vectors, and a tail.
inline constexpr int64_t long_extent = 300;
/// Of the long size, in any call.
inline constexpr int64_t longest_extent = 1 << 16;
/// The most iterations of a nest of loops, in an ordinary call.
inline constexpr int64_t max_work = 3000;
/// How much longer than its shape says an allocation's first dimension may be.
inline constexpr int64_t max_slack = 3;

/// The numbers from 0 up to a size or a constant. Loops count through domains and arrays are shaped
/// by them, which is how a subscript is known to be in bounds.
struct Domain {
  enum class Kind { Constant, ShortSize, LongSize };
  Kind kind;
  int64_t most; ///< The extent, or its limit in an ordinary call.

  bool operator==(const Domain &) const = default;
  bool is_constant() const { return kind == Kind::Constant; }
  bool lies_in(const Domain &other) const {
    return other.is_constant() ? kind != Kind::LongSize && most <= other.most : *this == other;
  }
};

/// Has `scale` elements for each number of the domain, and `pad` more.
struct Dimension {
  Domain domain;
  int64_t scale = 1;
  int64_t pad = 0;

  int64_t extent(int64_t domain_extent) const { return domain_extent * scale + pad; }
};

struct Shape {
  std::vector<Dimension> dimensions;
  /// The buffer has one dimension, and the kernel works out the row-major index.
  bool is_flat = false;

  int64_t max_elements() const {
    int64_t count = 1;
    for (const Dimension &d : dimensions) count *= std::max<int64_t>(d.extent(d.domain.most), 1);
    return count;
  }
};

/// The values of an argument from which a hazard takes its index.
struct IndexData {
  enum class Kind {
    Slip,        ///< A scalar: 0, or close to it.
    Edges,       ///< Indices on both sides of each end of the target.
    Indices,     ///< In bounds, but for one in half of the calls.
    Offsets,     ///< Rising from 0 to the target's extent, but for one in half of the calls.
    WildOffsets, ///< The same, and the bad one may be huge.
    Terminated,  ///< Bytes, with a 0 among them in half of the calls.
  };
  Kind kind;
  Dimension target = {};
};

struct Parameter {
  enum class Kind { Scalar, Input, Permutation, Output };
  Kind kind;
  DType type;
  Shape shape;
  Layout layout;
  Dice dice;             ///< Makes its arguments.
  bool is_small = false; ///< It holds only small multiples of a half.
  /// Every third element is one of these, in turn, so that inputs get their values together.
  std::vector<Bits> planted;
  std::optional<IndexData> index_data;
};

struct Sizes {
  int64_t short_size, long_size;
};

int64_t extent_in(const Dimension &, const Sizes &);
/// An extent of at most `most`. Most lie beside a number of lanes.
int64_t awkward_extent(Dice, int64_t most);
/// One of the values at which arithmetic tends to go wrong.
Bits edge_value(Dice, DType);
/// A small value, an edge value or any.
Bits any_value(Dice, DType);
Argument make_argument(const Parameter &, int call, const Sizes &, Coverage &);

/// An index that is far outside any array.
int64_t huge_index(Dice);
std::vector<Bits> index_values(const IndexData &, Dice, DType, int64_t count, const Sizes &);

} // namespace heddle::fuzz
