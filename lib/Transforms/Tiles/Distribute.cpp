// A thread loops over its rounds, and in each over its runs. A shared reduction adds up a thread's
// own terms, and then joins the threads' parts: by shuffles, and across warps through shared
// memory.
#include "Transforms/Tiles/Distribute.h"

#include "IR/Evaluate.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Support/Limits.h"

namespace heddle::ir {
namespace {

using Dimension = TilePlan::Dimension;

/// Puts registers in place of fragments, and keeps all but the `owner` from storing to other
/// memory.
class ToRegisters final : public Rewriter {
public:
  ToRegisters(const TileBlock &block, const std::unordered_map<Expr, Expr> &slots,
              const std::unordered_set<Memory> &own, Expr owner)
      : block_(block), slots_(slots), own_(own), owner_(std::move(owner)) {}

private:
  Expr visit(const Expr &e) override { return e; }

  void visit(const Stmt &stmt) override {
    if (const auto *load = stmt.as<Load>()) return emit(moved(*load));
    if (stmt.as<Prefetch>()) return;
    if (!stmt.as<Store>()) return Rewriter::visit(stmt);
    Store store = stmt.get<Store>();
    if (!block_.registers.contains(store.memory) && !own_.contains(store.memory))
      store.mask = both(store.mask, owner_);
    emit(moved(std::move(store)));
  }

  template <class Access> Access moved(Access access) const {
    auto registers = block_.registers.find(access.memory);
    if (registers == block_.registers.end()) return access;
    const std::vector<int64_t> &shape = block_.layouts.shapes.at(access.memory);
    for (size_t d = 0; d < shape.size(); ++d)
      access.indices[d] = shape[d] == 1 ? index_constant(0) : slots_.at(access.indices[d]);
    access.memory = registers->second;
    return access;
  }

  const TileBlock &block_;
  const std::unordered_map<Expr, Expr> &slots_;
  const std::unordered_set<Memory> &own_;
  Expr owner_;
};

class Distributor {
public:
  Distributor(Writer &out, const ForEach &each, TileBlock &block)
      : out_(out), each_(each), block_(block), plan_(block.layouts.plans.at(&each)),
        thread_(block.launch.thread),
        outer_(std::span(plan_.dimensions).first(each.variables.size())) {
    for (const Dimension &dimension : outer_) outer_bits_ |= dimension.spread.thread_bits;
    if (plan_.shared_reduction) inner_bits_ = inner().spread.thread_bits;
    walk(each.body, [&](const Stmt &stmt) {
      if (stmt.as<Allocate>()) own_.insert(stmt.get<Allocate>().memory);
    });
  }

  void emit() {
    Expr takes_part = plan_.writes_fragments ? lt(thread_, block_.layouts.threads)
                                             : is_first(outer_bits_ | inner_bits_);
    if (!plan_.shared_reduction)
      return out_.when(takes_part, [&] { emit_loops(outer_, each_.body, outer_bits_); });
    emit_reduction(takes_part);
  }

private:
  using Dimensions = std::span<const Dimension>;
  using Guarded = std::function<void(const Expr &guard)>;

  const Dimension &inner() const { return plan_.dimensions.back(); }
  /// True in the first of the threads that agree in those bits.
  Expr is_first(int64_t bits) const { return eq(thread_ & ~bits, 0); }
  Expr first_index(const Dimension &d) const {
    return d.spread.index(thread_, rounds_.at(d.variable), index_constant(0));
  }
  static bool has_whole_runs(const Dimension &d) {
    return d.spread.run == 1 || constant_int(d.extent % d.spread.run) == 0;
  }

  void for_rounds(Dimensions dimensions, const Expr &guard, const Guarded &body) {
    if (dimensions.empty()) return body(guard);
    const Dimension &d = dimensions[0];
    Expr count = d.bound
                     ? index_constant(d.spread.rounds(*d.bound))
                     : (min(max(d.extent, 0), max_size) + (d.spread.span() - 1)) / d.spread.span();
    // A register has no address, so an index into a fragment must be a constant.
    constexpr int64_t few = 4;
    bool unrolls = is_constant(count) && (d.indexes_fragment || *constant_int(count) <= few);
    out_.loop(
        "round", index_constant(0), count, index_constant(1),
        [&](const Expr &round) {
          rounds_[d.variable] = round;
          for_rounds(dimensions.subspan(1),
                     has_whole_runs(d) ? guard & lt(first_index(d), d.extent) : guard, body);
        },
        unrolls ? Loop::Unroll : Loop::Serial);
  }

  void for_runs(Dimensions dimensions, const Expr &guard, const Guarded &body) {
    if (dimensions.empty()) return body(guard);
    const Dimension &d = dimensions[0];
    out_.loop(
        "offset", index_constant(0), index_constant(d.spread.run), index_constant(1),
        [&](const Expr &offset) {
          out_.emit(Let{d.variable, first_index(d) + offset});
          slots_[d.variable] = rounds_.at(d.variable) * d.spread.run + offset;
          for_runs(dimensions.subspan(1),
                   has_whole_runs(d) ? guard : guard & lt(d.variable, d.extent), body);
        },
        Loop::Unroll);
  }

