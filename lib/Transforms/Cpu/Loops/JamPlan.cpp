#include "Transforms/Cpu/Loops/JamPlan.h"

#include "Analysis/Cost.h"
#include "Analysis/Linear.h"
#include "Analysis/Trips.h"
#include "IR/Dependents.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Plan.h"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr int usual_copies = 4;
/// Of all copies of the outer loop's body, in the units of `cost_of`.
constexpr int64_t max_jammed_cost = 256;
constexpr int64_t access_cost = 2;

const Stmt *only_loop(const Block &block) {
  const Stmt *found = nullptr;
  for (const Stmt &stmt : block) {
    if (!any_stmt({stmt}, is_loop)) continue;
    if (found || !stmt.as<For>()) return nullptr;
    found = &stmt;
  }
  return found;
}

/// The multiple of `variable` in the index, if the rest of it is not among `changing`.
std::optional<int64_t> coefficient_of(const Expr &variable, const Expr &index,
                                      const Dependents &changing) {
  int64_t coefficient = 0;
  for (const auto &[atom, factor] : Linear::of(index).terms) {
    if (atom == variable)
      coefficient = factor;
    else if (changing.contains(atom))
      return std::nullopt;
  }
  return coefficient;
}

class JamPlanner {
public:
  JamPlanner(const For &outer, const Stmt &vector_loop)
      : outer_(outer), lanes_(vector_loop.get<For>()), memories_(ReadWriteSets::of(outer.body)),
        inside_({outer.variable}), own_({outer.variable}, outer.body),
        varying_({lanes_.variable}, lanes_.body) {
    inside_.add_bindings_in(outer.body);
    plan_.fused.insert(&vector_loop);
  }

  std::optional<JamPlan> plan(const Chip &chip, WideInt most_trips) {
    if (!has_shared_bounds(lanes_)) return std::nullopt;
    for (const Memory &memory : memories_.writes) {
      if (is_split_by_outer(memory)) continue;
      if (!is_updated_in_lanes(memory)) return std::nullopt;
      plan_.forwarded.insert(memory);
    }
    // Fusing further would reorder the updates of a forwarded element.
    const Block *innermost = &lanes_.body;
    while (const Stmt *inner = plan_.forwarded.empty() ? only_loop(*innermost) : nullptr) {
      if (!has_shared_bounds(inner->get<For>())) break;
      plan_.fused.insert(inner);
      innermost = &inner->get<For>().body;
    }
    if (any_stmt(*innermost, is_loop)) return std::nullopt;

    plan_.copies = usual_copies;
    int64_t saved = survey(*innermost);
    while (plan_.copies > 1 &&
           (plan_.copies > most_trips || plan_.copies * cost_of(outer_.body) > max_jammed_cost))
      plan_.copies /= 2;
    bool pays = 5 * saved >= cost_of(*innermost) && saved > 0;
    if (plan_.copies == 1 || !(pays || chip.costs.forced.contains(Choice::Jam)))
      return std::nullopt;
    return std::move(plan_);
  }

private:
  bool has_shared_bounds(const For &loop) const {
    // A value that passes through memory may differ between the copies.
    auto is_shared = [&](const Expr &e) { return !own_.contains(e) && !loaded_.contains(e); };
    return is_shared(loop.begin) && is_shared(loop.end) && is_shared(loop.step) &&
           !jumps_in(loop.body).any();
  }

  /// True if some dimension has one index in all accesses, which tells the outer iterations apart.
  bool is_split_by_outer(const Memory &memory) const {
    for (int d = 0; d < memory.rank(); ++d)
      if (Expr index = common_index(memory, d);
          index && is_unit(coefficient_of(outer_.variable, index, inside_)))
        return true;
    return false;
  }

