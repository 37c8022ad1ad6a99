// A thread adds up its own terms. The threads' parts are then joined by shuffles, and across warps
// through shared memory.
#include "Transforms/Tiles/SharedReduction.h"

#include "IR/BoundsChecks.h"
#include "IR/Evaluate.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"

namespace heddle::ir {
namespace {

class SharedReduction {
public:
  SharedReduction(Writer &out, const ForEach &each, TileBlock &block)
      : out_(out), each_(each), block_(block), loops_(out, each, block),
        thread_(block.launch.thread), outer_bits_(loops_.outer_bits),
        inner_bits_(loops_.inner_bits) {}

  /// All threads go through each iteration, so that all reach its shuffles and barriers.
  void emit() {
    Expr takes_part = loops_.takes_part();
    std::optional<int64_t> slots = slots_of_one_exchange();
    if (across_warps() != 0) allocate_parts(slots.value_or(1));
    if (!slots)
      return loops_.for_iterations(takes_part, [&](const Expr &active) {
        Exprs before = begin_iteration(active);
        reduce_in_warp(active, index_constant(0));
        if (across_warps() != 0) part_phases();
        end_iteration(active, index_constant(0), before);
      });

    out_.emit(clone(out_.build([&] {
      loops_.for_iterations(takes_part, [&](const Expr &active) {
        begin_iteration(active);
        reduce_in_warp(active, loops_.own_slot());
      });
    })));
    part_phases();
    loops_.for_iterations(takes_part, [&](const Expr &active) {
      end_iteration(active, loops_.own_slot(), begin_iteration(active));
    });
  }

private:
  using Dimension = TilePlan::Dimension;

  /// How many iterations a thread has, if the warps can exchange the partial results of all of them
  /// at one barrier. The code before the reduction then runs twice, so the reduction must not write
  /// what it reads.
  std::optional<int64_t> slots_of_one_exchange() const {
    constexpr double max_parts = 2048;
    double slots = 1;
    for (const Dimension &d : loops_.outer)
      slots *= d.bound ? double(d.layout.slots(*d.bound)) : max_parts;
    bool writes = any_access(Block{reduction()}, [&](const Access &access) {
      return access.is_atomic() || (access.writes() && !loops_.is_own(access.memory));
    });
    double parts =
        slots * double(DimLayout{1, outer_bits_ | across_warps()}.threads() * std::ssize(totals()));
    if (across_warps() == 0 || slots <= 1 || parts > max_parts || writes) return std::nullopt;
    return int64_t(slots);
  }

  void allocate_parts(int64_t slots) {
    for (const Memory &total : totals()) {
      parts_.push_back(make_memory(total.name() + "_of_each_warp", total.type(), 3));
      Exprs extents = {index_constant(slots), index_constant(DimLayout{1, outer_bits_}.threads()),
                       index_constant(DimLayout{1, across_warps()}.threads())};
      block_.scratch.emplace_back(Allocate{parts_.back(), Scope::Shared, std::move(extents)},
                                  out_.location());
    }
  }

  /// Emits the code before the reduction, and gives the values that the cells of a built-in
  /// reduction then hold.
  Exprs begin_iteration(const Expr &active) {
    for (const Stmt &stmt : loops_.in_registers({each_.body.begin(), split()}, outer_bits_)) {
      if (only_checks_bounds(stmt)) {
        out_.when(active, [&] { out_.emit(stmt); });
        continue;
      }
      if (!stmt.as<Load>() || loops_.is_own(stmt.get<Load>().memory)) {
        out_.emit(stmt);
        continue;
      }
      Load load = stmt.get<Load>();
      load.mask = both(load.mask, active);
      out_.emit(Stmt(std::move(load), stmt.location()));
    }
    Exprs before;
    for (const auto &[op, cell] : built_in()) {
      before.push_back(out_.emit_load(cell));
      out_.emit(Store{
          cell, {}, make_constant(cell.type().element, identity_of(op, cell.type().element))});
    }
    return before;
  }

