// lower-tiles: turns tile operations, and reductions with the author's combiner, into plain code.
//
// It leaves no ForEach, Accumulate or Fragment. On a CPU, thread 0 runs a tile operation as a
// vector loop between two barriers, which cost nothing there. On a GPU, Infer.h lays it out over
// the threads and Distribute.h writes their code, between barriers that storage-sync may drop.
//
//   fragment F[128]             local F[4]
//   for_each(i in 128)    =>    begin_tile
//     F[i] = A[i]               for k in 0..4 unroll: F[k] = A[(thread & 31) * 4 + k]
//                               end_tile
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Target/Chip.h"
#include "Transforms/Pass.h"
#include "Transforms/Tiles/Distribute.h"
#include "Transforms/Tiles/Edges.h"
#include "Transforms/Tiles/Fuse.h"
#include "Transforms/Tiles/Infer.h"
#include "Transforms/Tiles/InnerLoop.h"
#include "Transforms/Tiles/Reducers.h"

namespace heddle::ir {
namespace {

/// Makes the loops inside a SIMD lane serial.
class Serialiser final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (!InnerLoop::of(stmt)) return Rewriter::visit(stmt);
    For loop = stmt.as<For>() ? stmt.get<For>() : in_order(stmt.get<Accumulate>());
    loop.kind = without(loop.kind, independent_kinds);
    loop.body = rewrite(loop.body);
    emit(std::move(loop));
  }
};

/// The lanes go to the innermost loop that is long and walks along memory.
Block vector_loops(ForEach each, const Location &at) {
  static constexpr int64_t shortest = 8;
  auto is_long = [](const Expr &extent) {
    return constant_int(extent).value_or(shortest) >= shortest;
  };
  bool inner_takes_lanes = std::ranges::any_of(each.body, [&](const Stmt &stmt) {
    std::optional<InnerLoop> loop = InnerLoop::of(stmt);
    return loop && is_long(loop->end - loop->begin) &&
           (loop->walks_memory() || std::ranges::none_of(each.extents, is_long));
  });
  std::vector<Loop> kinds(each.extents.size(), Loop::Serial);
  if (!inner_takes_lanes && !kinds.empty()) {
    auto last_long = std::find_if(each.extents.rbegin(), each.extents.rend(), is_long);
    kinds[last_long == each.extents.rend() ? kinds.size() - 1
                                           : each.extents.rend() - last_long - 1] = Loop::Vectorize;
    each.body = Serialiser().rewrite(each.body);
  }
  return loop_nest(each, kinds, at);
}

class TileLowerer final : public Rewriter {
public:
  TileLowerer(const Function &function, PassContext &context)
      : ranges_(function), context_(context),
        warp_size_(warp_size_of(*function.interface(), context)) {}

private:
  void visit(const Stmt &stmt) override {
    if (const auto *launch = stmt.as<Launch>();
        launch && any_stmt(launch->body, needs_tile_lowering))
      return lower(*launch);
    if (stmt.as<ForEach>()) return lower(stmt.get<ForEach>());
    if (stmt.as<Allocate>() && stmt.get<Allocate>().scope == Scope::Fragment)
      return lower(stmt.get<Allocate>());
    if (stmt.as<Prefetch>() && block_ && block_->registers.contains(stmt.get<Prefetch>().memory))
      return;
    Rewriter::visit(stmt);
  }

  void lower(Launch launch) {
    launch.body = split_off_edges(is_gpu() ? launch.body : fuse_tile_operations(launch.body));
    TileBlock block{launch, warp_size_};
    if (is_gpu()) block.layouts = infer_layouts(launch, ranges_, context_);
    block_ = &block;
    Block body = rewrite(launch.body);
    block_ = nullptr;
    body.insert(body.begin(), block.scratch.begin(), block.scratch.end());
    emit(Launch{launch.variables, launch.extents, launch.thread, std::move(body)});
  }

  void lower(const Allocate &fragment) {
    const Memory &memory = fragment.memory;
    if (!block_->layouts.shapes.contains(memory))
      return emit(Allocate{memory, Scope::Shared, fragment.extents});
    auto layout = block_->layouts.fragments.find(memory);
    Exprs slots(memory.rank(), index_constant(0));
    for (size_t d = 0; layout != block_->layouts.fragments.end() && d < slots.size(); ++d)
      slots[d] = index_constant(layout->second[d].slots(int64_t(fragment.extents[d].bits())));
    Memory registers = make_memory(memory.name(), memory.type(), memory.rank());
    block_->registers[memory] = registers;
    emit(Allocate{registers, Scope::Local, std::move(slots)});
  }

  void lower(const ForEach &each) {
    Block code;
    Writer out(code, location(), ranges_);
    if (is_gpu()) {
      remark_on_serial_reductions(each);
      distribute(out, each, *block_);
    } else {
      out.emit(Barrier());
      out.emit(If{eq(block_->launch.thread, 0), vector_loops(each, location())});
      out.emit(Barrier());
    }
    for (const Stmt &stmt : code) emit(stmt);
  }

  void remark_on_serial_reductions(const ForEach &each) {
    std::optional<size_t> shared = find_shared_reduction(each);
    for (size_t i = 0; i < each.body.size(); ++i) {
      const Stmt &stmt = each.body[i];
      bool reduces =
          InnerLoop::of(stmt) && (!stmt.as<For>() || !stmt.get<For>().reductions.empty());
      if (reduces && (block_->layouts.threads == 0 || i != shared))
        context_.remark(
            stmt.location(), "this reduction runs within one thread, because ",
            block_->layouts.threads == 0
                ? "the number of threads is not a constant"
                : "threads share only one that comes first in its for_each, and has the "
                  "same range from 0 in all iterations");
    }
  }

  bool is_gpu() const { return Chip::of(context_.target).is_gpu(); }

  Ranges ranges_;
  PassContext &context_;
  int warp_size_;
  TileBlock *block_ = nullptr; ///< Of the launch being visited.
};

} // namespace

Function lower_tiles(const Function &input, PassContext &context) {
  Function function = lower_reducers(input, context.target);

  auto interface = std::make_shared<Interface>(*function.interface());
  Block body = TileLowerer(function, context).rewrite(function.body());
  if (any_stmt(body, [](const Stmt &stmt) { return stmt.as<Warp>(); }))
    interface->warp_size = index_constant(warp_size_of(*interface, context));
  return lower_reducers({std::move(interface), std::move(body)}, context.target);
}

} // namespace heddle::ir
