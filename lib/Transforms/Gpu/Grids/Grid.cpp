// A grid has up to three dimensions, the innermost loop first, and each has a block axis. The bits
// of a thread's number are assigned to them in that order, as many as each can use. So a short
// inner loop leaves threads to the outer loops, and a thread finds its indices without a division:
//
//   j = (block_x << bits) + (thread & ((1 << bits) - 1))
//   i = (block_y << (8 - bits)) + (thread >> bits)
//
// Usually a thread runs one iteration. If the chip's limits do not allow so many blocks, the host
// launches several *waves*. A grid that needs memory for each block or thread is *bounded* instead:
// it has few blocks, and its threads loop.
#include "Transforms/Gpu/Grids/Grid.h"

#include "Analysis/Trips.h"
#include "IR/Sums.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Target/Chip.h"
#include "Transforms/Gpu/Grids/CooperativeLoops.h"
#include "Transforms/Gpu/Grids/ScratchSlices.h"

#include <bit>
#include <utility>

namespace heddle::ir {
namespace {

/// The most blocks of a wave along one axis. A position within a wave then fits an i32.
constexpr int64_t max_wave_blocks = int64_t(1) << (30 - max_thread_bits);
/// The most blocks of a bounded grid: about what the largest chips run at one time.
constexpr int64_t max_bounded_blocks = 1024;

struct Level {
  Expr variable, begin, step, count;
};

struct Dimension {
  /// The loops that it stands for, the innermost first. If there are several, a thread divides to
  /// find their indices.
  std::vector<Level> levels;
  Expr count;
  Expr bits, shift; ///< Its part of a thread's number.
  Expr thread;      ///< That part, if it has a thread axis of its own.
  Expr first;       ///< Of the wave, whose length is then `count`.
  Expr stride;      ///< Of a bounded grid.
};

class GridWriter {
public:
  GridWriter(Writer &out, const Nest &nest, int warp_size, PassContext &context)
      : out_(out), nest_(nest), context_(context), limits_(Chip::of(context.target).limits),
        threads_{launch_.variable(Axis::ThreadX), warp_size} {}

  bool run() {
    out_.emit(nest_.before);
    count_levels();
    if (nest_.has_checks_between_loops) out_.when(~runs_, [&] { emit_outer_checks(); });
    slices_ = ScratchSlices::of(nest_, runs_, out_, context_, [&](const For &loop) {
      emit_grid(out_, loop, threads_.warp_size, context_);
    });
    if (!slices_) return false;
    if (slices_->empty()) plan_teams();
    make_dimensions();
    if (slices_->empty() && nest_.reductions().empty()) {
      deal_bits(index_constant(max_bits_));
      if (!team_ && dimensions_.size() > 1 && is_on_cpu_) use_thread_axes();
      emit_waves(dimensions_.size());
    } else {
      emit_bounded();
    }
    return true;
  }

private:
  void count_levels() {
    for (const For *loop : nest_.loops) {
      Level level{loop->variable, out_.let("begin", loop->begin), out_.let("step", loop->step),
                  out_.let("count", count_trips(*loop, out_.ranges))};
      if (out_.ranges.of(level.count).low == 0)
        runs_ = out_.let("runs", runs_ & lt(0, level.count));
      levels_.insert(levels_.begin(), level);
    }
  }

  /// The code between the loops runs in the grid's threads, and an empty inner loop leaves none. A
  /// bad index in that code is still an error.
  void emit_outer_checks() {
    Block outer = nest_.outer_part(out_.location());
    walk(outer, [&](const Stmt &stmt) { out_.ranges.declare(stmt); });
    emit_grid(out_, outer[0].get<For>(), threads_.warp_size, context_);
  }

  /// On a CPU a block is one team of one warp. Its row and its stride are then plain to the
  /// vectoriser, and it joins its parts once.
  void plan_teams() {
    int warp_bits = std::min(std::countr_zero(unsigned(threads_.warp_size)), max_bits_);
    team_ = plan_team(out_, nest_, is_on_cpu_ ? warp_bits : max_bits_, is_on_cpu_);
    if (team_ && is_on_cpu_) max_bits_ = warp_bits;
  }

  void make_dimensions() {
    size_t most = team_ ? 1 : 3;
    for (const Level &level : levels_) {
      if (dimensions_.size() < most) dimensions_.push_back({.count = index_constant(1)});
      dimensions_.back().levels.push_back(level);
      dimensions_.back().count = out_.times(dimensions_.back().count, level.count);
    }
    // If any dimension is empty, empty the outermost too. Otherwise the host might loop over a vast
    // number of empty waves.
    if (Expr &count = dimensions_.back().count; dimensions_.size() > 1)
      count = out_.let("count", select(runs_, count, index_constant(0)));
  }

