// Gives scratch slices to the author's launches. The grid keeps its extents, so that it is held to
// the same limits, and the blocks that have no slices end at once.
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "Support/Limits.h"
#include "Transforms/Gpu/Grids/ScratchSlices.h"

namespace heddle::ir {
namespace {

Expr product(Writer &host, const Launch &launch, const Axis (&axes)[3]) {
  Expr count = index_constant(1);
  for (Axis axis : axes) count = host.times(count, launch.extent(axis));
  return count;
}

/// The first `active` blocks take turns to run the body for each of the `blocks`.
Block take_turns(Writer &out, const Launch &old, const Expr &block, const Expr &active,
                 const Expr &blocks, const Block &body) {
  Block shared, rest;
  for (const Stmt &stmt : body) (allocates_shared(stmt) ? shared : rest).push_back(stmt);
  Expr step = out.let("step", max(active, 1));
  return out.build([&] {
    out.emit(shared);
    out.when(lt(block, active), [&] {
      out.loop("turn", block, blocks, step, [&](Expr number) {
        for (Axis axis : block_axes) {
          Expr extent = max(old.extent(axis), 1);
          out.emit(Let{old.variable(axis), number % extent});
          number = number / extent;
        }
        out.emit(rest);
        if (!shared.empty()) out.emit(Barrier{});
      });
    });
  });
}

class LaunchSlicer final : public Rewriter {
public:
  LaunchSlicer(const Function &function, PassContext &context)
      : ranges_(function), context_(context) {}

private:
  void visit(const Stmt &stmt) override {
    const auto *old = stmt.as<Launch>();
    if (!old) return Rewriter::visit(stmt);
    ScratchSlices slices(old->body, context_);
    if (slices.empty()) return emit(stmt);

    Block code;
    Writer out(code, location(), ranges_);
    Expr blocks = product(out, *old, block_axes);
    Expr threads = out.let("threads", min(product(out, *old, thread_axes), max_block_threads));
    Expr most = out.let("max_blocks", max(slices.max_threads(out) / max(threads, 1), 1));
    bool all_fit = ranges_.of(le(blocks, most)).low == 1;
    Expr active = all_fit ? blocks : out.let("active", min(blocks, most));
    slices.allocate(out, active * threads);

    Launch launch = *old;
    Expr block = index_constant(0);
    for (Axis axis : {Axis::BlockZ, Axis::BlockY, Axis::BlockX}) {
      Expr &variable = launch.variables[size_t(axis)];
      if (!all_fit) variable = make_variable(variable.name(), i64);
      if (constant_int(launch.extent(axis)) != 1) block = block * launch.extent(axis) + variable;
    }
    launch.body = slices.apply(old->body, block * threads + launch.thread);
    if (!all_fit) launch.body = take_turns(out, *old, block, active, blocks, launch.body);
    out.emit(std::move(launch));
    emit(Scoped{std::move(code)});
  }

  Ranges ranges_;
  PassContext &context_;
};

} // namespace

Function slice_launches(const Function &function, PassContext &context) {
  return LaunchSlicer(function, context).rewrite(function);
}

} // namespace heddle::ir
