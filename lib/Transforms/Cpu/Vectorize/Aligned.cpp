#include "Transforms/Cpu/Vectorize/Aligned.h"

#include "IR/Fold.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// How many low bits of a ramp differ between its lanes. Absent unless those bits are all 0 in the
/// first lane.
std::optional<int> varying_bits(const Expr &e, Alignments &alignments) {
  if (!e.is(Op::Ramp)) return std::nullopt;
  int64_t stride = constant_int(e[1]).value_or(0);
  if (stride <= 0 || stride > INT32_MAX) return std::nullopt;
  int count = int(std::bit_width(Bits(stride * (e.lanes() - 1))));
  if (count >= bits(e.dtype()) || count > alignments.low_zeros(e[0])) return std::nullopt;
  return count;
}

Expr split_ramp(const Expr &e, Alignments &alignments) {
  std::optional<int> varying = varying_bits(e[0], alignments);
  std::optional<int64_t> operand = constant_int(e[1]);
  if (!varying || !operand) return e;
  const Expr &first = e[0][0];
  if (e.is(Op::Shr)) return *operand >= *varying ? broadcast(first >> e[1][0], e.lanes()) : e;

  int64_t low = (int64_t(1) << *varying) - 1;
  // Without the bits that are 0 anyway, the mask shows how high the last lane can be.
  Expr kept = first & (*operand & ~low);
  if ((*operand & low) == low) return ramp(kept, e[0][1], e.lanes());
  return (*operand & low) == 0 ? broadcast(kept, e.lanes()) : e;
}

/// Shifts or masks a ramp whose base has enough low zeros. The lanes then differ by constants,
/// however far apart they are, as those of `11 * i >> 3` and `11 * i & 7` do.
Expr split_pattern(const Expr &e, Alignments &alignments, Ranges &ranges) {
  std::optional<int64_t> operand = constant_int(e[1]);
  if (!e[0].is(Op::Ramp) || !is_constant(e[0][1]) || is_constant(e[0][0]) || operand < 0) return e;
  const Expr &first = e[0][0];
  Expr steps = ramp(int_constant(e.dtype(), 0), e[0][1], e.lanes());
  int zeros = alignments.low_zeros(first);
  if (e.is(Op::And)) return std::bit_width(Bits(*operand)) <= Bits(zeros) ? steps & e[1] : e;

  Range base = ranges.of(first), stride = ranges.of(e[0][1]);
  Range added = {0, stride.high * (e.lanes() - 1)};
  bool may_wrap = stride.low < 0 || !added.fits(e.dtype()) ||
                  !Range{base.low, base.high + added.high}.fits(e.dtype());
  return *operand > zeros || may_wrap ? e : (first >> e[1][0]) + (steps >> e[1]);
}

/// Matches `word >> place & 1` or `word & 1 << place`, and gives the word and the place.
std::optional<std::pair<Expr, Expr>> tested_bit(const Expr &e) {
  if (!e.is(Op::And)) return std::nullopt;
  for (int side : {0, 1}) {
    const Expr &shift = e[side], &other = e[1 - side];
    if (shift.is(Op::Shr) && constant_int(other) == 1) return std::pair(shift[0], shift[1]);
    if (shift.is(Op::Shl) && constant_int(shift[0]) == 1) return std::pair(other, shift[1]);
  }
  return std::nullopt;
}

bool has_no_variables(const Expr &e) {
  constexpr int max_depth = 6;
  return e.depth() <= max_depth && !is_variable(e) &&
         std::ranges::all_of(e.operands(), has_no_variables);
}

/// Tests the bits of all lanes with one vector comparison, and at most a scalar shift.
Expr test_bits_together(const Expr &e, Ranges &ranges) {
  auto tested = constant_int(e[1]) == 0 ? tested_bit(e[0]) : std::nullopt;
  if (!tested) return e;
  const auto &[word, place] = *tested;
  // Both tests are written as equalities, the only comparison that every chip has an instruction
  // for.
  auto test = [&](const Expr &all, const Expr &own) {
    return eq((e.is(Op::Eq) ? all : ~all) & own, 0);
  };
  int width = bits(word.dtype());
  if (word.is(Op::Broadcast) && place.is(Op::Ramp) && constant_int(place[1]) == 1 &&
      ranges.of(place[0]).within({0, width - e.lanes()})) {
    DType type = e.lanes() > 32 ? u64 : u32;
    return test(cast(type, word[0] >> place[0]),
                1 << ramp(int_constant(type, 0), int_constant(type, 1), e.lanes()));
  }
  // The lanes span several words, as in a bitmap of bytes.
  bool is_fixed = !place.is(Op::Broadcast) && has_no_variables(place);
  return is_fixed && ranges.of(place).within({0, width - 1}) ? test(word, 1 << place) : e;
}

/// A vector as the sum of two parts that have no set bit in common.
struct DisjointParts {
  Expr scalar;
  Expr lanes; ///< Does not depend on where the ramp starts.
};

/// Masks, shifts and casts of an aligned ramp act on its base and on its steps separately.
std::optional<DisjointParts> split_bits(const Expr &e, Alignments &alignments, int reach) {
  if (varying_bits(e, alignments) && !is_constant(e[0]))
    return DisjointParts{e[0], ramp(int_constant(e.dtype(), 0), e[1], e.lanes())};
  bool is_cast = e.is(Op::Cast) && is_integer(e[0].dtype());
  bool is_bitwise = (e.is(Op::And) || e.is(Op::Shr)) && e[1].is(Op::Broadcast);
  auto parts =
      reach > 0 && (is_cast || is_bitwise) ? split_bits(e[0], alignments, reach - 1) : std::nullopt;
  if (!parts) return std::nullopt;
  if (is_cast) return DisjointParts{cast(e.dtype(), parts->scalar), cast(e.dtype(), parts->lanes)};
  return DisjointParts{fold(e.op(), {parts->scalar, e[1][0]}), fold(e.op(), {parts->lanes, e[1]})};
}

/// In a test such as `(i & gap) == 0`, the base moves to the scalar side. The vector side is then
/// the same in each iteration.
Expr test_steps_apart(const Expr &e, Alignments &alignments) {
  auto parts = e[1].is(Op::Broadcast) ? split_bits(e[0], alignments, 5) : std::nullopt;
  return parts ? fold(e.op(), {parts->lanes, broadcast(e[1][0] ^ parts->scalar, e.lanes())}) : e;
}

} // namespace

Expr use_alignment(const Expr &e, Alignments &alignments, Ranges &ranges) {
  if (!e.type().is_vector() || !is_operation(e) || !is_integer(e[0].dtype())) return e;
  if (e.is(Op::Shr) || e.is(Op::And)) {
    Expr split = split_ramp(e, alignments);
    return split != e ? split : split_pattern(e, alignments, ranges);
  }
  if (!e.is(Op::Eq) && !e.is(Op::Ne)) return e;
  Expr together = test_bits_together(e, ranges);
  return together != e || e[0].is(Op::Ramp) ? together : test_steps_apart(e, alignments);
}

} // namespace heddle::ir