  /// A guard for a whole run stands outside it, so that its accesses can become one. Only a run
  /// that is cut short has a guard for each element.
  void emit_loops(Dimensions dimensions, const Block &body, int64_t bits) {
    for_rounds(dimensions, bool_constant(true), [&](const Expr &has_round) {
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
        if (!has_whole_runs(d)) is_whole = is_whole & le(first_index(d) + d.spread.run, d.extent);
      out_.when(has_round, [&] {
        if (unguarded.exprs.empty()) return out_.emit(runs);
        out_.emit(If{fold(Op::Likely, {is_whole}), clone(runs, unguarded), runs});
      });
    });
  }

  Block in_registers(const Block &code, int64_t bits) const {
    bool has_copies = plan_.writes_fragments && bits != block_.layouts.threads - 1;
    return ToRegisters(block_, slots_, own_, has_copies ? is_first(bits) : Expr()).rewrite(code);
  }

  /// All threads go through each iteration, so that all reach its shuffles and barriers.
  void emit_reduction(const Expr &takes_part) {
    auto for_iterations = [&](const Guarded &body) {
      for_rounds(outer_, bool_constant(true), [&](const Expr &has_round) {
        for_runs(outer_, bool_constant(true), [&](const Expr &has_element) {
          body(out_.let("active", takes_part & has_round & has_element));
        });
      });
    };
    std::optional<int64_t> slots = slots_of_one_exchange();
    if (across_warps() != 0) allocate_parts(slots.value_or(1));
    if (!slots)
      return for_iterations([&](const Expr &active) {
        Exprs before = begin_iteration(active);
        reduce_in_warp(active, index_constant(0));
        if (across_warps() != 0) part_phases();
        end_iteration(active, index_constant(0), before);
      });

    out_.emit(clone(out_.build([&] {
      for_iterations([&](const Expr &active) {
        begin_iteration(active);
        reduce_in_warp(active, own_slot());
      });
    })));
    part_phases();
    for_iterations(
        [&](const Expr &active) { end_iteration(active, own_slot(), begin_iteration(active)); });
  }

  /// How many iterations a thread has, if the warps can trade the parts of all at one barrier. What
  /// comes before the reduction then runs twice, so the reduction must not change what that reads.
  std::optional<int64_t> slots_of_one_exchange() const {
    constexpr double most_parts = 2048;
    double slots = 1;
    for (const Dimension &d : outer_)
      slots *= d.bound ? double(d.spread.slots(*d.bound)) : most_parts;
    bool writes = any_stmt({reduction()}, [&](const Stmt &stmt) {
      return stmt.as<Atomic>() || (stmt.as<Store>() && !own_.contains(stmt.get<Store>().memory));
    });
    double parts =
        slots * double(Spread{1, outer_bits_ | across_warps()}.threads() * std::ssize(totals()));
    if (across_warps() == 0 || slots <= 1 || parts > most_parts || writes) return std::nullopt;
    return int64_t(slots);
  }

  Expr own_slot() const {
    Expr slot = index_constant(0);
    for (const Dimension &d : outer_)
      slot = slot * d.spread.slots(d.bound.value_or(0)) + slots_.at(d.variable);
    return slot;
  }

  void allocate_parts(int64_t slots) {
    for (const Memory &total : totals()) {
      parts_.push_back(make_memory(total.name() + "_of_each_warp", total.type(), 3));
      Exprs extents = {index_constant(slots), index_constant(Spread{1, outer_bits_}.threads()),
                       index_constant(Spread{1, across_warps()}.threads())};
      block_.scratch.emplace_back(Allocate{parts_.back(), Scope::Shared, std::move(extents)},
                                  out_.at);
    }
  }

  /// What comes before the reduction. It gives what the cells of a built-in one held.
  Exprs begin_iteration(const Expr &active) {
    for (const Stmt &stmt : in_registers({each_.body.begin(), split()}, outer_bits_)) {
      if (!stmt.as<Load>() || own_.contains(stmt.get<Load>().memory)) {
        out_.emit(stmt);
        continue;
      }
      Load load = stmt.get<Load>();
      load.mask = both(load.mask, active);
      out_.emit(Stmt(std::move(load), stmt.location()));
    }
    Exprs before;
    if (const auto *loop = reduction().as<For>())
      for (const auto &[op, cell] : loop->reductions) {
        before.push_back(out_.load(cell));
        out_.emit(Store{
            cell, {}, make_constant(cell.type().element, identity_of(op, cell.type().element))});
      }
    return before;
  }

