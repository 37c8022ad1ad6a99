// lower-prefetch: turns the prefetch of a box into prefetches of single cache lines.
//
// It leaves only prefetches whose shape is all 1s, and none of Local or shared memory,
// which is in the cache already. A large box is cut to its first lines: the hardware follows on
// from there.
//
//   prefetch A[i, 0] shape [1, 64]  =>  for line in 0..4 { prefetch A[i, 16 * line] shape [1, 1] }
#include "IR/Fold.h"
#include "IR/Rewrite.h"
#include "Target/Chip.h"
#include "Transforms/Pass.h"

#include <unordered_set>

namespace heddle::ir {
namespace {

/// About as many misses as a core keeps in flight. More would only stall.
constexpr int max_lines = 16;

class LowerPrefetch final : public Rewriter {
public:
  explicit LowerPrefetch(int64_t line_bytes) : line_bytes_(line_bytes) {}

private:
  /// How the prefetches spread along one dimension.
  struct DimLayout {
    Expr count;
    int64_t stride;
  };

  void visit(const Stmt &stmt) override {
    if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope != Scope::Global)
      cached_.insert(allocate->memory);
    const auto *box = stmt.as<Prefetch>();
    if (!box) return Rewriter::visit(stmt);
    if (cached_.contains(box->memory)) return;

    Exprs origin;
    for (const Expr &index : box->origin) origin.push_back(shallow(index));
    emit_lines(box->memory, axes_of(*box), origin, 0);
  }

  /// The inner dimensions have the first claim on the lines.
  std::vector<DimLayout> axes_of(const Prefetch &box) {
    Type element = box.memory.type();
    int64_t stride = std::max<int64_t>(line_bytes_ / bytes(element.element) / element.lanes, 1);
    std::vector<DimLayout> axes(box.shape.size());
    Expr budget = index_constant(max_lines);
    for (size_t d = axes.size(); d-- > 0; stride = 1) {
      Expr extent = shallow(box.shape[d]);
      if (constant_int(extent) == 1) {
        axes[d] = {extent, stride};
        continue;
      }
      Expr covered = min(max(extent, 0), budget * stride);
      axes[d] = {shallow((covered + (stride - 1)) / stride), stride};
      budget = budget / axes[d].count;
    }
    return axes;
  }

  void emit_lines(const Memory &memory, const std::vector<DimLayout> &axes, Exprs at, size_t d) {
    while (d < axes.size() && constant_int(axes[d].count) == 1) ++d;
    if (d == axes.size()) return emit(Prefetch{memory, at, Exprs(d, index_constant(1))});
    Expr line = make_variable("line", i64);
    at[d] = at[d] + line * axes[d].stride;
    emit(
        For{line, index_constant(0), axes[d].count, index_constant(1), Loop::Serial, {}, build([&] {
              emit_lines(memory, axes, at, d + 1);
            })});
  }

  int64_t line_bytes_;
  std::unordered_set<Memory> cached_;
};

} // namespace

Function lower_prefetch(const Function &function, PassContext &context) {
  return LowerPrefetch(Chip::of(context.target).costs.cache_line_bytes).rewrite(function);
}

} // namespace heddle::ir
