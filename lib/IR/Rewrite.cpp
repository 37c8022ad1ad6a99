#include "IR/Rewrite.h"

#include "IR/Fields.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Support/Safepoint.h"

namespace heddle::ir {
namespace {

template <class Visitor> Stmt with_fields_edited(const Stmt &stmt, Visitor &visitor) {
  return dispatch(stmt, [&](auto node) {
    Fields{visitor}(node);
    return Stmt(std::move(node), stmt.location());
  });
}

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
  safepoint();
  emit_at(stmt.location(), [&] { visit(stmt); });
}

Block Rewriter::build(const Body &emit_body) {
  ScopedMap<Expr, Expr>::Scope expr_scope(exprs_);
  ScopedMap<Memory, Memory>::Scope memory_scope(memories_);
  return Emitter::build(emit_body);
}

void Rewriter::replace(const Expr &from, const Expr &to) {
  exprs_.set(from, to);
  has_replacements_ = true;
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

Expr Rewriter::visit(const Expr &e) { return has_replacements_ ? rewrite_operands(e) : e; }

Expr Rewriter::rewrite_operands(const Expr &e) {
  Exprs operands = rewrite(e.operands());
  return operands == e.operands() ? e : refold(e, std::move(operands));
}

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a FieldVisitor works by hiding.
/// Rewrites each field of a copy of a node, in place.
class Rewriter::FieldRewriter : public FieldVisitor {
public:
  FieldRewriter(Rewriter &rewriter, const Stmt &input) : rewriter_(rewriter), input_(input) {}

  bool changed = false;

  void use(Expr &e) { set(e, rewriter_.rewrite(e)); }
  void bind(Expr &variable) { declare(variable); }
  void allocate(Memory &memory) { declare(memory); }
  void access(AccessMode, Memory &memory, const Exprs &) { mention(memory); }
  void mention(Memory &memory) { set(memory, rewriter_.rewrite(memory)); }
  void block(Block &block) {
    // Passes key on the addresses of the input's statements, so the copy's will not do.
    int skipped = blocks_done_++;
    for_each_block(input_, [&](const Block &own) {
      if (skipped-- == 0) set(block, rewriter_.rewrite(own));
    });
  }

private:
  template <class Field> void set(Field &field, Field next) {
    changed = changed || field != next;
    field = std::move(next);
  }
  template <class Symbol> void declare(Symbol &symbol) {
    if (!symbol) return;
    Symbol next = rewriter_.declare(symbol);
    if (next != symbol) rewriter_.replace(symbol, next);
    set(symbol, next);
  }

  Rewriter &rewriter_;
  const Stmt &input_;
  int blocks_done_ = 0;
};

void Rewriter::visit(const Stmt &stmt) {
  if (const auto *launch = stmt.as<Launch>()) {
    for (const Expr &extent : launch->extents) rewrite(extent);
    rewrite_shared_extents(*launch);
  }
  // Out of line, so that a deep nest pays in stack only for the kinds of node that it has.
  dispatch(stmt, [&](const auto &input) __attribute__((noinline)) {
    auto node = input;
    FieldRewriter fields(*this, stmt);
    Fields{fields}(node);
    emit(fields.changed ? Stmt(std::move(node), stmt.location()) : stmt);
  });
}

void Rewriter::rewrite_shared_extents(const Launch &launch) {
  for (const Stmt &stmt : launch.body)
    if (allocates_shared(stmt)) rewrite(stmt.get<Allocate>().extents);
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

Stmt with_accesses(const Stmt &stmt, const std::function<void(Memory &, Exprs &)> &edit) {
  struct Visitor : FieldVisitor {
    const std::function<void(Memory &, Exprs &)> &edit;
    void access(AccessMode, Memory &memory, Exprs &indices) { edit(memory, indices); }
  } visitor{{}, edit};
  return with_fields_edited(stmt, visitor);
}

Stmt with_blocks(const Stmt &stmt, std::vector<Block> blocks) {
  struct Visitor : FieldVisitor {
    std::vector<Block>::iterator next;
    bool changed = false;
    void block(Block &block) {
      changed = changed || block != *next;
      block = std::move(*next++);
    }
  } visitor{{}, blocks.begin()};
  Stmt copy = with_fields_edited(stmt, visitor);
  return visitor.changed ? copy : stmt;
}

Stmt masked_by(const Stmt &stmt, const Expr &condition) {
  struct Visitor : FieldVisitor {
    const Expr &condition;
    bool found = false;
    void mask(Expr &mask) {
      mask = both(condition, mask);
      found = true;
    }
  } visitor{{}, condition};
  Stmt masked = with_fields_edited(stmt, visitor);
  if (!visitor.found) internal_error("this statement takes no mask");
  return masked;
}
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

Block clone(const Block &block, const Substitution &substitution) {
  return Cloner(substitution).rewrite(block);
}

} // namespace heddle::ir
