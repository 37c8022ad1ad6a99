// Looks for two iterations of one loop that collide, whatever the symbols stand for.
#pragma once

#include "Builder/Races/Frame.h"

#include <span>
#include <vector>

namespace heddle::races {

/// One execution of a reference.
struct Instance {
  const Reference *reference;
  Point point;
  Term index; ///< The value of the loop's variable.
  std::vector<Term> element;
  /// The undecided conditions under which it runs, from the loop's own test inwards.
  std::vector<Term> assumptions = {};
  /// Those of them that do more than ask a loop to be long enough. They are the same in all
  /// iterations.
  std::vector<Term> switches = {};
  bool is_known_to_exist = true; ///< False if the loop's own test is undecided.
};

struct Collision {
  Instance writer, other;
  /// Every iteration reads this one element and stores to it.
  bool is_accumulation;
};

/// One run of a loop.
struct LoopRun {
  const LoopInfo &loop;
  Iteration outer; ///< Of each loop around it.
  FixedSizes sizes = {};

  /// The point at which the loop is in one iteration, and all loops inside it in another.
  Point at(Iteration own, Iteration inner) const;
};

/// True if the two would race on one element. Two stores do so only if their values differ.
bool are_rivals(ir::AccessMode, ir::AccessMode);

/// Gives the first few collisions that it finds between these references, all to one memory. It
/// takes time in proportion to their number, so it may miss some.
std::vector<Collision> find_collisions(Model &, const LoopRun &, std::span<const Reference *const>);

} // namespace heddle::races