  void reduce_in_warp(const Expr &active, const Expr &slot) {
    const auto *custom = reduction().as<Accumulate>();
    part_phases();
    out_.when(active, [&] {
      loops_.emit_loops(
          {&inner(), 1}, custom ? in_order(*custom).body : reduction().get<For>().body,
          outer_bits_ | inner_bits_, float_sums({built_in().begin(), built_in().end()}));
    });
    for (int64_t bit = 1; bit < block_.warp_size; bit *= 2) {
      if (!(inner_bits_ & bit)) continue;
      Exprs upper;
      // Both lanes must get the same bits. An author's combiner may not commute exactly, so both
      // put the lower lane's part first.
      Expr is_upper = custom ? ne(thread_ & bit, 0) : bool_constant(false);
      for (const Memory &total : totals()) {
        Expr own = out_.emit_load(total), theirs = make_variable("theirs", total.type());
        out_.emit(Warp{WarpOp::ShuffleXor, theirs, own, index_constant(bit)});
        out_.emit(Store{total, {}, select(is_upper, theirs, own)});
        upper.push_back(select(is_upper, own, theirs));
      }
      combine(upper, active & has_terms(gather_bits((thread_ | bit) & -bit, inner_bits_)));
    }
    for (size_t i = 0; i < parts_.size(); ++i)
      out_.emit(
          Store{parts_[i],
                {slot, gather_bits(thread_, outer_bits_), gather_bits(thread_, across_warps())},
                out_.emit_load(totals()[i]),
                active & loops_.is_first(outer_bits_ | across_warps())});
  }

  void end_iteration(const Expr &active, const Expr &slot, const Exprs &before) {
    if (!parts_.empty()) out_.when(active, [&] { join_warps(slot); });
    for (size_t i = 0; i < before.size(); ++i) {
      const auto &[op, cell] = built_in()[i];
      out_.emit(Store{cell, {}, fold(op, {before[i], out_.emit_load(cell)})});
    }
    part_phases();
    out_.when(loops_.plan.writes_fragments ? active : active & loops_.is_first(outer_bits_), [&] {
      out_.emit(loops_.in_registers({split() + 1, each_.body.end()}, outer_bits_));
    });
  }

  void join_warps(const Expr &slot) {
    auto part_of = [&](const Expr &warp) {
      Exprs part;
      for (const Memory &memory : parts_)
        part.push_back(out_.emit_load(memory, {slot, gather_bits(thread_, outer_bits_), warp}));
      return part;
    };
    Exprs first = part_of(index_constant(0));
    for (size_t i = 0; i < first.size(); ++i) out_.emit(Store{totals()[i], {}, first[i]});
    int64_t warps = DimLayout{1, across_warps()}.threads(),
            lanes = inner().layout.threads() / warps;
    out_.loop("warp", index_constant(1), index_constant(warps), index_constant(1),
              [&](const Expr &warp) { combine(part_of(warp), has_terms(warp * lanes)); });
  }

  /// Emits a barrier between phases, since the threads of one iteration may touch what the others
  /// wrote.
  void part_phases() {
    if (inner_bits_ != 0) out_.emit(Barrier{.kind = BarrierKind::BeginTile});
  }

  Block::const_iterator split() const {
    return each_.body.begin() + std::ptrdiff_t(loops_.plan.shared_reduction.value_or(0));
  }
  const Dimension &inner() const { return loops_.plan.dimensions.back(); }
  const Stmt &reduction() const { return *split(); }
  int64_t across_warps() const { return inner_bits_ & -block_.warp_size; }
  Expr has_terms(const Expr &place) const { return lt(place * inner().layout.run, inner().extent); }

  std::span<const Reduction> built_in() const { return reductions_of(reduction()); }

  /// The cells of the built-in combiners, and then those of the author's.
  std::vector<Memory> totals() const {
    std::vector<Memory> cells;
    for (const Reduction &each : built_in()) cells.push_back(each.cell);
    if (const auto *custom = reduction().as<Accumulate>())
      cells.insert(cells.end(), custom->totals.begin(), custom->totals.end());
    return cells;
  }

  /// A part that has no terms is not passed to the author's combiner.
  void combine(const Exprs &part, const Expr &is_filled) {
    auto value = part.begin();
    for (const auto &[op, cell] : built_in())
      out_.emit(Store{cell, {}, fold(op, {out_.emit_load(cell), *value++})});
    if (const auto *custom = reduction().as<Accumulate>())
      out_.when(is_filled, [&] {
        for (const Memory &term : custom->terms) out_.emit(Store{term, {}, *value++});
        out_.emit(clone(loops_.in_registers(custom->combine)));
      });
  }

  Writer &out_;
  const ForEach &each_;
  TileBlock &block_;
  ThreadLoops loops_;
  Expr thread_;
  int64_t outer_bits_, inner_bits_;
  std::vector<Memory> parts_; ///< Each warp's total, for each cell of a reduction that spans warps.
};

} // namespace

void emit_shared_reduction(Writer &out, const ForEach &each, TileBlock &block) {
  SharedReduction(out, each, block).emit();
}

} // namespace heddle::ir
