// A probe: an access whose index may be out of bounds, and the control flow that leads to it.
//
// Each is a common idiom, written to be just in bounds, in which one boundary may have slipped by
// one. So the compiler can prove some of them safe, and must not prove their nearest neighbours.
//
// Whichever elements a probe reaches, its result is well defined: its array is initialised, and it
// only reads, only stores one constant, only applies a commuting atomic, or runs alone.
#pragma once

#include "Generator/Generator.h"

namespace heddle::fuzz {

class Generator::Probe {
public:
  /// What a probe may do to its array without a race.
  enum class Rights {
    Read,
    Write,        ///< Others may write it in the same way at the same time.
    WriteInOrder, ///< The same, but from no independent loop of the probe's own.
    Exclusive,
  };

  Probe(Generator &, Dice, const KernelArray &, size_t dimension, Rights);

  void run();

private:
  // Probe.cpp
  Feature choose_access(Rights);
  /// Makes the access, and gives what it read as an i64, or else 0.
  Value access(const Value &index);
  /// Makes the access, and adds what it read to the trace.
  void touch(const Value &index);
  /// Opens a trace for the body, and stores it to an output afterwards.
  void traced(Dice, const Body &);
  /// Opens a loop, and hands its counter to the body.
  void loop(Dice, const Domain &, const std::function<void(const Counter &)> &);
  Buffer index_input(Dice, IndexData::Kind, DType, const Dimension &length);

  // ProbeIndices.cpp
  void pointwise(Dice, const Counter &);
  Value affine(Dice, const Counter &);
  Value wrapping(Dice, const Counter &);
  Value unconfined(Dice, const Counter &);
  Value confined(Dice, const Value &);
  Value range_test(Dice, const Value &);
  void guard(Dice, const Value &test, const Body &);
  void reload(Dice, const Counter &);

  // ProbeWalks.cpp
  void walk(Dice);
  void repeat(Dice, bool may_not_end, const Lazy &condition, const Body &);
  Value coin(Dice, const Value &round);
  void counted_walk(Dice);
  void cursor_walk(Dice);
  void filter(Dice);
  void run_of_steps(Dice);
  void decoder(Dice);
  void ring(Dice);
  void search(Dice);
  void scan(Dice);
  void chase(Dice);
  void sparse_rows(Dice);

  Generator &g_;
  IRBuilder &b_;
  Dice dice_;
  const KernelArray &array_;
  size_t d_; ///< The dimension whose index may be bad.
  Dimension dimension_;
  Feature access_;
  bool is_serial_; ///< The probe may open no independent loop.
  Value extent_;
  Value slip_; ///< 0 if the idiom is right.
  /// The range that the idiom takes to be in bounds: 0 and the extent, but for the slip.
  Value begin_, end_;
  bool is_exact_ = false;        ///< Nothing has slipped.
  bool is_safe_ = false;         ///< No call can make the access overrun.
  Values subscripts_;            ///< In bounds. That of `d_` is a placeholder.
  std::optional<Loop> own_loop_; ///< The kind of the innermost loop, if the probe opened it.
  Var *trace_ = nullptr;
};

} // namespace heddle::fuzz
