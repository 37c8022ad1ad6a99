// Each value is written out twice, for two siblings. Facts then tries to prove that the element
// which one polls is not one that the other writes.
#include "Transforms/Waits/Siblings.h"

#include "Analysis/Facts.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Waits/SpinLoops.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace heddle::ir {
namespace {

/// A lock's release is among the first few writes to its array that follow it.
constexpr int writes_tried = 8;

class DeadlockFinder {
public:
  DeadlockFinder(Ranges &ranges, const Stmt &group, const std::vector<Counter> &counters)
      : ranges_(ranges) {
    for (const Counter &counter : counters) {
      vary(counter);
      are_distinct_ = are_distinct_ | ne(counter.variable, twins(counter.variable).other);
    }
    if (const auto *launch = group.as<Launch>()) {
      Expr thread = index_constant(0);
      for (const Counter &axis : counters) thread = thread * axis.end + axis.variable;
      define(launch->thread, twins(thread));
    }
    for_each_block(group, [&](const Block &body) {
      walk(body, [&](const Stmt &stmt) {
        for_each_access(stmt,
                        [&](const Access &access) { stores_[access.memory] += access.writes(); });
      });
    });
    for_each_block(group, [&](const Block &body) { visit(body); });
  }

  std::optional<Deadlock> find() {
    for (const Wait &wait : waits_) {
      for (const Stmt *poll : wait.spin.polls) {
        const auto &atomic = poll->get<Atomic>();
        if (own_memories_.contains(atomic.memory)) continue;
        const std::vector<Site> &writes = writes_[atomic.memory];
        auto meets = [&](const Site &write) { return may_meet(wait, atomic.indices, write); };
        auto inside = std::ranges::lower_bound(writes, wait.begin, {}, &Site::position);
        auto after = std::ranges::lower_bound(writes, wait.end, {}, &Site::position);
        // A loop that only reads may be waiting for a signal that was given before it.
        auto signals = [&](const Site &write) { return write.stmt->as<Atomic>() && meets(write); };
        if (inside == after &&
            (wait.is_excused ||
             std::any_of(inside - std::min<ptrdiff_t>(inside - writes.begin(), writes_tried),
                         inside, signals)))
          continue;
        auto last = after + std::min<ptrdiff_t>(writes.end() - after, writes_tried);
        for (auto write = after; write != last; ++write) {
          if (meets(*write)) return Deadlock{wait.loop, write->stmt, atomic.memory};
          // Once the lock has been released, no one waits for what follows.
          if (inside != after && is_same_element(atomic.indices, write->indices)) break;
        }
      }
    }
    return std::nullopt;
  }

private:
  /// A value in two siblings. It is one node if they agree.
  struct Twins {
    Expr own, other;
    bool differ() const { return own != other; }
  };
  struct Site {
    const Stmt *stmt;
    int position;
    Exprs indices, conditions;
  };
  struct Wait {
    const Stmt *loop;
    int begin, end;
    SpinLoop spin;
    Exprs conditions;
    /// If it only reads: all siblings leave it together, or it is a pause in a loop that retries.
    bool is_excused;
  };

  Twins twins(const Expr &e) {
    if (auto known = twins_.find(e); known != twins_.end()) return known->second;
    Exprs own, other;
    for (const Expr &operand : e.operands()) {
      Twins pair = twins(operand);
      own.push_back(pair.own);
      other.push_back(pair.other);
    }
    Expr first = own == e.operands() ? e : refold(e, own);
    return twins_[e] = {first, other == own ? first : refold(e, other)};
  }

  bool differs(const Exprs &exprs) {
    return std::ranges::any_of(exprs, [&](const Expr &e) { return twins(e).differ(); });
  }

  void vary(const Expr &variable) {
    Expr other = make_variable(variable.name(), variable.type());
    if (!is_float(variable.dtype())) ranges_.declare(other, ranges_.of(variable));
    twins_[variable] = {variable, other};
  }

  void vary(const Counter &counter) {
    vary(counter.variable);
    if (constant_int(counter.step).value_or(0) > 0)
      bounds_.push_back(le(counter.begin, counter.variable) & lt(counter.variable, counter.end));
  }

  void define(const Expr &variable, const Twins &value) {
    if (value.own.depth() <= bind_depth)
      twins_[variable] = value;
    else if (value.differ())
      vary(variable);
  }

