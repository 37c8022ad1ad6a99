// The thread pool and the rest of the HostApi, used as generated code uses them.
#include "Errors.h"
#include "Runtime/Access.h"
#include "Runtime/Drivers/Driver.h"
#include "Runtime/Drivers/Host/ThreadPool.h"

#include <gmock/gmock.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <mutex>
#include <set>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace heddle::detail {
namespace {

using testing::HasSubstr;
using Entry = std::function<int32_t(HostCall *)>;
using Task = std::function<int32_t(int64_t first, int64_t last)>;

void run_on(const Device &device, const Entry &body) {
  auto entry = [](HostCall *call, const uint64_t *slots) {
    return (*reinterpret_cast<const Entry *>(*slots))(call);
  };
  uint64_t slot = reinterpret_cast<uintptr_t>(&body);
  RuntimeAccess::driver(device).load({{entry, nullptr}, {{{"query", 7}, "scratch"}}})->run(&slot);
}

int32_t parallel_for(HostCall *call, int64_t count, int64_t grain, const Task &body) {
  auto task = [](HostCall *, const void *captures, int64_t first, int64_t last) {
    return (*static_cast<const Task *>(captures))(first, last);
  };
  return call->api->parallel_for(call, task, &body, count, grain);
}

struct Trace {
  std::set<std::pair<int64_t, int64_t>> ranges;
  std::set<std::thread::id> threads;
  int64_t tasks = 0;

