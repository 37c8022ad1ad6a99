#include "Interpreter/Lockstep.h"

#include "IR/Threads.h"
#include "Interpreter/KernelLog.h"
#include "Interpreter/Origins.h"
#include "Interpreter/ThreadRaces.h"
#include "Interpreter/WarpOps.h"
#include "Runtime/Stop.h"
#include "Support/Fail.h"

#include <algorithm>
#include <numeric>

namespace heddle::interpreter {
namespace {

using ir::StmtKind;

/// Threads by their numbers, which rise.
using Group = std::vector<uint32_t>;

void join(Group &group, const Group &others) {
  if (others.empty()) return;
  Group both(group.size() + others.size());
  std::ranges::merge(group, others, both.begin());
  group = std::move(both);
}

std::deque<Thread> make_threads(const Thread &host, const Grid &grid) {
  std::deque<Thread> threads;
  for (uint32_t t = 0; t < grid.threads(); ++t) threads.emplace_back(host, grid, t);
  return threads;
}

class Lockstep {
public:
  Lockstep(const Thread &host, const Grid &grid)
      : program_(host.program), grid_(grid), threads_(make_threads(host, grid)),
        origins_(threads_.size(), Origins(grid.launch)), parted_at_(threads_.size()),
        races_(grid, threads_) {}

  void run_block() {
    const Step &launch = grid_.launch;
    std::array<int64_t, 3> block = grid_.coordinates(grid_.block, Axis::BlockX);
    Group all(threads_.size());
    std::iota(all.begin(), all.end(), 0);
    for (uint32_t t : all) {
      std::array<int64_t, 3> thread = grid_.coordinates(t, Axis::ThreadX);
      Register to = launch.result;
      for (int64_t value : block) threads_[t].set(to++, value);
      for (int64_t value : thread) threads_[t].set(to++, value);
      threads_[t].set(to, t);
    }
    placed_.clear();
    has_exited_.assign(threads_.size(), false);
    run(launch.body, all);
  }

private:
  /// Leaves in `active` the threads that did not jump.
  void run(const std::vector<Step> &steps, Group &active) {
    poll();
    for (auto step = steps.begin(); step != steps.end() && !active.empty(); ++step) {
      run(*step, active);
      poll();
    }
  }

  void run(const Step &step, Group &active) {
    races_.begin_statement();
    if (!step.computations.empty()) {
      for (uint32_t t : active) {
        threads_[t].prepare(step);
        origins_[t].compute(step);
      }
    }
    switch (step.kind) {
    case StmtKind::Load:
      for (uint32_t t : active) load(step, t);
      break;
    case StmtKind::Store: store(step, active); break;
    case StmtKind::Atomic:
      for (uint32_t t : active) atomic(step, t);
      break;
    case StmtKind::Allocate: allocate(step, active); break;
    case StmtKind::Barrier: barrier(step, active); break;
    case StmtKind::Warp: run_warps(step, threads_, active); break;
    case StmtKind::Require:
      for (uint32_t t : active) threads_[t].require(step);
      break;
    case StmtKind::CallOut:
      for (uint32_t t : active) {
        threads_[t].call_out(step);
        if (step.result_is_used) origins_[t].load_nothing(step);
      }
      break;
    case StmtKind::If: branch(step, active); break;
    case StmtKind::Scoped: run(step.body, active); break;
    case StmtKind::For: run_for(step, active); break;
    case StmtKind::While: run_while(step, active); break;
    case StmtKind::Exit:
      for (uint32_t t : active) has_exited_[t] = true;
      part(active, step);
      active.clear();
      break;
    case StmtKind::Continue: join(continuing_, active); [[fallthrough]];
    case StmtKind::Break:
      part(active, step);
      active.clear();
      break;
    case StmtKind::WideAccess:
    case StmtKind::Let:
    case StmtKind::Prefetch:
    case StmtKind::ForEach:
    case StmtKind::Accumulate:
    case StmtKind::Task:
    case StmtKind::Launch: break;
    }
  }

  void poll() const { detail::throw_if_stopped(threads_[0].stop); }

  bool is_own(const Step &access) const {
    return program_.arrays[access.array].owner == Owner::Thread;
  }

