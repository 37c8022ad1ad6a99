// Blocks are planned from the inside out. Each statement is summarised by two sets of accesses:
// those that can be reached from its start with no barrier on the way, and those that can reach its
// end so. A barrier goes before the first statement of a block that conflicts with a pending
// access. So it stands as late as it can, and outside every branch and loop that does not hold both
// accesses.
#include "Transforms/Spmd/BarrierPlan.h"

#include "Analysis/Linear.h"
#include "IR/Loops.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Spmd/Hazards.h"

#include <algorithm>
#include <iterator>

namespace heddle::ir {
namespace {

/// Accesses of one kind never conflict if they only read, or commute.
struct Kind {
  int memory;
  bool writes;
  std::optional<AtomicOp> commutes_with;

  bool conflicts_with(const Kind &other) const {
    return (writes || other.writes) && !(commutes_with && commutes_with == other.commutes_with);
  }
  auto operator<=>(const Kind &) const = default;
};

/// Numbers of accesses, in rising order.
using AccessSet = std::map<Kind, std::vector<int>>;

void add(AccessSet &set, const AccessSet &more) {
  for (const auto &[kind, numbers] : more) {
    std::vector<int> &own = set[kind];
    // Most often all the new ones come after, and this is empty.
    auto first = std::ranges::lower_bound(own, numbers.front());
    std::vector<int> rest(first, own.end());
    own.erase(first, own.end());
    std::ranges::set_union(rest, numbers, std::back_inserter(own));
  }
}

/// The paths from the start of some code to one of its exits.
struct Paths {
  AccessSet pending;    ///< The accesses that reach the exit with no barrier on the way.
  bool is_open = false; ///< Some path has no barrier at all.

  void join(const Paths &other) {
    add(pending, other.pending);
    is_open |= other.is_open;
  }

  void extend(const Paths &next) {
    if (!next.is_open) *this = {};
    add(pending, next.pending);
  }
};

/// By default, of code that does nothing.
struct Summary {
  AccessSet exposed; ///< The accesses that the start reaches with no barrier on the way.
  Paths to_end{.is_open = true};
  Paths to_break;
  Paths to_continue;
  bool has_barrier = false;

  static Summary of_barrier() { return {.to_end = {}, .has_barrier = true}; }

  void append(const Summary &next) {
    if (to_end.is_open) add(exposed, next.exposed);
    for (Paths Summary::*jump : {&Summary::to_break, &Summary::to_continue}) {
      (this->*jump).join({(next.*jump).pending});
      if ((next.*jump).is_open) (this->*jump).join(to_end);
    }
    to_end.extend(next.to_end);
    has_barrier |= next.has_barrier;
  }

  /// Either may run.
  void join(const Summary &other) {
    add(exposed, other.exposed);
    to_end.join(other.to_end);
    to_break.join(other.to_break);
    to_continue.join(other.to_continue);
    has_barrier |= other.has_barrier;
  }
};

class Planner {
public:
  Planner(const Launch &launch, SharedAccesses &accesses, const Uniformity &uniformity,
          Ranges &ranges)
      : accesses_(accesses.list), uniformity_(uniformity), ranges_(ranges),
        hazards_(launch, accesses) {
    plan(launch.body, {});
  }

  BarrierPlan barriers;

private:
  struct Context {
    Divergence divergence = Divergence::None;
    int depth = 0;                   ///< In loops.
    bool has_divergent_jump = false; ///< Of the innermost.
  };

  Summary plan(const Block &block, Context context) {
    Summary summary;
    for (const Stmt &stmt : block) {
      int position = next_position_++;
      Summary next = plan(stmt, context);
      append(summary, next, position, context);
      if (context.has_divergent_jump && jumps_in({stmt}).any())
        context.divergence = Divergence::Loop;
    }
    return summary;
  }

  void append(Summary &summary, const Summary &next, int position, const Context &context) {
    if (keep_apart(summary.to_end.pending, next.exposed, {}, position, context))
      summary.append(Summary::of_barrier());
    summary.append(next);
  }

