// Up to the last shared loop, every thread of a team runs the statements between the loops, so that
// each has their values, but only the first thread stores. After that loop, the first thread runs
// the rest alone.
//
//   local top = -inf                         local top = -inf
//   for j in 0..n reduce(max top)            for j in lane..n step width
//     top = max(top, A[i, j])          =>      part = max(part, A[i, j])
//   B[i] = top                               top = max(top, reduce_in_block(part))
//                                            if lane == 0 { B[i] = top }
#include "Transforms/Gpu/Grids/CooperativeLoops.h"

#include "Analysis/Linear.h"
#include "Analysis/Trips.h"
#include "IR/Effects.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

using Memories = std::unordered_set<Memory>;

/// A loop with fewer iterations than this is not shared.
constexpr int64_t least_shared_trips = 8;
/// The guess for a trip count that only the device knows.
constexpr int64_t guessed_trips = 256;

Memories allocated_in(const Block &block) {
  Memories memories;
  walk(block, [&](const Stmt &stmt) {
    if (const auto *allocate = stmt.as<Allocate>()) memories.insert(allocate->memory);
  });
  return memories;
}

/// What the block does to the memory that all threads of the team see.
ReadWriteSets common_effects(const Block &block, const Memories &own) {
  ReadWriteSets effects = ReadWriteSets::of(block);
  auto is_own = [&](const Memory &memory) { return own.contains(memory); };
  std::erase_if(effects.reads, is_own);
  std::erase_if(effects.writes, is_own);
  return effects;
}

bool can_share(const Stmt &stmt, const Memories &own, Ranges &ranges) {
  const auto *loop = stmt.as<For>();
  if (!loop || !is_independent(loop->kind)) return false;
  if (ranges.of(count_trips(*loop, ranges)).high < least_shared_trips) return false;
  // Each thread would fill only a part of its copy of an array.
  return std::ranges::none_of(ReadWriteSets::of({stmt}).writes, [&](const Memory &memory) {
    return own.contains(memory) &&
           std::ranges::count(loop->reductions, memory, &Reduction::cell) == 0;
  });
}

/// True if every thread of a team may run the statement, with only one of them storing, and all get
/// the same values.
bool can_repeat(const Stmt &stmt, const Memories &own) {
  ReadWriteSets effects = common_effects({stmt}, own);
  auto is_written = [&](const Memory &memory) { return effects.writes.contains(memory); };
  auto runs_once = [](const Stmt &s) {
    return ir::effects(s).external || (s.as<Atomic>() && s.get<Atomic>().variable);
  };
  return std::ranges::none_of(effects.reads, is_written) && !any_stmt({stmt}, runs_once) &&
         !jumps_in({stmt}).any();
}

/// The distance between the elements that neighbouring values of `variable` reach, if it is plain.
uint64_t stride_of(const Exprs &indices, const Expr &variable) {
  for (const auto &[atom, coefficient] : Linear::of(indices.back()).terms)
    if (atom == variable) return coefficient < 0 ? -uint64_t(coefficient) : coefficient;
  return UINT64_MAX;
}

/// How many more of the loop's accesses are coalesced if a team shares each row than if one thread
/// runs it.
int gain_of_sharing(const For &loop, const Expr &row, Dependents &of_row, const Memories &own) {
  Dependents of_column({loop.variable}, loop.body);
  int gain = 0;
  for_each_access(loop.body, [&](const Access &access) {
    if (access.is_hint() || own.contains(access.memory)) return;
    const Exprs &indices = access.indices;
    if (!of_row.contains_any(indices) || !of_column.contains_any(indices)) return;
    uint64_t along = stride_of(indices, loop.variable), across = stride_of(indices, row);
    gain += along < across ? 1 : across != UINT64_MAX ? -1 : 0;
  });
  return gain;
}

/// Masks the writes to all memory but `own`.
class LeaderWrites final : public Rewriter {
public:
  LeaderWrites(const Memories &own, Expr leads) : own_(own), leads_(std::move(leads)) {}

private:
  void visit(const Stmt &stmt) override {
    bool is_common = any_access(stmt, [&](const Access &access) {
      return (access.writes() || access.is_atomic()) && !own_.contains(access.memory);
    });
    is_common ? emit(masked_by(stmt, leads_)) : Rewriter::visit(stmt);
  }

  const Memories &own_;
  Expr leads_;
};

class TeamWriter {
public:
  TeamWriter(Writer &out, Threads &threads, const Team &team, const Block &body, const Expr &live)
      : out_(out), threads_(threads), team_(team), body_(body), live_(live),
        own_(allocated_in(body)), width_(out.let("width", 1 << team.bits)),
        lane_(out.let("lane", threads.thread & (width_ - 1))), leads_(eq(lane_, 0)) {}