  void visit(const Block &block) {
    size_t outer = conditions_.size(), outer_bounds = bounds_.size();
    for (const Stmt &stmt : block) {
      bind(stmt);
      int begin = position_++;
      for_each_access(stmt, [&](const Access &access) {
        if (access.writes() && access.memory.rank() + access.is_atomic() > 0)
          writes_[access.memory].push_back({&stmt, begin, access.indices, path()});
      });
      if (const auto *branch = stmt.as<If>()) {
        visit_arm(branch->then_body, branch->condition);
        visit_arm(branch->else_body, ~branch->condition);
        if (ends_in_jump(branch->then_body)) conditions_.push_back(~branch->condition);
        if (ends_in_jump(branch->else_body)) conditions_.push_back(branch->condition);
        continue;
      }
      const auto *loop = stmt.as<While>();
      while_depth_ += loop != nullptr;
      for_each_block(stmt, [&](const Block &inner) { visit(inner); });
      while_depth_ -= loop != nullptr;
      bounds_.resize(std::min(bounds_.size(), outer_bounds));
      if (auto spin = may_spin(stmt) ? find_spin_loop(*loop) : std::nullopt) {
        bool is_excused = while_depth_ > 0 || !(differs(spin->givens) || differs(conditions_));
        waits_.push_back({&stmt, begin, position_, std::move(*spin), path(), is_excused});
      }
    }
    conditions_.resize(outer);
  }

  void visit_arm(const Block &arm, const Expr &condition) {
    conditions_.push_back(condition);
    visit(arm);
    conditions_.pop_back();
  }

  /// The innermost conditions that hold here. Leaving out the rest can only find more deadlocks.
  Exprs path() const {
    constexpr ptrdiff_t most = 16;
    Exprs all;
    for (const Exprs *part : {&bounds_, &conditions_})
      all.insert(all.end(), part->end() - std::min(std::ssize(*part), most), part->end());
    return all;
  }

  void bind(const Stmt &stmt) {
    const auto *loop = stmt.as<For>();
    if (const auto *let = stmt.as<Let>()) {
      define(let->variable, twins(let->value));
    } else if (const auto *allocate = stmt.as<Allocate>()) {
      if (!is_shared(allocate->scope)) own_memories_.insert(allocate->memory);
    } else if (const auto *store = stmt.as<Store>()) {
      if (store->indices.empty() && !store->mask && stores_[store->memory] == 1 &&
          own_memories_.contains(store->memory))
        constant_cells_[store->memory] = twins(store->value);
    } else if (const auto *load = stmt.as<Load>()) {
      if (auto cell = constant_cells_.find(load->memory); cell != constant_cells_.end())
        define(load->variable, cell->second);
      else if (own_memories_.contains(load->memory) || differs(load->indices))
        vary(load->variable);
    } else if (loop && !is_independent(loop->kind) && !twins(loop->step).differ()) {
      // In lockstep, both are in the same iteration.
      if (Twins begin = twins(loop->begin); begin.differ())
        define(loop->variable, {loop->variable, loop->variable - begin.own + begin.other});
    } else if (std::vector<Counter> counters = counters_of(stmt); !counters.empty()) {
      for (const Counter &counter : counters) vary(counter);
    } else {
      for_each_binding(stmt, [&](const Expr &variable) { vary(variable); });
    }
  }

  bool is_same_element(const Exprs &a, const Exprs &b) {
    return std::ranges::equal(a, b, [&](const Expr &x, const Expr &y) {
      return Facts(ranges_).prove(eq(twins(x).own, twins(y).own));
    });
  }

  bool may_meet(const Wait &wait, const Exprs &polled, const Site &write) {
    Facts facts(ranges_);
    facts.assume(are_distinct_);
    for (const Expr &condition : wait.conditions) facts.assume(twins(condition).own);
    for (const Expr &condition : write.conditions) facts.assume(twins(condition).other);
    Expr never = ~are_distinct_;
    for (size_t dim = 0; dim < polled.size(); ++dim)
      never = never | ne(twins(polled[dim]).own, twins(write.indices[dim]).other);
    return !facts.prove(never);
  }

  Ranges &ranges_;
  Expr are_distinct_ = bool_constant(false);
  std::unordered_map<Expr, Twins> twins_;
  std::unordered_set<Memory> own_memories_; ///< Each sibling has its own.
  std::unordered_map<Memory, int> stores_;
  std::unordered_map<Memory, Twins> constant_cells_;
  Exprs bounds_, conditions_;
  int position_ = 0, while_depth_ = 0;
  std::unordered_map<Memory, std::vector<Site>> writes_;
  std::vector<Wait> waits_;
};

} // namespace

std::optional<Deadlock> find_deadlock(Ranges &ranges, const Stmt &group,
                                      const std::vector<Counter> &counters) {
  return DeadlockFinder(ranges, group, counters).find();
}

} // namespace heddle::ir
