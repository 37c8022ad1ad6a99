#include "Transforms/Clearing/AccessTree.h"

#include "Analysis/Uniformity.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

namespace heddle::ir {
namespace {

using enum Region::Kind;

/// A deeper expression becomes an opaque value, so that walks may recurse.
constexpr int max_form_depth = 64;
// Only a region's first few short requirements are kept, such as `0 < width`. Each slows the
// proofs.
constexpr size_t max_requirements = 4;
constexpr int max_requirement_depth = 3;

/// What the threads of a block agree on even if the kernel has a race. Uniformity alone assumes
/// that it has none, so that threads which load one element together get one value.
class Agreement {
public:
  Agreement(const Launch &launch, bool is_lockstep) : uniformity_(launch) {
    std::unordered_set<Memory> contested = ReadWriteSets::of(launch.body).writes;
    for (const Stmt &stmt : launch.body)
      if (!is_lockstep && allocates_shared(stmt)) contested.insert(stmt.get<Allocate>().memory);

    // A loop may carry a racy value through memory to an earlier load, which takes another round.
    constexpr int max_rounds = 4;
    Exprs loads;
    for (int round = 0; round < max_rounds; ++round) {
      size_t known = loads.size();
      walk(launch.body, [&](const Stmt &stmt) {
        const auto *load = stmt.as<Load>();
        if (load && contested.contains(load->memory) && on(load->variable))
          loads.push_back(load->variable);
      });
      if (loads.size() == known) return;
      racy_ = Dependents(loads, launch.body);
      walk(launch.body, [&](const Stmt &stmt) {
        if (!racy_.are_used_by(stmt)) return;
        if (stmt.as<Store>() && !uniformity_.varies(stmt.get<Store>().memory))
          contested.insert(stmt.get<Store>().memory);
        has_racy_control_ |= (stmt.as<If>() || is_loop(stmt)) && !uniformity_.diverges(stmt);
      });
    }
    has_racy_control_ = true;
  }

  bool on(const Expr &variable) const {
    return !has_racy_control_ && !uniformity_.varies(variable) && !racy_.contains(variable);
  }
  /// On the arm of a branch, or on the iterations of a loop.
  bool on(const Stmt &stmt) const { return !has_racy_control_ && !uniformity_.diverges(stmt); }
  bool on_jumps(const Block &body) const { return !uniformity_.has_divergent_jump(body); }

private:
  Uniformity uniformity_;
  Dependents racy_;
  bool has_racy_control_ = false;
};

class AccessCollector {
public:
  AccessCollector(const Block &body, bool is_lockstep, Ranges &ranges, NormalForms &forms)
      : is_lockstep_(is_lockstep), ranges_(ranges), forms_(forms) {
    within({}, [&] { visit(body); });
  }

  AccessTree tree;

private:
  struct CellValue {
    Expr form;
    const Region *region = nullptr; ///< The value is known until this ends.
  };

  void open(Region region) {
    region.parent = open_.empty() ? nullptr : open_.back();
    region.depth = int(open_.size());
    region.begin = ++position_;
    open_.push_back(&tree.regions.emplace_back(std::move(region)));
  }

  /// Runs `action` in a new region, and then closes that and any that `action` has left open.
  template <class Action> void within(Region region, const Action &action) {
    size_t depth = open_.size();
    open(std::move(region));
    action();
    for (++position_; open_.size() > depth; open_.pop_back()) open_.back()->end = position_;
  }

  Expr opaque(Type type) {
    Expr variable = make_variable("unknown", type);
    tree.opaque_values[variable] = {open_.back()};
    return variable;
  }

  Expr form_of(const Expr &e) {
    Expr form = e.depth() <= max_form_depth && !e.type().is_vector() ? forms_.of(e) : Expr();
    return form && form.depth() <= max_form_depth ? form : opaque(e.dtype());
  }

  Exprs forms_of(const Exprs &exprs) {
    Exprs forms;
    for (const Expr &e : exprs) forms.push_back(form_of(e));
    return forms;
  }

  Counter counter(const Expr &variable, const Expr &begin, const Expr &end,
                  const Expr &step = index_constant(1)) {
    Counter made{variable, form_of(begin), form_of(end), form_of(step)};
    ranges_.declare(made.header());
    return made;
  }

  Counter trip_counter(const Expr &count) {
    return counter(make_variable("trip", i64), index_constant(0), count);
  }

