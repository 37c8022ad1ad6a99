#include "Transforms/Bounds/Cursors.h"

#include "Analysis/Linear.h"
#include "IR/Dependents.h"
#include "IR/Effects.h"
#include "IR/Loops.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// The stores at the top level of the block that add something to an earlier load there.
std::vector<Cursor> increments_in(const Block &body) {
  std::vector<Cursor> increments;
  std::unordered_map<Expr, const Load *> loads;
  for (const Stmt &stmt : body) {
    if (const auto *load = stmt.as<Load>(); load && load->indices.empty() && !load->mask)
      loads.emplace(load->variable, load);
    const auto *store = stmt.as<Store>();
    if (!store || !store->indices.empty() || store->mask || !is_integer(store->value.dtype()) ||
        store->value.type().is_vector())
      continue;
    Linear sum = Linear::of(store->value);
    auto own = std::ranges::find_if(sum.terms, [&](const Linear::Term &term) {
      auto load = loads.find(term.atom);
      return term.coefficient == 1 && load != loads.end() && load->second->memory == store->memory;
    });
    if (own == sum.terms.end()) continue;
    const Load *load = loads.at(own->atom);
    sum.terms.erase(own);
    increments.push_back({load, sum.build()});
  }
  return increments;
}

} // namespace

std::vector<Cursor> cursors_of(const Stmt &loop) {
  const auto *counted = loop.as<For>();
  if (counted ? is_independent(counted->kind) : !loop.as<While>()) return {};
  const Block &body = counted ? counted->body : loop.get<While>().body;
  std::vector<Cursor> cursors = increments_in(body);
  if (cursors.empty() || jumps_in(body).continues) return {};

  Dependents inside;
  inside.add_bindings(loop);
  inside.add_bindings_in(body);
  std::unordered_map<Memory, int> writes;
  for_each_access(body, [&](const Access &access) { writes[access.memory] += access.writes(); });
  std::erase_if(cursors, [&](const Cursor &cursor) {
    return writes[cursor.load->memory] != 1 || inside.contains(cursor.step);
  });
  return cursors;
}

} // namespace heddle::ir
