#include "Analysis/Accesses/VectorAccess.h"

#include "IR/Fold.h"

#include <algorithm>
#include <cmath>

namespace heddle::ir {
namespace {

constexpr int64_t max_pieces = 16;

/// 0 if the chip cannot look up such elements.
int lookup_piece(const VectorAccess &access) {
  if (access.permutes_words()) return access.chip.vector_bits / access.element_bits();
  bool has_shuffle = access.chip.has.byte_permutes && access.element_bits() <= 32;
  return has_shuffle ? segment_bits / access.element_bits() : 0;
}

} // namespace

bool VectorAccess::has_masked_moves() const {
  return element_bits() * part_lanes() >= 32 &&
         (element_bits() >= 32 ? chip.has.masked_moves : chip.has.narrow_masked_moves);
}

size_t Cover::Band::sources() const {
  return std::ranges::max(starts, {}, &std::vector<int64_t>::size).size();
}

Expr prefix_of(const Expr &mask, const Definition &definition) {
  Expr test = mask ? definition(mask) : mask;
  if (!test || !test.is(Op::Lt) || !is_integer(test[0].dtype()) || !is_signed(test[0].dtype()))
    return {};
  Expr lanes = definition(test[0]), limit = definition(test[1]);
  bool is_prefix = lanes.is(Op::Ramp) && constant_int(lanes[0]) == 0 &&
                   constant_int(lanes[1]) == 1 && limit.is(Op::Broadcast);
  return is_prefix ? limit[0] : Expr();
}

Cover VectorAccess::cover(int spread) const {
  auto [least, most] = std::ranges::minmax(address.pattern);
  Cover cover{.low = least + fields.front(), .high = most + fields.back()};
  int64_t offset = constant_int(address.offset).value_or(INT64_MAX);
  cover.is_aligned = spread == 1 && array.is_in_frame && offset > INT32_MIN && offset < INT32_MAX &&
                     array.max_count % part_lanes() == 0;
  bool is_whole = cover.is_aligned || address.constant_stride() == 1 ||
                  (chip.has.two_source_permutes && element_bits() >= 16);
  int capacity = (is_whole ? element_bits() * part_lanes() : segment_bits) / element_bits();
  cover.part_lanes = std::min(address.lanes, chip.vector_bits / element_bits() / spread);
  cover.segment_lanes = is_whole ? cover.part_lanes : std::min(cover.part_lanes, capacity / spread);
  capacity = std::max(capacity, segment_bits / element_bits());
  cover.width =
      cover.is_aligned
          ? part_lanes()
          : int(std::bit_floor(Bits(std::min<int64_t>(capacity, cover.high - cover.low + 1))));

  auto band_of = [&](size_t first, size_t end) {
    Cover::Band band{first, end};
    for (int base = 0; base < address.lanes; base += cover.segment_lanes) {
      std::vector<int64_t> wanted, &starts = band.starts.emplace_back();
      for (int lane = base; lane < base + cover.segment_lanes; ++lane)
        for (size_t f = first; f < end; ++f) wanted.push_back(address.pattern[lane] + fields[f]);
      std::ranges::sort(wanted);
      for (int64_t at : wanted)
        if (starts.empty() || at >= starts.back() + cover.width)
          starts.push_back(cover.is_aligned ? ((offset + at) & -cover.width) - offset
                                            : std::min(at, cover.high + 1 - cover.width));
    }
    return band;
  };
  // A field joins the band before it unless each field would then be picked from more loads.
  for (size_t f = 0; f < fields.size(); ++f) {
    Cover::Band joined = band_of(f == 0 ? f : cover.bands.back().first, f + 1);
    if (f > 0 && joined.sources() == cover.bands.back().sources())
      cover.bands.back() = std::move(joined);
    else
      cover.bands.push_back(f == 0 ? std::move(joined) : band_of(f, f + 1));
  }
  return cover;
}

std::vector<Chunk> VectorAccess::chunks() const {
  std::vector<Chunk> chunks;
  for (int64_t first : fields) {
    if (!chunks.empty() && first < chunks.back().first + chunks.back().size) continue;
    auto is_worth_moving = [&](int size) {
      auto used =
          std::ranges::count_if(fields, [&](auto at) { return at >= first && at < first + size; });
      return first + size <= fields.back() + 1 && (is_store ? used == size : 2 * used > size);
    };
    int size = segment_lanes();
    while (!is_worth_moving(size)) size /= 2;
    chunks.push_back({first, size});
  }
  return chunks;
}

std::optional<Lookup> VectorAccess::table(Ranges &ranges) const {
  int piece = lookup_piece(*this);
  if (!array.is_dense() || piece == 0 || !address.outer_offset) return std::nullopt;
  std::optional<Lookup> best;
  auto consider = [&](const Expr &first, WideInt size, bool is_inside) {
    if (size < 1 || size > max_pieces * piece || size > array.max_count) return;
    Lookup next{first, int64_t(size), piece};
    if (!is_inside) next.guard = array.holds(first, next.size);
    Range holds = next.guard ? ranges.of(next.guard) : Range{1, 1};
    if (holds.low == 1) next.guard = {};
    if (holds.high == 1 && (!best || next.pieces() < best->pieces())) best = next;
  };

  // The sub-array that the varying indices choose within. An active lane shows that it exists.
  size_t d = address.varying_dimension;
  if (auto size = constant_int(d == 0 ? array.count() : array.strides[d - 1]))
    consider(address.outer_offset, *size, !is_masked);
  auto [low, high] = ranges.of(address.relative(i64));
  if (high - low < max_pieces * piece)
    consider(address.offset + int64_t(low) + fields.front(),
             high - low + 1 + fields.back() - fields.front(), false);
  return best;
}

std::optional<Lookup> VectorAccess::window(const Definition &definition) const {
  int piece = lookup_piece(*this);
  if (!array.is_dense() || piece == 0 || address.terms.empty()) return std::nullopt;
  std::optional<double> slope = address.slope(definition);
  if (!slope) return std::nullopt;
  // A slope that is not whole may gain one more element by rounding.
  double size = std::ceil(*slope * (std::min(piece, part_lanes()) - 1)) + 1;
  if (size > double(max_pieces * piece)) return std::nullopt;
  Lookup lookup{{}, int64_t(size), piece};
  lookup.size = lookup.pieces() * piece;
  return lookup.size <= array.max_count ? std::optional(lookup) : std::nullopt;
}

LaneOffsets VectorAccess::offsets(Choice way, Ranges &ranges) const {
  bool is_scalar = way == Choice::ScalarMoves || way == Choice::LaneLoop;
  LaneOffsets offsets =
      LaneOffsets::of(array, address, ranges,
                      {.may_scale = is_scalar,
                       .may_guard = way != Choice::LaneLoop,
                       .zero_inside = way == Choice::ScalarMoves && is_masked && !is_store});
  offsets.is_zero_inside &= fields.front() >= 0;
  return offsets;
}

} // namespace heddle::ir
