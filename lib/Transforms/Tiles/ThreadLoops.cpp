#include "Transforms/Tiles/ThreadLoops.h"

#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Support/Limits.h"

namespace heddle::ir {
namespace {

/// Puts registers in place of fragments, and keeps all but the `owner` from storing to other
/// memory.
class ToRegisters final : public Rewriter {
public:
  ToRegisters(const TileBlock &block, const std::unordered_map<Expr, Expr> &slots,
              const std::unordered_set<Memory> &own, Expr owner)
      : block_(block), slots_(slots), own_(own), owner_(std::move(owner)) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Prefetch>()) return;
    // The planner keeps atomics off fragments, and off operations whose threads hold copies.
    if (Effects own = effects(stmt); own.atomic || !(own.reads || own.writes))
      return Rewriter::visit(stmt);
    bool writes_common_memory = any_access(stmt, [&](const Access &access) {
      return access.writes() && !block_.registers.contains(access.memory) &&
             !own_.contains(access.memory);
    });
    emit(with_accesses(writes_common_memory ? masked_by(stmt, owner_) : stmt,
                       [&](Memory &memory, Exprs &indices) { to_registers(memory, indices); }));
  }

  void to_registers(Memory &memory, Exprs &indices) const {
    auto registers = block_.registers.find(memory);
    if (registers == block_.registers.end()) return;
    const std::vector<int64_t> &shape = block_.layouts.shapes.at(memory);
    for (size_t d = 0; d < shape.size(); ++d)
      indices[d] = shape[d] == 1 ? index_constant(0) : slots_.at(indices[d]);
    memory = registers->second;
  }

  const TileBlock &block_;
  const std::unordered_map<Expr, Expr> &slots_;
  const std::unordered_set<Memory> &own_;
  Expr owner_;
};

bool has_whole_runs(const TilePlan::Dimension &d) {
  return d.layout.run == 1 || constant_int(d.extent % d.layout.run) == 0;
}

} // namespace

ThreadLoops::ThreadLoops(Writer &out, const ForEach &each, const TileBlock &block)
    : plan(block.layouts.plans.at(&each)),
      outer(std::span(plan.dimensions).first(each.variables.size())), out_(out), block_(block) {
  for (const Dimension &dimension : outer) outer_bits |= dimension.layout.thread_bits;
  if (plan.shared_reduction) inner_bits = plan.dimensions.back().layout.thread_bits;
  walk(each.body, [&](const Stmt &stmt) {
    if (stmt.as<Allocate>()) own_.insert(stmt.get<Allocate>().memory);
  });
}

Expr ThreadLoops::takes_part() const {
  return plan.writes_fragments ? lt(block_.launch.thread, block_.layouts.threads)
                               : is_first(outer_bits | inner_bits);
}

Expr ThreadLoops::first_index(const Dimension &d) const {
  return d.layout.index(block_.launch.thread, rounds_.at(d.variable), index_constant(0));
}

void ThreadLoops::for_rounds(Dimensions dimensions, const Expr &guard, const Guarded &body,
                             const std::vector<Reduction> &sums) {
  if (dimensions.empty()) return body(guard);
  const Dimension &d = dimensions[0];
  Expr count = d.bound
                   ? index_constant(d.layout.rounds(*d.bound))
                   : (min(max(d.extent, 0), max_size) + (d.layout.span() - 1)) / d.layout.span();
  // A register has no address, so an index into a fragment must be a constant.
  constexpr int64_t few = 4;
  bool unrolls = is_constant(count) && (d.indexes_fragment || *constant_int(count) <= few);
  out_.loop(
      "round", index_constant(0), count, index_constant(1),
      [&](const Expr &round) {
        rounds_[d.variable] = round;
        for_rounds(dimensions.subspan(1),
                   has_whole_runs(d) ? guard & lt(first_index(d), d.extent) : guard, body, sums);
      },
      unrolls ? Loop::Unroll : Loop::Serial, sums);
}

void ThreadLoops::for_runs(Dimensions dimensions, const Expr &guard, const Guarded &body) {
  if (dimensions.empty()) return body(guard);
  const Dimension &d = dimensions[0];
  out_.loop(
      "offset", index_constant(0), index_constant(d.layout.run), index_constant(1),
      [&](const Expr &offset) {
        out_.emit(Let{d.variable, first_index(d) + offset});
        slots_[d.variable] = rounds_.at(d.variable) * d.layout.run + offset;
        for_runs(dimensions.subspan(1),
                 has_whole_runs(d) ? guard : guard & lt(d.variable, d.extent), body);
      },
      Loop::Unroll);
}

// A guard for a whole run stands outside it, so that its accesses can become one. Only a run
// that is cut short has a guard for each element.
void ThreadLoops::emit_loops(Dimensions dimensions, const Block &body, int64_t bits,
                             const std::vector<Reduction> &sums) {
  for_rounds(
      dimensions, bool_constant(true),
      [&](const Expr &has_round) {
        Substitution unguarded;
        Block runs = out_.build([&] {
          for_runs(dimensions, bool_constant(true), [&](const Expr &has_element) {
            if (!is_constant(has_element))
              unguarded.exprs.emplace_back(has_element, bool_constant(true));
            out_.when(has_element, [&] { out_.iteration(in_registers(body, bits)); });
          });
        });
        Expr is_whole = bool_constant(true);
        for (const Dimension &d : dimensions)
          if (!has_whole_runs(d)) is_whole = is_whole & le(first_index(d) + d.layout.run, d.extent);
        out_.when(has_round, [&] {
          if (unguarded.exprs.empty()) return out_.emit(runs);
          out_.emit(If{fold(Op::Likely, {is_whole}), clone(runs, unguarded), runs});
        });
      },
      sums);
}

void ThreadLoops::for_iterations(const Expr &takes_part, const Guarded &body) {
  for_rounds(outer, bool_constant(true), [&](const Expr &has_round) {
    for_runs(outer, bool_constant(true), [&](const Expr &has_element) {
      body(out_.let("active", takes_part & has_round & has_element));
    });
  });
}

Expr ThreadLoops::own_slot() const {
  Expr slot = index_constant(0);
  for (const Dimension &d : outer)
    slot = slot * d.layout.slots(d.bound.value_or(0)) + slots_.at(d.variable);
  return slot;
}

Block ThreadLoops::in_registers(const Block &code, int64_t bits) const {
  bool has_copies = plan.writes_fragments && bits != block_.layouts.threads - 1;
  return ToRegisters(block_, slots_, own_, has_copies ? is_first(bits) : Expr()).rewrite(code);
}

Block ThreadLoops::in_registers(const Block &code) const {
  return ToRegisters(block_, slots_, own_, {}).rewrite(code);
}

} // namespace heddle::ir
