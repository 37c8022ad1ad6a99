#include "Analysis/Accumulators.h"

#include "IR/Fold.h"
#include "IR/Walk.h"

namespace heddle::ir {
namespace {

/// Starts from all cells of the right types, and drops each one whose lanes are observed.
class AccumulatorSearch {
public:
  Accumulators found;

  void visit(const Stmt &stmt) {
    auto &[cells, sources] = found;
    const auto *store = stmt.as<Store>();
    if (store && !store->mask && cells.contains(store->memory))
      return use_total(store->value, store->memory);
    if (const auto *load = stmt.as<Load>(); load && !load->mask && cells.contains(load->memory)) {
      sources.emplace(load->variable, load->memory);
      return;
    }
    for_each_access(stmt, [&](const Access &access) { found.cells.erase(access.memory); });
    for_each_use(stmt, [&](const Expr &e) { use_lanes(e); });
  }

private:
  /// Only the total of the lanes of `e` matters. It is stored to `cell`, or reduced if that is
  /// absent.
  void use_total(const Expr &e, const Memory &cell) {
    bool is_sum = is_integer(e.dtype());
    int budget = 256; // Shared operands could make the walk exponential.
    for (Exprs pending = {e}; !pending.empty(); --budget) {
      Expr next = std::move(pending.back());
      pending.pop_back();
      if (cell ? found.is_loaded_from(next, cell) : found.sources.contains(next)) continue;
      if (budget > 0 && (is_sum ? next.is(Op::Add) || next.is(Op::Sub) : next.is(Op::Max))) {
        pending.insert(pending.end(), {next[0], next[1]});
      } else if (auto update = budget > 0 && is_sum ? as_masked_update(next) : std::nullopt) {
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
    if (auto source = found.sources.find(e); source != found.sources.end())
      found.cells.erase(source->second);
    if (e.is(is_integer(e.dtype()) ? Op::ReduceAdd : Op::ReduceMax)) return use_total(e[0], {});
    for (const Expr &operand : e.operands()) use_lanes(operand);
  }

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

Accumulators find_accumulators(const Block &body) {
  AccumulatorSearch search;
  walk(body, [&](const Stmt &stmt) {
    const auto *allocate = stmt.as<Allocate>();
    if (!allocate || !is_cell(*allocate) || !allocate->memory.type().is_vector()) return;
    DType type = allocate->memory.type().element;
    if (is_integer(type) || type == f32 || type == f64) search.found.cells.insert(allocate->memory);
  });
  if (!search.found.cells.empty()) walk(body, [&](const Stmt &stmt) { search.visit(stmt); });
  return std::move(search.found);
}

} // namespace heddle::ir
