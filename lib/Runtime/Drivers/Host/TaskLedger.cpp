#include "Runtime/Drivers/Host/TaskLedger.h"

#include "Support/FloatModes.h"
#include "Support/Text.h"

#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

namespace heddle::detail {
namespace {

/// Records which tasks have run.
class TaskLedger {
public:
  TaskLedger(int64_t count, const std::function<void(int64_t)> &task)
      : count_(count), task_(task), states_(count) {}

  /// A task that is out of range or repeated is noted and not run. Throwing into the executor might
  /// end the process.
  void run(int64_t task) {
    if (task < 0 || task >= count_ || !claim(states_[task], State::Running)) {
      stray_task_ = task;
      has_stray_task_ = true;
      return;
    }
    task_(task);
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
    if (has_stray && (stray < 0 || stray >= count_))
      refuse("called task ", stray, ", but the tasks are 0 to ", count_ - 1);
    if (finished != count_)
      refuse("returned when only ", finished, " of its ", count_, " tasks had run");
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

  const int64_t count_;
  const std::function<void(int64_t)> &task_; ///< Valid until `close` returns.
  std::vector<std::atomic<State>> states_;
  std::atomic<int64_t> stray_task_ = 0;
  std::atomic<bool> has_stray_task_ = false;
};

} // namespace

void run_tasks(const ThreadPool::Executor &executor, int64_t count,
               const std::function<void(int64_t)> &task) {
  // The executor may keep a copy of `guarded`, and call it after this function has returned.
  auto ledger = std::make_shared<TaskLedger>(count, task);
  const std::function<void(int64_t)> guarded = [ledger](int64_t number) { ledger->run(number); };
  try {
    DefaultFloats floats;
    executor(count, guarded);
  } catch (...) {
    ledger->close();
    throw;
  }
  ledger->close_and_check();
}

} // namespace heddle::detail