  /// A block has at most 2^most threads.
  void deal_bits(const Expr &most) {
    Expr used = team_ ? team_->bits : index_constant(0);
    int64_t useful = int64_t(out_.ranges.of(used).high);
    for (const Dimension &d : dimensions_)
      useful += *constant_int(bits_for(index_constant(int64_t(out_.ranges.of(d.count).high))));
    thread_bits_ = out_.let("thread_bits", min(most, useful));
    launch_.extents[size_t(Axis::ThreadX)] = out_.let("threads", 1 << thread_bits_);
    for (Dimension &d : dimensions_) {
      Expr left = max(thread_bits_ - used, 0);
      // A CPU's driver compiles again for each shape of block, so its sides are 1, 16 or 256.
      Expr wanted = is_on_cpu_ ? (bits_for(d.count) + 1) & -4 : bits_for(d.count);
      d.shift = used;
      d.bits = out_.let("bits", &d == &dimensions_.back() ? left : min(wanted, left));
      if (&d != &dimensions_.back()) used = out_.let("shift", min(used + d.bits, max_bits_));
    }
  }

  /// A vectoriser cannot tell that a masked thread number counts up by 1.
  void use_thread_axes() {
    for (size_t axis = 0; axis < dimensions_.size(); ++axis) {
      size_t own = size_t(thread_axes[axis]);
      Dimension &d = dimensions_[axis];
      d.bits = out_.let("bits", min(d.bits, std::bit_width(Bits(limits_.extents[own])) - 1));
      d.thread = launch_.variables[own];
      launch_.extents[own] = out_.let("threads", 1 << d.bits);
    }
  }

  int64_t max_blocks(size_t axis) const {
    int64_t most = std::min(limits_.extents[axis], max_wave_blocks);
    if (limits_.threads_along_axis == 0) return most;
    return std::min(most, limits_.threads_along_axis >> (axis == 0 ? max_bits_ : 0));
  }

  /// Enough blocks to cover the dimension, up to the limit.
  Expr blocks_along(size_t axis) const {
    const Dimension &d = dimensions_[axis];
    return min((d.count + ((1 << d.bits) - 1)) >> d.bits, max_blocks(axis));
  }

  /// Loops over the waves of the first `axes` dimensions.
  void emit_waves(size_t axes) {
    if (axes == 0) return emit_launch([&] { emit_iterations(dimensions_.size()); });
    Dimension &d = dimensions_[axes - 1];
    auto emit_wave = [&](const Expr &first) {
      d.first = first;
      launch_.extents[axes - 1] = out_.let("blocks", blocks_along(axes - 1));
      emit_waves(axes - 1);
    };
    Expr length = out_.let("length", max_blocks(axes - 1) << d.bits);
    if (out_.ranges.of(le(d.count, length)).low == 1) return emit_wave(index_constant(0));
    out_.loop("first", index_constant(0), d.count, length, [&](const Expr &first) {
      d.count = out_.let("count", max(min(d.count - first, length), 0));
      emit_wave(first);
    });
  }

  /// Emits one launch, with few enough blocks that each can have memory of its own.
  void emit_bounded() {
    Expr room = index_constant(max_bounded_blocks);
    if (slices_->empty()) {
      deal_bits(index_constant(max_bits_));
    } else {
      Expr most = slices_->max_threads(out_), iterations = index_constant(1);
      for (const Dimension &d : dimensions_) iterations = out_.times(iterations, d.count);
      Expr fitting = max(63 - fold(Op::Clz, {most}), 0);
      deal_bits(min(min(fitting, bits_for(iterations)), max_bits_));
      room = min(most >> thread_bits_, room);
    }

    Expr blocks = index_constant(1), block = index_constant(0);
    for (size_t axis = 0; axis < dimensions_.size(); ++axis) {
      Expr along = out_.let("blocks", min(blocks_along(axis), room / max(blocks, 1)));
      launch_.extents[axis] = along;
      dimensions_[axis].first = index_constant(0);
      dimensions_[axis].stride = out_.let("stride", max(along, 1) << dimensions_[axis].bits);
      block = block + launch_.variables[axis] * blocks;
      blocks = out_.let("blocks", axis == 0 ? along : min(blocks * along, max_bounded_blocks));
    }
    slices_->allocate(out_, blocks << thread_bits_);
    worker_ = (block << thread_bits_) + threads_.thread;

    std::vector<Memory> of_blocks;
    for (const auto &[op, cell] : nest_.reductions())
      of_blocks.push_back(out_.emit_global(cell.name() + "_parts", cell.type(), {max(blocks, 1)}));
    emit_launch([&] {
      for (const Reduction &reduction : nest_.reductions())
        parts_.push_back(make_part(out_, reduction));
      threads_.repeats = true;
      emit_iterations(dimensions_.size());
      threads_.repeats = false;
      store_joined(of_blocks, block);
    });
    if (!of_blocks.empty()) finish_reductions(of_blocks, blocks);
  }

  /// Reduces the threads' partial results over the block, and stores them.
  void store_joined(const std::vector<Memory> &arrays, const Expr &index) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      Expr total = reduce_in_block(out_, threads_, nest_.reductions()[i].op,
                                   out_.emit_load(parts_[i]), thread_bits_);
      out_.when(eq(threads_.thread, 0), [&] { out_.emit(Store{arrays[i], {index}, total}); });
    }
  }

