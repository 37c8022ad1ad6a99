// If-conversion. On SIMD lanes both arms would run anyway, and one select replaces two masked
// stores, of which the second waits for the first.
//
//   if odd { store a = 3 * a + 1 } else { store a = a >> 1 }
//   =>  store a = select(odd, 3 * a + 1, a >> 1)
#include "IR/Fold.h"
#include "IR/OpTable.h"
#include "IR/Walk.h"
#include "Transforms/Scalar/Simplify/Simplifier.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// In cycles, for both arms and their statements: less than a mispredicted branch costs.
constexpr int max_cost = 16;

bool stores_to(const Block &arm, const Memory &cell) {
  return std::ranges::any_of(
      arm, [&](const Stmt &stmt) { return stmt.as<Store>() && stmt.get<Store>().memory == cell; });
}

bool allocates(const Block &arm, const Memory &cell) {
  return std::ranges::any_of(arm, [&](const Stmt &stmt) {
    return stmt.as<Allocate>() && stmt.get<Allocate>().memory == cell;
  });
}

} // namespace

bool Simplifier::is_convertible(const If &branch, int first_new) const {
  // A hint says that the branch is easy to predict.
  const Expr &condition = branch.condition;
  if ((condition.is(Op::Not) ? condition[0] : condition).is(Op::Likely)) return false;
  if (branch.then_body.size() + branch.else_body.size() > 2 * size_t(max_cost)) return false;

  auto is_readable = [&](const Memory &memory) {
    const Cell *cell = cells_.find(memory);
    return cell && cell->initialised;
  };
  int cost = 0;
  Exprs pending, counted;
  for (const Block *arm : {&branch.then_body, &branch.else_body}) {
    const Block &other = arm == &branch.then_body ? branch.else_body : branch.then_body;
    for (const Stmt &stmt : *arm) {
      if (const auto *load = stmt.as<Load>()) {
        if (load->mask || !is_readable(load->memory)) return false;
        if (load->variable.type() != load->memory.type()) return false;
      } else if (const auto *store = stmt.as<Store>()) {
        const Memory &cell = store->memory;
        if (store->mask || store->value.type() != cell.type()) return false;
        if (allocates(*arm, cell)) continue;
        if (!is_readable(cell) && !(cells_.find(cell) && stores_to(other, cell))) return false;
        pending.push_back(store->value);
        ++cost;
      } else if (!stmt.as<Allocate>() || !is_cell(stmt.get<Allocate>())) {
        return false;
      }
    }
  }

  while (!pending.empty() && cost <= max_cost) {
    Expr e = std::move(pending.back());
    pending.pop_back();
    if (!is_operation(e) || algebra_.number_of(e) < first_new || std::ranges::count(counted, e))
      continue;
    cost += info(e.op()).cost;
    pending.insert(pending.end(), e.operands().begin(), e.operands().end());
    counted.push_back(e);
  }
  return cost <= max_cost;
}

Expr Simplifier::read_after(const Assignments &assignments, const Memory &cell) {
  for (auto last = assignments.rbegin(); last != assignments.rend(); ++last)
    if (last->first == cell) return last->second;
  return read(cell);
}

/// The cells that the arm allocates are left out: its stores to them have been forwarded.
Simplifier::Assignments Simplifier::hoist(const Block &arm) {
  Assignments assignments;
  for (const Stmt &stmt : arm) {
    if (const auto *load = stmt.as<Load>())
      replace(load->variable, read_after(assignments, load->memory));
    if (const auto *store = stmt.as<Store>(); store && !allocates(arm, store->memory))
      assignments.emplace_back(store->memory, rewrite(store->value));
  }
  return assignments;
}

bool Simplifier::convert_to_selects(const If &branch, int first_new) {
  if (!is_convertible(branch, first_new)) return false;
  Assignments taken = hoist(branch.then_body), otherwise = hoist(branch.else_body);
  Assignments merged;
  for (const Assignments *arm : {&taken, &otherwise})
    for (const auto &[cell, value] : *arm) {
      Expr if_true = read_after(taken, cell), if_false = read_after(otherwise, cell);
      merged.emplace_back(cell, finish(select(branch.condition, if_true, if_false)));
    }
  for (const auto &[cell, value] : merged) assign(cell, value);
  return true;
}

} // namespace heddle::ir
