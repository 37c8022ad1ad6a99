// A tile operation adopts the layouts of the fragments that it touches, where they have one, and
// chooses layouts for its other dimensions. Its remaining fragments then take their layouts from
// it.
#include "Transforms/Tiles/Planner.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Support/Text.h"
#include "Transforms/Tiles/InnerLoop.h"

#include <algorithm>
#include <ranges>

namespace heddle::ir {
namespace {

/// How often an operation's body may be unrolled in one thread. With more, a back end can take
/// minutes.
constexpr int64_t max_copies = 1024;

using Shapes = std::unordered_map<Memory, std::vector<int64_t>>;
using Dimension = TilePlan::Dimension;

/// A step gives false once it has found a conflict.
class Planner {
public:
  Planner(const ForEach &each, LaunchLayouts &layouts, const Chip &chip, Ranges &ranges)
      : each_(each), shapes_(layouts.shapes), layouts_(layouts), chip_(chip), ranges_(ranges) {
    plan.shared_reduction = find_shared_reduction(each);
    for (size_t i = 0; i < each.variables.size(); ++i)
      add_dimension(each.variables[i], each.extents[i]);
    if (!plan.shared_reduction) return;
    inner_ = InnerLoop::of(each.body[*plan.shared_reduction]);
    add_dimension(inner_->variable, inner_->end);
  }

  bool run() {
    if (!collect(each_.body, each_.variables.size(), 0) || !adopt_layouts() || !find_bounds())
      return false;
    deal_out();
    return propagate_layouts() && check_copies() && check_writes();
  }

  TilePlan plan;
  LayoutConflict conflict;

private:
  static constexpr int none = -1;

  struct Use {
    Location location;
    Memory fragment;
    bool writes;
    /// The operation's dimension that indexes each of the fragment's, or `none` for an extent of 1.
    std::vector<int> dimensions;
    size_t visible;    ///< How many of the operation's dimensions enclose the access.
    size_t first_sure; ///< The access is unconditional in the dimensions from this one on.
  };

  void add_dimension(const Expr &variable, const Expr &extent) {
    std::optional<int64_t> bound = constant_int(extent);
    plan.dimensions.push_back(
        {variable, extent,
         bound ? std::optional(std::clamp<int64_t>(*bound, 0, max_size)) : bound});
    is_fixed_.push_back(false);
  }

  bool refuse(const Use &use, std::string why) {
    conflict = {use.fragment, use.location, std::move(why)};
    return false;
  }

  bool collect(const Block &block, size_t visible, size_t first_sure) {
    for (const Stmt &stmt : block) {
      if (stmt.as<Allocate>()) own_.insert(stmt.get<Allocate>().memory);
      auto conflicts = [&](const Access &access) {
        return !note_access(access, stmt.location(), visible, first_sure);
      };
      if (any_access(stmt, conflicts)) return false;
      bool fits = true;
      for_each_block(stmt, [&](const Block &inner) {
        bool is_shared = inner_ && &inner == inner_->body;
        fits = fits && collect(inner, visible + is_shared, is_shared ? visible : SIZE_MAX);
      });
      if (!fits) return false;
      if (jumps_in({stmt}).any() || effects(Block{stmt}).may_fail) first_sure = SIZE_MAX;
    }
    return true;
  }

  bool note_access(const Access &access, const Location &at, size_t visible, size_t first_sure) {
    const Memory &memory = access.memory;
    const Exprs &indices = access.indices;
    if (access.is_hint() || own_.contains(memory)) return true;
    if (!indices.empty()) narrowest_ = std::min(narrowest_, bytes(memory.type().element));
    auto shape = shapes_.find(memory);
    if (shape == shapes_.end()) {
      if (access.reads()) read_.insert(memory);
      // Two threads that repeat one atomic load may get different values.
      if (access.writes() || access.is_atomic()) written_.insert(memory);
      return true;
    }

    Use use{at, memory, access.writes(), {}, visible, access.mask ? SIZE_MAX : first_sure};
    if (access.is_atomic()) return refuse(use, "an atomic works on it");
    int last = none;
    for (size_t d = 0; d < indices.size(); ++d) {
      int own = int(std::ranges::find(plan.dimensions, indices[d], &Dimension::variable) -
                    plan.dimensions.begin());
      if (shape->second[d] == 1) own = none;
      if (own >= int(visible))
        return refuse(use, "an index is not just a variable of the tile operation");
      bool is_outer = own != none && own < std::ssize(each_.variables);
      if (is_outer ? own <= last : own != none && std::ranges::count(use.dimensions, own) != 0)
        return refuse(use, "its indices are not in the order of the tile operation's");
      if (is_outer) last = own;
      use.dimensions.push_back(own);
    }
    uses_.push_back(std::move(use));
    return true;
  }

