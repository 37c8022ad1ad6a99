#include "Analysis/Accesses/LaneAddress.h"

#include "Analysis/Uniformity.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/OpTable.h"

#include <algorithm>
#include <cmath>

namespace heddle::ir {
namespace {

/// Following Lets can make an index arbitrarily large, so only this many of its nodes are read.
constexpr int max_nodes = 48;
/// Constant offsets below this leave room for sums and multiples.
constexpr int64_t max_pattern = 1 << 24;

bool is_linear(const Expr &e) { return is_uniform(e) || e.is(Op::Ramp); }

/// The integer that an i64 was widened from, or else the i64.
Expr unwidened(const Expr &e) { return e.is(Op::Cast) && is_integer(e[0].dtype()) ? e[0] : e; }

using Lanes = std::vector<int64_t>;

std::optional<Lanes> evaluate_lanes(const Expr &given, const Definition &definition, int &budget) {
  Expr e = definition(given);
  if (auto value = constant_int(e)) return Lanes(e.lanes(), *value);
  if (--budget < 0 || !is_operation(e) || !e.type().is_vector() || is_float(e.dtype()) ||
      e.is(Op::Broadcast))
    return std::nullopt;
  std::array<Lanes, 3> operands;
  for (size_t i = 0; i < e.operands().size(); ++i) {
    std::optional<Lanes> lanes = evaluate_lanes(e[i], definition, budget);
    if (!lanes) return std::nullopt;
    operands[i] = std::move(*lanes);
  }
  Lanes result(e.lanes());
  for (int k = 0; k < e.lanes(); ++k) {
    auto lane = [&](int i) { return operands[i].empty() ? 0 : Bits(operands[i][k]); };
    result[k] =
        int64_t(e.is(Op::Ramp) ? wrap(e.dtype(), Bits(operands[0][0]) + Bits(operands[1][0]) * k)
                               : evaluate(e.op(), types_of(e), lane(0), lane(1), lane(2)));
  }
  return result;
}

class Splitter {
public:
  Splitter(LaneAddress &address, const Definition &definition)
      : address_(address), definition_(definition) {}

  void add_index(const Expr &index, const Expr &scale) {
    Expr before = address_.offset;
    if (!add_narrow_sum(index, scale)) add(index, scale);
    if (!is_uniform(index) && address_.offset != before) address_.starts_at_zero = false;
  }

private:
  void add(const Expr &given, const Expr &scale) {
    Expr index = is_linear(given) ? given : definition_(given);
    if (is_linear(index)) {
      Expr first = index.type().is_vector() ? index[0] : index;
      if (constant_int(first) != 0) address_.offset = address_.offset + first * scale;
      if (index.is(Op::Ramp)) address_.stride = address_.stride + index[1] * scale;
    } else if (--budget_ < 0) {
      address_.terms.push_back({index, scale});
    } else if (index.is(Op::Add) || index.is(Op::Sub)) {
      add(index[0], scale);
      add(index[1], index.is(Op::Sub) ? -scale : scale);
    } else if (index.is(Op::Mul) && (is_uniform(index[0]) || is_uniform(index[1]))) {
      int side = is_uniform(index[1]) ? 1 : 0;
      add(index[1 - side], index[side][0] * scale);
    } else if (index.is(Op::Shl) && constant_int(index[1])) {
      add(index[0], scale << index[1][0]);
    } else {
      address_.terms.push_back({index, scale});
    }
  }

  /// Splits `widened(x + constants)` for a signed `x`, if no constant is negative. That is exact
  /// for each active lane: had its sum wrapped, its index would be negative.
  bool add_narrow_sum(const Expr &index, const Expr &scale) {
    if (is_linear(index)) return false;
    Expr sum = definition_(unwidened(definition_(index)));
    if (!sum.is(Op::Add) || sum.dtype() == i64 || !is_signed(sum.dtype())) return false;
    int side = is_uniform(sum[1]) ? 1 : 0;
    auto constants =
        is_uniform(sum[side]) ? constant_lanes(sum[1 - side], definition_) : std::nullopt;
    if (!constants || std::ranges::min(*constants) < 0) return false;
    add(cast(i64, sum[side]), scale);
    add(cast(i64, sum[1 - side]), scale);
    return true;
  }

