// Picks the threads for a loop: the application's executor, the oneTBB arena that the caller is in,
// or else Heddle's own workers. Heddle starts those itself, because oneTBB's workers start one
// another, and end the process if they cannot.
#include "Runtime/Drivers/Host/ThreadPool.h"

#include "Runtime/Drivers/Host/Affinity.h"
#include "Runtime/Drivers/Host/LoopBoard.h"
#include "Runtime/Drivers/Host/TaskLedger.h"
#include "Runtime/Drivers/Host/UsableCpus.h"
#include "Runtime/Forks.h"
#include "Support/StartThread.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <mutex>
#include <optional>
#include <pthread.h>
#include <utility>

namespace heddle::detail {
namespace {

/// Iterations may differ in cost a hundredfold. With this many chunks, the last one to finish keeps
/// the other threads waiting for little, and the cost of scheduling stays at a few microseconds.
constexpr int64_t chunks_per_thread = 64;
/// With fewer chunks than this, an executor's threads are also kept busy by the inner loops.
constexpr int64_t few_chunks_per_thread = 8;

/// The fork depth of the process in which workers were first asked for.
std::atomic<int> started_at = INT_MAX;

bool lost_workers() { return fork_depth() > started_at; }

/// oneTBB keeps its settings in static objects, which `exit` destroys while kernels may still be
/// running. This object is destroyed first, since its library depends on oneTBB's.
struct ExitNotice {
  static inline bool is_given = false;
  ~ExitNotice() {
    std::lock_guard lock(fork_safe_mutex());
    is_given = true;
  }
} exit_notice;

/// What the application has set for the whole process, or else oneTBB's default. At exit, nothing.
std::optional<size_t> global_setting(tbb::global_control::parameter which) {
  std::lock_guard lock(fork_safe_mutex()); // oneTBB takes a lock of its own
  if (ExitNotice::is_given) return std::nullopt;
  return tbb::global_control::active_value(which);
}

/// Heddle's own threads, which all devices share. They last as long as the process.
class Workers {
public:
  /// Starts threads until there are `count`, or the system refuses one.
  void grow_to(int count) {
    if (started_ >= count) return;
    std::lock_guard lock(mutex_);
    Clock::time_point now = Clock::now();
    if (now < retry_at_) return;
    while (started_ < count && start_one()) ++started_;
    if (started_ < count) retry_at_ = now + std::chrono::seconds(1);
  }

  LoopBoard board;

private:
  using Clock = std::chrono::steady_clock;

  bool start_one() {
    auto serve = [](void *board) -> void * {
      Affinity::of_process().apply_to_this_thread();
      static_cast<LoopBoard *>(board)->serve();
    };
    std::optional<size_t> stack_bytes = global_setting(tbb::global_control::thread_stack_size);
    std::optional<pthread_t> thread;
    if (stack_bytes) thread = start_thread(*stack_bytes, serve, &board);
    if (thread) pthread_detach(*thread);
    return thread.has_value();
  }

  std::mutex mutex_;
  std::atomic<int> started_ = 0;
  Clock::time_point retry_at_;
};

constinit Workers workers;

/// True inside a task of the application's executor. It is not called again from there, since a
/// simple pool deadlocks if its own threads wait for it.
thread_local bool is_in_executor = false;

void run_on(const ThreadPool::Executor &executor, int64_t count,
            const std::function<void(int64_t)> &task) {
  run_tasks(executor, count, [&](int64_t number) {
    bool was_in = std::exchange(is_in_executor, true);
    task(number);
    is_in_executor = was_in;
  });
}

void run_on_tbb(const Chunks &chunks) {
  // If the caller is a task of the application's, cancelling that must not skip iterations, and
  // waiting here must not run its other tasks.
  tbb::task_group_context own_group(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(
        tbb::blocked_range<int64_t>(0, chunks.count),
        [&](const auto &range) { chunks.run(range.begin(), range.end()); },
        tbb::simple_partitioner(), own_group);
  });
}

} // namespace

ThreadPool::ThreadPool(int threads, Executor executor)
    : limit_(threads != 0 ? threads : usable_cpus()), joins_arenas_(threads == 0),
      executor_(std::move(executor)) {}

std::pair<ThreadPool::Source, int> ThreadPool::choose_threads() const {
  // In a child that a chunk has forked, the outer loop's helpers are gone too.
  if (!executor_ && lost_workers()) return {Source::Workers, 1};
  if (const auto *outer = LoopBoard::Loop::current(); outer && outer->pool() == this)
    return {Source::OuterLoop, outer->threads()};
  if (executor_) return {Source::Application, is_in_executor ? 1 : limit_};
  if (joins_arenas_ && tbb::this_task_arena::current_thread_index() >= 0)
    return {Source::Arena, tbb::this_task_arena::max_concurrency()};
  if (limit_ == 1) return {Source::Workers, 1};
  size_t allowed = global_setting(tbb::global_control::max_allowed_parallelism).value_or(1);
  return {Source::Workers, int(std::min<size_t>(limit_, allowed))};
}

int ThreadPool::threads() const { return choose_threads().second; }

void ThreadPool::run(int64_t count, int64_t grain, Body body, void *context) const {
  int64_t most_chunks = count > 0 ? (count - 1) / std::max<int64_t>(grain, 1) + 1 : 0;
  auto [source, threads] = most_chunks > 1 ? choose_threads() : std::pair(Source::Workers, 1);
  if (threads == 1) return body(context, 0, count);

  Chunks chunks{count, std::min(most_chunks, threads * chunks_per_thread), body, context};
  if (!executor_ && started_at == INT_MAX) started_at = fork_depth();
  switch (source) {
  case Source::OuterLoop: return LoopBoard::Loop(*LoopBoard::Loop::current(), chunks).run();
  case Source::Arena: return run_on_tbb(chunks);
  case Source::Workers:
    workers.grow_to(threads - 1);
    return LoopBoard::Loop(workers.board, chunks, threads, this).run();
  case Source::Application:
    if (grain > 0 || chunks.count >= threads * few_chunks_per_thread)
      return run_on(executor_, chunks.count, [&](int64_t chunk) { chunks.run(chunk, chunk + 1); });
    LoopBoard board;
    LoopBoard::Loop loop(board, chunks, threads, this);
    loop.post();
    int64_t tasks = std::max<int64_t>(chunks.count, threads);
    return run_on(executor_, tasks, [&](int64_t) { loop.work_to_end(); });
  }
}

} // namespace heddle::detail
