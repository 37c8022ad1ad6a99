#include "Transforms/Cpu/StridedLoops.h"

#include "Analysis/Linear.h"
#include "Analysis/Uniformity.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// In one iteration, over all arrays.
constexpr int max_prefetches = 32;

bool is_strided(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  return loop && constant_int(loop->step) != 1 && !is_constant(loop->begin) &&
         loop->reductions.empty();
}

class Interchanger final : public Rewriter {
public:
  Interchanger(const Launch &launch, Ranges &ranges, const Chip &chip)
      : launch_(launch), x_(launch.variable(Axis::ThreadX)), uniformity_(launch), ranges_(ranges),
        chip_(chip) {}

private:
  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    if (is_strided(stmt))
      if (Expr first = first_index(stmt.get<For>())) return interchange(stmt.get<For>(), first);
    // A barrier in divergent code would cost more than the interchange saves.
    bool diverges = uniformity_.diverges(stmt);
    for_each_block(stmt,
                   [&](const Block &body) { diverges |= uniformity_.has_divergent_jump(body); });
    diverges ? emit(stmt) : Rewriter::visit(stmt);
  }

  /// Where the thread with x = 0 starts, if the loop can be interchanged.
  Expr first_index(const For &loop) {
    constexpr WideInt modest = WideInt(1) << 60; // No sum of two wraps.
    Linear first = Linear::difference(loop.begin, x_);
    auto varies = [&](const Linear::Term &term) { return uniformity_.varies(term.atom); };
    if (!uniformity_.varies(x_) || std::ranges::any_of(first.terms, varies) ||
        uniformity_.varies(loop.end) || uniformity_.varies(loop.step) ||
        jumps_in(loop.body).any() || effects(loop.body).convergent)
      return {};
    bool is_modest = ranges_.of(loop.begin).within({-modest, modest}) &&
                     ranges_.of(loop.end).within({-modest, modest});
    return is_modest && ranges_.of(loop.step).low >= 0 ? first.build() : Expr();
  }

  void interchange(const For &loop, const Expr &first) {
    Expr base = make_variable("base", i64), index = base + x_;
    Block body = build([&] {
      emit(Barrier());
      prefetch_next(loop, base);
      emit(If{lt(index, loop.end), clone(loop.body, {{{loop.variable, index}}})});
    });
    emit(For{base, first, loop.end, loop.step, Loop::Serial, {}, std::move(body)});
  }

  /// The chip's own prefetcher does not follow a jump over the other blocks' elements.
  void prefetch_next(const For &loop, const Expr &base) {
    std::optional<int64_t> threads = constant_int(launch_.extent(Axis::ThreadX));
    if (!threads || ranges_.of(loop.step).high <= *threads) return;
    Dependents inside;
    inside.add_bindings_in(loop.body);
    auto is_fixed = [&](const Expr &e) { return !uniformity_.varies(e) && !inside.contains(e); };
    std::vector<Memory> arrays = free_symbols(loop.body).memories;
    int64_t budget = max_prefetches;
    for_each_access(loop.body, [&](const Access &access) {
      if (access.indices.empty() || access.is_hint() || uniformity_.varies(access.memory)) return;
      Exprs origin = access.indices;
      Linear offset = Linear::difference(origin.back(), loop.variable);
      int64_t line = chip_.costs.cache_line_bytes / bytes(access.memory.type().element);
      int64_t lines = (*threads + line - 1) / line;
      if (lines > budget || !std::all_of(origin.begin(), origin.end() - 1, is_fixed) ||
          !std::ranges::all_of(offset.terms, is_fixed, &Linear::Term::atom) ||
          std::erase(arrays, access.memory) == 0)
        return;
      budget -= lines;
      for (int64_t k = 0; k < lines; ++k) {
        origin.back() = base + loop.step + offset.build() + k * line;
        emit(Prefetch{access.memory, origin, Exprs(origin.size(), index_constant(1))});
      }
    });
  }

  const Launch &launch_;
  Expr x_;
  Uniformity uniformity_;
  Ranges &ranges_;
  const Chip &chip_;
};

} // namespace

Launch interchange_strided_loops(const Launch &launch, Ranges &ranges, const Chip &chip) {
  if (!any_stmt(launch.body, is_strided)) return launch;
  Launch result = launch;
  result.body = Interchanger(launch, ranges, chip).rewrite(launch.body);
  return result;
}

} // namespace heddle::ir
