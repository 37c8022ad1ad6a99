// Compiled loops of few iterations still use every thread.
#include "Fixture.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace heddle {
namespace {

constexpr int threads = 8;

/// Holds each thread that arrives until all have.
class Meeting {
public:
  void attend(IRBuilder &b) {
    b.call_host(+[](void *self) { static_cast<Meeting *>(self)->arrive(); }, this);
  }
  /// The most threads that were present at once.
  int close() { return std::exchange(most_, 0); }

private:
  void arrive() {
    std::unique_lock lock(mutex_);
    most_ = std::max(most_, ++present_);
    changed_.notify_all();
    changed_.wait_until(lock, give_up_, [&] { return most_ >= threads; });
    --present_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int present_ = 0, most_ = 0;
  std::chrono::steady_clock::time_point give_up_ =
      std::chrono::steady_clock::now() + std::chrono::minutes(1);
};

/// A pool that only hands out tasks. It notes the most that it was given at once.
Device with_own_pool(int64_t &most_tasks) {
  auto pool = [&most_tasks](int64_t count, const std::function<void(int64_t)> &task) {
    most_tasks = std::max(most_tasks, count);
    std::atomic<int64_t> next = 0;
    std::jthread workers[threads];
    for (std::jthread &worker : workers)
      worker = std::jthread([&] {
        for (int64_t number = 0; (number = next++) < count;) task(number);
      });
  };
  return Device::cpu({.threads = threads, .parallel_for = pool});
}

/// `two` is 2, but the compiler cannot know that.
using Nest = std::function<void(IRBuilder &, Value two, const std::function<void(Value)> &work)>;

TEST(AllCores, EveryThreadWorksOnAnyNest) {
  using enum Loop;
  const Nest nests[] = {
      [](IRBuilder &b, Value, auto &work) { b.for_range(0, 64, Parallel, work); },
      [](IRBuilder &b, Value, auto &work) { b.for_range(0, 64, Parallel | Vectorize, work); },
      [](IRBuilder &b, Value, auto &work) {
        b.for_range(0, 2, Vectorize, [&](Value) { b.for_range(0, 32, Parallel, work); });
      },
      [](IRBuilder &b, Value, auto &work) {
        auto term = [&](Value i) { return work(i), Values{i, i}; };
        b.require(b.reduce(Reducer::argmax(i64), 0, 64, Parallel | Vectorize, term)[1] == 63,
                  "a wrong index");
      },
      [](IRBuilder &b, Value, auto &work) {
        Buffer kept = b.allocate("kept", i64, {64}, Scope::Global);
        auto keep = [&](Value i) { return work(i), i % 4 == 0; };
        b.require(b.compact(0, 64, Parallel | Vectorize, kept, keep) == 16, "a wrong count");
      },
      [](IRBuilder &b, Value two, auto &work) {
        b.for_range(0, two, Parallel | Vectorize,
                    [&](Value) { b.for_range(0, 64, Parallel, work); });
      },
      [](IRBuilder &b, Value two, auto &work) {
        b.for_range(0, 2, Parallel, [&](Value) {
          b.for_range(0, two, Parallel, [&](Value) { b.for_range(0, two, Parallel, work); });
        });
      },
      [](IRBuilder &b, Value two, auto &work) {
        auto row = [&](Value i) {
          Value sum = b.reduce(Reduce::Sum, 0, 64, Parallel, [&](Value j) { return work(j), j; });
          return sum * i;
        };
        b.require(b.reduce(Reduce::Sum, 0, two, Parallel, row) == 63 * 32, "a wrong sum");
      }};

  tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  for (const Nest &nest : nests) {
    SCOPED_TRACE(&nest - nests);
    Meeting meeting;
    IRBuilder b("nest");
    nest(b, b.scalar("two", i64), [&](Value) { meeting.attend(b); });
    Function function = b.finish();

    int64_t tasks = 0;
    for (const Device &device : {Device::cpu({.threads = threads}), with_own_pool(tasks)}) {
      compile(function, device)(2);
      EXPECT_EQ(meeting.close(), threads);
    }
    // On a thread of its own, since one that has used oneTBB stays in an arena.
    std::jthread([&] {
      tbb::task_arena(threads).execute([&] { compile(function, Device::cpu())(2); });
    }).join();
    EXPECT_EQ(meeting.close(), threads);
  }
}

TEST(AllCores, ShareACompactWhoseTestLoopsLong) {
  IRBuilder b("slow");
  Buffer kept = b.output("kept", i64, {64});
  b.compact(0, 64, Loop::Parallel, kept, [&](Value i) {
    Var x = b.var("x", i64, i);
    b.for_range(0, 100'000, [&](Value) { x = x * x + 1; });
    return x > 0;
  });
  int64_t tasks = 0;
  std::vector<int64_t> rows(64);
  compile(b.finish(), with_own_pool(tasks))(rows);
  EXPECT_GE(tasks, threads);
}

TEST(AllCores, TheTasksFollowTheWorkAndTheSumDoesNot) {
  IRBuilder b("total");
  Value m = b.size_var("m"), n = b.size_var("n");
  Buffer X = b.input("X", f32, {m, n}, Layout::Rows), out = b.output("out", f32, {1});
  out[0] = b.reduce(Reduce::Sum, 0, m, Loop::Parallel, [&](Value i) {
    return b.reduce(Reduce::Sum, 0, n, Loop::Parallel | Loop::Vectorize,
                    [&](Value j) { return X(i, j); });
  });
  Function function = b.finish();
  std::vector<float> row(1 << 23);
  for (size_t k = 0; k < row.size(); ++k) row[k] = 1 / float(k % 1000 + 1);
  auto total = [&](const Device &device, int64_t cols) {
    std::vector<float> sum(1);
    compile(function, device)(TensorView::wrap(row.data(), f32, {2, cols}, device, {0, 1}), sum);
    return sum[0];
  };

  int64_t tasks = 0;
  total(with_own_pool(tasks), 100);
  EXPECT_EQ(tasks, 0);
  float alone = total(Device::cpu({.threads = 1}), 1 << 23);
  EXPECT_EQ(total(with_own_pool(tasks), 1 << 23), alone);
  EXPECT_GE(tasks, threads);
  EXPECT_EQ(total(Device::cpu(), 1 << 23), alone);
}

} // namespace
} // namespace heddle