  Summary plan(const Stmt &stmt, const Context &context) {
    AccessSet own;
    while (next_access_ < std::ssize(accesses_) && accesses_[next_access_].stmt == &stmt) {
      hazards_.add_credit();
      const SharedAccess &access = accesses_[next_access_];
      own[{access.memory, access.writes, access.commutes_with}].push_back(next_access_++);
    }
    if (!own.empty()) return {own, {own, true}};
    if (stmt.as<Barrier>() && !is_tile_edge(stmt)) return Summary::of_barrier();
    if (stmt.as<If>()) return plan_branch(stmt, context);
    if (is_loop(stmt)) return plan_loop(stmt, context);
    if (stmt.as<Scoped>()) return plan(stmt.get<Scoped>().body, context);
    Summary summary;
    if (is_jump(stmt)) {
      (stmt.as<Break>() ? summary.to_break : summary.to_continue).is_open = true;
      // The threads that stay go on from here.
      summary.to_end.is_open = context.has_divergent_jump;
    }
    return summary;
  }

  /// In a divergent branch one arm runs after the other, and `linearize` makes every thread run all
  /// of its barriers.
  Summary plan_branch(const Stmt &stmt, Context context) {
    bool diverges = uniformity_.diverges(stmt);
    if (diverges) context.divergence = Divergence::Branch;
    Summary summary = plan(stmt.get<If>().then_body, context);
    int position = next_position_;
    Summary other = plan(stmt.get<If>().else_body, context);
    if (diverges)
      append(summary, other, position, context);
    else
      summary.join(other);
    return summary;
  }

  Summary plan_loop(const Stmt &stmt, Context context) {
    const auto *counted = stmt.as<For>();
    const Block &block = counted ? counted->body : stmt.get<While>().body;
    bool diverges = uniformity_.diverges(stmt);
    if (diverges) context.divergence = Divergence::Loop;
    context.has_divergent_jump = uniformity_.has_divergent_jump(block);
    ++context.depth;
    int top = next_position_;
    Summary body = plan(block, context);
    // `linearize` starts each iteration with a vote, and the last of them ends the loop.
    if (diverges && body.has_barrier) return Summary::of_barrier();

    body.to_end.join(body.to_continue);
    Distance back_edge{context.depth, counted, !body.to_end.is_open, any_stmt(block, is_tile_edge)};
    if (keep_apart(body.to_end.pending, body.exposed, back_edge, top, context)) {
      if (diverges) return Summary::of_barrier();
      Summary fenced = Summary::of_barrier();
      fenced.append(body);
      body = std::move(fenced);
    }

    Paths to_end = body.to_break;
    if (counted || body.to_break.is_open) to_end.join(body.to_end);
    if (!counted) to_end.is_open = body.to_break.is_open;
    if (counted && may_not_run(*counted)) to_end.is_open = true;
    return {.exposed = std::move(body.exposed),
            .to_end = std::move(to_end),
            .has_barrier = body.has_barrier};
  }

  bool may_not_run(const For &loop) const {
    Range step = ranges_.of(loop.step), length = range_of_difference(loop.end, loop.begin, ranges_);
    return !(step.low > 0 && length.low > 0) && !(step.high < 0 && length.high < 0);
  }

  /// Plans a barrier at `position` if the two sets need one between them.
  bool keep_apart(const AccessSet &before, const AccessSet &after, const Distance &distance,
                  int position, const Context &context) {
    for (const auto &[kind, laters] : after)
      for (auto other = before.lower_bound({kind.memory});
           other != before.end() && other->first.memory == kind.memory; ++other) {
        if (!kind.conflicts_with(other->first)) continue;
        for (int later : laters)
          for (int earlier : other->second) {
            bool is_apart = accesses_[later].is_apart && !distance.has_tile_edge &&
                            accesses_[earlier].stretch == accesses_[later].stretch;
            if (is_apart || !hazards_.between(earlier, later, distance)) continue;
            barriers[position] = {accesses_[earlier].stmt, accesses_[later].stmt,
                                  context.divergence};
            return true;
          }
      }
    return false;
  }

  const std::vector<SharedAccess> &accesses_;
  const Uniformity &uniformity_;
  Ranges &ranges_;
  Hazards hazards_;
  int next_position_ = 0;
  int next_access_ = 0;
};

} // namespace

BarrierPlan plan_barriers(const Launch &launch, SharedAccesses &accesses,
                          const Uniformity &uniformity, Ranges &ranges) {
  return Planner(launch, accesses, uniformity, ranges).barriers;
}

} // namespace heddle::ir