  /// Calls `action(use, d, own)` for each dimension `d` of each use, where `own` is the operation's
  /// dimension that indexes it.
  template <class Action> bool all_indices(const Action &action) {
    for (const Use &use : uses_)
      for (size_t d = 0; d < use.dimensions.size(); ++d)
        if (use.dimensions[d] != none && !action(use, d, size_t(use.dimensions[d]))) return false;
    return true;
  }

  int64_t used_bits(size_t dimensions = SIZE_MAX) const {
    int64_t bits = 0;
    for (const Dimension &dimension :
         plan.dimensions | std::views::take(std::min(dimensions, plan.dimensions.size())))
      bits |= dimension.layout.thread_bits;
    return bits;
  }

  bool adopt_layouts() {
    return all_indices([&](const Use &use, size_t d, size_t own) {
      auto layout = layouts_.fragments.find(use.fragment);
      if (layout == layouts_.fragments.end()) return true;
      const DimLayout &dim = layout->second[d];
      if (is_fixed_[own] ? plan.dimensions[own].layout != dim
                         : (used_bits() & dim.thread_bits) != 0)
        return refuse(use, "its elements lie in other threads than this operation needs them in");
      plan.dimensions[own].layout = dim;
      is_fixed_[own] = true;
      return true;
    });
  }

  /// Bounds each dimension by the fragments that it indexes unconditionally, since a right kernel
  /// stays inside them.
  bool find_bounds() {
    all_indices([&](const Use &use, size_t d, size_t own) {
      std::optional<int64_t> &bound = plan.dimensions[own].bound;
      int64_t extent = shapes_.at(use.fragment)[d];
      if (own >= use.first_sure || ranges_.of(plan.dimensions[own].extent).high <= extent)
        bound = std::min(bound.value_or(extent), extent);
      return true;
    });
    return all_indices([&](const Use &use, size_t d, size_t own) {
      return plan.dimensions[own].bound.value_or(INT64_MAX) <= shapes_.at(use.fragment)[d] ||
             refuse(use, "the operation may count past its end");
    });
  }

  /// The dimension that is contiguous in memory gets long runs and the lanes of a warp. The other
  /// dimensions get the other threads, so that a row's reduction stays within a warp if it can.
  void deal_out() {
    std::vector<size_t> order;
    for (size_t own = each_.variables.size(); own-- > 0;) order.push_back(own);
    bool inner_walks = inner_ && inner_->walks_memory();
    if (inner_) order.insert(inner_walks ? order.begin() : order.end(), each_.variables.size());
    std::erase_if(order, [&](size_t own) { return !is_fixed_[own] && reach(own) == 1; });
    if (order.empty()) return;

    size_t first = order[0];
    // A thread's runs of a column's reduction would be read one after another.
    if (!is_fixed_[first] && (!inner_ || inner_walks || !uses_.empty()))
      plan.dimensions[first].layout.run = widest_run(first, order);
    give_threads(first, chip_.warp_size);
    for (size_t own : order | std::views::drop(1)) give_threads(own, layouts_.threads);
    give_threads(first, layouts_.threads);
  }

  /// How many indices the dimension should be laid out for.
  int64_t reach(size_t own) {
    int64_t most = plan.dimensions[own].bound.value_or(max_size);
    all_indices([&](const Use &use, size_t d, size_t other) {
      if (other == own) most = std::max(most, shapes_.at(use.fragment)[d]);
      return true;
    });
    return most;
  }

