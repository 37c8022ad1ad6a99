// A function's accesses to its arguments, each with the loops and branches around it.
#pragma once

#include "IR/Effects.h"
#include "IR/Loops.h"
#include "Transforms/Clearing/NormalForms.h"

#include <deque>
#include <unordered_map>
#include <vector>

namespace heddle::ir {

/// An arm of a branch, or the body of a loop. Each axis of a launch or a tile is one loop.
struct NestLevel {
  enum class Kind { Arm, SerialLoop, IndependentLoop, ThreadAxis };

  Kind kind = Kind::Arm;
  const Stmt *stmt = nullptr;
  const NestLevel *parent = nullptr;
  int depth = 0;
  /// A variable that counts the iterations from 0. A `while` loop has none.
  Expr number;
  bool ends_in_jump = false; ///< Of an arm.
};

struct ArgumentAccess {
  Exprs indices; ///< In normal form.
  const NestLevel *level;
  int position; ///< In the order of the text.
  /// How many barriers that all of a block's threads reach come before it in the text.
  int phase;
  bool is_in_tile;
};

struct ArgumentAccesses {
  /// The loads of an input, or the writes of an output.
  std::vector<ArgumentAccess> all;
  /// False if there are others, such as vector accesses or atomic loads.
  bool is_complete = true;
};

/// What is known of a loop's variable or number, besides its range. Each part may be absent.
struct CounterBounds {
  Expr limit; ///< It is at least 0, and below this.
  Expr step;  ///< Of a number: what the loop's variable gains for each. It is not 0 in the loop.
  double distance = 0; ///< Bounds the magnitude of `step * number`.
};

class Nests {
public:
  explicit Nests(const Function &);

  const ArgumentAccesses &accesses_to(const Memory &argument) const {
    return accesses_.at(argument);
  }
  /// The depth of the innermost level in which a normal form may change.
  int depth_of(const Expr &form);
  CounterBounds bounds_of(const Expr &counter) const;
  /// Writes each loop variable down to `depth` as `begin + step * number`.
  Expr with_numbers(const Expr &form, int depth);

  Ranges ranges;
  NormalForms forms{ranges};

private:
  void visit(const Block &);
  void visit(const Stmt &);
  void record(const Stmt &, const Access &);
  NestLevel &enter(NestLevel::Kind, const Stmt &);
  void count(NestLevel &, const Counter &);
  Range range_of(const Expr &form);
  Expr distance_between(const Expr &low, const Expr &high);

  std::unordered_map<Memory, ArgumentAccesses> accesses_;
  std::unordered_map<Memory, bool> is_input_;
  std::unordered_map<Expr, int> depths_;
  std::unordered_map<Expr, CounterBounds> bounds_;
  std::unordered_map<Expr, Expr> numbered_;
  std::deque<NestLevel> levels_{1};
  const NestLevel *level_ = &levels_.front();
  int position_ = 0, phase_ = 0;
  bool is_in_tile_ = false;
};

} // namespace heddle::ir
