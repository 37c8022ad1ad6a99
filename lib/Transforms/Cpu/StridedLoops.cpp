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
/// No sum of a few numbers this small wraps.
constexpr int64_t modest_bound = int64_t(1) << 60;

bool is_strided(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  return loop && constant_int(loop->step) != 1 && !is_constant(loop->begin) &&
         loop->reductions.empty();
}

/// Where the thread with x = 0 starts, if the others start x further on and otherwise count alike.
Expr first_index(const Stmt &stmt, const Expr &x, const Uniformity &uniformity, Ranges &ranges) {
  if (!is_strided(stmt)) return {};
  const For &loop = stmt.get<For>();
  Linear first = Linear::difference(loop.begin, x);
  auto varies = [&](const Linear::Term &term) { return uniformity.varies(term.atom); };
  if (!uniformity.varies(x) || std::ranges::any_of(first.terms, varies) ||
      uniformity.varies(loop.end) || uniformity.varies(loop.step) || jumps_in(loop.body).any() ||
      effects(loop.body).convergent)
    return {};
  bool is_modest = ranges.of(loop.begin).within({-modest_bound, modest_bound}) &&
                   ranges.of(loop.end).within({-modest_bound, modest_bound});
  return is_modest && ranges.of(loop.step).low >= 0 ? first.build() : Expr();
}

class Peeler final : public Rewriter {
public:
  Peeler(const Launch &warp, Ranges &ranges)
      : x_(warp.variable(Axis::ThreadX)), width_(int64_t(warp.extent(Axis::ThreadX).bits())),
        uniformity_(warp), ranges_(ranges) {}

private:
  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    Expr first = first_index(stmt, x_, uniformity_, ranges_);
    int64_t step = first ? constant_int(stmt.get<For>().step).value_or(0) : 0;
    if (step < width_ || step > modest_bound || any_stmt(stmt.get<For>().body, is_loop))
      return Rewriter::visit(stmt);

    const For &loop = stmt.get<For>();
    auto body_at = [&](const Expr &base) {
      return clone(loop.body, {{{loop.variable, base + x_}}});
    };
    Expr whole = max(loop.end - first + (step - width_), 0) / step;
    Expr base = make_variable("base", i64), last = emit_let("last", first + whole * step);
    emit(For{base, first, last, loop.step, Loop::Serial, {}, body_at(base)});
    emit(If{lt(last + x_, loop.end), body_at(last)});
  }

  Expr x_;
  int64_t width_;
  Uniformity uniformity_;
  Ranges &ranges_;
};

class Interchanger final : public Rewriter {
public:
  Interchanger(const Launch &launch, Ranges &ranges, const Chip &chip)
      : launch_(launch), x_(launch.variable(Axis::ThreadX)), uniformity_(launch), ranges_(ranges),
        chip_(chip) {}

private:
  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    if (Expr first = first_index(stmt, x_, uniformity_, ranges_))
      return interchange(stmt.get<For>(), first);
    // A barrier in divergent code would cost more than the interchange saves.
    bool diverges = uniformity_.diverges(stmt);
    for_each_block(stmt,
                   [&](const Block &body) { diverges |= uniformity_.has_divergent_jump(body); });
    diverges ? emit(stmt) : Rewriter::visit(stmt);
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
    // A block's own arrays are in the cache already.
    std::vector<Memory> arrays = free_symbols(launch_.body).memories;
    int64_t budget = max_prefetches;
    for_each_access(loop.body, [&](const Access &access) {
      if (access.indices.empty() || access.is_hint() || uniformity_.varies(access.memory)) return;
      Exprs origin = access.indices;
      Linear offset = Linear::difference(origin.back(), loop.variable);
      int64_t line = chip_.costs.cache_line_bytes / bytes(access.memory.type().element);
      int64_t lines = (*threads + line - 1) / line;
      if (lines > budget || !std::all_of(origin.begin(), origin.end() - 1, is_fixed) ||
          !std::ranges::all_of(offset.terms, is_fixed, &Linear::Term::atom))
        return;
      bool is_first_use = std::erase(arrays, access.memory) != 0;
      if (!is_first_use) return;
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

Launch peel_strided_loops(const Launch &warp, Ranges &ranges) {
  if (!any_stmt(warp.body, is_strided)) return warp;
  Launch result = warp;
  result.body = Peeler(warp, ranges).rewrite(warp.body);
  return result;
}

} // namespace heddle::ir
