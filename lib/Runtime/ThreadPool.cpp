// All use of oneTBB. Without a limit, loops run in the caller's own arena, so that an application
// that uses oneTBB itself has one set of workers and stays in control of it.
#include "Runtime/ThreadPool.h"

#include "Runtime/Forks.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <tuple>

namespace heddle::detail {
namespace {

/// Iterations may differ in cost a hundredfold. With this many pieces, the last one to finish keeps
/// the other threads waiting for little, and the cost of scheduling stays at a few microseconds.
constexpr int64_t pieces_per_thread = 64;

bool lost_workers() { return fork_depth() != 0; }

int process_limit() {
  return int(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

void run_pieces(int64_t count, int64_t pieces, ThreadPool::Body body, void *context) {
  auto start = [&](int64_t piece) {
    return piece * (count / pieces) + std::min(piece, count % pieces);
  };
  // If the caller is a task of the application's, cancelling that must not skip iterations, and
  // waiting here must not run its other tasks.
  tbb::task_group_context own_group(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(
        tbb::blocked_range<int64_t>(0, pieces),
        [&](const auto &range) { body(context, start(range.begin()), start(range.end())); },
        tbb::simple_partitioner(), own_group);
  });
}

} // namespace

struct ThreadPool::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

ThreadPool::ThreadPool(int threads) : limit_(threads) {
  if (limit_ <= 1 || lost_workers()) return;
  // oneTBB prints a warning if asked for more workers than it may start.
  limit_ = std::min(limit_, process_limit());
  if (limit_ > 1) arena_ = std::make_unique<Arena>(limit_);
}

ThreadPool::ThreadPool(ThreadPool &&) noexcept = default;

ThreadPool::~ThreadPool() {
  if (lost_workers()) std::ignore = arena_.release(); // destroying it takes oneTBB's locks
}

int ThreadPool::threads() const {
  if (lost_workers()) return 1;
  return limit_ != 0 ? limit_ : tbb::this_task_arena::max_concurrency();
}

void ThreadPool::run(int64_t count, int64_t grain, Body body, void *context) const {
  int64_t workers = count > grain ? threads() : 1;
  if (workers == 1) return body(context, 0, count);

  watch_for_forks();
  int64_t pieces = std::min((count - 1) / grain + 1, workers * pieces_per_thread);
  if (arena_)
    arena_->execute([&] { run_pieces(count, pieces, body, context); });
  else
    run_pieces(count, pieces, body, context);
}

} // namespace heddle::detail