  /// Launches one block that reduces the results of all blocks, and stores the total over the
  /// first.
  void finish_reductions(const std::vector<Memory> &of_blocks, const Expr &blocks) {
    const std::vector<Reduction> &reductions = nest_.reductions();
    const Expr zero = index_constant(0);
    auto combine = [&](size_t i, const Memory &cell, const Expr &block) {
      Expr old = out_.emit_load(cell), term = out_.emit_load(of_blocks[i], {block});
      out_.emit(Store{cell, {}, fold(reductions[i].op, {old, term})});
    };
    if (constant_int(blocks) != 1) {
      launch_ = make_launch();
      threads_.thread = launch_.variable(Axis::ThreadX);
      thread_bits_ = index_constant(max_bits_);
      const Expr &threads = launch_.extents[size_t(Axis::ThreadX)] = 1 << thread_bits_;
      emit_launch([&] {
        for (size_t i = 0; i < parts_.size(); ++i) parts_[i] = make_part(out_, reductions[i]);
        out_.loop("block", threads_.thread, blocks, threads, [&](const Expr &block) {
          for (size_t i = 0; i < parts_.size(); ++i) combine(i, parts_[i], block);
        });
        store_joined(of_blocks, zero);
      });
    }
    for (size_t i = 0; i < reductions.size(); ++i) combine(i, reductions[i].cell, zero);
  }

  void emit_launch(const Writer::Body &emit_body) {
    out_.ranges.declare(Stmt(launch_, out_.location()));
    Block body = out_.build(emit_body);
    Launch launch = launch_;
    launch.body = std::exchange(threads_.shared, {});
    launch.body.insert(launch.body.end(), body.begin(), body.end());
    out_.emit(std::move(launch));
  }

  /// The thread's iterations in the first `axes` dimensions.
  void emit_iterations(size_t axes) {
    if (axes == 0) return out_.iteration(body());
    const Dimension &d = dimensions_[axes - 1];
    const std::string &name = d.levels[0].variable.name();
    Expr base = launch_.variables[axes - 1] << d.bits, offset = threads_.thread >> d.shift;
    if (axes < dimensions_.size()) offset = offset & ((1 << d.bits) - 1);
    if (d.thread) offset = d.thread;
    auto emit_inner = [&](const Expr &position) {
      bind_variables(d, position);
      emit_iterations(axes - 1);
    };
    auto emit_loop = [&](const std::string &name, const Expr &first, const auto &emit_body) {
      std::vector<Reduction> own = nest_.reductions();
      for (size_t i = 0; i < own.size(); ++i) own[i].cell = parts_[i];
      out_.loop(name, first, d.count, d.stride, emit_body, Loop::Serial, float_sums(own));
    };

    if (team_) {
      // Threads without an iteration go on too, because all teams of a block share its barriers.
      auto emit_tile = [&](const Expr &tile) {
        Expr position = out_.let(name, tile + offset);
        bind_variables(d, position);
        emit_team(out_, threads_, *team_, body(), out_.let("live", lt(position, d.count)), parts_);
      };
      return d.stride ? emit_loop("tile", base, emit_tile) : emit_tile(base);
    }
    if (d.stride) return emit_loop(name, base + offset, emit_inner);
    Expr position = out_.let(name, base + offset);
    out_.when(lt(position, d.count), [&] { emit_inner(position); });
  }

  void bind_variables(const Dimension &d, const Expr &position) {
    Expr rest = d.first + position;
    for (const Level &level : d.levels) {
      Expr trip = rest;
      if (&level != &d.levels.back()) {
        rest = out_.let("rest", rest / level.count);
        trip = trip - rest * level.count;
      }
      out_.emit(Let{level.variable, level.begin + trip * level.step});
    }
  }

  Block body() const {
    std::vector<std::pair<Memory, Memory>> cells;
    cells.reserve(parts_.size());
    for (size_t i = 0; i < parts_.size(); ++i)
      cells.emplace_back(nest_.reductions()[i].cell, parts_[i]);
    return slices_->apply(with_memories(nest_.body, cells), worker_);
  }

  Writer &out_;
  const Nest &nest_;
  PassContext &context_;
  const detail::LaunchLimits &limits_;
  /// A block has at most 2^max_bits_ threads.
  int max_bits_ = std::min(max_thread_bits, int(std::bit_width(Bits(limits_.block_threads))) - 1);
  const bool is_on_cpu_ = Chip::of(context_.target).has.loops_over_threads;
  Launch launch_ = make_launch();
  Threads threads_;
  std::vector<Level> levels_; ///< The innermost first.
  Expr runs_ = bool_constant(true);
  std::optional<ScratchSlices> slices_;
  std::optional<Team> team_;
  std::vector<Dimension> dimensions_;
  Expr thread_bits_, worker_;
  std::vector<Memory> parts_; ///< A thread's cell for each reduction.
};

} // namespace

bool emit_grid(Writer &host, const For &loop, int warp_size, PassContext &context) {
  Nest nest(loop);
  bool is_done = false;
  Block code = host.build([&] { is_done = GridWriter(host, nest, warp_size, context).run(); });
  if (is_done) host.emit(code);
  return is_done;
}

} // namespace heddle::ir
