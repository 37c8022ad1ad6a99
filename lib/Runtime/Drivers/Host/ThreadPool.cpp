// All use of oneTBB. Without a limit, loops run in the caller's own arena, so that an application
// that uses oneTBB itself has one set of workers and stays in control of it.
#include "Runtime/Drivers/Host/ThreadPool.h"

#include "Runtime/Forks.h"
#include "Support/FloatModes.h"
#include "Support/Text.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace heddle::detail {
namespace {

/// Iterations may differ in cost a hundredfold. With this many chunks, the last one to finish keeps
/// the other threads waiting for little, and the cost of scheduling stays at a few microseconds.
constexpr int64_t chunks_per_thread = 64;

/// The fork depth of the process in which oneTBB's workers were first asked for.
std::atomic<int> started_at = INT_MAX;

bool lost_workers() { return fork_depth() > started_at; }

int process_limit() {
  return int(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

struct Chunks {
  int64_t iterations, count;
  ThreadPool::Body body;
  void *context;

  void run(int64_t first, int64_t last) const {
    // A worker has modes of its own, or those that its oneTBB arena was made under.
    DefaultFloats floats;
    body(context, start(first), start(last));
  }
  int64_t start(int64_t chunk) const {
    return chunk * (iterations / count) + std::min(chunk, iterations % count);
  }
};

/// True inside a task of the application's executor. Nested loops then run serially, since a simple
/// pool deadlocks if its own threads wait for it.
thread_local bool is_in_executor = false;

/// Holds the application's executor to its contract: it runs each task once, and waits for all.
class TaskLedger {
public:
  explicit TaskLedger(const Chunks &chunks) : chunks_(chunks), states_(chunks.count) {}

  /// A task that is out of range or repeated is noted and not run. Throwing into the executor might
  /// end the process.
  void run(int64_t task) {
    if (task < 0 || task >= chunks_.count || !claim(states_[task], State::Running)) {
      stray_task_ = task;
      has_stray_task_ = true;
      return;
    }
    bool was_in = std::exchange(is_in_executor, true);
    chunks_.run(task, task + 1);
    is_in_executor = was_in;
    states_[task] = State::Over;
  }

  /// Cancels the tasks that have not started, and waits for those that are running, since both
  /// would use the call's memory after it has returned. Gives how many had finished by themselves.
  int64_t close() {
    int64_t finished = 0;
    for (std::atomic<State> &state : states_)
      finished += !claim(state, State::Over) && state == State::Over;
    for (const std::atomic<State> &state : states_)
      while (state != State::Over) std::this_thread::sleep_for(std::chrono::microseconds(100));
    return finished;
  }

  void close_and_check() {
    bool has_stray = has_stray_task_; // read first, as a task that close cancels is a stray too
    int64_t stray = stray_task_, finished = close();
    if (has_stray && (stray < 0 || stray >= chunks_.count))
      refuse("called task ", stray, ", but the tasks are 0 to ", chunks_.count - 1);
    if (finished != chunks_.count)
      refuse("returned when only ", finished, " of its ", chunks_.count, " tasks had run");
    if (has_stray) refuse("called task ", stray, " twice");
  }

private:
  enum class State : uint8_t { Due, Running, Over };

  static bool claim(std::atomic<State> &state, State next) {
    State due = State::Due;
    return state.compare_exchange_strong(due, next);
  }

  template <class... Parts> [[noreturn]] static void refuse(const Parts &...parts) {
    throw std::logic_error(concat("the application's parallel_for ", parts...));
  }

  const Chunks chunks_;
  std::vector<std::atomic<State>> states_;
  std::atomic<int64_t> stray_task_ = 0;
  std::atomic<bool> has_stray_task_ = false;
};

void run_on(const ThreadPool::Executor &executor, const Chunks &chunks) {
  // The executor may keep a copy of `task`, and call it after this function has returned.
  auto ledger = std::make_shared<TaskLedger>(chunks);
  const std::function<void(int64_t)> task = [ledger](int64_t number) { ledger->run(number); };
  try {
    DefaultFloats floats;
    executor(chunks.count, task);
  } catch (...) {
    ledger->close();
    throw;
  }
  ledger->close_and_check();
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

  Chunks chunks{count, std::min((count - 1) / grain + 1, workers * chunks_per_thread), body,
                context};
  if (executor_) return run_on(executor_, chunks);
  if (started_at == INT_MAX) started_at = fork_depth();
  if (arena_)
    arena_->execute([&] { run_on_tbb(chunks); });
  else
    run_on_tbb(chunks);
}

} // namespace heddle::detail
