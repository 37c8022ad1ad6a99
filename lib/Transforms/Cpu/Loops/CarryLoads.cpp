// carry-loads: keeps in a cell an element that one iteration stores and the next loads again. It is
// predictive commoning at a distance of one, and takes a pass through memory off a recurrence.
//
//   for k in 1..n                      if 1 < n
//     x = Y[k - 1]               =>      x = Y[0]
//     Y[k] = x * a                       for k in 1..n: x = x * a; Y[k] = x
#include "Analysis/Linear.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr size_t max_carried = 8;

/// Puts another value in the place of one variable.
class Substituter final : public Rewriter {
public:
  static Exprs apply(const Exprs &exprs, const Expr &variable, const Expr &value) {
    Substituter substituter;
    Exprs results;
    Block lets = substituter.build([&] {
      substituter.replace(variable, value);
      results = substituter.rewrite(exprs);
    });
    return lets.empty() ? results : Exprs();
  }
};

struct Carry {
  const Stmt *load, *store;
  Exprs first_indices; ///< Those of the load in the first iteration.
  Memory cell;
};

/// True if the load, one iteration later, is at the place of the store.
bool follows(const Load &load, const Store &store, const For &loop) {
  for (size_t d = 0; d < load.indices.size(); ++d) {
    Linear index = Linear::of(load.indices[d]),
           gap = Linear::difference(store.indices[d], load.indices[d]);
    Dependents counter({loop.variable});
    Bits advance = 0;
    for (const auto &[atom, coefficient] : index.terms) {
      if (atom == loop.variable)
        advance = Bits(coefficient) * Bits(*constant_int(loop.step));
      else if (counter.contains(atom))
        return false;
    }
    if (!gap.terms.empty() || Bits(gap.constant) != advance) return false;
  }
  return true;
}

std::vector<Carry> find_carries(const For &loop) {
  if (is_independent(loop.kind) || !constant_int(loop.step) || jumps_in(loop.body).continues)
    return {};
  Effects all = effects(loop.body);
  if (all.atomic || all.convergent || all.external) return {};
  Dependents inside;
  inside.add_bindings_in(loop.body);
  std::unordered_map<Memory, int> writes;
  for_each_access(loop.body,
                  [&](const Access &access) { writes[access.memory] += access.writes(); });

  std::vector<Carry> carries;
  for (auto stmt = loop.body.begin(); stmt != loop.body.end() && carries.size() < max_carried;
       ++stmt) {
    // The first iteration must be sure to reach the load, which then moves before the loop.
    if (!stmt->as<Load>() && !stmt->as<Let>() && !stmt->as<Store>()) break;
    const auto *load = stmt->as<Load>();
    if (!load || load->indices.empty() || load->mask || load->variable.type().is_vector() ||
        writes[load->memory] != 1 || inside.contains_any(load->indices))
      continue;
    auto store = std::find_if(stmt, loop.body.end(), [&](const Stmt &later) {
      const auto *own = later.as<Store>();
      return own && own->memory == load->memory && !own->mask && !own->value.type().is_vector();
    });
    if (store == loop.body.end() || !follows(*load, store->get<Store>(), loop)) continue;
    Exprs first = Substituter::apply(load->indices, loop.variable, loop.begin);
    if (!first.empty()) carries.push_back({&*stmt, &*store, std::move(first)});
  }
  return carries;
}

class LoadCarrier final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return emit(stmt);
    const auto *loop = stmt.as<For>();
    std::vector<Carry> carries =
        loop && constant_int(loop->step) != 0 && !any_stmt(loop->body, is_loop)
            ? find_carries(*loop)
            : std::vector<Carry>();
    if (carries.empty()) return Rewriter::visit(stmt);

    Expr runs =
        *constant_int(loop->step) > 0 ? lt(loop->begin, loop->end) : lt(loop->end, loop->begin);
    emit(If{runs, build([&] {
              for (Carry &carry : carries) {
                const Memory &array = carry.load->get<Load>().memory;
                carry.cell = emit_cell(array.name(), emit_load(array, carry.first_indices));
              }
              For carrying = *loop;
              carrying.body = build([&] { emit_body(loop->body, carries); });
              emit(std::move(carrying));
            })});
  }

  void emit_body(const Block &body, const std::vector<Carry> &carries) {
    for (const Stmt &stmt : body) {
      auto carry = std::ranges::find(carries, &stmt, &Carry::load);
      emit(carry == carries.end()
               ? stmt
               : Stmt(Load{stmt.get<Load>().variable, carry->cell}, stmt.location()));
      for (const Carry &each : carries)
        if (each.store == &stmt) emit(Store{each.cell, {}, stmt.get<Store>().value});
    }
  }
};

} // namespace

Function carry_loads(const Function &function, PassContext &) {
  Block body = LoadCarrier().rewrite(function.body());
  return body == function.body() ? function : Function(function.interface(), std::move(body));
}

} // namespace heddle::ir
