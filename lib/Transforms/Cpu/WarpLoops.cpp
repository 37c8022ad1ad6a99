#include "Transforms/Cpu/WarpLoops.h"

#include "IR/BoundsChecks.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Transforms/Cpu/ThreadGuards.h"
#include "Transforms/Scalar/Simplify/Bounds.h"
#include "Transforms/Writer.h"

namespace heddle::ir {
namespace {

bool is_one_row(const Launch &launch) {
  return constant_int(launch.extent(Axis::ThreadY)) == 1 &&
         constant_int(launch.extent(Axis::ThreadZ)) == 1;
}

/// The extent along x of the box of threads that each warp covers, or 0 if they cover no boxes.
int64_t warp_width(const Launch &launch, int size) {
  if (is_one_row(launch)) return size;
  int64_t x = constant_int(launch.extent(Axis::ThreadX)).value_or(0);
  int64_t y = constant_int(launch.extent(Axis::ThreadY)).value_or(0);
  if (x <= 0 || y <= 0) return 0;
  if (x % size == 0) return size;
  return size % x == 0 && y % (size / x) == 0 ? x : 0;
}

/// Writes the thread's number as a warp and a lane, and so shows what all lanes agree on.
class NumberSplitter final : public Rewriter {
public:
  NumberSplitter(const Launch &launch, int size, Expr number, Expr warp, Expr lane)
      : size_(size), number_(std::move(number)), warp_(std::move(warp)), lane_(std::move(lane)) {
    int64_t threads = std::clamp<int64_t>(
        constant_int(thread_count(launch)).value_or(max_block_threads), 1, max_block_threads);
    warps_ = (threads + size - 1) / size;
    ranges_.declare(warp_, {0, warps_ - 1});
    ranges_.declare(lane_, {0, size - 1});
  }

private:
  Expr visit(const Expr &e) override {
    if (e == number_) return warp_ * size_ + lane_;
    if (!is_operation(e)) return e;
    std::optional<ThreadSpan> span = span_where(e, number_, warps_ * size_);
    Expr split = rewrite_operands(e);
    if (span) return test_of(*span, split);
    return split != e && is_operation(split) ? settle_by_ranges(split, ranges_) : split;
  }

  /// A test of the warp, and then one of the lane unless it picks whole warps.
  Expr test_of(ThreadSpan span, const Expr &comparison) {
    int64_t first = span.begin / size_, last = (span.end + size_ - 1) / size_;
    Expr warps = between(warp_, first, last, warps_);
    if (span.begin % size_ == 0 && span.end % size_ == 0) return warps;
    Expr lanes = last - first > 1
                     ? comparison
                     : between(lane_, span.begin - first * size_, span.end - first * size_, size_);
    Expr both = warps & lanes;
    if (both.is(Op::And) && both[0] == warps) picks_warps_.insert(both);
    return both;
  }

  static Expr between(const Expr &index, int64_t begin, int64_t end, int64_t extent) {
    if (begin == 0 && end == extent) return bool_constant(true);
    if (end == begin + 1) return eq(index, begin);
    if (begin == 0) return lt(index, end);
    return end == extent ? le(begin, index) : le(begin, index) & lt(index, end);
  }

  /// The warps that no lane takes into a branch skip it, and do not run it under an empty mask.
  void visit(const Stmt &stmt) override {
    const auto *branch = stmt.as<If>();
    Expr condition = branch && branch->else_body.empty() ? rewrite(branch->condition) : Expr();
    if (!picks_warps_.contains(condition) || !effects(branch->then_body).convergent)
      return Rewriter::visit(stmt);
    emit(If{condition[0], {Stmt(If{condition[1], rewrite(branch->then_body)}, location())}});
  }

  int64_t size_, warps_;
  Expr number_, warp_, lane_;
  Ranges ranges_{Interface()};
  std::unordered_set<Expr> picks_warps_;
};

} // namespace

bool can_run_by_warps(const Launch &launch, int warp_size) {
  auto may_fail = [](const Stmt &stmt) { return effects(stmt).may_fail && !is_bounds_check(stmt); };
  return warp_width(launch, warp_size) != 0 && !any_stmt(launch.body, may_fail);
}

WarpLoop make_warp_loop(const Launch &launch, int warp_size, bool are_full,
                        const ContextArrays &state, const Block &region, const Location &at) {
  Expr threads = thread_count(launch), number = make_variable("thread", i64);
  WarpLoop loop{make_variable("warp", i64), make_launch()};
  Launch &lanes = loop.lanes;
  int64_t width = warp_width(launch, warp_size), height = warp_size / width;
  lanes.extents[size_t(Axis::ThreadX)] = index_constant(width);
  lanes.extents[size_t(Axis::ThreadY)] = index_constant(height);
  Expr x = lanes.variables[size_t(Axis::ThreadX)] = make_variable("lane", i64);

  ThreadIndex thread{{number, index_constant(0), index_constant(0)}, number};
  if (!is_one_row(launch)) {
    Expr across = launch.extent(Axis::ThreadX) / width;
    Expr down = launch.extent(Axis::ThreadY) / height, row = loop.warp / across;
    Expr y = height > 1 ? lanes.variable(Axis::ThreadY) : index_constant(0);
    thread.coordinates = {loop.warp % across * width + x, row % down * height + y, row / down};
  }
  Block body = clone(state.instantiate(region, thread));
  if (!are_full) body = {Stmt(If{lt(number, threads), body}, at)};
  lanes.body = NumberSplitter(launch, warp_size, number, loop.warp, height > 1 ? lanes.thread : x)
                   .rewrite(body);
  return loop;
}

} // namespace heddle::ir
