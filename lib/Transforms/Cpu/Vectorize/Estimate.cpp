// The estimate adds up reciprocal throughputs. That ignores which instructions overlap, but does so
// alike for the forms of a loop that are compared.
#include "Transforms/Cpu/Vectorize/Estimate.h"

#include "Analysis/Accesses/AccessGroups.h"
#include "Analysis/Accesses/AccessPlan.h"
#include "Analysis/Linear.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Walk.h"

#include <algorithm>
#include <utility>

namespace heddle::ir {
namespace {

/// A guess at the iterations of an inner loop whose count is not known.
constexpr double usual_trips = 16;
/// A guess at how often a branch on data is mispredicted.
constexpr double miss_rate = 0.125;
/// A bound on weights, which keeps costs far from overflowing.
constexpr double max_weight = 1e6;

class Tally {
public:
  Tally(const Estimator &estimator, const Expr &counter)
      : with_(estimator), time_(estimator.chip.costs.timings), changing_({counter}) {}

  Estimate of(const Block &body) {
    charge(2 * time_.scalar_op);
    visit(body, 1);
    result_.cost = int64_t(cost_);
    result_.scattered_cost = int64_t(scattered_cost_);
    return std::move(result_);
  }

private:
  void charge(int64_t cost) { cost_ += weight_ * double(cost); }
  int64_t miss_cost() const { return 10 * with_.chip.costs.branch_miss_cycles; }

  void visit(const Block &block, double share) {
    double outer = std::exchange(weight_, std::min(weight_ * share, max_weight));
    for (const Stmt &stmt : block)
      if (const auto *allocate = stmt.as<Allocate>()) with_.shapes.declare(*allocate);
    std::vector<AccessGroup> groups = find_access_groups(
        block, [&](const Memory &memory) { return with_.shapes.find(memory); }, with_.ranges);
    std::unordered_map<const Stmt *, const AccessGroup *> group_of;
    for (const AccessGroup &group : groups)
      for (const Stmt *member : group.members) group_of[member] = &group;

    for (const Stmt &stmt : block) {
      auto group = group_of.find(&stmt);
      std::vector<int64_t> fields = {0};
      if (group != group_of.end())
        fields =
            group->second->members[0] == &stmt ? group->second->fields() : std::vector<int64_t>();
      if (const auto *load = stmt.as<Load>()) {
        changing_.add(load->variable);
        visit_access(stmt, *load, load->variable.lanes(), fields);
      } else if (const auto *store = stmt.as<Store>()) {
        operations_.visit(store->value);
        visit_access(stmt, *store, store->value.lanes(), fields);
      } else {
        visit_other(stmt);
      }
    }
    weight_ = outer;
  }

  void visit_other(const Stmt &stmt) {
    if (const auto *let = stmt.as<Let>()) {
      if (let->value.type().is_vector()) definitions_[let->variable] = definition_(let->value);
      if (changing_.contains(let->value)) changing_.add(let->variable);
    } else {
      changing_.add_bindings(stmt);
    }
    for_each_use(stmt, [&](const Expr &e) { operations_.visit(e); });

    if (const auto *branch = stmt.as<If>()) return visit_branch(*branch);
    if (stmt.as<Require>()) charge(2 * time_.scalar_op);
    if (const auto *atomic = stmt.as<Atomic>())
      charge((atomic->value ? atomic->value : atomic->variable).lanes() *
             (time_.load + time_.store));
    double trips = is_loop(stmt) ? trips_of(stmt) : 1;
    for_each_block(stmt, [&](const Block &inner) { visit(inner, trips); });
  }

  void visit_branch(const If &branch) {
    const Expr &condition = branch.condition;
    charge(time_.scalar_op);
    double taken = condition.is(Op::Likely) ? 1 : is_unlikely(condition) ? 0 : 0.5;
    // Some lane of a vector nearly always wants the arm.
    if (condition.is(Op::ReduceOr)) taken = 1;
    // The loop has paid for its exit.
    if (!branch.then_body.empty() && branch.then_body.back().as<Break>()) taken = 0;
    if (taken == 0.5 && changing_.contains(condition))
      charge(int64_t(miss_rate * double(miss_cost())));
    visit(branch.then_body, taken);
    visit(branch.else_body, 1 - taken);
  }

  /// Also charges for the loop's own steps.
  double trips_of(const Stmt &stmt) {
    const auto *loop = stmt.as<For>();
    double trips = loop ? double(constant_trip_count(*loop).value_or(usual_trips)) : usual_trips;
    trips = std::min(trips, max_weight);
    bool leaves_early = !loop || jumps_in(loop->body).breaks || changing_.contains(loop->end);
    if (leaves_early) charge(miss_cost() / 2);
    charge(int64_t(trips) * 2 * time_.scalar_op);
    return trips;
  }