  void load(const Step &step, uint32_t t) {
    Thread::Access access = threads_[t].load(step);
    if (!access.happened) return origins_[t].load_nothing(step);
    if (is_own(step)) return origins_[t].load_own(step, access.element);
    if (races_.watches(step.array)) origins_[t].load_common(step, access.element);
    watch(step, t, access);
  }

  void atomic(const Step &step, uint32_t t) {
    Thread::Access access = threads_[t].atomic(step);
    if (step.result_is_used) {
      if (access.happened && races_.watches(step.array))
        origins_[t].load_common(step, access.element);
      else
        origins_[t].load_nothing(step);
    }
    watch(step, t, access);
  }

  /// A race within the statement is reported in preference to one with an earlier access.
  /// `sum[0] += x` has both, and a barrier would cure only the second.
  void store(const Step &step, const Group &active) {
    std::optional<std::pair<uint32_t, ThreadRace>> first;
    for (uint32_t t : active) {
      std::optional<ThreadRace> race = store(step, t);
      if (race && race->is_same_statement) report(step, t, *race);
      if (race && !first) first.emplace(t, *race);
    }
    if (first) report(step, first->first, first->second);
  }

  std::optional<ThreadRace> store(const Step &step, uint32_t t) {
    Thread::Access access = threads_[t].store(step);
    if (!access.happened) return std::nullopt;
    if (races_.watches(step.array))
      return races_.record(step, t, access, origins_[t].stores_back(step, access.element));
    if (is_own(step)) origins_[t].store_own(step, access.element);
    return std::nullopt;
  }

  void watch(const Step &step, uint32_t t, const Thread::Access &access) {
    if (!access.happened || !races_.watches(step.array)) return;
    if (auto race = races_.record(step, t, access, false)) report(step, t, *race);
  }

  [[noreturn]] void report(const Step &step, uint32_t t, const ThreadRace &race) const {
    report_race(threads_[t].fault(step, 0), race);
  }

  void allocate(const Step &step, const Group &active) {
    for (uint32_t t : active) {
      if (is_own(step) || t == 0)
        threads_[t].allocate(step);
      else
        threads_[t].share(step, threads_[0]);
    }
    if (step.shared_bytes) check_placement(step, int64_t(threads_[0].read(*step.shared_bytes)));
  }

  /// Each shared array has storage of its own here, so an overlap would otherwise go unseen.
  void check_placement(const Step &allocate, int64_t begin) {
    const ir::Memory &memory = program_.arrays[allocate.array].memory;
    uint64_t width = bytes(memory.type().element), size = width;
    for (size_t d = 0; d < allocate.operands.size(); ++d) size *= threads_[0].operand(allocate, d);
    auto refuse = [&](const char *fault) {
      fail(program_.sites[allocate.site], "the shared array ", quote(memory.name()), " of ", size,
           " bytes at offset ", begin, fault);
    };
    if (begin < 0 || begin > grid_.shared_bytes || size > uint64_t(grid_.shared_bytes - begin))
      refuse(" lies outside the kernel's shared memory");
    if (begin % width != 0) refuse(" is not aligned");
    int64_t end = begin + int64_t(size);
    for (auto [other_begin, other_end] : placed_)
      if (std::max(begin, other_begin) < std::min(end, other_end)) refuse(" overlaps another");
    placed_.emplace_back(begin, end);
  }

  void barrier(const Step &step, const Group &active) {
    if (!grid_.has_lockstep(program_) && active.size() < threads_.size()) {
      uint32_t absent = 0;
      while (absent < active.size() && active[absent] == absent) ++absent;
      report_divergent_barrier(threads_[active[0]].context(step), active.size(),
                               {grid_.block, absent}, *parted_at_[absent]);
    }
    races_.pass_barrier();
    if (step.operands.empty()) return;
    bool any =
        std::ranges::any_of(active, [&](uint32_t t) { return threads_[t].operand(step, 0); });
    for (uint32_t t : active) threads_[t].set(step.result, any);
  }

  void part(const Group &group, const Step &at) {
    for (uint32_t t : group) parted_at_[t] = &at;
  }

  /// Takes out of `active` those that fail a test at `step`.
  template <class Test> Group split_off(Group &active, const Step &step, Test stays) {
    Group others;
    size_t kept = 0;
    for (uint32_t t : active) {
      if (stays(t))
        active[kept++] = t;
      else
        others.push_back(t);
    }
    active.resize(kept);
    part(others, step);
    return others;
  }

