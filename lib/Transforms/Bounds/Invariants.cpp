// The Houdini algorithm: guess invariants, assume them all, and drop each that some store may
// break. What is left when none is dropped holds by induction.
#include "Transforms/Bounds/Invariants.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Walk.h"
#include "Transforms/Bounds/FactWalker.h"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr int max_houdini_rounds = 8;
constexpr size_t max_cells_per_loop = 8;
/// Each store is tested against the guesses of all loops around it, so only the innermost have any.
constexpr int max_nest_depth = 4;

/// The backward slice of all indices, without control dependences.
std::unordered_set<Memory> memories_in_indices(const Block &body) {
  std::unordered_multimap<const void *, Expr> inputs;
  std::unordered_map<Expr, Memory> loaded_from;
  Exprs pending;
  walk(body, [&](const Stmt &stmt) {
    if (const auto *let = stmt.as<Let>()) inputs.emplace(let->variable.get(), let->value);
    if (const auto *load = stmt.as<Load>()) loaded_from.emplace(load->variable, load->memory);
    if (const auto *store = stmt.as<Store>(); store && store->indices.empty())
      inputs.emplace(store->memory.get(), store->value);
    for (const Counter &counter : counters_of(stmt))
      for (const Expr &bound : {counter.begin, counter.end})
        inputs.emplace(counter.variable.get(), bound);
    for_each_access(stmt, [&](const Access &access) {
      if (!access.is_hint())
        pending.insert(pending.end(), access.indices.begin(), access.indices.end());
    });
  });

  std::unordered_set<Memory> memories;
  auto follow = [&](const void *symbol) {
    for (auto [input, last] = inputs.equal_range(symbol); input != last; ++input)
      pending.push_back(input->second);
  };
  ExprWalker walker([&](const Expr &e) {
    if (!is_variable(e) || is_float(e.dtype())) return;
    follow(e.get());
    if (auto load = loaded_from.find(e);
        load != loaded_from.end() && memories.insert(load->second).second)
      follow(load->second.get());
  });
  while (!pending.empty()) {
    Expr next = std::move(pending.back());
    pending.pop_back();
    walker.visit(next);
  }
  return memories;
}

/// The `m` of a value such as `x & m`, `x % m` or `min(x, m)`, as an inclusive bound.
Expr limit_in(const Expr &value) {
  if (value.is(Op::Cast) && is_integer(value[0].dtype())) return limit_in(value[0]);
  if (value.is(Op::And) || value.is(Op::Min)) return cast(i64, value[1]);
  return value.is(Op::Rem) ? cast(i64, value[1]) - 1 : Expr();
}

/// The stores of one loop to one cell from outside it.
struct Updates {
  Memory cell;
  std::vector<int64_t> steps; ///< Of those that add a constant.
  Exprs others;               ///< The values of the rest.
};

std::vector<Updates> updates_in(const Block &body, const std::unordered_set<Memory> &sources) {
  std::vector<Updates> all;
  std::unordered_set<Memory> own;
  std::unordered_map<Expr, Memory> loaded_from;
  walk(body, [&](const Stmt &stmt) {
    if (const auto *allocate = stmt.as<Allocate>()) own.insert(allocate->memory);
    if (const auto *load = stmt.as<Load>()) loaded_from.emplace(load->variable, load->memory);
    const auto *store = stmt.as<Store>();
    if (!store || !store->indices.empty() || !sources.contains(store->memory) ||
        own.contains(store->memory) || !is_integer(store->value.dtype()) ||
        store->value.type().is_vector())
      return;
    auto updates = std::ranges::find(all, store->memory, &Updates::cell);
    if (updates == all.end() && all.size() == max_cells_per_loop) return;
    if (updates == all.end()) updates = all.insert(all.end(), {store->memory});
    Linear sum = Linear::of(store->value);
    if (sum.terms.size() == 1 && sum.terms[0].coefficient == 1 &&
        loaded_from[sum.terms[0].atom] == store->memory)
      updates->steps.push_back(sum.constant);
    else
      updates->others.push_back(store->value);
  });
  return all;
}

/// A while loop such as a decoder tests how far it has read, and writes no faster than it reads.
/// This gives the cell that it tests, if there may be one.
Memory pace_setter(const Block &body, const std::vector<Updates> &all) {
  if (all.size() < 2 || jumps_in(body).continues || any_stmt(body, is_loop)) return {};
  std::unordered_map<Expr, Memory> loaded_from;
  for (const Stmt &stmt : body) {
    if (const auto *load = stmt.as<Load>()) loaded_from.emplace(load->variable, load->memory);
    const auto *exit = stmt.as<If>();
    if (!exit || !ends_in_jump(exit->then_body)) continue;
    Memory found;
    bool compares = false;
    ExprWalker([&](const Expr &e) {
      compares = compares || e.is(Op::Lt) || e.is(Op::Le);
      auto updates = std::ranges::find(all, loaded_from[e], &Updates::cell);
      if (updates != all.end() && updates->others.empty() && std::ranges::min(updates->steps) > 0)
        found = updates->cell;
    }).visit(exit->condition);
    if (found && compares) return found;
  }
  return {};
}

