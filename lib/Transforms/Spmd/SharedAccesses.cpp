#include "Transforms/Spmd/SharedAccesses.h"

#include "IR/Loops.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

namespace heddle::ir {
namespace {

class Collector {
public:
  Collector(SharedAccesses &accesses, const Launch &launch) : out_(accesses) {
    if (!any_stmt(launch.body, is_tile_edge)) return;
    for (const Memory &memory : free_symbols(launch.body).memories)
      numbers_.emplace(memory, numbers_.size());
    globals_ = int(numbers_.size());
  }

  void visit(const Block &block, int guard, int depth) {
    for (const Stmt &stmt : block) {
      out_.unknowns.declare(stmt, depth);
      if (allocates_shared(stmt)) numbers_.emplace(stmt.get<Allocate>().memory, numbers_.size());
      if (is_tile_edge(stmt)) {
        ++stretch_;
        in_tile_ = stmt.get<Barrier>().kind == BarrierKind::BeginTile;
      }
      for_each_access(stmt, [&](const Access &access) { add(stmt, access, guard); });
      if (const auto *branch = stmt.as<If>())
        guard = visit(*branch, guard, depth);
      else if (const auto *loop = stmt.as<For>())
        visit(loop->body, narrowed(guard, out_.unknowns.inside(*loop)), depth + 1);
      else
        for_each_block(stmt,
                       [&](const Block &inner) { visit(inner, guard, depth + is_loop(stmt)); });
    }
  }

private:
  /// Gives the guard of what follows the branch.
  int visit(const If &branch, int guard, int depth) {
    int taken = narrowed(guard, branch.condition, true);
    int not_taken = narrowed(guard, branch.condition, false);
    visit(branch.then_body, taken, depth);
    visit(branch.else_body, not_taken, depth);
    if (ends_in_jump(branch.then_body)) return not_taken;
    return ends_in_jump(branch.else_body) ? taken : guard;
  }

  int narrowed(int guard, const Expr &condition, bool truth) {
    return narrowed(guard, out_.unknowns.given(condition, truth));
  }

  int narrowed(int guard, Formula facts) {
    out_.guards.push_back({std::move(facts), guard});
    return int(out_.guards.size()) - 1;
  }

  void add(const Stmt &stmt, const Access &access, int guard) {
    auto number = numbers_.find(access.memory);
    if (access.is_hint() || number == numbers_.end()) return;
    std::vector<Affine> indices;
    indices.reserve(access.indices.size());
    for (const Expr &index : access.indices) indices.push_back(out_.unknowns.of(index));
    if (access.mask) guard = narrowed(guard, access.mask, true);
    const auto *atomic = stmt.as<Atomic>();
    out_.list.push_back({&stmt, number->second, access.writes(),
                         atomic ? commuting_op(*atomic) : std::nullopt, std::move(indices), guard,
                         stretch_, in_tile_ || number->second < globals_});
  }

  SharedAccesses &out_;
  std::unordered_map<Memory, int> numbers_;
  int globals_ = 0; ///< They have the first numbers.
  int stretch_ = 0;
  bool in_tile_ = false;
};

} // namespace

SharedAccesses collect_accesses(const Launch &launch, const Uniformity &uniformity,
                                Ranges &ranges) {
  SharedAccesses accesses{ThreadModel(launch, uniformity, ranges)};
  Collector(accesses, launch).visit(launch.body, -1, 0);
  return accesses;
}

} // namespace heddle::ir
