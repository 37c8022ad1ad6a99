#include "Transforms/Spmd/HoistChecks.h"

#include "IR/DeadCode.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Support/Fail.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// The code at the top of the function, and the values that it can compute.
class Prologue {
public:
  explicit Prologue(const Function &function) {
    const Interface &interface = *function.interface();
    for (const Size &size : interface.sizes) values_[size.variable] = size.variable;
    for (const Parameter &parameter : interface.parameters)
      if (parameter.variable) values_[parameter.variable] = parameter.variable;
    if (interface.warp_size) values_[interface.warp_size] = interface.warp_size;
    walk(function.body(), [&](const Stmt &stmt) {
      if (stmt.as<Allocate>() && is_cell(stmt.get<Allocate>())) cells_[stmt.get<Allocate>().memory];
      for_each_access(stmt, [&](const Access &access) {
        if (access.writes() && cells_.contains(access.memory)) ++cells_[access.memory].stores;
      });
    });
  }

  /// Follows Lets, and cells that are stored to only once.
  void learn(const Stmt &stmt) {
    if (const auto *let = stmt.as<Let>()) values_[let->variable] = value_of(let->value);
    if (const auto *store = stmt.as<Store>(); store && !store->mask)
      if (Cell *cell = constant_cell(store->memory, store->value.type()))
        cell->value = value_of(store->value);
    if (const auto *load = stmt.as<Load>(); load && !load->mask)
      if (const Cell *cell = constant_cell(load->memory, load->variable.type()))
        values_[load->variable] = cell->value;
  }

  /// Absent if the arguments do not decide it.
  Expr value_of(const Expr &e) {
    if (is_constant(e)) return e;
    if (auto known = values_.find(e); known != values_.end()) return known->second;
    Exprs operands = values_of(e.operands());
    return values_[e] = operands.empty() ? Expr() : shallow(refold(e, std::move(operands)));
  }

  /// Empty unless the arguments decide all.
  Exprs values_of(const Exprs &exprs) {
    Exprs values;
    for (const Expr &e : exprs)
      if (!values.emplace_back(value_of(e))) return {};
    return values;
  }

  Expr shallow(const Expr &e) {
    if (e.depth() <= bind_depth) return e;
    Expr variable = make_variable("t", e.type());
    code.emplace_back(Let{variable, e}, Location());
    return variable;
  }

  Block code;

private:
  struct Cell {
    int stores = 0;
    Expr value;
  };

  /// Null unless the memory is a cell of that type with one store.
  Cell *constant_cell(const Memory &memory, Type type) {
    auto cell = cells_.find(memory);
    return cell != cells_.end() && cell->second.stores == 1 && type == memory.type() ? &cell->second
                                                                                     : nullptr;
  }

  std::unordered_map<Expr, Expr> values_;
  std::unordered_map<Memory, Cell> cells_;
};

bool is_false(const Expr &condition) { return condition && constant_int(condition) == 0; }

[[noreturn]] void fail_now(const Location &at, std::string_view message, const Exprs &constants) {
  std::vector<int64_t> values(constants.size());
  std::ranges::transform(constants, values.begin(), &Expr::bits);
  fail(at, fill_in(message, values));
}

class CheckHoister final : public Rewriter {
public:
  CheckHoister(const Function &function, const std::unordered_set<const Require *> &checks)
      : prologue(function), checks_(checks) {}

  Prologue prologue;

private:
  void visit(const Stmt &stmt) override {
    prologue.learn(stmt);
    if (checks_.contains(stmt.as<Require>()) && hoist(stmt.get<Require>())) return;
    // An author's `require` that comes earlier must fail first, so later checks apply only where it
    // holds.
    if (const auto *own = stmt.as<Require>();
        own && !own->is_bounds_check && !checks_.contains(own))
      if (Expr holds = prologue.value_of(own->condition)) reached_ = both(reached_, holds);
    if (stmt.as<Launch>()) return emit(stmt);
    if (stmt.as<If>()) return visit_if(stmt.get<If>());
    Expr before = reached_;
    if (const auto *loop = stmt.as<For>())
      reached_ =
          both(before, prologue.value_of(ne(trip_count(loop->begin, loop->end, loop->step), 0)));
    Rewriter::visit(stmt);
    if (is_loop(stmt)) reached_ = before;
    if (is_jump(stmt)) reached_ = bool_constant(false);
  }

  void visit_if(const If &old) {
    Expr before = reached_, condition = prologue.value_of(old.condition);
    bool jumps = false;
    auto arm = [&](const Block &body, const Expr &taken) {
      reached_ = both(before, taken);
      jumps |= jumps_in(body).any();
      return rewrite(body);
    };
    If branch{old.condition, arm(old.then_body, condition)};
    Expr after_then = reached_;
    branch.else_body = arm(old.else_body, condition ? ~condition : Expr());
    emit(std::move(branch));
    if (!jumps)
      reached_ = before;
    else
      reached_ = after_then && reached_ ? prologue.shallow(after_then | reached_) : Expr();
  }

  /// Moves the check to the prologue, if it can.
  bool hoist(const Require &check) {
    if (is_false(reached_)) return true;
    Expr condition = prologue.value_of(check.condition);
    Exprs values = prologue.values_of(check.values);
    if (!condition || values.size() != check.values.size()) return false;
    if (constant_int(condition) == 1) return true;
    if (is_false(condition) && std::ranges::all_of(values, is_constant))
      fail_now(location(), check.message, values);
    if (!reached_) return false;
    prologue.code.emplace_back(Require{~reached_ | condition, check.message, values}, location());
    return true;
  }

  Expr both(const Expr &a, const Expr &b) {
    if (is_false(a) || is_false(b)) return bool_constant(false);
    return a && b ? prologue.shallow(a & b) : Expr();
  }

  const std::unordered_set<const Require *> &checks_;
  /// The condition under which a call reaches the statement being visited. Absent if the arguments
  /// do not decide it. A condition that they decide is the same in every iteration of a loop, so it
  /// is enough to know that the loop runs once.
  Expr reached_ = bool_constant(true);
};

} // namespace

Function hoist_checks(const Function &function, const std::unordered_set<const Require *> &checks) {
  CheckHoister hoister(function, checks);
  Block rest = hoister.rewrite(function.body());
  Block body = drop_unused_bindings(hoister.prologue.code);
  body.insert(body.end(), rest.begin(), rest.end());
  return {function.interface(), std::move(body)};
}

} // namespace heddle::ir
