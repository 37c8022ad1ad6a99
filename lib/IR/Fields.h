// The one description of each statement's fields. The walks, the accesses and the rewriter's
// default are all derived from it.
#pragma once

#include "IR/Effects.h"

#include <concepts>
#include <type_traits>

namespace heddle::ir {

/// Calls `action` with the statement's node, as its own type.
template <class Action> decltype(auto) dispatch(const Stmt &stmt, const Action &action) {
  switch (stmt.kind()) {
#define HEDDLE_STMT(Node)                                                                          \
  case StmtKind::Node: return action(stmt.get<Node>());
#include "heddle/IR/Stmts.def"
  }
  __builtin_unreachable();
}

/// The roles that a field can have. A visitor derives from this, and hides the roles that it cares
/// about. Any Expr may be absent. Every field that holds an Expr, a Memory or a Block has a role.
struct FieldVisitor {
  /// An expression that the statement evaluates.
  void use(const Expr &) {}
  /// The condition under which a lane or a thread takes part. `use` sees it too.
  void mask(const Expr &) {}
  /// A variable that the statement defines, for its blocks or for what follows it.
  void bind(const Expr &) {}
  /// Memory that the statement creates.
  void allocate(const Memory &) {}
  /// Memory that the statement itself touches. `use` sees the indices next.
  void access(AccessMode, const Memory &, const Exprs & /*indices*/) {}
  /// Memory that only the statement's blocks touch, but which it names.
  void mention(const Memory &) {}
  void block(const Block &) {}
};

/// Presents a node's fields to a visitor, in the order in which the statement needs them. `Node` is
/// const for a reader, and not for a rewriter.
template <class Visitor> class Fields {
  template <class Node, class Kind>
  static constexpr bool is = std::same_as<std::remove_const_t<Node>, Kind>;

public:
  explicit Fields(Visitor &visitor) : visitor_(visitor) {}

  template <class Node> void operator()(Node &n) const {
    if constexpr (is<Node, Let>) {
      use(n.value);
      bind(n.variable);
    } else if constexpr (is<Node, Load>) {
      access(AccessMode::Read, n.memory, n.indices);
      mask(n.mask);
      bind(n.variable);
    } else if constexpr (is<Node, Store>) {
      access(AccessMode::Write, n.memory, n.indices);
      use(n.value);
      mask(n.mask);
    } else if constexpr (is<Node, Atomic>) {
      access(n.op == AtomicOp::Load ? AccessMode::AtomicRead : AccessMode::AtomicUpdate, n.memory,
             n.indices);
      use(n.value, n.expected);
      mask(n.mask);
      bind(n.variable);
    } else if constexpr (is<Node, WideAccess>) {
      access(n.is_store() ? AccessMode::Write : AccessMode::Read, n.memory, n.indices);
      use(n.values);
      bind(n.variables);
    } else if constexpr (is<Node, Prefetch>) {
      access(AccessMode::Hint, n.memory, n.origin);
      use(n.shape);
    } else if constexpr (is<Node, Allocate>) {
      use(n.extents);
      visitor_.allocate(n.memory);
    } else if constexpr (is<Node, If>) {
      use(n.condition);
      blocks(n.then_body, n.else_body);
    } else if constexpr (is<Node, For>) {
      use(n.begin, n.end, n.step);
      for (auto &reduction : n.reductions) visitor_.mention(reduction.cell);
      bind(n.variable);
      blocks(n.body);
    } else if constexpr (is<Node, While> || is<Node, Scoped>) {
      blocks(n.body);
    } else if constexpr (is<Node, Task>) {
      use(n.count, n.grain);
      bind(n.first, n.last);
      blocks(n.body);
    } else if constexpr (is<Node, Launch>) {
      use(n.extents);
      if (n.kernel) signature(*n.kernel);
      bind(n.variables, n.thread);
      blocks(n.body);
    } else if constexpr (is<Node, Barrier>) {
      use(n.vote);
      bind(n.variable);
    } else if constexpr (is<Node, Warp>) {
      use(n.value, n.operand);
      mask(n.mask);
      bind(n.variable);
    } else if constexpr (is<Node, Require>) {
      use(n.condition, n.values);
    } else if constexpr (is<Node, CallOut>) {
      use(n.values);
      bind(n.variable);
    } else if constexpr (is<Node, ForEach>) {
      use(n.extents);
      bind(n.variables);
      blocks(n.body);
    } else if constexpr (is<Node, Accumulate>) {
      use(n.begin, n.end);
      for (auto &cell : n.totals) visitor_.mention(cell);
      for (auto &cell : n.terms) visitor_.mention(cell);
      for (auto &reduction : n.reductions) visitor_.mention(reduction.cell);
      bind(n.variable);
      blocks(n.body, n.combine);
    } else {
      static_assert(std::is_empty_v<Node>, "describe the fields of this statement");
    }
  }

private:
  void signature(auto &kernel) const {
    use(kernel.scalars, kernel.shared_bytes, kernel.shared_offsets);
    for (auto &array : kernel.arrays) visitor_.mention(array.memory);
    if (!kernel.log) return;
    visitor_.allocate(kernel.log->words);
    bind(kernel.log->first_site, kernel.log->ticket);
  }

  /// A field is an Expr, or a list of them.
  template <class Field, class Action> static void each(Field &field, const Action &action) {
    if constexpr (is<Field, Expr>)
      action(field);
    else
      for (auto &e : field) action(e);
  }

  void use(auto &...fields) const {
    (each(fields, [&](auto &e) { visitor_.use(e); }), ...);
  }
  void bind(auto &...fields) const {
    (each(fields, [&](auto &e) { visitor_.bind(e); }), ...);
  }
  void blocks(auto &...fields) const { (visitor_.block(fields), ...); }
  void mask(auto &field) const {
    visitor_.mask(field);
    use(field);
  }
  void access(AccessMode mode, auto &memory, auto &indices) const {
    visitor_.access(mode, memory, indices);
    use(indices);
  }

  Visitor &visitor_;
};

template <class Visitor> void visit_fields(const Stmt &stmt, Visitor &&visitor) {
  dispatch(stmt, Fields(visitor));
}

} // namespace heddle::ir
