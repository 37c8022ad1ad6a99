#include "Transforms/Cpu/RaiseBarriers.h"

#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

class BarrierRaiser {
public:
  BarrierRaiser(const Launch &launch, const Interface &interface) {
    for (const Parameter &parameter : interface.parameters)
      if (parameter.kind == Parameter::Kind::Input) unordered_.insert(parameter.memory);
    walk(launch.body, [&](const Stmt &stmt) {
      if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope == Scope::Local)
        unordered_.insert(allocate->memory);
    });
  }

  Block raise(const Block &block) const {
    Block result;
    for (const Stmt &stmt : block) {
      if (stmt.as<Barrier>() && !stmt.get<Barrier>().vote) {
        result.insert(result.begin() + ptrdiff_t(earliest_place(result)), stmt);
        continue;
      }
      std::vector<Block> blocks;
      for_each_block(stmt, [&](const Block &inner) { blocks.push_back(raise(inner)); });
      result.push_back(with_blocks(stmt, std::move(blocks)));
    }
    return result;
  }

private:
  bool is_private(const Stmt &stmt) const {
    Block own = {stmt};
    Effects all = effects(own);
    return !all.barrier && !all.has_side_effects() && !jumps_in(own).any() &&
           !any_access(own,
                       [&](const Access &access) { return !unordered_.contains(access.memory); });
  }

  /// The private work that ends the block, less any of it that uses an earlier result. That result
  /// would have to cross the barrier instead.
  size_t earliest_place(const Block &block) const {
    size_t first = block.size();
    while (first > 0 && is_private(block[first - 1])) --first;
    if (first == block.size()) return first;

    std::unordered_map<const void *, size_t> declared_at;
    std::vector<size_t> needs(block.size(), block.size()); // The earliest result that each uses.
    for (size_t i = 0; i < block.size(); ++i) {
      const Stmt &stmt = block[i];
      FreeSymbols used = free_symbols({stmt});
      auto note = [&](const auto &symbol) {
        if (auto found = declared_at.find(symbol.get()); found != declared_at.end())
          needs[i] = std::min(needs[i], found->second);
      };
      std::ranges::for_each(used.variables, note);
      std::ranges::for_each(used.memories, note);
      // What a Let computes from indices alone is cheap to have on both sides.
      if (!stmt.as<Let>() || needs[i] < i)
        for_each_binding(stmt, [&](const Expr &variable) { declared_at[variable.get()] = i; });
      if (const auto *allocate = stmt.as<Allocate>()) declared_at[allocate->memory.get()] = i;
    }

    size_t place = block.size();
    for (size_t i = block.size(), needed = i; i-- > first;) {
      needed = std::min(needed, needs[i]);
      if (needed >= i) place = i;
    }
    return place;
  }

  /// Memory that no other thread writes, and whose writes no other thread sees.
  std::unordered_set<Memory> unordered_;
};

} // namespace

Launch raise_barriers(const Launch &launch, const Interface &interface) {
  if (!effects(launch.body).barrier) return launch;
  Launch result = launch;
  result.body = BarrierRaiser(launch, interface).raise(launch.body);
  return result;
}

} // namespace heddle::ir
