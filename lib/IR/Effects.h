// What a statement reads, writes and does. A pass asks here, and does not list kinds of statement,
// so that it is right about a new kind too.
#pragma once

#include "IR/Nodes.h"

#include <functional>
#include <unordered_set>

namespace heddle::ir {

enum class AccessMode {
  Read,
  Write,
  AtomicRead,
  AtomicUpdate,
  Hint, ///< A prefetch. It neither reads nor writes, and its indices may be out of bounds.
};

/// One memory that a statement touches. It borrows from the statement.
struct Access {
  AccessMode mode;
  const Memory &memory;
  const Exprs &indices;
  Expr mask; ///< Absent if every lane takes part.

  bool is_hint() const { return mode == AccessMode::Hint; }
  bool is_atomic() const {
    return mode == AccessMode::AtomicRead || mode == AccessMode::AtomicUpdate;
  }
  bool reads() const { return mode == AccessMode::Read || is_atomic(); }
  bool writes() const { return mode == AccessMode::Write || mode == AccessMode::AtomicUpdate; }
};

using AccessAction = std::function<void(const Access &)>;

/// The accesses of the statement itself, not those of its blocks. There may be several.
void for_each_access(const Stmt &, const AccessAction &);
/// The accesses at any depth.
void for_each_access(const Block &, const AccessAction &);
bool any_access(const Stmt &, const std::function<bool(const Access &)> &);
bool any_access(const Block &, const std::function<bool(const Access &)> &);

struct Effects {
  bool reads = false;  ///< Some memory, which may be a cell.
  bool writes = false; ///< The same.
  /// Through memory, it may see other threads' progress, or show them its own.
  bool atomic = false;
  /// It may end the call with an Error. Running out of memory does not count.
  bool may_fail = false;
  /// The application sees it at once, as it sees `print` and `call_host`.
  bool external = false;
  /// The threads of a warp or a block do it together, so it must stay under the same conditions.
  bool convergent = false;
  /// It waits for the whole block, and orders the block's accesses. Then it is convergent too.
  bool barrier = false;

  /// True if the application can tell when the statement ran. No access to an array moves across
  /// it.
  bool has_side_effects() const { return may_fail || external; }

  Effects &operator|=(const Effects &);
  bool operator==(const Effects &) const = default;
};

/// Those of the statement itself, not of its blocks.
Effects effects(const Stmt &);
/// Those of all statements at any depth.
Effects effects(const Block &);

inline bool has_side_effects(const Stmt &stmt) { return effects(stmt).has_side_effects(); }

/// The memories that code reads and writes, with no regard to indices. What the code allocates for
/// itself is left out.
struct ReadWriteSets {
  std::unordered_set<Memory> reads, writes;

  static ReadWriteSets of(const Block &);
  void add(const ReadWriteSets &);
  /// True if one of the two writes what the other touches. It takes time in the size of `later`.
  bool conflict_with(const ReadWriteSets &later) const;
};

} // namespace heddle::ir
