#include "Transforms/Cpu/Vectorize/OuterTotals.h"

#include "IR/Dependents.h"
#include "IR/Loops.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// The statements of the block that access the cell, at any depth.
Block accesses_to(const Memory &cell, std::span<const Stmt> block) {
  Block found;
  for (const Stmt &stmt : block)
    if (any_access(Block{stmt}, [&](const Access &access) { return access.memory == cell; }))
      found.push_back(stmt);
  return found;
}

bool allocates(const Block &block, const Memory &cell) {
  return std::ranges::any_of(block, [&](const Stmt &stmt) {
    return stmt.as<Allocate>() && stmt.get<Allocate>().memory == cell;
  });
}

/// The operands of a tree of `op`s. A vast tree is not taken apart in full.
Exprs terms_of(Op op, const Expr &tree) {
  constexpr size_t max_terms = 64;
  Exprs terms = {tree};
  for (size_t i = 0; i < terms.size() && terms.size() < max_terms;) {
    if (Expr term = terms[i]; term.is(op)) {
      terms[i] = term[0];
      terms.push_back(term[1]);
    } else {
      ++i;
    }
  }
  return terms;
}

/// The store that combines what `load` gives with other terms, if nothing else in `body` uses it.
const Stmt *only_use_as_term(const Stmt &load, Op op, const Block &body) {
  if (!load.as<Load>() || load.get<Load>().mask) return nullptr;
  const Expr &value = load.get<Load>().variable;
  Dependents dependents({value});
  std::vector<const Stmt *> users;
  walk(body, [&](const Stmt &stmt) {
    if (dependents.are_used_by(stmt)) users.push_back(&stmt);
  });
  const auto *store = users.size() == 1 ? users[0]->as<Store>() : nullptr;
  if (!store || store->mask || !store->indices.empty()) return nullptr;
  Exprs terms = terms_of(op, store->value);
  std::erase_if(terms, [&](const Expr &term) { return !dependents.contains(term); });
  return terms == Exprs{value} ? users[0] : nullptr;
}

Memory outer_total(const Block &body, std::span<const Stmt> after_inner, const Reduction &inner) {
  const auto &[op, cell] = inner;
  bool is_exact = !is_float(cell.type().element) || op == Op::Min || op == Op::Max;
  Block reads = accesses_to(cell, after_inner);
  if (!is_exact || !allocates(body, cell) || reads.size() != 1) return {};
  const Stmt *update = only_use_as_term(reads[0], op, body);
  if (!update) return {};

  const Memory &total = update->get<Store>().memory;
  Block accesses = accesses_to(total, body);
  bool only_accumulates = accesses.size() == 2 && accesses[1] == *update &&
                          only_use_as_term(accesses[0], op, body) == update;
  return only_accumulates && !allocates(body, total) ? total : Memory();
}

} // namespace

std::optional<std::vector<Reduction>> outer_totals(const Stmt &outer, const Stmt &inner,
                                                   const std::vector<Reduction> &reductions) {
  // Each inner loop searches the whole body, which must not take quadratic time.
  constexpr size_t max_statements = 64;
  const auto *loop = outer.as<For>();
  if (!loop || is_independent(loop->kind) || loop->body.size() > max_statements ||
      reductions.empty())
    return std::nullopt;
  auto place = std::ranges::find(loop->body, inner);
  if (place == loop->body.end() || jumps_in(loop->body).any()) return std::nullopt;
  std::vector<Reduction> totals;
  for (const Reduction &each : reductions) {
    Memory total = outer_total(loop->body, {place + 1, loop->body.end()}, each);
    if (!total) return std::nullopt;
    totals.push_back({each.op, total});
  }
  return totals;
}

} // namespace heddle::ir