  LaneAddress &address_;
  const Definition &definition_;
  int budget_ = 8;
};

Lanes pattern_of(const LaneAddress &address, const Definition &definition) {
  auto is_modest = [](int64_t x) { return x > -max_pattern && x < max_pattern; };
  int64_t stride = constant_int(address.stride).value_or(max_pattern);
  if (!is_modest(stride)) return {};
  Lanes pattern(address.lanes);
  for (int k = 0; k < address.lanes; ++k) pattern[k] = k * stride;
  for (const auto &[index, by] : address.terms) {
    int64_t scale = constant_int(by).value_or(max_pattern);
    auto lanes = is_modest(scale) ? constant_lanes(index, definition) : std::nullopt;
    if (!lanes || !std::ranges::all_of(*lanes, is_modest)) return {};
    for (int k = 0; k < address.lanes; ++k) pattern[k] += (*lanes)[k] * scale;
  }
  return pattern;
}

/// Guesses slopes. A wrong guess costs only time.
class SlopeGuesser {
public:
  explicit SlopeGuesser(const Definition &definition) : definition_(definition) {}

  /// NaN if there is no guess.
  double of(const Expr &given) {
    Expr e = definition_(given);
    if (is_uniform(e)) return 0;
    if (--budget_ < 0 || !is_operation(e)) return NAN;
    switch (e.op()) {
    case Op::Ramp: return value_of(e[1]);
    case Op::Add: return of(e[0]) + of(e[1]);
    case Op::Sub: return of(e[0]) - of(e[1]);
    case Op::Mul: return of_product(e);
    case Op::Fma: return of_product(e) + of(e[2]);
    case Op::Shl: return of(e[0]) * std::exp2(value_of(e[1]));
    case Op::Shr: return of(e[0]) / std::exp2(is_unknown(e[1]) ? 0 : value_of(e[1]));
    case Op::Div:
      if (is_unknown(e[1])) return of(e[0]) * (is_float(e.dtype()) ? unknown_factor : 1);
      return of(e[0]) / value_of(e[1]);
    // These follow their first operand, except where it wraps round.
    case Op::Rem:
    case Op::And: return is_uniform(e[1]) ? of(e[0]) : NAN;
    case Op::Min:
    case Op::Max: return steeper(of(e[0]), of(e[1]));
    case Op::Select: return steeper(of(e[1]), of(e[2]));
    case Op::Cast: return e[0].dtype() == boolean ? 0 : of(e[0]);
    case Op::Abs:
    case Op::Round:
    case Op::Trunc:
    case Op::Ceil:
    case Op::Floor: return of(e[0]);
    default: return NAN;
    }
  }

private:
  /// A float factor that is not known is most often the scale of a resampling.
  static constexpr double unknown_factor = 2;

  static double steeper(double a, double b) { return std::isnan(a + b) ? NAN : std::max(a, b); }
  static bool is_unknown(const Expr &e) { return is_uniform(e) && !constant_bits(e); }
  static double value_of(const Expr &e) {
    std::optional<Bits> value = constant_bits(e);
    return value ? std::bit_cast<double>(cast_bits(f64, e.dtype(), *value)) : NAN;
  }

  double of_product(const Expr &e) {
    int side = is_uniform(e[1]) ? 1 : 0;
    bool is_scale = is_unknown(e[side]) && is_float(e.dtype());
    return of(e[1 - side]) * (is_scale ? unknown_factor : value_of(e[side]));
  }