  void branch(const Step &step, Group &active) {
    Group others =
        split_off(active, step, [&](uint32_t t) { return threads_[t].operand(step, 0); });
    run(step.body, active);
    part(active, step);
    run(step.else_body, others);
    join(active, others);
  }

  /// `begin_iteration(round, group)` may take threads out of the loop.
  template <class Begin> void run_loop(const Step &loop, Group &entering, Begin begin_iteration) {
    Group outer = std::exchange(continuing_, {});
    for (uint32_t t : entering) threads_[t].timeline.begin_loop(loop);
    Group active = entering;
    for (uint64_t round = 0; !active.empty(); ++round) {
      begin_iteration(round, active);
      run(loop.body, active);
      join(active, continuing_);
      continuing_.clear();
    }
    for (uint32_t t : entering) threads_[t].timeline.end_loop();
    continuing_ = std::move(outer);
    if (grid_.launch.log()) std::erase_if(entering, [&](uint32_t t) { return has_exited_[t]; });
  }

  void run_for(const Step &loop, Group &entering) {
    run_loop(loop, entering, [&](uint64_t round, Group &active) {
      split_off(active, loop, [&](uint32_t t) {
        Thread &thread = threads_[t];
        int64_t begin = thread.operand(loop, 0), step = thread.operand(loop, 2);
        if (round == trip_count(begin, thread.operand(loop, 1), step)) return false;
        uint64_t index = uint64_t(begin) + round * uint64_t(step);
        thread.set(loop.result, index);
        thread.timeline.begin_iteration(int64_t(index));
        return true;
      });
    });
  }

  void run_while(const Step &loop, Group &entering) {
    run_loop(loop, entering, [&](uint64_t round, const Group &active) {
      for (uint32_t t : active) threads_[t].timeline.begin_iteration(int64_t(round + 1));
    });
  }

  const Program &program_;
  const Grid &grid_;
  std::deque<Thread> threads_;
  std::vector<Origins> origins_;
  std::vector<const Step *> parted_at_; ///< For each inactive thread, the step that it left at.
  Group continuing_;                    ///< Wait for the innermost loop's next iteration.
  std::vector<bool> has_exited_;
  std::vector<std::pair<int64_t, int64_t>> placed_; ///< The bytes of this block's shared arrays.
  ThreadRaces races_;
};

/// Returns false if the launch is empty, and throws if it is too large. After split-host, the
/// function's own checks fail first, with more helpful messages.
bool check_shape(const Grid &grid, const Location &at) {
  if (std::ranges::min(grid.extents) < 0) fail(at, "an extent of the launch is negative");
  if (std::ranges::min(grid.extents) == 0) return false;
  auto check = [&](std::span<const Axis> axes, int64_t limit, std::string_view what) {
    int64_t room = limit;
    for (Axis axis : axes) room /= grid.extents[size_t(axis)];
    if (room == 0) fail(at, "the launch has more than ", limit, what);
  };
  check(ir::thread_axes, max_block_threads, " threads a block");
  check(ir::block_axes, max_blocks, " blocks");
  if (const auto &kernel = grid.launch.kernel)
    for (size_t i = 0; i < grid.extents.size(); ++i)
      if (grid.extents[i] > kernel->bounds[i])
        fail(at, "the extent of ", ir::name_of(Axis(i)), " is ", grid.extents[i],
             ", which is over the kernel's bound of ", kernel->bounds[i]);
  return true;
}

} // namespace

void run_launch(Thread &host, const Step &launch) {
  Grid grid{launch, host.timeline, {}};
  for (size_t axis = 0; axis < grid.extents.size(); ++axis)
    grid.extents[axis] = host.operand(launch, axis);
  if (!check_shape(grid, host.program.sites[launch.site])) return;
  if (launch.shared_bytes) grid.shared_bytes = int64_t(host.read(*launch.shared_bytes));
  const ir::KernelLog *log = launch.log();
  if (log) clear_log(host.array(launch.array));
  for (Lockstep lockstep(host, grid); grid.block < grid.blocks(); ++grid.block)
    lockstep.run_block();
  if (log) report_log(host.array(launch.array), *log);
}

} // namespace heddle::interpreter
