#include "IR/Tiles.h"

#include "IR/BoundsChecks.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Walk.h"

namespace heddle::ir {
namespace {

class PlainMeaning final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (const auto *launch = stmt.as<Launch>()) thread_ = launch->thread;
    if (const auto *each = stmt.as<ForEach>()) {
      std::vector<Loop> kinds(each->variables.size(), Loop::Parallel | tile_loop);
      emit(Barrier());
      emit(If{eq(thread_, 0), rewrite(loop_nest(*each, kinds, location()))});
      emit(Barrier());
    } else if (const auto *accumulate = stmt.as<Accumulate>()) {
      For loop = in_order(*accumulate);
      loop.kind = accumulate->kind;
      // Any op but Add will do. With Add, a float cell would be taken for a sum and compensated.
      for (const auto *cells : {&accumulate->totals, &accumulate->terms})
        for (const Memory &cell : *cells) loop.reductions.push_back({Op::Select, cell});
      loop.body = rewrite(loop.body);
      emit(std::move(loop));
    } else {
      Rewriter::visit(stmt);
    }
  }

  Expr thread_;
};

} // namespace

std::string_view name_of_independent(Loop kind) {
  return has(kind, tile_loop) ? "tile operation" : "Parallel or Vectorize loop";
}

bool needs_tile_lowering(const Stmt &stmt) {
  const auto *allocate = stmt.as<Allocate>();
  return stmt.as<ForEach>() || stmt.as<Accumulate>() ||
         (allocate && allocate->scope == Scope::Fragment);
}

Block loop_nest(const ForEach &each, std::span<const Loop> kinds, const Location &at) {
  Block nest = each.body;
  auto wrap = [&](const Expr &variable, const Expr &extent, Loop kind) {
    nest = {Stmt(For{variable, index_constant(0), extent, index_constant(1), kind, {}, nest}, at)};
  };
  // A Continue needs a loop.
  if (each.variables.empty()) wrap(make_variable("once", i64), index_constant(1), Loop::Serial);
  for (size_t i = each.variables.size(); i-- > 0;)
    wrap(each.variables[i], each.extents[i], kinds[i]);
  return nest;
}

std::optional<Location> first_effect(const Block &combiner, const std::vector<Memory> &totals) {
  std::unordered_set<Memory> writable(totals.begin(), totals.end());
  auto has_effect = [&](const Stmt &stmt) -> bool {
    if (const auto *allocate = stmt.as<Allocate>()) {
      writable.insert(allocate->memory);
      return allocate->scope != Scope::Local;
    }
    Effects own = effects(stmt);
    return own.atomic || own.convergent || has_ordered_effect(stmt) || stmt.as<Launch>() ||
           any_access(stmt, [&](const Access &access) {
             return access.writes() && !writable.contains(access.memory);
           });
  };
  for (const Stmt &stmt : combiner)
    if (any_stmt({stmt}, has_effect) || jumps_in({stmt}).any()) return stmt.location();
  return std::nullopt;
}

For in_order(const Accumulate &loop) {
  Block body = loop.body;
  body.insert(body.end(), loop.combine.begin(), loop.combine.end());
  return {loop.variable, loop.begin,      loop.end,       index_constant(1),
          Loop::Serial,  loop.reductions, std::move(body)};
}

Substitution with_cells(const Accumulate &loop, const std::vector<Memory> &totals,
                        const std::vector<Memory> &terms) {
  Substitution substitution;
  for (size_t i = 0; i < totals.size(); ++i) {
    substitution.memories.emplace_back(loop.totals[i], totals[i]);
    substitution.memories.emplace_back(loop.terms[i], terms[i]);
  }
  return substitution;
}

Block plain_meaning(const Block &block) {
  return any_stmt(block, needs_tile_lowering) ? PlainMeaning().rewrite(block) : block;
}

} // namespace heddle::ir
