// simplify: does the same work in fewer and cheaper steps.
//
// It takes time linear in the function. Leaves equal values as one node, indices in
// linear normal form, and no dead code. It adds no access to an array, and reads no cell that may
// be uninitialised.
//
//   store x = i * 2; load a = x
//   if a % 2 == 0 { store A[a + 1 - i] = a / 2 }   =>   store A[i + 1] = i
#include "IR/DeadCode.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"
#include "Transforms/Scalar/BindShared.h"
#include "Transforms/Scalar/Simplify/Arrays.h"
#include "Transforms/Scalar/Simplify/Simplifier.h"

namespace heddle::ir {
namespace {

/// A Let whose value is no deeper than this, and not bulky, is inlined so that the rules can see
/// it.
constexpr int inline_depth = bind_depth / 2;

bool bars_vectors(const Stmt &stmt) {
  return stmt.as<Launch>() || (stmt.as<For>() && has(stmt.get<For>().kind, Loop::Vectorize));
}

} // namespace

Simplifier::Simplifier(const Function &function, bool fast_math)
    : algebra_(*function.interface(), fast_math),
      has_scalar_region_(any_stmt(function.body(), bars_vectors)),
      is_outside_launches_(any_stmt(function.body(), is_launch)) {}

Block Simplifier::build(const Body &emit_body) {
  ScopedMap<Memory, Cell>::Scope cell_scope(cells_);
  ScopedMap<Expr, bool>::Scope truth_scope(truths_);
  ScopedMap<Expr, Expr>::Scope variable_scope(variables_);
  Facts::Scope fact_scope(facts_);
  Block block = Rewriter::build(emit_body);
  drop_hidden_stores(block);
  return block;
}

void Simplifier::visit(const Stmt &stmt) {
  if (!emitted().empty() && is_jump(emitted().back())) return;
  switch (stmt.kind()) {
  case StmtKind::Let: return visit_let(stmt.get<Let>());
  case StmtKind::Load: return visit_load(stmt.get<Load>());
  case StmtKind::Store: return visit_store(stmt.get<Store>());
  case StmtKind::If: return visit_if(stmt.get<If>());
  case StmtKind::For: return visit_for(stmt.get<For>());
  case StmtKind::While: return visit_while(stmt.get<While>());
  case StmtKind::Scoped: return visit_once(stmt.get<Scoped>().body);
  case StmtKind::Launch: return visit_launch(stmt.get<Launch>());
  case StmtKind::Require: return visit_require(stmt.get<Require>());
  case StmtKind::Atomic: return visit_atomic(stmt.get<Atomic>());
  case StmtKind::Allocate:
    if (is_cell(stmt.get<Allocate>())) cells_.set(stmt.get<Allocate>().memory, {});
    break;
  case StmtKind::Task: {
    const Task &task = stmt.get<Task>();
    algebra_.declare(Stmt(Task{task.first, task.last, rewrite(task.count)}, {}));
    break;
  }
  default: break;
  }
  Rewriter::visit(stmt);
  for_each_access(stmt, [&](const Access &access) {
    if (access.writes()) forget(access.memory);
  });
  if (!stmt.as<Task>()) algebra_.declare(emitted().back());
}

void Simplifier::visit_let(const Let &let) {
  Expr value = value_of(let.value);
  if (value.depth() > inline_depth || is_bulky(value)) value = bind(let.variable, value);
  replace(let.variable, value);
}

Expr Simplifier::visit(const Expr &e) {
  Exprs operands;
  operands.reserve(e.operands().size());
  for (const Expr &operand : e.operands()) operands.push_back(value_of(operand));
  Expr same = operands == e.operands() ? e : make_operation(e.op(), e.type(), std::move(operands));
  return finish(drop_sign(same));
}

/// Algebra cannot do this, because its results must not depend on the enclosing branches.
Expr Simplifier::drop_sign(const Expr &e) {
  if (!is_operation(e) || !is_integer(e.dtype()) || !is_signed(e.dtype())) return e;
  bool divides = e.is(Op::Div) || e.is(Op::Rem);
  // Many CPUs have no signed shift of 64-bit lanes.
  if (!divides && !(e.is(Op::Shr) && e.dtype() == i64)) return e;
  int64_t by = constant_int(e[1]).value_or(0);
  if (by <= 0 || (divides && !std::has_single_bit(Bits(by)))) return e;
  if (const bool *known = truths_.find(algebra_.simplify(le(0, e[0]))); !known || !*known) return e;
  DType plain = integer_type(bits(e.dtype()), false);
  return cast(e.dtype(), fold(e.op(), {cast(plain, e[0]), int_constant(plain, by)}));
}

Expr Simplifier::finish(const Expr &e) {
  Expr value = algebra_.simplify(e);
  // A scalar that is made of vectors must not be forwarded into code that may not hold any.
  bool pinned =
      has_scalar_region_ && is_operation(value) && info(value.op()).rule == TypeRule::Across;
  // Nor may an inexact function move from the host into a launch, where it may round differently.
  pinned |= is_outside_launches_ && is_operation(value) && !info(value.op()).is_exact();
  return value.depth() > bind_depth || pinned ? bind(make_variable("t", value.type()), value)
                                              : value;
}

Expr Simplifier::bind(const Expr &variable, const Expr &value) {
  if (!is_operation(value)) return value;
  if (const Expr *known = variables_.find(value)) return *known;
  if (value.is(Op::Ramp) || value.is(Op::Broadcast)) {
    Exprs parts;
    for (const Expr &part : value.operands())
      parts.push_back(bind(make_variable(variable.name(), part.type()), part));
    return algebra_.simplify(refold(value, std::move(parts)));
  }
  emit(Let{variable, value});
  algebra_.declare(emitted().back());
  facts_.assume(emitted().back());
  variables_.set(value, variable);
  return variable;
}

Expr Simplifier::value_of(const Expr &e) {
  Expr value = rewrite(e);
  const bool *truth = value && value.dtype() == boolean ? truths_.find(value) : nullptr;
  return truth ? algebra_.simplify(int_constant(value.type(), *truth)) : value;
}

Exprs Simplifier::indices_of(const Exprs &indices) {
  Exprs normal;
  normal.reserve(indices.size());
  for (const Expr &index : indices)
    normal.push_back(finish(algebra_.normalize_index(rewrite(index))));
  return normal;
}

void Simplifier::assume(const Expr &condition, bool truth) {
  facts_.assume(condition, truth);
  record_truth(condition, truth);
}

void Simplifier::record_truth(const Expr &condition, bool truth, int reach) {
  if (is_constant(condition)) return;
  Expr opposite = algebra_.simplify(~condition);
  truths_.set(condition, truth);
  truths_.set(opposite, !truth);
  if (reach == 0) return;
  const Expr &fact = truth ? condition : opposite;
  if ((fact.is(Op::Lt) || fact.is(Op::Le)) && is_integer(fact[0].dtype()) &&
      algebra_.ranges().of(fact[0]).low >= 0)
    record_truth(algebra_.simplify(le(0, fact[1])), true, 0);
  if (fixes_operands(condition, truth))
    for (const Expr &part : condition.operands())
      record_truth(part, truth != condition.is(Op::Not), reach - 1);
}

Function simplify(const Function &function, PassContext &context) {
  auto round = [&](const Block &body) {
    return drop_dead_code(Simplifier(function, context.fast_math).rewrite(body));
  };
  Block body = round(function.body());
  // The first round has folded the indices, which shows the arrays that have only constant ones.
  if (std::optional<Block> split = split_arrays(body)) body = round(*split);
  return {function.interface(), std::move(body)};
}

} // namespace heddle::ir
