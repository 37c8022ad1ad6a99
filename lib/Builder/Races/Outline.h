// A function reduced to what decides a race: its loops, the accesses that their iterations share,
// the conditions under which each runs, and where each variable's value comes from.
#pragma once

#include "IR/Effects.h"
#include "IR/Interface.h"

#include <deque>
#include <unordered_map>
#include <vector>

namespace heddle::races {

struct LoopInfo;

/// One link of a path condition. A statement runs if its guard and all outer ones hold.
struct Guard {
  const Guard *outer;
  ir::Expr condition;
  const LoopInfo *loop; ///< The innermost loop around it, if any.
  bool is_loop_test;    ///< The condition says that this iteration of `loop` exists.
};

/// A load, a store or an atomic.
struct Reference {
  const ir::Stmt *stmt;
  ir::AccessMode mode;
  ir::Memory memory;
  const ir::Exprs *indices;
  const Guard *guard;
  const LoopInfo *loop; ///< The innermost loop around it.
};

/// A For, a While or an axis of a launch.
struct LoopInfo {
  const ir::Stmt *stmt;
  const LoopInfo *outer;
  size_t depth;    ///< The number of loops around it.
  ir::Expr number; ///< A variable that counts the iterations from 0.
  ir::Expr last;   ///< The number of the last iteration, if there is one.
  const Guard *test = nullptr;
  /// If its iterations must be independent, their references to the memory that they share.
  std::vector<const Reference *> references = {};
};

/// Where a variable's value comes from.
struct Definition {
  enum class Kind {
    Value,   ///< It equals `value`.
    Size,    ///< A size, or a scalar that is part of an argument's extent.
    Scalar,  ///< Any other scalar argument.
    Counter, ///< The `number` of `loop`.
    Input,   ///< `load` reads it from memory that still holds what the caller put there.
    /// `load` reads it from memory that may have been written. The memory is the same for all loads
    /// of one `version` in one iteration of `loop`.
    Written,
    Unknown, ///< It may differ in each iteration of `loop`.
  };

  Kind kind;
  ir::Expr value = {};
  const LoopInfo *loop = nullptr;
  const ir::Load *load = nullptr;
  size_t version = 0;
};

/// What a call must meet, wherever `guard` holds.
struct Obligation {
  const Guard *guard;
  ir::Expr condition;                 ///< Of a `require`. If it is absent, the next two are set,
  const ir::Exprs *indices = nullptr; ///< and each index must be within its extent.
  const ir::Exprs *extents = nullptr;
};

/// Borrows from the interface and the body, which must have no tile operations.
struct Outline {
  Outline(const ir::Interface &, const ir::Block &body);
  Outline(const Outline &) = delete;

  const ir::Interface &interface;
  std::vector<ir::Size> sizes; ///< The variables of kind Size.
  std::unordered_map<ir::Expr, Definition> definitions;
  std::deque<LoopInfo> loops;
  std::deque<Guard> guards;
  std::deque<Reference> references;
  std::vector<Obligation> obligations;
};

} // namespace heddle::races
