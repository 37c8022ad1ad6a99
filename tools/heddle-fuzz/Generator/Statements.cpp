// Blocks, variables, branches and jumps. The size of a block or a statement is how many statements
// it holds, at any depth.
#include "Generator/Generator.h"

#include "IR/Loops.h"

#include <utility>

namespace heddle::fuzz {

Value Generator::block(Dice dice, int size, std::optional<DType> type) {
  size = dice.make({Sort::Block, size}).size;
  Frame frame(*this);
  bool has_variables = size > 1 && style_ != Feature::Elementwise;
  if (has_variables && style_ == Feature::Branchy && variables_.empty())
    for (int k = launch_ ? 1 : 0; k < 2; ++k) declare_variable(dice["first variable"][k]);
  for (int k = 0; k < 2; ++k)
    if (Dice own = dice["variable"][k];
        has_variables && own["present"].one_in((launch_ ? 4 : 2) + 6 * k))
      declare_variable(own);
  if (Dice own = dice["allocation"]; has_variables && own["present"].one_in(6 + plainness_))
    allocate(own);
  if (Dice own = dice["unset"]; has_variables && own["present"].one_in(10)) allocate_unset(own);

  for (int k = 0, left = size; left > 0; ++k) {
    int share = style_ == Feature::Elementwise ? 1 : dice["share"][k].between(1, left);
    // A hazard takes two statements in a row.
    if (launch_ && dice["single"][k].one_in(4)) share = 1;
    // The kernel's first loop takes most of it, as in real ones.
    if (counters_.empty() && dice["all"][k].below(3) != 0) share = left;
    if (Dice own = dice["probe"][k]; wants_probe(own["present"])) probe(own);
    statement(dice[k], share);
    left -= share;
  }
  Value result = type ? expression(dice["result"], *type, size > 0 ? 2 : 1) : Value();

  auto observe_as = [&](uint64_t key, const Value &value) { observe(dice["observe"][key], value); };
  for (size_t i = frame.results.first; i < results_.size(); ++i)
    observe_as(results_[i].key, results_[i].value);
  for (size_t i = frame.variables.first; i < variables_.size(); ++i)
    if (Dice own = dice["live"][variables_[i].key];
        own.below(style_ == Feature::Branchy ? 3 : 8) != 0)
      observe_as(variables_[i].key, *variables_[i].var);
  for (size_t i = frame.arrays.first; i < arrays_.size(); ++i)
    if (Dice own = dice["live"][arrays_[i].key]; own.bits() != 0)
      observe_as(arrays_[i].key, read(own, locate(own, arrays_[i])));
  return result;
}

void Generator::statement(Dice dice, int size) {
  Part part = dice.make({Sort::Statement, size});
  size = part.size;
  if (dice.bits() == 0) return;
  if (part.sort != Sort::Statement) return keep(dice, expression(dice, part.type));
  if (style_ == Feature::Elementwise) {
    DType type = some_type(dice["type"]);
    switch (dice["form"].below(5)) {
    case 2: return keep(dice, rule_instance(dice["value"], type));
    case 3: return keep(dice, tangle(dice["value"], type));
    case 4: return keep(dice, retest(dice["value"], type));
    default: return keep(dice, operation(dice["value"], type, 2));
    }
  }

  if (!launch_) return ordinary_statement(dice, size);
  if (thread_statement(dice, size)) return;
  bool was_together = std::exchange(launch_->is_together, false);
  ordinary_statement(dice, size);
  launch_->is_together = was_together;
}

void Generator::keep(Dice dice, const Value &value) {
  results_.push_back({dice.bits(), remember(dice, value)});
}

void Generator::ordinary_statement(Dice dice, int size) {
  const Variable *variable =
      dice["variable"].find(variables_, [&](const Variable &v) { return v.level == level(); });
  const KernelArray *array = dice["array"].find(
      arrays_, [&](const KernelArray &a) { return !a.is_common() && is_writable(a); });
  int simple = size == 1, compound = size > 1;
  int in_loop = !counters_.empty() && counters_.back().takes_jumps;
  int may_break = in_loop && !ir::is_independent(counters_.back().kind);
  int may_loop = loop_depth() < 4 ? 1 + 5 * counters_.empty() : 0;
  int branchy = style_ == Feature::Branchy ? 4 : 1;
  Feature form =
      choose(dice["form"], {{Feature::Let, 8 * simple},
                            {Feature::Assign, variable ? 20 * simple * branchy : 0},
                            {Feature::Store, array ? 12 * simple : 0},
                            {Feature::SameStore, simple * branchy * branchy},
                            {Feature::RowUpdate, 2 * simple},
                            {Feature::RecordStore, 3 * simple},
                            {Feature::Prefetch, simple},
                            {Feature::Atomic, (launch_ ? 10 : 5) * simple},
                            {Feature::ReachOut, (launch_ ? 21 : 7) * simple},
                            {Feature::Break, 3 * may_break * (simple ? branchy * branchy : 1)},
                            {Feature::Continue, 2 * in_loop * (simple ? branchy * branchy : 1)},
                            {Feature::If, 4 * compound},
                            {Feature::IfElse, size > 2 ? 8 : 0},
                            {Feature::Scoped, compound},
                            {Feature::IfThenElse, compound},
                            {Feature::For, 6 * compound * may_loop},
                            {Feature::While, loop_depth() < 4 ? (3 + branchy) * compound : 0},
                            {Feature::Reduction, may_loop * (1 + simple)},
                            {Feature::Compact, may_loop}});

  auto body = [&](const char *label, int share) {
    return [this, own = dice[label], share] { block(own, share); };
  };
  switch (form) {
  case Feature::Let: return keep(dice, expression(dice["value"], some_type(dice["type"]), 3));
  case Feature::Assign: return assign(dice, *variable->var);
  case Feature::Store: return store(dice, *array);
  case Feature::SameStore: return store_same_value(dice);
  case Feature::RowUpdate: return update_row(dice);
  case Feature::RecordStore: return store_record(dice);
  case Feature::Prefetch: return prefetch(dice);
  case Feature::Atomic: return atomic(dice, array);
  case Feature::ReachOut: return reach_out(dice);
  case Feature::Compact: return keep(dice, compaction(dice, size - 1));
  case Feature::If: b_.if_scope(condition(dice["condition"]), body("body", size - 1)); return;
  case Feature::IfElse: {
    int first = dice["share"].between(1, size - 2);
    Body then_body = body("body", first), else_body = body("else", size - 1 - first);
    return b_.if_scope(condition(dice["condition"]), then_body).else_scope(else_body);
  }
  case Feature::Scoped: return b_.scope(body("body", size - 1));
  case Feature::IfThenElse: return keep(dice, choice(dice, some_type(dice["type"]), size - 1));
  case Feature::For: return for_loop(dice, size - 1);
  case Feature::While: return while_loop(dice, size - 1);
  case Feature::Reduction: return keep(dice, reduction(dice, size - 1));
  default: return jump(dice, size - 1, form);
  }
}

void Generator::declare_variable(Dice dice) {
  if (dice.bits() == 0) return;
  coverage_.count(Feature::DeclareVar);
  DType type = some_type(dice["type"]);
  Value initial = expression(dice["initial"], type, 0);
  variables_.push_back(
      {dice.bits(), std::unique_ptr<Var>(new Var(b_.var("x", type, initial))), level()});
}

void Generator::assign(Dice dice, Var &var) {
  DType type = var.dtype();
  if (type == boolean || dice["traces"].below(6) <= (style_ == Feature::Branchy ? 1 : 4))
    return assign_to(dice, var, expression(dice["value"], type), coverage_);
  // This leaves a trace of each assignment that ran, and of their order.
  Value term = expression(dice["value"], type, 0);
  var = var * dice["by"].pick({3, 1, 5}) + term + 1;
  // Thus a variable may matter inside a loop and be dead after it.
  if (dice["shown"].one_in(3)) results_.push_back({dice.bits(), var});
}

void Generator::jump(Dice dice, int size, Feature form) {
  Body leave = [&] {
    block(dice["body"], size);
    if (form == Feature::Break)
      b_.break_loop();
    else
      b_.continue_loop();
  };
  if (dice["always"].one_in(12)) return leave();
  Value taken = condition(dice["condition"]);
  // Some jumps are rare, so that loops get somewhere.
  if (dice["rare"].one_in(3)) taken = all(taken, (arithmetic(dice["rarity"], i64, 1) & 3) == 3);
  if (dice["in else"].one_in(4))
    b_.if_scope(!taken, [] {}).else_scope(leave);
  else
    b_.if_scope(taken, leave);
  // What all lanes do alike needs no mask, except where none may be left.
  if (dice["then store"].one_in(3)) store_same_value(dice["store"]);
}

Value Generator::choice(Dice dice, DType type, int size) {
  int first = dice["share"].between(0, size);
  Value test = size > 0 ? condition(dice["condition"]) : expression(dice["condition"], boolean, 1);
  auto arm = [&](const char *label, int share) -> Lazy {
    return [this, own = dice[label], share, type] { return block(own, share, type); };
  };
  Lazy if_true = arm("body", first), if_false = arm("else", size - first);
  return b_.if_then_else(test, if_true, if_false);
}

} // namespace heddle::fuzz
