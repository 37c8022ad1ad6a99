// Vector kernels: the loops that the CPU's planners treat specially, and near misses of them.
#pragma once

#include "Generator/Generator.h"

namespace heddle::fuzz {

/// Adds one loop, or one nest, with arguments of its own.
class Generator::Vectors {
public:
  Vectors(Generator &, Dice);

  void add();

private:
  using Kind = Parameter::Kind;
  using Iteration = std::function<void(const Value &)>;

  /// If the loop is repeated for rows, an array has one more dimension for them.
  struct Array {
    Buffer buffer;
    Values row;
    Values extents; ///< Without the rows. They are what they would be without a hazard.

    Element at(const Values &indices) const;
    Element operator[](const Value &index) const { return at({index}); }
  };

  /// Gives the element that holds a field of one iteration's record.
  using Fields = std::function<Element(const Value &field)>;
  class RecordSteps;

  // Vectors.cpp
  void add_shape();
  static Dimension fixed(int64_t extent) { return {{Domain::Kind::Constant, extent}}; }
  /// Has `scale` elements for each iteration, and `pad` more.
  Dimension along(int64_t scale = 1, int64_t pad = 0) const;
  Array array(Dice, Kind, DType, const std::vector<Dimension> &);
  /// A number from 0 to `mask` that only a call decides.
  Value unknown(Dice, int64_t mask);
  /// Another iteration's number for each iteration.
  Value permuted(Dice, const Value &i);
  void vector_loop(Dice, const Iteration &);
  Value lane_test(Dice, const Value &i);
  void maybe_masked(Dice, const Value &i, const Body &);
  /// Stores each value to an element of its own.
  void keep(Dice, const Value &i, const Values &);
  Value blend(Dice, const Value &, const Value &);

  // Records.cpp
  void records(Dice);
  Fields record(Dice, Kind, const Value &number, int64_t stride, int64_t used);
  Value record_number(Dice, const Value &i);

  // NarrowMath.cpp
  Value widened(Dice, DType wide, const Values &narrow, int depth);
  Value narrow_math(Dice, const Values &narrow);

  // Formulas.cpp
  struct Formula;
  static Formula constant_pattern(Dice);
  Formula sliding_window(Dice, DType);
  void follow(Dice, bool is_pattern);
  void flip(Dice);
  void small_table(Dice);

  // Branches.cpp
  void both_arms(Dice);
  void guarded_loads(Dice);
  void private_array(Dice);
  void edges(Dice);

  // Nests.cpp
  void recurrence(Dice);
  void product(Dice);
  void rows_and_lanes(Dice);
  void nested_totals(Dice);

  Generator &g_;
  IRBuilder &b_;
  Dice dice_;
  DType type_;
  Domain domain_;
  int64_t extra_; ///< The iterations beyond the domain's, so that an array can be cut short.
  Value count_;
  std::optional<Domain> rows_;
  Values row_;
};

} // namespace heddle::fuzz
