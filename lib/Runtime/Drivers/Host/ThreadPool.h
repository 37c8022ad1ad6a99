// The threads that parallel loops run on.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace heddle::detail {

class ThreadPool {
public:
  using Body = void (*)(void *context, int64_t first, int64_t last);

  using Executor = std::function<void(int64_t count, const std::function<void(int64_t)> &task)>;

  /// As in CpuOptions.
  explicit ThreadPool(int threads, Executor = {});
  ~ThreadPool();

  /// How many threads a loop that starts here and now may use.
  int threads() const;

  /// Runs `body` over ranges that partition [0, count), and no more of them than ranges of `grain`
  /// would make. `body` may start loops of its own. Throws only if memory runs out, or if the
  /// executor throws or does not run each task once. No call of `body` outlasts this one.
  void run(int64_t count, int64_t grain, Body body, void *context) const;

private:
  struct Arena;
  int limit_;
  Executor executor_;
  std::unique_ptr<Arena> arena_; ///< Only for a limit above 1.
};

} // namespace heddle::detail
