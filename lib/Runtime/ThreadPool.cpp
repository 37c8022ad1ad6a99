// All use of oneTBB. Without a limit, loops run in the caller's own arena, so that an application
// that uses oneTBB itself has one set of workers and stays in control of it.
#include "Runtime/ThreadPool.h"

#include "Runtime/Forks.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <thread>
#include <tuple>
#include <utility>

namespace heddle::detail {
namespace {

/// Iterations may differ in cost a hundredfold. With this many pieces, the last one to finish keeps
/// the other threads waiting for little, and the cost of scheduling stays at a few microseconds.
constexpr int64_t pieces_per_thread = 64;

/// The fork depth of the process in which oneTBB's workers were first asked for.
std::atomic<int> started_at = INT_MAX;

bool lost_workers() { return fork_depth() > started_at; }

int process_limit() {
  return int(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

struct Pieces {
  int64_t iterations, count;
  ThreadPool::Body body;
  void *context;

  void run(int64_t first, int64_t last) const { body(context, start(first), start(last)); }
  int64_t start(int64_t piece) const {
    return piece * (iterations / count) + std::min(piece, iterations % count);
  }
};

/// A plain pool would deadlock if its own threads waited for it.
thread_local bool is_in_executor = false;

void run_on(const ThreadPool::Executor &executor, const Pieces &pieces) {
  executor(pieces.count, [&](int64_t piece) {
    bool was_in = std::exchange(is_in_executor, true);
    pieces.run(piece, piece + 1);
    is_in_executor = was_in;
  });
}

void run_on_tbb(const Pieces &pieces) {
  // If the caller is a task of the application's, cancelling that must not skip iterations, and
  // waiting here must not run its other tasks.
  tbb::task_group_context own_group(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(
        tbb::blocked_range<int64_t>(0, pieces.count),
        [&](const auto &range) { pieces.run(range.begin(), range.end()); },
        tbb::simple_partitioner(), own_group);
  });
}

} // namespace

struct ThreadPool::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

ThreadPool::ThreadPool(int threads, Executor executor)
    : limit_(threads), executor_(std::move(executor)) {
  if (executor_ && limit_ == 0) limit_ = std::max(int(std::thread::hardware_concurrency()), 1);
  if (executor_ || limit_ <= 1 || lost_workers()) return;
  // oneTBB prints a warning if asked for more workers than it may start.
  limit_ = std::min(limit_, process_limit());
  if (limit_ > 1) arena_ = std::make_unique<Arena>(limit_);
}

ThreadPool::ThreadPool(ThreadPool &&) noexcept = default;

ThreadPool::~ThreadPool() {
  if (lost_workers()) std::ignore = arena_.release(); // destroying it takes oneTBB's locks
}

int ThreadPool::threads() const {
  if (executor_) return is_in_executor ? 1 : limit_;
  if (lost_workers()) return 1;
  return limit_ != 0 ? limit_ : tbb::this_task_arena::max_concurrency();
}

void ThreadPool::run(int64_t count, int64_t grain, Body body, void *context) const {
  int64_t workers = count > grain ? threads() : 1;
  if (workers == 1) return body(context, 0, count);

  Pieces pieces{count, std::min((count - 1) / grain + 1, workers * pieces_per_thread), body,
                context};
  if (executor_) return run_on(executor_, pieces);
  watch_for_forks();
  if (started_at == INT_MAX) started_at = fork_depth();
  if (arena_)
    arena_->execute([&] { run_on_tbb(pieces); });
  else
    run_on_tbb(pieces);
}

} // namespace heddle::detail
