#include "Transforms/Cpu/Vectorize/Unmask.h"

#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// The stores that may move to the end of an arm: the last access to each array, if it is a plain
/// store and nothing after it can observe the delay.
std::vector<Stmt *> last_stores(Block &arm) {
  std::vector<Stmt *> found;
  std::unordered_set<Memory> touched;
  for (auto stmt = arm.rbegin(); stmt != arm.rend(); ++stmt) {
    Block own = {*stmt};
    Effects all = effects(own);
    if (all.has_side_effects() || all.atomic || all.convergent || jumps_in(own).any()) break;
    const auto *store = stmt->as<Store>();
    if (store && !store->indices.empty() && !store->mask && !touched.contains(store->memory) &&
        !store->value.type().is_vector())
      found.push_back(&*stmt);
    for_each_access(own, [&](const Access &access) { touched.insert(access.memory); });
  }
  return found;
}

class StoreMerger final : public Rewriter {
  void visit(const Stmt &stmt) override {
    const auto *old = stmt.as<If>();
    if (!old || old->else_body.empty()) return Rewriter::visit(stmt);
    If branch{old->condition, rewrite(old->then_body), rewrite(old->else_body)};
    std::vector<Stmt *> others = last_stores(branch.else_body);
    std::vector<std::pair<Stmt, Memory>> merged;
    for (Stmt *one : last_stores(branch.then_body)) {
      Store store = one->get<Store>();
      auto other = std::ranges::find_if(others, [&](const Stmt *each) {
        return each->get<Store>().memory == store.memory &&
               each->get<Store>().indices == store.indices;
      });
      if (other == others.end()) continue;
      Memory cell = emit_cell(store.memory.name(), int_constant(store.value.dtype(), 0));
      merged.emplace_back(*one, cell);
      for (Stmt *each : {one, *other})
        *each = Stmt(Store{cell, {}, each->get<Store>().value}, each->location());
    }
    emit(std::move(branch));
    for (const auto &[model, cell] : merged) {
      Store store = model.get<Store>();
      store.value = emit_load(cell);
      emit(Stmt(std::move(store), model.location()));
    }
  }
};

/// Only what holds in inactive lanes too may be assumed: the loop's bounds, and those of the inner
/// loops that all lanes count alike.
class SafeLoadFinder {
public:
  SafeLoadFinder(const Uniformity &uniformity, const Interface &interface, Facts &facts)
      : uniformity_(uniformity), interface_(interface), facts_(facts) {}

  std::unordered_set<const Stmt *> found;

  void visit(const Block &block, bool is_masked) {
    is_masked |= uniformity_.has_divergent_jump(block);
    size_t reached_before = reached_.size();
    for (const Stmt &stmt : block) {
      if (stmt.as<Let>()) facts_.assume(stmt);
      if (const auto *load = stmt.as<Load>()) {
        if (!is_masked)
          note_reached(*load);
        else if (is_safe(*load))
          found.insert(&stmt);
      }
      const auto *loop = stmt.as<For>();
      if (loop && (uniformity_.varies(loop->variable) || uniformity_.varies(loop->end))) continue;
      Facts::Scope scope(facts_);
      if (loop) facts_.assume(stmt);
      for_each_block(
          stmt, [&](const Block &inner) { visit(inner, is_masked || uniformity_.diverges(stmt)); });
    }
    reached_.resize(reached_before);
  }

private:
  void note_reached(const Load &load) {
    Exprs extents = load.mask ? Exprs() : read_only_extents(load.memory);
    for (size_t d = 0; d < extents.size(); ++d) reached_.emplace_back(load.indices[d], extents[d]);
  }

  bool is_safe(const Load &load) {
    Exprs extents = read_only_extents(load.memory);
    if (extents.empty() || load.mask) return false;
    for (size_t d = 0; d < extents.size(); ++d)
      if (std::ranges::count(reached_, std::pair(load.indices[d], extents[d])) == 0 &&
          !facts_.prove(le(0, load.indices[d]) & lt(load.indices[d], extents[d])))
        return false;
    return true;
  }

  Exprs read_only_extents(const Memory &memory) const {
    for (const Parameter &parameter : interface_.parameters)
      if (parameter.memory == memory && parameter.kind == Parameter::Kind::Input)
        return parameter.extents;
    auto table = std::ranges::find(interface_.tables, memory, &Table::memory);
    return table == interface_.tables.end() ? Exprs() : Exprs{table->length()};
  }

  const Uniformity &uniformity_;
  const Interface &interface_;
  Facts &facts_;
  /// The indices that all lanes have used by now, each with the extent that it is so known to fit.
  std::vector<std::pair<Expr, Expr>> reached_;
};

} // namespace

Block merge_stores(const Block &body) {
  auto has_two_arms = [](const Stmt &stmt) {
    return stmt.as<If>() && !stmt.get<If>().else_body.empty();
  };
  return any_stmt(body, has_two_arms) ? StoreMerger().rewrite(body) : body;
}

std::unordered_set<const Stmt *> find_safe_loads(const For &loop, const Uniformity &uniformity,
                                                 const Interface &interface, Facts &facts) {
  SafeLoadFinder finder(uniformity, interface, facts);
  finder.visit(loop.body, false);
  return std::move(finder.found);
}

} // namespace heddle::ir
