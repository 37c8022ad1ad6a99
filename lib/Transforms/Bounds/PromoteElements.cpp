// promote-elements: keeps in a cell an element that each iteration of a checked loop updates.
//
// A back end does that for other loops. It cannot once a bounds check may end the loop before the
// first update, since it does not know that a failed call's outputs are unspecified.
//
//   for j in a..b                       if a < b
//     require k[j] < n else ...           load sum = y[i] mask i < rows
//     y[i] += x[k[j]]             =>      for j in a..b: require ...; sum += x[k[j]]
//                                         store y[i] = sum
#include "IR/BoundsChecks.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"

#include <algorithm>
#include <unordered_map>

namespace heddle::ir {
namespace {

constexpr size_t max_promoted = 8;

/// True for a serial innermost loop that only a bounds check can cut short, and one may.
bool is_checked_inner_loop(const Stmt &stmt) {
  auto is_obstacle = [](const Stmt &inner) {
    Effects own = effects(inner);
    return (is_loop(inner) && !only_checks_bounds(inner)) || is_jump(inner) || own.atomic ||
           own.convergent || has_ordered_effect(inner) || inner.as<Launch>() || inner.as<Task>();
  };
  const auto *loop = stmt.as<For>();
  return loop && !is_independent(loop->kind) && !any_stmt(loop->body, is_obstacle) &&
         any_stmt(loop->body, is_bounds_check);
}

/// Moves all accesses of some arrays to cells.
class Redirector final : public Rewriter {
public:
  explicit Redirector(const std::unordered_map<Memory, Memory> &cells) : cells_(cells) {}

private:
  void visit(const Stmt &stmt) override {
    if (!any_access(stmt, [&](const Access &access) { return cells_.contains(access.memory); }))
      return Rewriter::visit(stmt);
    emit(with_accesses(stmt, [&](Memory &memory, Exprs &indices) {
      memory = cells_.at(memory);
      indices.clear();
    }));
  }

  const std::unordered_map<Memory, Memory> &cells_;
};

class ElementPromoter final : public Rewriter {
public:
  explicit ElementPromoter(const Interface &interface) {
    for (const Parameter &parameter : interface.parameters)
      if (parameter.kind == Parameter::Kind::Output) extents_[parameter.memory] = parameter.extents;
  }

private:
  void visit(const Stmt &stmt) override {
    if (const auto *array = stmt.as<Allocate>(); array && !is_cell(*array))
      extents_[array->memory] = array->extents;
    if (!is_checked_inner_loop(stmt)) return Rewriter::visit(stmt);
    const For &loop = stmt.get<For>();
    std::vector<const Store *> updates = find_updates(loop);
    if (updates.empty()) return emit(stmt);

    emit(If{ne(trip_count(loop.begin, loop.end, loop.step), 0), build([&] {
              std::unordered_map<Memory, Memory> cells;
              for (const Store *update : updates)
                cells[update->memory] = emit_cell(update->memory.name(), load_if_inside(*update));
              emit(Redirector(cells).rewrite(Block{stmt}));
              for (const Store *update : updates)
                emit(Store{update->memory, update->indices, emit_load(cells[update->memory])});
            })});
  }

  /// The stores of every iteration to an element that is the loop's only one in its array.
  std::vector<const Store *> find_updates(const For &loop) const {
    Dependents inside({loop.variable});
    inside.add_bindings_in(loop.body);
    std::vector<const Store *> updates;
    for (const Stmt &stmt : loop.body) {
      const auto *store = stmt.as<Store>();
      if (!store || updates.size() == max_promoted || !extents_.contains(store->memory) ||
          store->mask || store->value.type().is_vector() || inside.contains_any(store->indices) ||
          std::ranges::count(updates, store->memory, &Store::memory) != 0)
        continue;
      auto is_elsewhere = [&](const Access &access) {
        return access.memory == store->memory &&
               (access.is_hint() || access.indices != store->indices);
      };
      if (!any_access(loop.body, is_elsewhere) && is_read_first(loop.body, store->memory))
        updates.push_back(store);
    }
    return updates;
  }

  /// If so, the element is initialised before the loop.
  static bool is_read_first(const Block &body, const Memory &array) {
    auto first = std::ranges::find_if(body, [&](const Stmt &stmt) {
      return any_access(Block{stmt}, [&](const Access &access) { return access.memory == array; });
    });
    return first->as<Load>() && !first->get<Load>().mask;
  }

  /// It may be one of the loop's checks that guards the element.
  Expr load_if_inside(const Store &update) {
    Expr is_inside, value = make_variable(update.memory.name(), update.memory.type());
    for (size_t d = 0; d < update.indices.size(); ++d)
      is_inside = both(is_inside,
                       lt(cast(u64, update.indices[d]), cast(u64, extents_.at(update.memory)[d])));
    emit(Load{value, update.memory, update.indices, is_inside});
    return value;
  }

  std::unordered_map<Memory, Exprs> extents_; ///< Of the arrays from outside that may be written.
};

} // namespace

Function promote_elements(const Function &function, PassContext &) {
  Block body = ElementPromoter(*function.interface()).rewrite(function.body());
  return body == function.body() ? function : Function(function.interface(), std::move(body));
}

} // namespace heddle::ir
