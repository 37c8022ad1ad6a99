#include "Analysis/Accumulators.h"

#include "IR/Fold.h"
#include "IR/Walk.h"

#include <unordered_map>

namespace heddle::ir {
namespace {

/// Starts from all cells of integer vectors, and drops each one whose lanes are observed.
class AccumulatorSearch {
public:
  std::unordered_set<Memory> cells;

  void visit(const Stmt &stmt) {
    const auto *store = stmt.as<Store>();
    if (store && !store->mask && cells.contains(store->memory))
      return use_sum(store->value, store->memory);
    if (const auto *load = stmt.as<Load>(); load && !load->mask && cells.contains(load->memory)) {
      sources_.emplace(load->variable, load->memory);
      return;
    }
    for_each_access(stmt, [&](const Access &access) { cells.erase(access.memory); });
    for_each_use(stmt, [&](const Expr &e) { use_lanes(e); });
  }

private:
  /// Only the sum of the lanes of `e` matters. It is stored to `cell`, or reduced if that is
  /// absent.
  void use_sum(const Expr &e, const Memory &cell) {
    int budget = 256; // Shared operands could make the walk exponential.
    for (Exprs pending = {e}; !pending.empty(); --budget) {
      Expr next = std::move(pending.back());
      pending.pop_back();
      auto source = sources_.find(next);
      if (source != sources_.end() && (!cell || source->second == cell)) continue;
      if (budget > 0 && (next.is(Op::Add) || next.is(Op::Sub))) {
        pending.insert(pending.end(), {next[0], next[1]});
      } else if (auto update = budget > 0 ? as_masked_update(next) : std::nullopt) {
        use_lanes(update->condition);
        use_lanes(update->term);
        pending.push_back(update->total);
      } else {
        use_lanes(next);
      }
    }
  }

  void use_lanes(const Expr &e) {
    if (!seen_.insert(e).second) return;
    if (auto source = sources_.find(e); source != sources_.end()) cells.erase(source->second);
    if (e.is(Op::ReduceAdd)) return use_sum(e[0], {});
    for (const Expr &operand : e.operands()) use_lanes(operand);
  }

  std::unordered_map<Expr, Memory> sources_; ///< The cell that each variable was loaded from.
  std::unordered_set<Expr> seen_;
};

} // namespace

std::optional<MaskedUpdate> as_masked_update(const Expr &e) {
  if (!e.is(Op::Select)) return std::nullopt;
  for (int arm : {1, 2}) {
    const Expr &updated = e[arm], &total = e[3 - arm];
    for (int side : {0, 1})
      if ((updated.is(Op::Add) || (updated.is(Op::Sub) && side == 0)) && updated[side] == total)
        return MaskedUpdate{arm == 1 ? e[0] : ~e[0], total, updated[1 - side], updated.is(Op::Sub)};
  }
  return std::nullopt;
}

std::unordered_set<Memory> find_sum_accumulators(const Block &body) {
  AccumulatorSearch search;
  walk(body, [&](const Stmt &stmt) {
    const auto *allocate = stmt.as<Allocate>();
    if (!allocate || !is_cell(*allocate)) return;
    Type type = allocate->memory.type();
    if (type.is_vector() && is_integer(type.element)) search.cells.insert(allocate->memory);
  });
  if (!search.cells.empty()) walk(body, [&](const Stmt &stmt) { search.visit(stmt); });
  return std::move(search.cells);
}

} // namespace heddle::ir
