// A function under construction.
#pragma once

#include "IR/Interface.h"
#include "heddle/Builder/Handle.h"

#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace heddle::detail {

class OpenConstruct;

/// The logical clock that handles are stamped with. It advances whenever a region opens, so a stamp
/// below `Region::opened_at` was made before that region opened.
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

/// Refuses a `change` to a handle that a loop has read, since the next iteration would not see it.
[[noreturn]] void refuse_carry(const Location &, std::string_view change, const LoopRead &);

[[noreturn]] void refuse_nesting(const Location &);

/// A launch whose scope has yet to close.
struct OpenLaunch {
  ir::Launch header; ///< Without a body.
  Location location;
  /// Where each axis was added, if it has been.
  std::array<std::optional<Location>, 6> axes;
  /// The statements of the scope that run before the launch.
  ir::Block before;
};

/// The body of a function, scope, branch or loop. Handles keep it alive to learn that it has
/// closed.
struct Region {
  BuilderState *owner; ///< Null once closed.
  int depth;           ///< 0 for the function's body.
  int nesting;         ///< The same, but a chain of else-ifs counts once.
  bool is_else_arm = false;
  /// It is, or has held, a region whose `depth` is past the limit.
  bool is_too_deep = false;
  OpenLaunch *outer_launch = nullptr; ///< That of a region around it.
  std::optional<Loop> loop;
  Location location;
  uint64_t opened_at;
  ir::Block block;    ///< Once a launch is open, the launch's body.
  ir::Exprs counters; ///< The variables of a counted loop or a for_each.
  std::unique_ptr<OpenLaunch> launch;
  /// Set if a handle that an open loop had read was destroyed in this region.
  std::optional<LoopRead> dropped;
  /// The user's latest if. It can take an else while it is the last statement of `block`.
  std::optional<ir::Stmt> last_if;

  /// Wraps `body` in the region's launch, if it has one.
  ir::Block with_launch(ir::Block body) const;
};

/// An integer sum or product that may wrap. See NarrowTotals.h.
struct NarrowTotal {
  Location location;
  ir::Op op;
  ir::Expr term;
  ir::Memory cell; ///< Absent for a warp reduction.
  bool is_widened = false;
};

class BuilderState {
public:
  BuilderState(std::string_view name, Site);
  BuilderState(const BuilderState &) = delete;
  ~BuilderState();

  /// Makes a builder the `running` one of this thread, until the end of the C++ scope.
  class Running {
  public:
    explicit Running(BuilderState &);
    Running(const Running &) = delete;
    ~Running();

  private:
    BuilderState *previous_;
  };

  /// When destroyed, discards the regions that have opened since it was made and are still open.
  class Checkpoint {
  public:
    explicit Checkpoint(BuilderState &state) : state_(state), kept_(state.open_.size()) {}
    Checkpoint(const Checkpoint &) = delete;
    ~Checkpoint() { state_.discard_regions(kept_); }

  private:
    BuilderState &state_;
    size_t kept_;
  };

  /// The builder whose callback this thread is in, if any. A constant belongs to no builder, so
  /// this is how it learns which scope it is bound in.
  static BuilderState *running();

  bool finished() const { return open_.empty(); }
  /// Both are outermost first.
  const std::vector<std::shared_ptr<Region>> &open_regions() const { return open_; }
  const std::vector<const Region *> &open_loops() const { return open_loops_; }
  const std::shared_ptr<Region> &innermost() const { return open_.back(); }
  /// The innermost Parallel or Vectorize loop that lies inside `outer`, if any.
  const Region *independent_loop_inside(const Region &outer) const;
  /// The launch that is open in any region, if one is.
  OpenLaunch *launch() const;

  /// The location for the statements and errors of a call made at `site`.
  Location locate(Site);

  template <class Node> void emit(Node &&node, Location at) {
    count_statement(at);
    innermost()->block.emplace_back(std::forward<Node>(node), std::move(at));
  }

  void open_region(Location, std::optional<Loop>, ir::Exprs counters);
  enum class Arm { Then, Else };
  void open_arm(Location, Arm);
  /// Closes the innermost region, and gives its statements.
  ir::Block close_region();
  /// Closes all but the outermost `kept` regions, and drops their statements.
  void discard_regions(size_t kept = 0);

  /// Outermost first. A construct may have several regions open, or none.
  std::vector<std::shared_ptr<OpenConstruct>> constructs;
  /// If known, these replace a call's Site. The first is `at_location`'s, and takes precedence.
  Location blamed_location, current_location;

  ir::Interface interface;
  /// The variables of the sizes and the scalar parameters.
  std::unordered_set<ir::Expr> arguments;
  /// Keyed by the variable that holds the total.
  std::unordered_map<ir::Expr, NarrowTotal> narrow_totals;
  /// For a variable that may hold such a total, the expressions that it takes its value from.
  std::unordered_multimap<ir::Expr, ir::Expr> total_sources;

private:
  void count_statement(const Location &);
  Region &push_region(Location, int nesting);

  std::vector<std::shared_ptr<Region>> open_;
  std::vector<const Region *> open_loops_;
  int64_t statements_ = 0;
  /// Lets all statements from one file share its name.
  std::unordered_map<const char *, Location> files_;
  /// The entry of `files_` that was used last.
  const char *last_file_name_ = nullptr;
  Location last_file_;
};

} // namespace heddle::detail