  const Definition &definition_;
  int budget_ = max_nodes;
};

} // namespace

std::optional<std::vector<int64_t>> constant_lanes(const Expr &e, const Definition &definition) {
  int budget = max_nodes;
  return evaluate_lanes(e, definition, budget);
}

LaneAddress LaneAddress::of(const ArrayShape &array, const Exprs &indices, int lanes,
                            const Definition &definition) {
  LaneAddress address{lanes, index_constant(0), index_constant(0)};
  address.varying_dimension = std::ranges::find_if_not(indices, is_uniform) - indices.begin();
  Splitter splitter(address, definition);
  for (size_t d = 0; d < indices.size(); ++d) {
    if (d == address.varying_dimension) address.outer_offset = address.offset;
    splitter.add_index(indices[d], array.strides[d]);
  }
  if (lanes > 1) address.pattern = pattern_of(address, definition);
  return address;
}

std::optional<int64_t> LaneAddress::constant_stride() const {
  return terms.empty() ? constant_int(stride) : std::nullopt;
}

Expr LaneAddress::relative(DType type) const {
  Expr sum = ramp(int_constant(type, 0), cast(type, stride), lanes);
  for (const auto &[index, scale] : terms)
    sum = sum + cast(type, type == i64 ? index : unwidened(index)) * cast(type, scale);
  return sum;
}

std::optional<FlippedRamp> LaneAddress::flip(const Definition &definition) const {
  if (terms.size() != 1 || constant_int(terms[0].scale) != 1 || constant_int(stride) != 0)
    return std::nullopt;
  return as_flipped_ramp(terms[0].index, definition);
}

std::optional<double> LaneAddress::slope(const Definition &definition) const {
  double guess = SlopeGuesser(definition).of(relative(i64));
  return guess > 0 ? std::optional(guess) : std::nullopt;
}

LaneOffsets LaneOffsets::of(const ArrayShape &array, const LaneAddress &address, Ranges &ranges,
                            Wishes wishes) {
  Expr zero = index_constant(0), one = index_constant(1);
  auto relative = [&](const Expr &vector, const Expr &scale) {
    bool is_index = address.starts_at_zero && address.terms.size() == 1 &&
                    constant_int(address.stride) == 0 &&
                    constant_int(address.terms[0].scale) == 1 && array.is_dense();
    return LaneOffsets{address.offset, vector, scale, {}, address.starts_at_zero, is_index};
  };
  // The offset of an active lane is inside the array, however its parts have wrapped.
  auto absolute = [&](DType type, const Expr &guard) {
    return LaneOffsets{zero, address.relative(type) + cast(type, address.offset), one, guard, true,
                       true};
  };
  bool is_short = array.max_count <= INT32_MAX;
  bool wants_absolute = wishes.zero_inside && !address.starts_at_zero;
  if (is_short && wants_absolute) return absolute(i32, {});

  bool is_one_term = address.terms.size() == 1 && constant_int(address.stride) == 0;
  Expr index = is_one_term ? unwidened(address.terms[0].index) : Expr();
  if (is_one_term && wishes.may_scale && bits(index.dtype()) <= 32)
    return relative(index.dtype() == u32 ? index : cast(i32, index), address.terms[0].scale);
  if (ranges.of(address.relative(i64)).fits(i32)) return relative(address.relative(i32), one);
  if (is_short) return absolute(i32, {});

  // Offsets of 64 bits take twice the registers, and their products several instructions.
  bool is_long_already = is_one_term && bits(index.dtype()) == 64;
  if (is_long_already && wishes.may_scale && !wants_absolute)
    return relative(address.terms[0].index, address.terms[0].scale);
  if (wishes.may_guard && array.is_dense() && !address.terms.empty() &&
      !(is_long_already && constant_int(address.terms[0].scale) == 1))
    return absolute(i32, le(array.count(), INT32_MAX));
  return wants_absolute ? absolute(i64, {}) : relative(address.relative(i64), one);
}

} // namespace heddle::ir