  void reduce_in_warp(const Expr &active, const Expr &slot) {
    const auto *custom = reduction().as<Accumulate>();
    part_phases();
    out_.when(active, [&] {
      emit_loops({&inner(), 1}, custom ? in_order(*custom).body : reduction().get<For>().body,
                 outer_bits_ | inner_bits_);
    });
    for (int64_t bit = 1; bit < block_.warp_size; bit *= 2) {
      if (!(inner_bits_ & bit)) continue;
      Exprs upper;
      // Both sides must round alike, and only a built-in combiner is sure to commute to the bit.
      Expr is_upper = custom ? ne(thread_ & bit, 0) : bool_constant(false);
      for (const Memory &total : totals()) {
        Expr own = out_.load(total), theirs = make_variable("theirs", total.type());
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
                out_.load(totals()[i]),
                active & is_first(outer_bits_ | across_warps())});
  }

  void end_iteration(const Expr &active, const Expr &slot, const Exprs &before) {
    if (!parts_.empty()) out_.when(active, [&] { join_warps(slot); });
    for (size_t i = 0; i < before.size(); ++i) {
      const auto &[op, cell] = reduction().get<For>().reductions[i];
      out_.emit(Store{cell, {}, fold(op, {before[i], out_.load(cell)})});
    }
    part_phases();
    out_.when(plan_.writes_fragments ? active : active & is_first(outer_bits_),
              [&] { out_.emit(in_registers({split() + 1, each_.body.end()}, outer_bits_)); });
  }

  void join_warps(const Expr &slot) {
    auto part_of = [&](const Expr &warp) {
      Exprs part;
      for (const Memory &memory : parts_)
        part.push_back(out_.load(memory, {slot, gather_bits(thread_, outer_bits_), warp}));
      return part;
    };
    Exprs first = part_of(index_constant(0));
    for (size_t i = 0; i < first.size(); ++i) out_.emit(Store{totals()[i], {}, first[i]});
    int64_t warps = Spread{1, across_warps()}.threads(), lanes = inner().spread.threads() / warps;
    out_.loop("warp", index_constant(1), index_constant(warps), index_constant(1),
              [&](const Expr &warp) { combine(part_of(warp), has_terms(warp * lanes)); });
  }

  /// The threads of one iteration may touch what the others wrote in an earlier phase.
  void part_phases() {
    if (inner_bits_ != 0) out_.emit(Barrier{.kind = BarrierKind::BeginTile});
  }

  Block::const_iterator split() const {
    return each_.body.begin() + std::ptrdiff_t(plan_.shared_reduction.value_or(0));
  }
  const Stmt &reduction() const { return *split(); }
  int64_t across_warps() const { return inner_bits_ & -block_.warp_size; }
  Expr has_terms(const Expr &place) const { return lt(place * inner().spread.run, inner().extent); }

  std::vector<Memory> totals() const {
    if (const auto *custom = reduction().as<Accumulate>()) return custom->totals;
    std::vector<Memory> cells;
    for (const Reduction &each : reduction().get<For>().reductions) cells.push_back(each.cell);
    return cells;
  }

  /// The author's combiner is spared a part that has no terms.
  void combine(const Exprs &part, const Expr &is_filled) {
    if (const auto *custom = reduction().as<Accumulate>())
      return out_.when(is_filled, [&] {
        for (size_t i = 0; i < part.size(); ++i) out_.emit(Store{custom->terms[i], {}, part[i]});
        out_.emit(clone(ToRegisters(block_, slots_, own_, {}).rewrite(custom->combine)));
      });
    for (size_t i = 0; i < part.size(); ++i) {
      const auto &[op, cell] = reduction().get<For>().reductions[i];
      out_.emit(Store{cell, {}, fold(op, {out_.load(cell), part[i]})});
    }
  }

  Writer &out_;
  const ForEach &each_;
  TileBlock &block_;
  const TilePlan &plan_;
  Expr thread_;
  Dimensions outer_;
  int64_t outer_bits_ = 0, inner_bits_ = 0;
  std::unordered_set<Memory> own_;
  std::vector<Memory> parts_; ///< Each warp's total, for each cell of a reduction that spans warps.
  std::unordered_map<Expr, Expr> rounds_, slots_; ///< By a dimension's variable.
};

/// For any number of threads: they take the iterations in turn.
void deal_in_turn(Writer &out, const ForEach &each, const Launch &launch) {
  Expr count = index_constant(1);
  for (const Expr &extent : each.extents) count = out.let("count", out.times(count, extent));
  out.loop("place", launch.thread, count, thread_count(launch), [&](Expr place) {
    for (size_t d = each.extents.size(); d-- > 0;) {
      out.emit(Let{each.variables[d], d == 0 ? place : place % each.extents[d]});
      place = place / each.extents[d];
    }
    out.emit(each.body);
  });
}

} // namespace

void distribute(Writer &out, const ForEach &each, TileBlock &block) {
  out.emit(Barrier{.kind = BarrierKind::BeginTile});
  if (block.layouts.threads == 0)
    deal_in_turn(out, each, block.launch);
  else
    Distributor(out, each, block).emit();
  out.emit(Barrier{.kind = BarrierKind::EndTile});
}

} // namespace heddle::ir
