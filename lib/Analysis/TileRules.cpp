#include "Analysis/TileRules.h"

#include "Analysis/Uniformity.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"

namespace heddle::ir {
namespace {

class TileRules {
public:
  explicit TileRules(const Launch &launch) : uniformity_(launch) { visit(launch.body); }

private:
  void visit(const Block &block) {
    for (const Stmt &stmt : block) {
      if (stmt.as<ForEach>()) {
        check_place(stmt);
        check_operands(stmt);
        continue;
      }
      if (stmt.as<Allocate>() && !allocates_shared(stmt)) own_.insert(stmt.get<Allocate>().memory);
      around_.push_back(&stmt);
      for_each_block(stmt, [&](const Block &inner) { visit(inner); });
      around_.pop_back();
    }
  }

  void check_place(const Stmt &tile) const {
    for (const Stmt *outer : around_) {
      if (outer->as<Accumulate>() || (outer->as<For>() && is_independent(outer->get<For>().kind)))
        fail(tile.location(), "a tile operation cannot stand in the Parallel or Vectorize loop at ",
             outer->location(), ", which runs within one thread; make that loop serial");
      bool parts = uniformity_.diverges(*outer);
      for_each_block(*outer,
                     [&](const Block &body) { parts |= uniformity_.has_divergent_jump(body); });
      if (parts)
        fail(tile.location(),
             "all threads of a block must reach a tile operation together, but they may part at "
             "the ",
             is_loop(*outer) ? "loop" : "branch", " at ", outer->location());
    }
  }

  void check_operands(const Stmt &tile) const {
    walk({tile}, [&](const Stmt &stmt) {
      const Location &at = stmt.location();
      if (stmt != tile && effects(stmt).convergent)
        fail(at,
             stmt.as<Barrier>() ? "a barrier"
             : stmt.as<Warp>()  ? "a warp operation"
                                : "a tile operation",
             " cannot stand in the for_each at ", tile.location(),
             ", whose iterations belong to no one thread");
      for_each_access(stmt, [&](const Access &access) {
        bool only_reads = access.mode == AccessMode::Read;
        if (own_.contains(access.memory) && (!only_reads || uniformity_.varies(access.memory)))
          fail(at, "a tile operation cannot ", only_reads ? "read " : "write ",
               quote(access.memory.name()),
               ", of which each thread has its own; use a Shared buffer or a Fragment");
      });
    });
    for (const Expr &variable : free_symbols({tile}).variables)
      if (uniformity_.varies(variable))
        fail(tile.location(),
             "what a tile operation uses must be the same for all threads of a block, but ",
             quote(variable.name()), " may differ between them");
  }

  Uniformity uniformity_;
  std::vector<const Stmt *> around_;
  std::unordered_set<Memory> own_; ///< What each thread allocates, outside tile operations.
};

} // namespace

void check_tile_rules(const Block &body) {
  walk(body, [](const Stmt &stmt) {
    const auto *launch = stmt.as<Launch>();
    if (launch && any_stmt(launch->body, [](const Stmt &inner) { return inner.as<ForEach>(); }))
      TileRules checked(*launch);
  });
}

} // namespace heddle::ir
