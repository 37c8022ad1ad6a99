#include "Transforms/Cpu/UnrollRounds.h"

#include "Analysis/Cost.h"
#include "Analysis/Uniformity.h"
#include "IR/DeadCode.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// Enough to halve the largest block down to one thread.
constexpr int max_rounds = 11;
/// In cycles. A longer round gains too little to pay for the compile time of its copies.
constexpr int64_t max_round_cost = 96;

bool is_exit(const Stmt &stmt) {
  const auto *branch = stmt.as<If>();
  return branch && branch->else_body.empty() && branch->then_body.size() == 1 &&
         branch->then_body[0].as<Break>();
}

const Block &body_of_loop(const Stmt &loop) {
  return loop.as<For>() ? loop.get<For>().body : loop.get<While>().body;
}

bool is_short_round(const Block &body) {
  auto is_obstacle = [](const Stmt &stmt) {
    return is_loop(stmt) || (stmt.as<Allocate>() && !is_cell(stmt.get<Allocate>()));
  };
  auto jumps_otherwise = [](const Stmt &stmt) { return !is_exit(stmt) && jumps_in({stmt}).any(); };
  return !any_stmt(body, is_obstacle) && std::ranges::none_of(body, jumps_otherwise) &&
         cost_of(body) <= max_round_cost;
}

/// Propagates the constants that cells hold, which decides the exit test of each copy.
class RoundUnroller final : public Rewriter {
public:
  explicit RoundUnroller(const Launch &launch) : uniformity_(launch) {}

  bool has_unrolled = false;

private:
  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    if (const auto *load = stmt.as<Load>();
        load && !load->mask && constants_.contains(load->memory))
      return replace(load->variable, constants_.at(load->memory));
    if (const auto *let = stmt.as<Let>(); let && is_constant(rewrite(let->value)))
      return replace(let->variable, rewrite(let->value));
    if (const auto *allocate = stmt.as<Allocate>(); allocate && is_cell(*allocate))
      cells_.insert(allocate->memory);
    if (is_loop(stmt) && gains_from_constants(stmt) && try_to_unroll(stmt)) return;

    forget_writes(stmt);
    Rewriter::visit(stmt);
    const auto *store = stmt.as<Store>();
    if (store && !store->mask && cells_.contains(store->memory) &&
        is_constant(rewrite(store->value)))
      constants_[store->memory] = rewrite(store->value);
  }

  /// What a nested block learns holds only inside it.
  Block build(const Body &emit_body) override {
    Block block = Rewriter::build(emit_body);
    for (const Stmt &stmt : block) forget_writes(stmt);
    return block;
  }

  void forget_writes(const Stmt &stmt) {
    if (constants_.empty()) return;
    for_each_access(Block{stmt}, [&](const Access &access) {
      if (access.writes()) constants_.erase(access.memory);
    });
  }

  bool gains_from_constants(const Stmt &loop) const {
    if (!reductions_of(loop).empty() || !is_short_round(body_of_loop(loop))) return false;
    auto is_scalar = [&](const Expr &e) { return !is_constant(e) && !uniformity_.varies(e); };
    bool has_barrier = effects(body_of_loop(loop)).barrier;
    return any_stmt(body_of_loop(loop), [&](const Stmt &stmt) {
      if (const auto *warp = stmt.as<Warp>())
        return is_shuffle(warp->op) && warp->op != WarpOp::Shuffle && is_scalar(warp->operand);
      const auto *branch = stmt.as<If>();
      return has_barrier && branch && branch->condition.is(Op::Lt) &&
             uniformity_.varies(branch->condition[0]) && is_scalar(branch->condition[1]) &&
             changes_in(branch->condition[1], loop);
    });
  }

  static bool changes_in(const Expr &e, const Stmt &loop) {
    Dependents inside;
    inside.add_bindings_in({loop});
    return inside.contains(e);
  }

  bool try_to_unroll(const Stmt &loop) {
    auto before = constants_;
    bool has_ended = false;
    Block copies = Rewriter::build([&] { has_ended = emit_rounds(loop); });
    if (!has_ended) {
      constants_ = std::move(before);
      return false;
    }
    emit(copies);
    return has_unrolled = true;
  }

  /// False if the loop does not surely end within `max_rounds`.
  bool emit_rounds(const Stmt &stmt) {
    const auto *loop = stmt.as<For>();
    std::optional<uint64_t> trips = loop ? constant_trip_count(*loop) : std::nullopt;
    if (loop && !trips) return false;
    for (int round = 0; round <= max_rounds; ++round) {
      if (trips == uint64_t(round)) return true;
      Substitution counter;
      if (loop) counter.exprs = {{loop->variable, loop->begin + loop->step * round}};
      for (const Stmt &copy : clone(body_of_loop(stmt), counter)) {
        if (!is_exit(copy)) {
          splice(copy);
          continue;
        }
        std::optional<int64_t> leaves = constant_int(rewrite(copy.get<If>().condition));
        if (leaves != 0) return leaves.has_value();
      }
    }
    return false;
  }

  Uniformity uniformity_;
  std::unordered_set<Memory> cells_; ///< Those that belong to a thread.
  std::unordered_map<Memory, Expr> constants_;
};

} // namespace

Launch unroll_rounds(const Launch &launch) {
  auto is_round = [](const Stmt &stmt) {
    return is_loop(stmt) && is_short_round(body_of_loop(stmt)) &&
           effects(body_of_loop(stmt)).convergent;
  };
  if (!any_stmt(launch.body, is_round)) return launch;
  RoundUnroller unroller(launch);
  Launch result = launch;
  result.body = unroller.rewrite(launch.body);
  if (!unroller.has_unrolled) return launch;
  result.body = drop_dead_code(result.body);
  return result;
}

} // namespace heddle::ir