  void run(const std::vector<Memory> &parts) {
    Memories unshared = own_;
    unshared.insert(parts.begin(), parts.end());
    ReadWriteSets since_barrier;
    auto order = [&](const Block &next) {
      ReadWriteSets effects = common_effects(next, unshared);
      if (since_barrier.conflict_with(effects)) {
        out_.emit(Barrier{});
        since_barrier = {};
      }
      since_barrier.add(effects);
    };

    size_t end = team_.shared.back() + 1;
    for (size_t i = 0; i < end; ++i) {
      if (body_[i].as<Prefetch>()) continue;
      order({body_[i]});
      if (std::ranges::binary_search(team_.shared, i))
        share(body_[i].get<For>());
      else
        repeat(body_[i]);
    }
    Block rest(body_.begin() + ptrdiff_t(end), body_.end());
    if (rest.empty()) return;
    order(rest);
    out_.when(live_ & leads_, [&] { out_.iteration(rest); });
  }

private:
  void repeat(const Stmt &stmt) {
    const auto *store = stmt.as<Store>();
    if (store && store->indices.empty() && !store->mask && own_.contains(store->memory)) {
      filled_.insert(store->memory);
      out_.emit(stmt);
    } else if (const auto *load = stmt.as<Load>(); load && !filled_.contains(load->memory)) {
      Load masked = *load;
      masked.mask = both(live_, load->mask);
      out_.emit(Stmt(std::move(masked), stmt.location()));
    } else if (load || stmt.as<Let>() || stmt.as<Allocate>()) {
      out_.emit(stmt);
    } else {
      Block masked = LeaderWrites(own_, leads_).rewrite(Block{stmt});
      out_.when(live_, [&] { out_.emit(masked); });
    }
  }

  void share(const For &loop) {
    std::vector<Reduction> joined, own = loop.reductions;
    std::vector<std::pair<Memory, Memory>> parts;
    for (Reduction &reduction : own) {
      if (!own_.contains(reduction.cell)) continue; // The whole grid joins that one.
      joined.push_back(reduction);
      parts.emplace_back(reduction.cell, make_part(out_, reduction));
      reduction.cell = parts.back().second;
    }
    out_.when(live_, [&] {
      Expr count = out_.let("count", count_trips(loop, out_.ranges));
      out_.loop(
          loop.variable.name(), lane_, count, width_,
          [&](const Expr &trip) {
            out_.emit(Let{loop.variable, loop.begin + trip * loop.step});
            out_.emit(with_memories(loop.body, parts));
          },
          Loop::Serial, float_sums(own));
    });
    for (size_t i = 0; i < joined.size(); ++i) {
      const auto &[op, cell] = joined[i];
      Expr total = reduce_in_block(out_, threads_, op, out_.emit_load(parts[i].second), team_.bits);
      Expr old = make_variable(cell.name(), cell.type());
      repeat(Stmt(Load{old, cell}, out_.location()));
      repeat(Stmt(Store{cell, {}, fold(op, {old, total})}, out_.location()));
    }
  }

  Writer &out_;
  Threads &threads_;
  const Team &team_;
  const Block &body_;
  Expr live_;
  Memories own_;
  Expr width_, lane_, leads_;
  Memories filled_; ///< The cells that even a team with no iteration has stored to.
};

} // namespace

std::optional<Team> plan_team(Writer &host, const Nest &nest, int max_bits, bool is_fixed) {
  Memories own = allocated_in(nest.body), unshared = own;
  for (const Reduction &reduction : nest.reductions()) unshared.insert(reduction.cell);
  Team team;
  for (size_t i = 0; i < nest.body.size(); ++i) {
    if (can_share(nest.body[i], own, host.ranges))
      team.shared.push_back(i);
    else if (!can_repeat(nest.body[i], unshared))
      break;
  }
  if (team.shared.empty()) return std::nullopt;

  const Expr &row = nest.loops.back()->variable;
  Dependents of_row({row}, nest.body);
  int gain = 0;
  for (size_t i : team.shared) gain += gain_of_sharing(nest.body[i].get<For>(), row, of_row, own);
  if (gain <= 0) return std::nullopt;

  team.bits = index_constant(max_bits);
  if (is_fixed) return team;

  Expr longest;
  for (size_t i : team.shared) {
    Expr trips = count_trips(nest.body[i].get<For>(), host.ranges);
    if (!nest.is_invariant(trips)) trips = index_constant(guessed_trips);
    longest = host.let("longest", longest ? max(longest, trips) : trips);
  }
  // A thread needs eight iterations to pay for the block reduction, and eight threads fill a sector
  // of memory.
  Expr bits = host.let("bits", bits_for(longest));
  team.bits = host.let("team_bits", min(min(bits, max(bits - 3, 3)), max_bits));
  return team;
}

void emit_team(Writer &out, Threads &threads, const Team &team, const Block &body, const Expr &live,
               const std::vector<Memory> &parts) {
  TeamWriter(out, threads, team, body, live).run(parts);
}

} // namespace heddle::ir
