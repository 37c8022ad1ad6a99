// unroll-short: unrolls the inner loops whose few iterations are known.
//
// Their indices become constants, so small arrays become registers and the fields of a record are
// loaded together.
//
//   for i in 0..n                      for i in 0..n
//     for c in 0..2              =>      B[i, 0] = A[i, 0]
//       B[i, c] = A[i, c]                B[i, 1] = A[i, 1]
#include "Analysis/Cost.h"
#include "Analysis/Trips.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

constexpr uint64_t max_short_trips = 16;
/// Of all copies together, in the units of `cost_of`.
constexpr int64_t max_unrolled_cost = 256;
/// What a masked vector store adds to that, for the length of its code.
constexpr int64_t masked_store_cost = 64;

/// How many stores to arrays the block has under its own branches.
int count_guarded_stores(const Block &block) {
  int count = 0;
  for (const Stmt &stmt : block)
    if (stmt.as<If>())
      for_each_access(Block{stmt}, [&](const Access &access) {
        count += access.writes() && !access.indices.empty();
      });
  return count;
}

class ShortLoopMarker final : public Rewriter {
public:
  bool has_marked = false;

private:
  void visit(const Stmt &stmt) override {
    if (!is_loop(stmt) && !stmt.as<Launch>()) return Rewriter::visit(stmt);
    const auto *loop = stmt.as<For>();
    if (loop && is_nested_ && unrolled_cost(stmt)) {
      For marked = *loop;
      marked.kind = Loop::Unroll;
      marked.body = rewrite(loop->body);
      has_marked = true;
      return emit(std::move(marked));
    }
    bool was_nested = std::exchange(is_nested_, true);
    bool was_on_lanes = std::exchange(is_on_lanes_, is_on_lanes_ || stmt.as<Launch>() ||
                                                        (loop && takes_lanes(*loop)));
    Rewriter::visit(stmt);
    is_nested_ = was_nested;
    is_on_lanes_ = was_on_lanes;
  }

  /// Absent if the statement is or holds a loop that should stay.
  std::optional<int64_t> unrolled_cost(const Stmt &stmt) const {
    if (!is_loop(stmt)) return cost_of({stmt});
    const auto *loop = stmt.as<For>();
    uint64_t trips = loop ? nominal_trip_count(*loop).value_or(UINT64_MAX) : UINT64_MAX;
    if (trips > max_short_trips || (has(loop->kind, Loop::Vectorize) && !is_on_lanes_) ||
        jumps_in(loop->body).any())
      return std::nullopt;

    int64_t each = cost_of(loop->body) + 1;
    if (is_on_lanes_) each += masked_store_cost * count_guarded_stores(loop->body);
    for (const Stmt &inner : loop->body) {
      if (!is_loop(inner)) {
        if (any_stmt({inner}, is_loop) || inner.as<Launch>()) return std::nullopt;
        continue;
      }
      std::optional<int64_t> all = unrolled_cost(inner);
      if (!all) return std::nullopt;
      each += *all - cost_of({inner});
    }
    int64_t total = each * int64_t(trips);
    return total <= max_unrolled_cost ? std::optional(total) : std::nullopt;
  }

  bool is_nested_ = false; ///< An outermost loop starts only once, so it gains nothing.
  bool is_on_lanes_ = false;
};

} // namespace

Function unroll_short(const Function &function, PassContext &context) {
  ShortLoopMarker marker;
  Function marked = marker.rewrite(function);
  return marker.has_marked ? unroll(marked, context) : function;
}

} // namespace heddle::ir
