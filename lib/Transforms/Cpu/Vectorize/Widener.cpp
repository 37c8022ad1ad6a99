#include "Transforms/Cpu/Vectorize/Widener.h"

#include "Analysis/PackedBits.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/OpTable.h"
#include "IR/Threads.h"
#include "Support/Fail.h"
#include "Transforms/Cpu/Vectorize/Narrow.h"

#include <algorithm>

namespace heddle::ir {
namespace {

bool is_vector(const Expr &e) { return e.type().is_vector(); }

} // namespace

Widener::Widener(const For &loop, const Uniformity &uniformity, Ranges &ranges,
                 Alignments &alignments, const Chip &chip, SafeLoads safe_loads)
    : loop_(loop), uniformity_(uniformity), ranges_(ranges), alignments_(alignments), chip_(chip),
      safe_loads_(std::move(safe_loads)) {
  number(loop.body);
}

WideBody Widener::widen(const LaneGroup &group) {
  group_ = &group;
  known_before_.clear();
  premises_.clear();
  lanes_ = group.index.lanes();
  frames_ = {{.term = group.mask, .terms = group.mask}};
  maybe_idle_ = false;
  Block block = build([&] {
    replace(loop_.variable, group.index);
    for (size_t i = 0; i < loop_.reductions.size(); ++i) {
      replace(loop_.reductions[i].cell, group.accumulators[i].cell);
      cell_depths_[loop_.reductions[i].cell] = 0;
    }
    widen_iteration(loop_.body, {});
  });
  return {std::move(block), all_of(premises_)};
}

Expr Widener::visit(const Expr &e) {
  return narrow(e, use_alignment(rewrite_operands(e), alignments_, ranges_), ranges_);
}

void Widener::visit(const Stmt &stmt) {
  switch (stmt.kind()) {
  case StmtKind::Let: return widen_let(stmt.get<Let>());
  case StmtKind::Load: return widen_load(stmt.get<Load>(), safe_loads_.contains(&stmt));
  case StmtKind::Store: {
    const Store &store = stmt.get<Store>();
    return widen_store(store, uniformity_.diverges(stmt) || uniformity_.varies(store.memory));
  }
  case StmtKind::Allocate: return widen_allocate(stmt.get<Allocate>());
  case StmtKind::Prefetch: return widen_prefetch(stmt.get<Prefetch>());
  case StmtKind::If: return widen_branch(stmt, stmt.get<If>());
  case StmtKind::For:
  case StmtKind::While: return widen_loop(stmt);
  case StmtKind::Break:
  case StmtKind::Continue: return widen_jump(stmt);
  case StmtKind::Scoped: return Rewriter::visit(stmt);
  case StmtKind::Atomic: return widen_atomic(stmt.get<Atomic>());
  case StmtKind::Require: return widen_require(stmt.get<Require>());
  case StmtKind::CallOut: return widen_call(stmt.get<CallOut>());
  case StmtKind::Launch:
  case StmtKind::Barrier:
  case StmtKind::Warp:
  case StmtKind::ForEach:
  case StmtKind::Accumulate:
  case StmtKind::WideAccess:
  case StmtKind::Exit:
  case StmtKind::Task: internal_error("this statement cannot stand in a vector loop");
  }
}

void Widener::widen_let(const Let &let) {
  Expr value = rewrite(let.value);
  auto bind = [&](const Expr &e) {
    Expr variable = emit_let(let.variable.name(), e);
    alignments_.declare(variable, alignments_.low_zeros(e));
    return variable;
  };
  if (!value.is(Op::Ramp) && !value.is(Op::Broadcast)) return replace(let.variable, bind(value));
  Exprs parts;
  for (const Expr &part : value.operands()) parts.push_back(is_operation(part) ? bind(part) : part);
  replace(let.variable, refold(value, std::move(parts)));
}

void Widener::widen_load(const Load &load, bool is_safe) {
  bool varies = uniformity_.varies(load.variable);
  Memory memory = rewrite(load.memory);
  Expr variable = make_variable(load.variable.name(), {memory.type().element, varies ? lanes_ : 1});
  if (!cell_depths_.contains(load.memory)) {
    Exprs indices = widen_indices(load.memory, load.indices);
    Expr mask = !is_safe ? access_mask(load.mask, varies) : varies ? group_->mask : Expr();
    if (varies && !load.mask)
      return replace(load.variable, load_lanes(variable.name(), memory, std::move(indices), mask));
    emit(Load{variable, memory, std::move(indices), mask});
    return replace(load.variable, variable);
  }
  // A cell is private, so inactive lanes may read it too.
  Expr value = make_variable(variable.name(), memory.type());
  emit(Load{value, memory});
  if (load.mask) value = select(rewrite(load.mask), value, int_constant(value.dtype(), 0));
  replace(load.variable, broadcast(value, variable.lanes()));
}

void Widener::widen_store(const Store &store, bool varies) {
  Memory memory = rewrite(store.memory);
  Expr value = broadcast(rewrite(store.value), varies ? lanes_ : 1);
  if (!cell_depths_.contains(store.memory)) {
    Exprs indices = widen_indices(store.memory, store.indices);
    return emit(Store{memory, std::move(indices), value, access_mask(store.mask, varies)});
  }
  Expr mask = both(rewrite(store.mask), varies ? writable_lanes(store.memory) : Expr());
  if (value.type() != memory.type()) {
    // Only a word of packed bits stays scalar although it varies.
    Expr term = broadcast(rewrite(packed_term(loop_)), lanes_);
    if (mask) term = select(mask, term, int_constant(term.type(), 0));
    return emit(Store{memory, {}, emit_load(memory) | reduce_lanes(Op::Or, term)});
  }
  if (mask) value = shallow(select(mask, value, emit_load(memory)));
  emit(Store{memory, {}, value});
}

void Widener::widen_atomic(const Atomic &old) {
  auto widen = [&](const Expr &e) { return e ? broadcast(rewrite(e), lanes_) : e; };
  Atomic atomic{old.op,
                {},
                rewrite(old.memory),
                widen_indices(old.memory, old.indices),
                widen(old.value),
                widen(old.expected),
                access_mask(old.mask, true)};
  DType type = old.memory.type().element;
  if (old.variable) {
    atomic.variable = make_variable(old.variable.name(), {type, lanes_});
    replace(old.variable, atomic.variable);
  } else if (old.op >= AtomicOp::Add && std::ranges::none_of(atomic.indices, is_vector)) {
    // The lanes can join their terms first, unless that would round them another way.
    Op op = combiner_of(old.op);
    if (is_combiner(op) && (op != Op::Add || is_integer(type))) {
      Expr identity = make_constant(type, identity_of(op, type));
      atomic.value = reduce_lanes(op, atomic.mask ? select(atomic.mask, atomic.value, identity)
                                                  : atomic.value);
      if (atomic.mask) atomic.mask = reduce_lanes(Op::Or, atomic.mask);
    }
  }
  emit(std::move(atomic));
}

Exprs Widener::widen_indices(const Memory &memory, const Exprs &indices) {
  Exprs widened;
  for (const Expr &index : indices) widened.push_back(widen_rising_index(rewrite(index)));
  if (uniformity_.varies(memory))
    widened.push_back(ramp(index_constant(0), index_constant(1), lanes_));
  return widened;
}

Expr Widener::access_mask(const Expr &own, bool varies) {
  Expr active = varies || maybe_idle_ ? active_lanes() : Expr();
  if (active && !varies) active = reduce_lanes(Op::Or, active);
  Expr mask = both(rewrite(own), active);
  return mask ? broadcast(mask, varies ? lanes_ : 1) : mask;
}

/// A varying cell becomes a vector, and a varying array gains an innermost dimension for the lanes.
void Widener::widen_allocate(const Allocate &allocate) {
  const Memory &old = allocate.memory;
  bool varies = uniformity_.varies(old);
  Type type = old.type();
  Exprs extents;
  for (const Expr &extent : allocate.extents)
    extents.push_back(allocate.scope == Scope::Local ? extent : common_extent(rewrite(extent)));
  if (is_cell(allocate)) {
    cell_depths_[old] = frames_.size();
    if (varies) type.lanes = lanes_;
  } else if (varies) {
    extents.push_back(index_constant(lanes_));
  }
  Memory memory = make_memory(old.name(), type, int(extents.size()));
  emit(Allocate{memory, allocate.scope, std::move(extents)});
  // What follows a jump still runs, with no lane active, and may read what the jump left unset.
  if (is_cell(allocate) && !varies) emit(Store{memory, {}, int_constant(type, 0)});
  replace(old, memory);
}

/// An extent that is large enough for each active lane. It is negative if any lane's is, so that
/// the allocation still fails.
Expr Widener::common_extent(const Expr &extent) {
  Expr active = extent.type().is_vector() || maybe_idle_ ? active_lanes() : Expr();
  Expr asked = shallow(active ? select(active, extent, index_constant(0)) : extent);
  if (!asked.type().is_vector()) return asked;
  Expr least = reduce_lanes(Op::Min, asked);
  return select(lt(least, 0), least, reduce_lanes(Op::Max, asked));
}

void Widener::widen_prefetch(const Prefetch &prefetch) {
  Exprs shape = rewrite(prefetch.shape);
  // It is only a hint, and what a lane has just allocated is in the cache already.
  if (uniformity_.varies(prefetch.memory) || std::ranges::any_of(shape, is_vector)) return;
  emit(Prefetch{rewrite(prefetch.memory), rewrite(prefetch.origin), std::move(shape)});
}

} // namespace heddle::ir
