// A tile kernel: one launch that makes tiles, works on them and copies them out.
#pragma once

#include "Generator/Generator.h"

namespace heddle::fuzz {

/// To the rest of the generator, the block's index and a for_each's are Counters like a Parallel
/// loop's. So any expression or statement may stand in a for_each.
class Generator::Tiles {
public:
  explicit Tiles(Generator &generator) : g_(generator), b_(generator.b_) {}

  void launch(Dice);

private:
  using Lengths = std::vector<int64_t>;

  /// Memory that a block has to itself. All of it is initialised.
  struct Sheet {
    uint64_t key;
    Buffer buffer;
    Lengths shape;
    std::optional<Value> block; ///< The first index, if it is Global.

    Element at(const Values &) const;
    Tile box(const Lengths &origin, const Lengths &lengths) const;
    Tile whole() const { return box(Lengths(shape.size()), shape); }
    Tile part(Dice, const Lengths &) const;
  };

  struct Index {
    Value value;
    int64_t length;
  };
  using Indices = std::vector<Index>;
  static Values values_of(const Indices &);

  // Tiles.cpp
  void open_threads(Dice);
  void block(Dice, int size);
  void statement(Dice, int size);
  void thread_statement(Dice, const Sheet &, Feature);
  Lengths some_shape(Dice) const;
  Sheet allocate(Dice, DType, const Lengths &);
  const Sheet *some_sheet(Dice, const Sheet *but = nullptr) const;
  void enter(Dice, const Value &position, int64_t length, Loop = Loop::Parallel);

  // TileOperations.cpp
  struct Window {
    Tile tile;
    int first_dim; ///< Of those that were asked for. The ones before it have an extent of 1.
  };
  Window window(Dice, Parameter::Kind, DType, const Lengths &);
  void copy_in(Dice, const Sheet &);
  void copy_out(Dice, const Sheet &);
  void copy_between(Dice, const Sheet &from, const Sheet &to);
  void fill_part(Dice, const Sheet &);
  void reduce(Dice, const Sheet &);
  void for_each(Dice, const Lengths &, bool is_whole, const std::function<void(const Indices &)> &);
  void for_each_of(const Values &extents, const std::function<void(const Values &)> &);
  void compute(Dice, const Sheet &, bool is_new, int size);
  Value combination(Dice, DType, const Indices &, const Sheet *but);
  Value element(Dice, const Sheet &, const Indices &);

  // TileHazards.cpp
  void hazard(Dice);
  void overhang(Dice, const Sheet &, size_t dimension);
  void long_for_each(Dice, const Sheet &, size_t dimension);

  Generator &g_;
  IRBuilder &b_;
  Lengths lengths_; ///< Shapes are made of these few, so that tiles fit each other.
  std::optional<Index> thread_;
  std::deque<Sheet> sheets_;
  int64_t shared_bytes_ = 0;
  bool is_fenced_ = true; ///< No thread-level statement has run since the last tile operation.
};

} // namespace heddle::fuzz
