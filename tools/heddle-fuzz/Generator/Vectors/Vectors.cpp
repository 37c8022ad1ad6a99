// What all shapes of vector kernels share: their arrays, their loop and its masks.
#include "Generator/Vectors/Vectors.h"

#include "Support/Text.h"

namespace heddle::fuzz {

Generator::Vectors::Vectors(Generator &generator, Dice dice)
    : g_(generator), b_(generator.b_), dice_(dice),
      type_(dice["type"].pick({i32, u8, i16, f32, f64, i8, u16, i64, u8, f32, boolean, f16})),
      domain_(dice["constant"].one_in(4) ? g_.large_ : g_.long_),
      extra_(g_.max_hazards_ > 0 || dice["extra"].one_in(2)),
      count_(g_.extent_of(domain_) + extra_) {}

void Generator::Vectors::add() {
  if (!dice_["repeated"].one_in(3)) return add_shape();
  g_.coverage_.count(Feature::RepeatedLoop);
  rows_ = dice_["rows"].pick({g_.short_, g_.small_});
  b_.for_range(0, g_.extent_of(*rows_), [&](const Value &row) {
    row_ = {row};
    add_shape();
  });
}

void Generator::Vectors::add_shape() {
  Dice dice = dice_["shape"];
  switch (g_.choose(dice_["which"], {{Feature::Records, 8},
                                     {Feature::ConstantPattern, 3},
                                     {Feature::SlidingWindow, 3},
                                     {Feature::FlippedLanes, 1},
                                     {Feature::SmallTable, 3},
                                     {Feature::BothArms, 1},
                                     {Feature::GuardedLoads, 1},
                                     {Feature::PrivateArray, 1},
                                     {Feature::Edges, 2},
                                     {Feature::Recurrence, 2},
                                     {Feature::NestedTotals, 3},
                                     {Feature::MatrixProduct, rows_ ? 0 : 2},
                                     {Feature::RowsAndLanes, rows_ ? 0 : 4}})) {
  case Feature::Records: return records(dice);
  case Feature::ConstantPattern: return follow(dice, true);
  case Feature::SlidingWindow: return follow(dice, false);
  case Feature::FlippedLanes: return flip(dice);
  case Feature::SmallTable: return small_table(dice);
  case Feature::BothArms: return both_arms(dice);
  case Feature::GuardedLoads: return guarded_loads(dice);
  case Feature::PrivateArray: return private_array(dice);
  case Feature::Edges: return edges(dice);
  case Feature::Recurrence: return recurrence(dice);
  case Feature::NestedTotals: return nested_totals(dice);
  case Feature::MatrixProduct: return product(dice);
  default: return rows_and_lanes(dice);
  }
}

Element Generator::Vectors::Array::at(const Values &indices) const {
  Values all = row;
  all.insert(all.end(), indices.begin(), indices.end());
  return buffer.at(all);
}

Dimension Generator::Vectors::along(int64_t scale, int64_t pad) const {
  return {domain_, scale, extra_ * scale + pad};
}

Generator::Vectors::Array Generator::Vectors::array(Dice dice, Kind kind, DType type,
                                                    const std::vector<Dimension> &dimensions) {
  Shape shape{dimensions};
  Values extents = g_.extents_of(shape);
  // The hazard of a vector kernel is an array that is one element short.
  auto longest = std::ranges::find(shape.dimensions, g_.long_, &Dimension::domain);
  if (g_.hazards_ < g_.max_hazards_ && longest != shape.dimensions.end() && longest->pad > 0 &&
      dice["short"].one_in(2)) {
    constexpr int all_accesses = 100;
    --longest->pad;
    ++g_.hazards_;
    g_.risky_accesses_ = all_accesses;
  }
  if (rows_) shape.dimensions.insert(shape.dimensions.begin(), {*rows_});
  return {g_.declare(dice, kind, type, shape).buffer, row_, extents};
}

Value Generator::Vectors::unknown(Dice dice, int64_t mask) {
  Value scalar = b_.scalar(concat('k', g_.parameters_.size()), i64);
  g_.parameters_.push_back({Kind::Scalar, i64, {}, {}, dice["data"]});
  return scalar & mask;
}

Value Generator::Vectors::permuted(Dice dice, const Value &i) {
  DType type = dice["type"].pick({i32, i64, u32});
  return g_.declare(dice, Kind::Permutation, type, {{along()}}).buffer[i];
}

void Generator::Vectors::vector_loop(Dice dice, const Iteration &body) {
  Loop kind = dice["parallel"].one_in(5) ? Loop::Parallel | Loop::Vectorize : Loop::Vectorize;
  switch (dice["range"].below(12)) {
  case 1: return b_.for_range(dice["first"].pick({1, 3, 8}), count_, kind, body);
  case 2: return b_.for_range(unknown(dice["first"], 7), count_, kind, body);
  case 3: return b_.for_range(count_ - 1, -1, -1, kind, body);
  case 4: return b_.for_range(0, count_, dice["step"].pick({2, 3}), kind, body);
  default: return b_.for_range(0, count_, kind, body);
  }
}

/// A way's guard may ask for all lanes, or for the first, so some tests fail only seldom.
Value Generator::Vectors::lane_test(Dice dice, const Value &i) {
  switch (dice["form"].below(6)) {
  case 1: return (i & dice["period"].pick({7, 1, 3, 31, 63})) != dice["lane"].pick({0, 0, 1});
  case 2: return i >= unknown(dice["first"], 63);
  case 3: return i + unknown(dice["last"], 63) < count_;
  case 4: return array(dice["flags"], Kind::Input, boolean, {along()})[i];
  default: break;
  }
  Value number = array(dice["numbers"], Kind::Input, dice["type"].pick({i32, u8}), {along()})[i];
  Value low = number & dice["mask"].pick({1, 7, 31});
  return dice["seldom"].one_in(3) ? low == 0 : low != 0;
}

void Generator::Vectors::maybe_masked(Dice dice, const Value &i, const Body &body) {
  if (!dice["masked"].one_in(3)) return body();
  g_.coverage_.count(Feature::UnderBranch);
  b_.if_scope(lane_test(dice["test"], i), body);
}

void Generator::Vectors::keep(Dice dice, const Value &i, const Values &values) {
  if (values.empty()) return;
  Array kept = array(dice, Kind::Output, values[0].dtype(), {fixed(std::ssize(values)), along()});
  for (size_t k = 0; k < values.size(); ++k) kept.at({constant(i64, k), i}) = values[k];
}

/// Neither operand can be lost, and their order shows.
Value Generator::Vectors::blend(Dice dice, const Value &x, const Value &y) {
  if (x.dtype() == boolean) return dice.one_in(2) ? x & !y : x ^ y;
  return dice.one_in(2) ? x * 3 + y : y - x;
}

} // namespace heddle::fuzz
