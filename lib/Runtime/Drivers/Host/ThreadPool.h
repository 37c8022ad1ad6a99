// The threads that parallel loops run on.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

namespace heddle::detail {

class ThreadPool {
public:
  using Body = void (*)(void *context, int64_t first, int64_t last);

  using Executor = std::function<void(int64_t count, const std::function<void(int64_t)> &task)>;

  /// As in CpuOptions.
  explicit ThreadPool(int threads, Executor = {});

  /// How many threads a loop that starts here and now may use.
  int threads() const;

  /// Runs `body` over ranges that partition [0, count), and no more of them than ranges of `grain`
  /// would make. `body` may start loops of its own; a grain of 0 counts as 1, and says that those
  /// loops are worth threads too. Throws only if memory runs out, or if the executor throws or does
  /// not run each task once. No call of `body` outlasts this one.
  void run(int64_t count, int64_t grain, Body body, void *context) const;

private:
  enum class Source { OuterLoop, Application, Arena, Workers };
  /// Where the threads of a loop that starts here and now come from, and how many it may use.
  std::pair<Source, int> choose_threads() const;

  int limit_;
  bool joins_arenas_; ///< An application that uses oneTBB keeps one set of workers.
  Executor executor_;
};

} // namespace heddle::detail
