#include "IR/Rewrite.h"

#include "IR/Fold.h"
#include "IR/Threads.h"

namespace heddle::ir {
namespace {

/// Sets a variable until the end of the C++ scope.
template <class T> class Override {
public:
  Override(T &place, T value) : place_(place), old_(std::exchange(place, std::move(value))) {}
  Override(const Override &) = delete;
  ~Override() { place_ = std::move(old_); }

private:
  T &place_;
  T old_;
};

class Cloner final : public Rewriter {
public:
  explicit Cloner(const Substitution &substitution) {
    for (const auto &[from, to] : substitution.exprs) replace(from, to);
    for (const auto &[from, to] : substitution.memories) replace(from, to);
  }

private:
  Expr declare(const Expr &variable) override {
    return make_variable(variable.name(), variable.type());
  }
  Memory declare(const Memory &memory) override {
    return make_memory(memory.name(), memory.type(), memory.rank());
  }
};

} // namespace

Function Rewriter::rewrite(const Function &function) {
  return {function.interface(), rewrite(function.body())};
}

Block Rewriter::rewrite(const Block &block) {
  return build([&] { splice(block); });
}

void Rewriter::splice(const Block &block) {
  for (const Stmt &stmt : block) splice(stmt);
}

void Rewriter::splice(const Stmt &stmt) {
  Override at(location_, stmt.location());
  visit(stmt);
}

Block Rewriter::build(const std::function<void()> &emit_body) {
  Block block;
  Override into(output_, &block);
  ScopedMap<Expr, Expr>::Scope expr_scope(exprs_);
  ScopedMap<Memory, Memory>::Scope memory_scope(memories_);
  emit_body();
  return block;
}

Expr Rewriter::rewrite(const Expr &e) {
  if (!e) return e;
  if (const Expr *known = exprs_.find(e)) return *known;
  Expr result = visit(e);
  if (result.depth() > e.depth()) result = shallow(result);
  exprs_.set(e, result);
  return result;
}

Exprs Rewriter::rewrite(const Exprs &exprs) {
  Exprs results;
  results.reserve(exprs.size());
  for (const Expr &e : exprs) results.push_back(rewrite(e));
  return results;
}

Memory Rewriter::rewrite(const Memory &memory) const {
  const Memory *known = memories_.find(memory);
  return known ? *known : memory;
}

Expr Rewriter::visit(const Expr &e) {
  Exprs operands = rewrite(e.operands());
  return operands == e.operands() ? e : refold(e, std::move(operands));
}

template <class Node> void Rewriter::rebuild(const Stmt &stmt) {
  const Node &old = stmt.get<Node>();
  Node node = old;
  bool changed = false;
  auto set = [&]<class Part>(Part &part, Part next) {
    changed = changed || part != next;
    part = std::move(next);
  };
  auto use = [&](auto &...parts) { (set(parts, rewrite(parts)), ...); };
  auto bind = [&](auto &symbol) {
    if (!symbol) return;
    auto next = declare(symbol);
    if (next != symbol) replace(symbol, next);
    set(symbol, next);
  };

  if constexpr (std::is_same_v<Node, Let>) {
    use(node.value);
    bind(node.variable);
  } else if constexpr (std::is_same_v<Node, Load>) {
    use(node.memory, node.indices, node.mask);
    bind(node.variable);
  } else if constexpr (std::is_same_v<Node, Store>) {
    use(node.memory, node.indices, node.value, node.mask);
  } else if constexpr (std::is_same_v<Node, Allocate>) {
    use(node.extents);
    bind(node.memory);
  } else if constexpr (std::is_same_v<Node, Prefetch>) {
    use(node.memory, node.origin, node.shape);
  } else if constexpr (std::is_same_v<Node, If>) {
    use(node.condition);
    set(node.then_body, rewrite(old.then_body));
    set(node.else_body, rewrite(old.else_body));
  } else if constexpr (std::is_same_v<Node, For>) {
    use(node.begin, node.end, node.step);
    for (Reduction &reduction : node.reductions) use(reduction.cell);
    bind(node.variable);
    set(node.body, rewrite(old.body));
  } else if constexpr (std::is_same_v<Node, Task>) {
    use(node.count, node.grain);
    bind(node.first);
    bind(node.last);
    set(node.body, rewrite(old.body));
  } else if constexpr (std::is_same_v<Node, Launch>) {
    for (Expr &extent : node.extents) use(extent);
    rewrite_shared_extents(old);
    for (Expr &variable : node.variables) bind(variable);
    bind(node.thread);
    set(node.body, rewrite(old.body));
  } else if constexpr (std::is_same_v<Node, Barrier>) {
    use(node.vote);
    bind(node.variable);
  } else if constexpr (std::is_same_v<Node, Atomic>) {
    use(node.memory, node.indices, node.value, node.expected, node.mask);
    bind(node.variable);
  } else if constexpr (std::is_same_v<Node, Warp>) {
    use(node.value, node.operand, node.mask);
    bind(node.variable);
  } else if constexpr (std::is_same_v<Node, Require>) {
    use(node.condition, node.values);
  } else if constexpr (std::is_same_v<Node, CallOut>) {
    use(node.values);
    bind(node.variable);
  } else if constexpr (std::is_same_v<Node, ForEach>) {
    use(node.extents);
    for (Expr &variable : node.variables) bind(variable);
    set(node.body, rewrite(old.body));
  } else if constexpr (std::is_same_v<Node, Accumulate>) {
    use(node.begin, node.end);
    for (size_t i = 0; i < node.totals.size(); ++i) use(node.totals[i], node.terms[i]);
    for (Reduction &reduction : node.reductions) use(reduction.cell);
    bind(node.variable);
    set(node.body, rewrite(old.body));
    set(node.combine, rewrite(old.combine));
  } else {
    set(node.body, rewrite(old.body));
  }
  emit(changed ? Stmt(std::move(node), stmt.location()) : stmt);
}

void Rewriter::visit(const Stmt &stmt) {
  switch (stmt.kind()) {
  case StmtKind::Let: return rebuild<Let>(stmt);
  case StmtKind::Load: return rebuild<Load>(stmt);
  case StmtKind::Store: return rebuild<Store>(stmt);
  case StmtKind::Allocate: return rebuild<Allocate>(stmt);
  case StmtKind::Prefetch: return rebuild<Prefetch>(stmt);
  case StmtKind::If: return rebuild<If>(stmt);
  case StmtKind::For: return rebuild<For>(stmt);
  case StmtKind::While: return rebuild<While>(stmt);
  case StmtKind::Scoped: return rebuild<Scoped>(stmt);
  case StmtKind::Task: return rebuild<Task>(stmt);
  case StmtKind::Launch: return rebuild<Launch>(stmt);
  case StmtKind::Barrier: return rebuild<Barrier>(stmt);
  case StmtKind::Atomic: return rebuild<Atomic>(stmt);
  case StmtKind::Warp: return rebuild<Warp>(stmt);
  case StmtKind::Require: return rebuild<Require>(stmt);
  case StmtKind::CallOut: return rebuild<CallOut>(stmt);
  case StmtKind::ForEach: return rebuild<ForEach>(stmt);
  case StmtKind::Accumulate: return rebuild<Accumulate>(stmt);
  case StmtKind::Break:
  case StmtKind::Continue: return emit(stmt);
  }
}

void Rewriter::rewrite_shared_extents(const Launch &launch) {
  for (const Stmt &stmt : launch.body)
    if (allocates_shared(stmt)) rewrite(stmt.get<Allocate>().extents);
}

Expr Rewriter::emit_let(const std::string &name, const Expr &value) {
  Expr variable = make_variable(name, value.type());
  emit(Let{variable, value});
  return variable;
}

Expr Rewriter::emit_load(const Memory &memory, Exprs indices) {
  Expr variable = make_variable(memory.name(), memory.type());
  emit(Load{variable, memory, std::move(indices)});
  return variable;
}

Memory Rewriter::emit_cell(const std::string &name, const Expr &initial) {
  Memory cell = make_memory(name, initial.type(), 0);
  emit(Allocate{cell, Scope::Local});
  emit(Store{cell, {}, initial});
  return cell;
}

Expr Rewriter::shallow(const Expr &e) {
  if (e.depth() <= bind_depth) return e;
  // Later stages must still see that a vector is uniform or linear.
  if (e.is(Op::Broadcast)) return broadcast(emit_let("t", e[0]), e.lanes());
  if (e.is(Op::Ramp)) {
    auto bound = [&](const Expr &part) { return is_operation(part) ? emit_let("t", part) : part; };
    Expr base = bound(e[0]);
    return ramp(base, bound(e[1]), e.lanes());
  }
  return emit_let("t", e);
}

Block clone(const Block &block, const Substitution &substitution) {
  return Cloner(substitution).rewrite(block);
}

} // namespace heddle::ir