  /// Gives the condition under which execution reaches the block's end without a jump.
  Expr visit(const Block &block) {
    Expr reaches_end = always_;
    for (size_t i = 0; i < block.size(); ++i) {
      const Stmt &stmt = block[i];
      ++position_;
      if (is_jump(stmt)) {
        // A break in a branch belongs to the innermost loop too.
        loop_->may_break |= stmt.as<Break>() != nullptr;
        open({.condition = forms_.of(~always_)});
        return ~always_;
      }
      if (stmt.as<Allocate>()) visit_allocate(block, i);
      if (Expr goes_on = visit(stmt); goes_on != always_)
        reaches_end = form_of(reaches_end & goes_on);
    }
    return reaches_end;
  }

  Expr visit(const Stmt &stmt) {
    if (stmt.as<If>()) return visit_branch(stmt);
    if (const auto *scoped = stmt.as<Scoped>()) return visit(scoped->body);
    if (const auto *launch = stmt.as<Launch>()) {
      visit_launch(*launch);
    } else if (const auto *loop = stmt.as<For>()) {
      visit_loop(stmt, is_independent(loop->kind) ? ParallelLoop : SerialLoop,
                 {counter(loop->variable, loop->begin, loop->end, loop->step)});
    } else if (stmt.as<While>()) {
      visit_loop(stmt, SerialLoop, {trip_counter(index_constant(INT64_MAX))});
    } else if (const auto *sum = stmt.as<Accumulate>()) {
      visit_loop(stmt, ParallelLoop, {counter(sum->variable, sum->begin, sum->end)});
    } else if (stmt.as<Task>()) {
      visit_loop(stmt, ParallelLoop, {trip_counter(opaque(i64))});
    } else if (const auto *each = stmt.as<ForEach>()) {
      std::vector<Counter> counters;
      counters.reserve(each->variables.size());
      for (size_t d = 0; d < each->variables.size(); ++d)
        counters.push_back(counter(each->variables[d], index_constant(0), each->extents[d]));
      open_.back()->barriers.push_back(position_);
      visit_loop(stmt, ParallelLoop, std::move(counters));
      open_.back()->barriers.push_back(++position_);
    } else {
      visit_simple(stmt);
    }
    return always_;
  }

  void visit_allocate(const Block &block, size_t index) {
    const auto &allocate = block[index].get<Allocate>();
    Type type = allocate.memory.type();
    if (is_cell(allocate) && !type.is_vector() && !is_float(type.element))
      cells_[allocate.memory] = {};
    if (!may_start_unwritten(block, index)) return;
    arrays_[allocate.memory] = tree.arrays.size();
    tree.arrays.push_back({&block[index], open_.back(), forms_of(allocate.extents)});
  }

  Expr visit_branch(const Stmt &stmt) {
    const auto &branch = stmt.get<If>();
    bool was_convergent = is_convergent_;
    is_convergent_ = is_convergent_ && agreement_->on(stmt);
    Expr taken = form_of(branch.condition), not_taken = forms_.of(~taken), first, second;
    within({.condition = taken}, [&] { first = visit(branch.then_body); });
    within({.condition = not_taken}, [&] { second = visit(branch.else_body); });
    is_convergent_ = was_convergent;
    if (first == always_ && second == always_) return always_;
    Expr goes_on = form_of((not_taken | first) & (taken | second));
    open({.condition = goes_on});
    return goes_on;
  }

  void visit_loop(const Stmt &stmt, Region::Kind kind, std::vector<Counter> counters) {
    bool is_uniform = agreement_ && agreement_->on(stmt), was_convergent = is_convergent_;
    within({.kind = kind, .counters = std::move(counters), .is_uniform = is_uniform}, [&] {
      Region *outer = std::exchange(loop_, open_.back());
      if (stmt.as<Task>()) note_bindings(stmt);
      for_each_block(stmt, [&](const Block &body) { forget_cells(body); });
      for_each_block(stmt, [&](const Block &body) {
        is_convergent_ = is_convergent_ && is_uniform && agreement_->on_jumps(body);
        visit(body);
        // An Accumulate's second block also joins partial totals, which it gets as its terms.
        forget_cells(body);
      });
      loop_ = outer;
    });
    is_convergent_ = was_convergent;
  }