  /// True if each lane loads and stores one element of its own, the same in all outer iterations.
  bool is_updated_in_lanes(const Memory &memory) const {
    auto touches = [&](const Access &access) { return access.memory == memory; };
    int total = 0;
    for_each_access(outer_.body, [&](const Access &access) { total += touches(access); });
    auto unconditional = std::ranges::count_if(lanes_.body, [&](const Stmt &stmt) {
      return (stmt.as<Load>() || stmt.as<Store>()) && any_access(stmt, [&](const Access &access) {
               return touches(access) && !access.mask;
             });
    });
    bool has_lane = false;
    for (int d = 0; d < memory.rank(); ++d) {
      Expr index = common_index(memory, d);
      std::optional<int64_t> step =
          index ? coefficient_of(lanes_.variable, index, inside_) : std::nullopt;
      if (!step) return false;
      has_lane |= is_unit(step);
    }
    return has_lane && unconditional == total;
  }

  /// Absent unless all accesses have the same.
  Expr common_index(const Memory &memory, int dimension) const {
    Expr index;
    bool differs = any_access(outer_.body, [&](const Access &access) {
      if (access.memory != memory) return false;
      if (!index) index = access.indices[dimension];
      return access.indices[dimension] != index;
    });
    return differs ? Expr() : index;
  }

  /// Finds the shared loads, and gives what each further copy saves.
  int64_t survey(const Block &innermost) {
    int64_t saved = 0;
    for (const Stmt &stmt : innermost)
      for_each_access(stmt, [&](const Access &access) {
        const Exprs &indices = access.indices;
        if (indices.empty() || !varying_.contains_any(indices)) return;
        if (plan_.forwarded.contains(access.memory)) {
          saved += access_cost;
        } else if (stmt.as<Load>() && !own_.are_used_by(stmt) && is_fixed(access)) {
          plan_.shared.insert(&stmt);
          saved += access_cost;
        } else if (coefficient_of(outer_.variable, indices.back(), inside_) == 1 &&
                   std::none_of(indices.begin(), indices.end() - 1,
                                [&](auto &e) { return own_.contains(e); })) {
          // The copies move neighbouring elements, where one alone would need a gather.
          saved += 4 * access_cost;
          plan_.copies = std::max(plan_.copies, 2 * usual_copies);
        }
      });
    return saved;
  }

  /// True if the access reads the same in every outer iteration that gives it the same operands.
  bool is_fixed(const Access &access) const {
    return !loaded_.contains_any(access.indices) && !access.mask &&
           !written_.contains(access.memory);
  }

  static std::unordered_set<Memory> written_in(const Block &block) {
    std::unordered_set<Memory> written;
    for_each_access(block, [&](const Access &access) {
      if (access.writes()) written.insert(access.memory);
    });
    return written;
  }
  /// What depends on a load of memory that the loop writes.
  Dependents find_loaded() const {
    Exprs variables;
    walk(outer_.body, [&](const Stmt &stmt) {
      if (const auto *load = stmt.as<Load>(); load && written_.contains(load->memory))
        variables.push_back(load->variable);
    });
    return Dependents(variables, outer_.body);
  }

  const For &outer_, &lanes_;
  ReadWriteSets memories_; ///< Those from outside.
  Dependents inside_;      ///< What has no value before the outer loop.
  Dependents own_;         ///< What the outer variable decides.
  Dependents varying_;     ///< What differs between lanes.
  std::unordered_set<Memory> written_ = written_in(outer_.body);
  Dependents loaded_ = find_loaded();
  JamPlan plan_;
};

} // namespace

std::optional<JamPlan> plan_jam(const For &loop, Ranges &ranges, const Chip &chip) {
  if (constant_int(loop.step) != 1 || !loop.reductions.empty()) return std::nullopt;
  const Stmt *inner = only_loop(loop.body);
  if (!inner || !takes_lanes(inner->get<For>()) || jumps_in(loop.body).any()) return std::nullopt;
  // The lanes are planned anew, so a float's last bits would depend on which rows are jammed.
  for (const auto &[op, cell] : inner->get<For>().reductions)
    if (is_float(cell.type().element)) return std::nullopt;
  Effects all = effects(loop.body);
  if (all.has_side_effects() || all.atomic || all.convergent) return std::nullopt;
  constexpr WideInt modest = WideInt(1) << 60;
  if (!ranges.of(loop.begin).within({-modest, modest}) ||
      !ranges.of(loop.end).within({-modest, modest}))
    return std::nullopt;
  return JamPlanner(loop, *inner).plan(chip, ranges.of(count_trips(loop, ranges)).high);
}

} // namespace heddle::ir