  /// The longest run that still fills a warp, and that stays aligned in rows of a known length.
  int64_t widest_run(size_t own, const std::vector<size_t> &all) {
    double elements = 1;
    for (size_t each : all) elements *= double(reach(each));
    int64_t run = chip_.costs.widest_access_bytes / narrowest_;
    bool has_rows = all.size() > 1 && reach(own) != max_size;
    while (run > 1 &&
           ((has_rows && reach(own) % run != 0) ||
            elements < double(run * std::min<int64_t>(layouts_.threads, chip_.warp_size))))
      run /= 2;
    return run;
  }

  void give_threads(size_t own, int64_t most) {
    DimLayout &dim = plan.dimensions[own].layout;
    for (int64_t bit = 1; bit < layouts_.threads && !is_fixed_[own]; bit *= 2)
      if (!(used_bits() & bit) && dim.span() < reach(own) && dim.threads() < most)
        dim.thread_bits |= bit;
  }

  bool propagate_layouts() {
    for (const Use &use : uses_) {
      FragmentLayout layout;
      double slots = 1;
      for (size_t d = 0; d < use.dimensions.size(); ++d) {
        layout.push_back(use.dimensions[d] == none ? DimLayout()
                                                   : plan.dimensions[use.dimensions[d]].layout);
        slots *= double(layout[d].slots(shapes_.at(use.fragment)[d]));
      }
      if (layouts_.fragments.try_emplace(use.fragment, layout).first->second != layout)
        return refuse(use, "this operation would need each element in two places");
      int64_t budget = chip_.costs.fragment_registers;
      if (slots * std::max(bytes(use.fragment.type().element) / 4, 1) > double(budget))
        return refuse(use, concat("it would take a thread more than ", budget, " registers"));
    }
    return all_indices([&](const Use &, size_t, size_t own) {
      return plan.dimensions[own].indexes_fragment = true;
    });
  }

  /// Limits the size of the code, since each dimension that indexes a fragment is unrolled.
  bool check_copies() {
    double copies = 1;
    for (const Dimension &d : plan.dimensions)
      if (d.indexes_fragment) copies *= double(d.layout.slots(d.bound.value_or(1)));
    return copies <= max_copies ||
           refuse(uses_.back(), concat("a thread would need more than ", max_copies,
                                       " copies of this operation's code"));
  }

  /// Threads that hold copies of an element must all write the same value to it.
  bool check_writes() {
    bool has_copies = used_bits(each_.variables.size()) != layouts_.threads - 1;
    bool updates_memory =
        effects(each_.body).external ||
        std::ranges::any_of(written_, [&](auto &memory) { return read_.contains(memory); });
    for (const Use &use : uses_) {
      if (!use.writes) continue;
      plan.writes_fragments = true;
      for (size_t own = 0; own < use.visible; ++own)
        if (std::ranges::count(use.dimensions, int(own)) == 0 &&
            plan.dimensions[own].layout.thread_bits != 0)
          return refuse(use, "several threads store to one element of it");
      if (has_copies && updates_memory)
        return refuse(use, "the operation that writes it also prints or updates memory, "
                           "which only one thread may do");
    }
    return true;
  }

  const ForEach &each_;
  const Shapes &shapes_;
  LaunchLayouts &layouts_;
  const Chip &chip_;
  Ranges &ranges_;
  std::optional<InnerLoop> inner_;
  std::vector<bool> is_fixed_; ///< Whether a fragment has settled each dimension's layout.
  std::vector<Use> uses_;
  std::unordered_set<Memory> own_, read_, written_; ///< The last two are not fragments.
  int narrowest_ = 8;
};

} // namespace

std::optional<LayoutConflict> plan_operation(const ForEach &each, LaunchLayouts &layouts,
                                             const Chip &chip, Ranges &ranges) {
  Planner planner(each, layouts, chip, ranges);
  if (!planner.run()) return std::move(planner.conflict);
  layouts.plans.insert_or_assign(&each, std::move(planner.plan));
  return std::nullopt;
}

} // namespace heddle::ir
