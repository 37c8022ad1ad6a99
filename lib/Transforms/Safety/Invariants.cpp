// The Houdini algorithm: guess invariants, assume them all, and drop each that some store may
// break. What is left when none is dropped holds by induction.
#include "Transforms/Safety/Invariants.h"

#include "IR/Fold.h"
#include "IR/Walk.h"
#include "Transforms/Safety/FactWalker.h"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr int max_houdini_rounds = 5;
constexpr size_t max_guesses_per_loop = 32;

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

std::vector<Invariant> guess_invariants(const Stmt &loop,
                                        const std::unordered_set<Memory> &sources) {
  using enum Invariant::Kind;
  std::vector<Invariant> guesses;
  std::unordered_set<Memory> seen, own;
  bool counts_by_one = loop.as<For>() && constant_int(loop.get<For>().step) == 1;
  for_each_block(loop, [&](const Block &body) {
    walk(body, [&](const Stmt &stmt) {
      if (const auto *allocate = stmt.as<Allocate>()) own.insert(allocate->memory);
      const auto *store = stmt.as<Store>();
      if (!store || !store->indices.empty() || guesses.size() >= max_guesses_per_loop) return;
      const Memory &cell = store->memory;
      if (!sources.contains(cell) || own.contains(cell) || !is_integer(store->value.dtype()) ||
          store->value.type().is_vector())
        return;
      if (Expr limit = limit_in(store->value)) guesses.push_back({cell, AtMost, limit});
      if (!seen.insert(cell).second) return;
      guesses.insert(guesses.end(),
                     {{cell, AtLeast}, {cell, AtMost}, {cell, AtLeast, index_constant(0)}});
      if (counts_by_one) guesses.push_back({cell, KeepsPace});
    });
  });
  return guesses;
}

class InvariantProver final : public FactWalker {
public:
  using FactWalker::FactWalker;

  std::unordered_set<const Invariant *> broken;

private:
  void on_obligation(const Invariant &invariant, const Expr &condition) override {
    if (!broken.contains(&invariant) && !facts.prove(condition)) broken.insert(&invariant);
  }
  void on_access(const Access &access) override { assume_in_bounds(access); }
};

} // namespace

IndexSources find_index_sources(const Function &function) {
  IndexSources sources{memories_in_indices(function.body())};
  if (sources.memories.empty()) return sources;
  walk(function.body(), [&](const Stmt &stmt) {
    if (!stmt.as<For>() && !stmt.as<While>()) return;
    if (auto guesses = guess_invariants(stmt, sources.memories); !guesses.empty())
      sources.invariants.emplace(&stmt, std::move(guesses));
  });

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
