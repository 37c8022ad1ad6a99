// A function under construction.
#pragma once

#include "IR/Interface.h"
#include "heddle/Builder/Handle.h"

#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace heddle::detail {

/// The time that handles are stamped with. It advances whenever a region opens, so what was stamped
/// before `Region::opened_at` happened outside that region.
uint64_t now();

/// False for a line of a library's header, as when std::vector copies a handle.
bool is_users(Site);

/// " at file:line", or nothing if that is not the user's line.
std::string at_line(Site);

/// A loop's read of a handle from outside it.
struct LoopRead {
  const Region *loop;
  Site site;
};

/// Refuses a `change` to the handle that was read, which would be meant for the next iteration.
[[noreturn]] void refuse_carry(const Location &, std::string_view change, const LoopRead &);

/// A launch whose scope has yet to close.
struct OpenLaunch {
  ir::Launch header; ///< Without a body.
  Location location;
  /// Where each axis was added, if it has been.
  std::array<std::optional<Location>, 6> axes;
  /// What the scope does ahead of the launch.
  ir::Block before;
};

/// The body of a function, scope, branch or loop. Handles keep it alive to learn that it has
/// closed.
struct Region {
  BuilderState *owner; ///< Null once closed.
  int depth;           ///< 0 for the function's body.
  std::optional<Loop> loop;
  Location location;
  uint64_t opened_at;
  ir::Block block;    ///< Once a launch is open, the launch's body.
  ir::Exprs counters; ///< The variables of a counted loop or a for_each.
  std::unique_ptr<OpenLaunch> launch;
  /// Of a handle that has ended in this region.
  std::optional<LoopRead> dropped;

  /// All that the region does, given its `block`.
  ir::Block sealed(ir::Block) const;
};

/// An integer sum or product that may wrap. See NarrowTotals.h.
struct NarrowTotal {
  Location location;
  ir::Op op;
  ir::Expr term;
  ir::Memory cell; ///< Absent for a warp's.
  bool is_widened = false;
};

class BuilderState {
public:
  BuilderState(std::string_view name, Site);
  BuilderState(const BuilderState &) = delete;
  ~BuilderState();

  /// The builder that is running a body on this thread, if any. It is the only clue to where a
  /// constant is bound, since a constant belongs to no builder.
  static BuilderState *running();

  bool finished() const { return open_.empty(); }
  /// Outermost first.
  const std::vector<std::shared_ptr<Region>> &open_regions() const { return open_; }
  const std::shared_ptr<Region> &innermost() const { return open_.back(); }
  /// The innermost Parallel or Vectorize loop that lies inside `outer`, if any.
  const Region *independent_loop_inside(const Region &outer) const;
  /// The launch that is open in any region, if one is.
  OpenLaunch *launch() const;

  /// What to blame for a call made at `site`.
  Location locate(Site);

  template <class Node> void emit(Node node, Location at) {
    count_statement(at);
    innermost()->block.emplace_back(std::move(node), std::move(at));
  }

  /// The block that `emit_body` emits, in a region of its own, which closes also if it throws.
  template <class Action>
  ir::Block nest(const Location &at, std::optional<Loop> loop, const Action &emit_body) {
    Frame frame(*this);
    open(at, loop);
    emit_body();
    refuse_replaced_handle();
    return innermost()->sealed(std::move(innermost()->block));
  }

  /// Blames all that `action` does on `at`.
  template <class Action> void blame(Location at, const Action &action) {
    Frame frame(*this);
    blamed_ = std::move(at);
    action();
  }

  /// Closes all but the outermost `kept` regions.
  void close(size_t kept = 0);

  ir::Interface interface;
  /// The variables of the sizes and the scalar parameters.
  std::unordered_set<ir::Expr> arguments;
  /// By their results.
  std::unordered_map<ir::Expr, NarrowTotal> narrow_totals;
  /// For a variable that may hold such a total, the expressions that it takes its value from.
  std::unordered_multimap<ir::Expr, ir::Expr> total_sources;

private:
  /// Runs the user's code for this builder, and undoes what was pushed for it.
  class Frame {
  public:
    explicit Frame(BuilderState &);
    Frame(const Frame &) = delete;
    ~Frame();

  private:
    BuilderState &state_;
    BuilderState *was_running_;
    size_t were_open_;
    Location was_blamed_;
  };

  void open(const Location &, std::optional<Loop>);
  void count_statement(const Location &);
  void refuse_replaced_handle() const;

  std::vector<std::shared_ptr<Region>> open_;
  int64_t statements_ = 0;
  Location blamed_;
  /// Lets all statements from one file share its name.
  std::unordered_map<const char *, Location> files_;
};

} // namespace heddle::detail