/// Each guess costs proofs, so it leaves out those that are plainly false or useless.
std::vector<Invariant> guess_invariants(const Stmt &loop, const std::unordered_set<Memory> &sources,
                                        Ranges &ranges) {
  using enum Invariant::Kind;
  const auto *counted = loop.as<For>();
  const Block &body = counted ? counted->body : loop.get<While>().body;
  std::vector<Updates> all = updates_in(body, sources);
  // A bound on one side saves nothing, unless a comparison gives the other.
  bool compares = false;
  if (!all.empty())
    ExprWalker([&](const Expr &e) {
      compares |= (e.is(Op::Lt) || e.is(Op::Le)) && is_integer(e[0].dtype());
    }).visit(body);

  std::vector<Invariant> guesses;
  Memory setter = counted ? Memory() : pace_setter(body, all);
  if (setter) guesses.push_back({setter, Rises});
  bool is_paced = counted ? constant_int(counted->step) == 1 : bool(setter);
  for (const auto &[cell, steps, others] : all) {
    // A negative mask confines nothing. `size - 1` is spared this weaker guess, since an access to
    // its array shows that it is not negative.
    if (!others.empty() && others[0].is(Op::And) && ranges.of(others[0][1]).low < -1) {
      auto [low, high] = bounds_under_mask(others[0][1]);
      guesses.insert(guesses.end(), {{cell, AtLeast, low}, {cell, AtMost, high}});
      continue;
    }
    Expr limit = others.empty() ? Expr() : limit_in(others[0]);
    bool rises = std::ranges::any_of(steps, [](int64_t step) { return step > 0; });
    bool falls = std::ranges::any_of(steps, [](int64_t step) { return step < 0; });
    bool keeps_pace = is_paced && cell != setter && others.empty() && std::ranges::max(steps) == 1;
    if (limit) guesses.push_back({cell, AtMost, limit});
    if (keeps_pace) guesses.push_back({cell, KeepsPace});
    if (!limit && !keeps_pace && !compares) continue;
    if (!others.empty()) guesses.push_back({cell, AtLeast, index_constant(0)});
    if (!limit && !falls) guesses.push_back({cell, AtLeast});
    if (!limit && !rises) guesses.push_back({cell, AtMost});
  }
  return guesses;
}

/// Gives the depth of the block's deepest nest of loops.
int guess_in(const Block &block, IndexSources &sources, Ranges &ranges) {
  int deepest = 0;
  for (const Stmt &stmt : block) {
    int depth = 0;
    for_each_block(stmt, [&](const Block &inner) {
      depth = std::max(depth, guess_in(inner, sources, ranges));
    });
    if ((stmt.as<For>() || stmt.as<While>()) && ++depth <= max_nest_depth)
      if (auto guesses = guess_invariants(stmt, sources.memories, ranges); !guesses.empty())
        sources.invariants.emplace(&stmt, std::move(guesses));
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

class InvariantProver final : public FactWalker {
public:
  using FactWalker::FactWalker;

  std::unordered_set<const Invariant *> broken;

private:
  void on_obligation(const Invariant &invariant, const Expr &condition) override {
    // Once one is broken there will be another round, so the slow proofs can wait for it.
    if (broken.empty() ? !facts.prove(condition) : facts.has_counterexample(condition))
      broken.insert(&invariant);
  }
  void on_access(const Access &access) override { assume_in_bounds(access); }
};

} // namespace

std::pair<Expr, Expr> bounds_under_mask(const Expr &mask) {
  return {cast(i64, mask) & INT64_MIN, cast(i64, mask) & INT64_MAX};
}

IndexSources find_index_sources(const Function &function) {
  IndexSources sources{memories_in_indices(function.body())};
  if (sources.memories.empty()) return sources;
  Ranges ranges(*function.interface());
  guess_in(function.body(), sources, ranges);

  for (int round = 0; round < max_houdini_rounds && !sources.invariants.empty(); ++round) {
    InvariantProver prover(function, sources);
    prover.rewrite(function.body());
    if (prover.broken.empty()) return sources;
    decltype(sources.invariants) kept;
    for (const auto &[loop, guesses] : sources.invariants)
      for (const Invariant &guess : guesses)
        if (!prover.broken.contains(&guess)) kept[loop].push_back(guess);
    sources.invariants = std::move(kept);
  }
  sources.invariants.clear();
  return sources;
}

} // namespace heddle::ir