  void visit_launch(const Launch &launch) {
    auto counters = [&](std::span<const Axis> axes) {
      std::vector<Counter> made;
      for (Axis axis : axes)
        if (constant_int(launch.extent(axis)) == 1)
          forms_.bind(launch.variable(axis), form_of(index_constant(0)));
        else
          made.push_back(counter(launch.variable(axis), index_constant(0), launch.extent(axis)));
      return made;
    };
    agreement_.emplace(launch, is_lockstep_);
    is_convergent_ = true;
    within({.kind = ParallelLoop, .counters = counters(block_axes)}, [&] {
      open({.kind = Threads, .counters = counters(thread_axes)});
      threads_ = open_.back();
      Expr number = index_constant(0);
      for (Axis axis : {Axis::ThreadZ, Axis::ThreadY, Axis::ThreadX})
        number = number * launch.extent(axis) + launch.variable(axis);
      forms_.bind(launch.thread, form_of(number));
      visit(launch.body);
    });
    is_convergent_ = false;
    agreement_.reset();
  }

  void visit_simple(const Stmt &stmt) {
    if (stmt.as<Barrier>() && is_convergent_) open_.back()->barriers.push_back(position_);
    if (stmt.as<Barrier>() && !is_convergent_ && !is_lockstep_)
      threads_->has_broken_barriers = true;
    for_each_access(stmt, [&](const Access &access) { note_access(stmt, access); });
    note_bindings(stmt);

    if (const auto *let = stmt.as<Let>()) {
      if (!is_float(let->value.dtype()) && !let->value.type().is_vector())
        forms_.bind(let->variable, form_of(let->value));
    } else if (const auto *require = stmt.as<Require>()) {
      std::vector<std::pair<int, Expr>> &known = open_.back()->requirements;
      if (known.size() < max_requirements && require->condition.depth() <= max_requirement_depth)
        known.emplace_back(position_, form_of(require->condition));
    } else if (const auto *load = stmt.as<Load>()) {
      auto cell = cells_.find(load->memory);
      if (cell == cells_.end() || load->mask || load->variable.type().is_vector()) return;
      if (cell->second.region && cell->second.region->contains(position_))
        forms_.bind(load->variable, cell->second.form);
      else
        cell->second = {load->variable, open_.back()};
    } else if (const auto *store = stmt.as<Store>(); store && cells_.contains(store->memory)) {
      cells_[store->memory] =
          store->mask ? CellValue() : CellValue{form_of(store->value), open_.back()};
    }
  }

  void note_bindings(const Stmt &stmt) {
    for_each_binding(stmt, [&](const Expr &variable) {
      tree.opaque_values[variable] = {open_.back(), agreement_ && agreement_->on(variable)};
    });
  }

  /// An index or a mask that is a vector becomes an opaque value, which stands for any one lane.
  void note_access(const Stmt &stmt, const Access &access) {
    auto found = arrays_.find(access.memory);
    if (found == arrays_.end() || access.is_hint()) return;
    AllocatedArray &array = tree.arrays[found->second];
    auto note = [&] {
      (access.reads() ? array.reads : array.writes)
          .push_back({&stmt, open_.back(), position_, forms_of(access.indices)});
    };
    access.mask ? within({.condition = form_of(access.mask)}, note) : note();
  }

  void forget_cells(const Block &block) {
    for_each_access(block, [&](const Access &access) {
      if (auto cell = cells_.find(access.memory); cell != cells_.end() && access.writes())
        cell->second = {};
    });
  }

  bool is_lockstep_;
  Ranges &ranges_;
  NormalForms &forms_;
  const Expr always_ = forms_.of(bool_constant(true));

  int position_ = 0;
  std::vector<Region *> open_;
  Region *loop_ = nullptr, *threads_ = nullptr; ///< The innermost.
  std::optional<Agreement> agreement_;          ///< Only in a launch.
  bool is_convergent_ = false;                  ///< All threads of a block get here together.
  std::unordered_map<Memory, size_t> arrays_;
  std::unordered_map<Memory, CellValue> cells_; ///< Those that hold an integer or a boolean.
};

} // namespace

bool may_start_unwritten(const Block &block, size_t index) {
  const auto *allocate = block[index].as<Allocate>();
  if (!allocate) return false;
  const Store *next = index + 1 < block.size() ? block[index + 1].as<Store>() : nullptr;
  return !is_cell(*allocate) || !next || next->memory != allocate->memory || next->mask;
}

AccessTree collect_access_tree(const Block &body, bool is_lockstep, Ranges &ranges,
                               NormalForms &forms) {
  return std::move(AccessCollector(body, is_lockstep, ranges, forms).tree);
}

} // namespace heddle::ir