  /// `fields` is empty if another member of its group has paid.
  template <class Node>
  void visit_access(const Stmt &stmt, const Node &node, int lanes,
                    const std::vector<int64_t> &fields) {
    constexpr bool is_store = std::same_as<Node, Store>;
    const ArrayShape *array = with_.shapes.find(node.memory);
    if (!array || fields.empty()) return;
    if (node.mask) operations_.visit(node.mask);
    if (lanes == 1 || node.memory.type().is_vector()) {
      for (const Expr &index : node.indices) operations_.visit(index);
      if (is_store || changing_.contains_any(node.indices))
        charge(is_store ? time_.store : time_.load);
      return;
    }

    VectorAccess access{with_.chip,
                        *array,
                        LaneAddress::of(*array, node.indices, lanes, definition_),
                        fields,
                        node.mask && constant_int(node.mask) != 1,
                        is_store,
                        prefix_of(node.mask, definition_)};
    if (access.address.pattern.empty())
      for (const auto &term : access.address.terms)
        operations_.visit(term.index.is(Op::Cast) ? term.index[0] : term.index);
    AccessPlan plan = plan_access(access, with_.ranges, with_.alignments, definition_);
    charge(plan.cost);
    Choice way = plan.ways[0];
    result_.ways.add(way);
    // A remark names the fallback of guarded whole moves, since the guard may well fail. An array
    // that is declared strided gets none: its author expects that.
    if (way == Choice::WholeMoves && (array->is_dense() || access.address.constant_stride()))
      way = plan.ways.back();
    if (way != Choice::Gather && way != Choice::ScalarMoves && way != Choice::LaneLoop) return;
    if (weight_ == 0 ||
        std::ranges::any_of(access.chunks(), [](auto &chunk) { return chunk.size > 2; }))
      return;
    scattered_cost_ += weight_ * double(plan.cost);
    result_.scattered.push_back({stmt.location(), node.memory, is_store, way,
                                 cause_of(access.address, node.memory.rank())});
  }

  ScatteredAccess::Cause cause_of(const LaneAddress &address, int rank) {
    using enum ScatteredAccess::Cause;
    if (address.terms.empty()) {
      if (is_unit(constant_int(address.stride))) return Mask;
      return int(address.varying_dimension) + 1 < rank ? Rows : Stride;
    }
    bool is_loaded = false;
    Exprs pending = {address.relative(i64)};
    ExprWalker survey([&](const Expr &e) {
      if (!is_variable(e) || !e.type().is_vector()) return;
      definitions_.contains(e) ? pending.push_back(definitions_.at(e)) : void(is_loaded = true);
    });
    for (size_t i = 0; i < pending.size() && !is_loaded; ++i) survey.visit(Expr(pending[i]));
    return is_loaded ? Data : Formula;
  }

  int64_t cost_of(const Expr &e) const {
    int64_t steps = info(e.op()).cost;
    const Expr &operand = e.operands().back();
    // Scalar index arithmetic mostly ends up in addressing modes.
    if (!e.type().is_vector() && !operand.type().is_vector())
      return e.dtype() == i64 && (is_linear_step(e) || e.is(Op::Cast)) ? 0
                                                                       : steps * time_.scalar_op;
    bool is_long = is_integer(operand.dtype()) && bits(operand.dtype()) == 64;
    if (is_long && (e.is(Op::Div) || e.is(Op::Rem) || e.is(Op::MulHi)))
      return e.lanes() * (steps * time_.scalar_op + 2 * time_.lane_move);
    if (is_long && e.is(Op::Mul)) steps = 5;
    // A mask is taken to be as wide as the commonest elements.
    auto width = [](DType type) { return type == boolean ? 32 : bits(type); };
    int widest = e.dtype() == boolean ? width(operand.dtype())
                                      : std::max(bits(e.dtype()), bits(operand.dtype()));
    int registers =
        std::max(std::max(e.lanes(), operand.lanes()) * widest / with_.chip.vector_bits, 1);
    return (info(e.op()).rule == TypeRule::Across ? steps + registers : steps * registers) *
           time_.vector_op;
  }

  const Estimator &with_;
  const Timings &time_;
  Dependents changing_;
  std::unordered_map<Expr, Expr> definitions_;
  Definition definition_ = [this](const Expr &e) {
    auto found = definitions_.find(e);
    return found == definitions_.end() ? e : found->second;
  };
  ExprWalker operations_{[this](const Expr &e) {
                           if (is_operation(e) && changing_.contains(e)) charge(cost_of(e));
                         },
                         ExprWalker::Paths::Usual};
  double weight_ = 1, cost_ = 0, scattered_cost_ = 0;
  Estimate result_;
};

} // namespace

Estimate Estimator::estimate(const Expr &counter, const Block &body) const {
  return Tally(*this, counter).of(body);
}

} // namespace heddle::ir