  bool partitions(int64_t count) const {
    int64_t next = 0;
    for (auto [first, last] : ranges) next = first == next && first < last ? last : -1;
    return next == count && tasks == std::ssize(ranges);
  }
};

Trace trace(const Device &device, int64_t count, int64_t grain) {
  Trace trace;
  std::mutex mutex;
  run_on(device, [&](HostCall *call) {
    return parallel_for(call, count, grain, [&](int64_t first, int64_t last) {
      std::lock_guard lock(mutex);
      ++trace.tasks;
      trace.ranges.emplace(first, last);
      trace.threads.insert(std::this_thread::get_id());
      return 0;
    });
  });
  return trace;
}

TEST(ThreadPool, RunsEachIterationOnce) {
  for (int threads : {0, 1, 2, 1000}) {
    Device device = Device::cpu({.threads = threads});
    for (int64_t count : {0L, 1L, 2L, 129L, 100'003L, INT64_MAX})
      for (int64_t grain : {0L, 1L, 50L, INT64_MAX})
        ASSERT_TRUE(trace(device, count, grain).partitions(count))
            << threads << " threads, " << count << " by " << grain;
    EXPECT_EQ(trace(device, -5, 1).tasks, 0);
  }
}

TEST(ThreadPool, SmallWorkAndOneThreadStayWithTheCaller) {
  for (const Trace &run : {trace(Device::cpu(), 100, 100), trace(Device::cpu({1}), 100'000, 1)}) {
    EXPECT_EQ(run.tasks, 1);
    EXPECT_THAT(run.threads, testing::ElementsAre(std::this_thread::get_id()));
  }
  EXPECT_LE(trace(Device::cpu(), 250, 100).tasks, 3);
}

TEST(ThreadPool, TwoThreadsRunAtOnce) {
  if (Device::cpu().threads() < 2) GTEST_SKIP() << "this process may use only one thread";
  for (int threads : {0, 2}) {
    std::atomic<int> arrived = 0, met = 0;
    auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    run_on(Device::cpu({.threads = threads}), [&](HostCall *call) {
      return parallel_for(call, 2, 1, [&](int64_t, int64_t) {
        ++arrived;
        while (arrived < 2 && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
        met += arrived == 2;
        return 0;
      });
    });
    EXPECT_EQ(met, 2);
  }
}

TEST(ThreadPool, LoopsNestAndMayStartOnManyThreads) {
  Device device = Device::cpu({.threads = 2});
  std::atomic<int64_t> total = 0;
  auto nest = [&](HostCall *call) {
    return parallel_for(call, 20, 1, [&](int64_t first, int64_t last) {
      return parallel_for(call, 30 * (last - first), 1, [&](int64_t from, int64_t to) {
        total += to - from;
        return 0;
      });
    });
  };
  {
    std::jthread callers[6];
    for (std::jthread &caller : callers) caller = std::jthread([&] { run_on(device, nest); });
  }
  EXPECT_EQ(total, 6 * 20 * 30);
}

TEST(ThreadPool, ALimitCoversTheLoopsInsideALoop) {
  tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 8);
  trace(Device::cpu({.threads = 8}), 1000, 1); // starts the workers
  std::atomic<int> running = 0, excess = 0;
  run_on(Device::cpu({.threads = 3}), [&](HostCall *call) {
    return parallel_for(call, 2, 0, [&](int64_t, int64_t) {
      return parallel_for(call, 100, 1, [&](int64_t, int64_t) {
        excess += ++running > 3;
        std::this_thread::sleep_for(std::chrono::microseconds(100));
        --running;
        return 0;
      });
    });
  });
  EXPECT_EQ(excess, 0);
}

TEST(ThreadPool, ThreadsThatCannotStartAreDoneWithout) {
  auto run_starved = [] {
    tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 8);
    // Root is exempt from RLIMIT_NPROC, but no one has room for such a stack.
    tbb::global_control stack(tbb::global_control::thread_stack_size, size_t(1) << 60);
    Trace run = trace(Device::cpu({.threads = 8}), 1000, 1);
    _exit(run.partitions(1000) && run.threads.size() == 1 ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // a new process, with no workers yet
  EXPECT_EXIT(run_starved(), testing::ExitedWithCode(0), "");
}

TEST(ThreadPool, KeepsToTheApplicationsArena) {
  tbb::task_arena(1).execute([] {
    EXPECT_EQ(Device::cpu().threads(), 1);
    EXPECT_EQ(trace(Device::cpu(), 1000, 1).threads.size(), 1);
  });
}

TEST(ThreadPool, CancellingTheApplicationsTaskSkipsNothing) {
  bool is_whole = false;
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    is_whole = trace(Device::cpu(), 1000, 1).partitions(1000);
  });
  EXPECT_TRUE(is_whole);
}

TEST(ThreadPool, AForkedChildWaitsForNoWorker) {
  std::vector<Device> devices = {Device::cpu(), Device::cpu({.threads = 2})};
  auto all_run = [&] {
    auto runs = [](const Device &device) { return trace(device, 1000, 1).partitions(1000); };
    return std::ranges::all_of(devices, runs);
  };
  ASSERT_TRUE(all_run());
  pid_t child = fork();
  if (child == 0) {
    alarm(60); // a hang fails the test
    bool is_right = all_run() && devices[1].threads() == 1;
    devices.clear();
    _exit(is_right ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(all_run());
}

using PoolTask = std::function<void(int64_t)>;

/// Why a loop of 8 tasks fails on this pool. No task may run twice.
std::string refusal_of(const ThreadPool::Executor &pool) {
  std::atomic<int> runs[8] = {};
  return error_of([&] {
    run_on(Device::cpu({.threads = 2, .parallel_for = pool}), [&](HostCall *call) {
      return parallel_for(call, 8, 1, [&](int64_t first, int64_t) {
        EXPECT_TRUE(first >= 0 && first < 8 && runs[first]++ == 0) << first;
        return 0;
      });
    });
  });
}

TEST(ThreadPool, TheApplicationsPoolMustRunEachTaskOnce) {
  auto running = [](const std::vector<int64_t> &numbers) {
    return refusal_of([&](int64_t, const PoolTask &task) { std::ranges::for_each(numbers, task); });
  };
  EXPECT_EQ(running({7, 6, 5, 4, 3, 2, 1, 0}), "no error");
  EXPECT_THAT(running({}), HasSubstr("only 0 of its 8 tasks"));
  EXPECT_THAT(running({0, 1, 2, 3}), HasSubstr("only 4 of its 8 tasks"));
  EXPECT_THAT(running({0, 1, 2, 3, 4, 5, 6, 6}), HasSubstr("only 7 of its 8 tasks"));
  EXPECT_THAT(running({0, 1, 2, 3, 4, 5, 6, 7, 3}), HasSubstr("task 3 twice"));
  EXPECT_THAT(running({1, 2, 3, 4, 5, 6, 7, 8}), HasSubstr("task 8, but the tasks are 0 to 7"));
  EXPECT_THAT(running({-1, 0, 1, 2, 3, 4, 5, 6, 7}), HasSubstr("task -1, but"));
}

TEST(ThreadPool, ANestEndsThoughThePoolRunsItsTasksOneByOne) {
  int calls = 0;
  auto pool = [&](int64_t count, const PoolTask &task) {
    ++calls;
    while (count > 0) task(--count);
  };
  int64_t total = 0;
  run_on(Device::cpu({.threads = 8, .parallel_for = pool}), [&](HostCall *call) {
    return parallel_for(call, 2, 0, [&](int64_t, int64_t) {
      return parallel_for(call, 1000, 1, [&](int64_t first, int64_t last) {
        total += last - first;
        return 0;
      });
    });
  });
  EXPECT_EQ(total, 2000);
  EXPECT_EQ(calls, 1);
}

TEST(ThreadPool, NoTaskOutlastsTheCallThoughThePoolDoesNotWait) {
  for (bool throws : {false, true}) {
    std::atomic<int> started = 0, finished = 0;
    PoolTask kept;
    std::jthread worker;
    auto pool = [&](int64_t, const PoolTask &task) {
      kept = task;
      worker = std::jthread(task, 0);
      while (started == 0) std::this_thread::yield();
      if (throws) throw std::runtime_error("the queue is full");
    };
    auto loop = [&](HostCall *call) {
      return parallel_for(call, 8, 1, [&](int64_t, int64_t) {
        ++started;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        ++finished;
        return 0;
      });
    };
    EXPECT_THAT(error_of([&] { run_on(Device::cpu({.threads = 2, .parallel_for = pool}), loop); }),
                HasSubstr(throws ? "the queue is full" : "of its 8 tasks had run"));
    ASSERT_EQ(finished, 1);
    kept(1);
    EXPECT_EQ(started, 1);
  }
}

TEST(HostApi, ABlockGrowsOnlyWhenItMust) {
  run_on(Device::cpu(), [](HostCall *call) {
    HeapBlock block{};
    auto reserve = [&](int64_t rows) {
      int64_t extents[] = {rows, 10};
      return call->api->reserve(call, &block, 0, 4, 2, extents);
    };
    EXPECT_NE(reserve(0), nullptr);
    void *data = reserve(100);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 64, 0);
    EXPECT_EQ(reserve(3), data);
    EXPECT_EQ(block.capacity, 4000);
    call->api->release(&block);
    EXPECT_EQ(block.data, nullptr);
    return 0;
  });
}

TEST(HostApi, AFailureInATaskIsThrownByTheCall) {
  Device device = Device::cpu();
  auto why = [&](int64_t extent) {
    auto allocate_in_a_loop = [&](HostCall *call) {
      return parallel_for(call, 100, 1, [&](int64_t, int64_t last) -> int32_t {
        HeapBlock block{};
        return last == 100 && !call->api->reserve(call, &block, 0, 8, 1, &extent);
      });
    };
    return error_of([&] { run_on(device, allocate_in_a_loop); });
  };
  EXPECT_EQ(why(-3), "query:7: error: cannot allocate 'scratch': it has a negative extent, -3");
  EXPECT_THAT(why(INT64_MAX), HasSubstr("out of memory for more than 2^63 bytes"));
  EXPECT_THAT(why(1LL << 57), HasSubstr("out of memory for 1152921504606846976 bytes"));
  EXPECT_TRUE(trace(device, 100, 1).partitions(100));
}

} // namespace
} // namespace heddle::detail
