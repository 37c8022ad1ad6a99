// Stopping calls and streams on the host. A kernel asks for its own stop, or says that it has
// started, through a call_host, so nothing here depends on timing.
#include "Fixture.h"

#include <future>
#include <latch>
#include <malloc.h>
#include <pthread.h>
#include <thread>

namespace heddle {
namespace {

using Action = std::function<void()>;

void call_action(void *action) { (*static_cast<Action *>(action))(); }

bool is_cancelled(const Action &action) {
  try {
    action();
  } catch (const Cancelled &) {
    return true;
  }
  return false;
}

/// Gives each task a thread, so that tasks can wait for each other.
Device thread_for_each_task() {
  auto run = [](int64_t count, const std::function<void(int64_t)> &task) {
    std::vector<std::jthread> others;
    for (int64_t k = 1; k < count; ++k) others.emplace_back(task, k);
    task(0);
  };
  return Device::cpu({.threads = 2, .parallel_for = run});
}

constexpr int64_t vast = int64_t(1) << 60;

/// Each kernel takes a count, which is vast unless it is to finish, and 64 numbers.
class Stopping : public testing::Test {
protected:
  using Shape = std::function<void(IRBuilder &, Value count, Buffer cells)>;

  void SetUp() override { alarm(120); } // a hang fails the test
  void TearDown() override { alarm(0); }

  Kernel make(const Shape &shape, const Device &on) {
    IRBuilder b("endless");
    Value count = b.scalar("count", i64);
    shape(b, count, b.output("cells", i32, {64}));
    return compile(b.finish(), on);
  }
  void emit_hook(IRBuilder &b) { b.call_host(call_action, &hook, {}); }

  /// Runs the hook, and adds 1 to the first cell `count` times.
  Kernel counter(const Device &on) {
    auto shape = [&](IRBuilder &b, Value count, Buffer out) {
      emit_hook(b);
      b.for_range(0, count, [&](Value) { b.atomic_add(out[0], 1); });
    };
    return make(shape, on);
  }

  std::stop_source source;
  Action hook = [&] { source.request_stop(); };
  Ints cells = Ints(64);
};

class Stops : public Stopping, public testing::WithParamInterface<const char *> {
protected:
  /// The stop comes just before the shape, so only the shape's own polls can notice it.
  void expect_stops(const Shape &shape) {
    source = {};
    auto whole = [&](IRBuilder &b, Value count, Buffer out) {
      emit_hook(b);
      shape(b, count, out);
    };
    BoundKernel bound = make(whole, device).bind(vast, cells);
    EXPECT_TRUE(is_cancelled([&] { bound(source.get_token()); }));
  }

  /// Launches a kernel that does not end, and waits until it runs.
  void occupy(const Stream &stream, const Tensor &output) {
    auto started = std::make_shared<std::latch>(1);
    hook = [started] { started->count_down(); };
    counter(device).launch(stream, vast, output);
    started->wait();
  }
  Tensor zeros() const { return Tensor::zeros(i32, {64}, device); }

  Device device = Device::open(GetParam());
};
INSTANTIATE_TEST_SUITE_P(, Stops, testing::Values("cpu", "check"),
                         [](auto info) { return info.param; });

TEST_P(Stops, AWhileLoopThatNeverEnds) {
  expect_stops([](IRBuilder &b, Value, Buffer out) {
    b.while_loop([&] { return out[0] == 0; }, [&] { out[1] += 1; });
  });
  expect_stops([](IRBuilder &b, Value, Buffer out) {
    b.while_loop([&] { return out[0] == 0; },
                 [&] {
                   b.if_scope(out[2] == 0, [&] { b.continue_loop(); });
                   out[1] += 1;
                 });
  });
}

TEST_P(Stops, AVastLoopOfAnyStep) {
  auto mix = [](Buffer out) { return [=](Value i) { out[1] = out[1] * 3 + cast(i32, i); }; };
  expect_stops([&](IRBuilder &b, Value, Buffer out) { b.for_range(0, vast, mix(out)); });
  expect_stops([&](IRBuilder &b, Value n, Buffer out) { b.for_range(n, -n, -3, mix(out)); });
  expect_stops([&](IRBuilder &b, Value n, Buffer out) { b.for_range(0, n, n >> 59, mix(out)); });
}

TEST_P(Stops, AVectorLoopOrAParallelOne) {
  for (Loop kind : {Loop::Vectorize, Loop::Parallel | Loop::Vectorize})
    expect_stops([&](IRBuilder &b, Value n, Buffer out) {
      out[0] = b.reduce(Reduce::Sum, 0, n, kind, [](Value i) { return cast(i32, i * i); });
    });
  expect_stops([](IRBuilder &b, Value, Buffer out) {
    b.for_range(0, 64, Loop::Vectorize, [&](Value i) {
      Var x = b.var("x", i32, out[i]);
      b.while_loop([&] { return x != 1; }, [&] { x = x * 5 + 2; });
      out[i] = x;
    });
  });
}

TEST_P(Stops, ADeepNestOfShortLoops) {
  for (bool is_constant : {true, false})
    expect_stops([&](IRBuilder &b, Value n, Buffer out) {
      std::function<void(int)> nest = [&](int depth) {
        b.for_range(0, is_constant ? Operand(20) : Operand(n >> 56), [&](Value i) {
          if (depth == 0)
            out[i] = out[i] * 3 + 1;
          else
            nest(depth - 1);
        });
      };
      nest(12);
    });
}

TEST_P(Stops, ALaunchOfThreads) {
  expect_stops([](IRBuilder &b, Value, Buffer out) {
    Value t = b.thread_axis(Axis::ThreadX, 64);
    Buffer ring = b.allocate("ring", i32, {64}, Scope::Shared);
    ring[t] = out[t];
    b.while_loop([&] { return ring[0] != 1; }, [&] { ring[t] = ring[(t + 1) % 64] + 2; });
    out[t] = ring[t];
  });
}

TEST_P(Stops, TheKernelsHeapMemoryIsFreed) {
  auto in_use = [] { return int64_t(mallinfo2().uordblks + mallinfo2().hblkhd); };
  auto shape = [&](IRBuilder &b, Value n, Buffer out) {
    Buffer large = b.allocate("large", u8, {n >> 36}, Scope::Global);
    large[0] = 0;
    emit_hook(b);
    b.while_loop([&] { return large[out[0]] == 0; }, [&] { large[out[1] + 1] = 1; });
  };
  BoundKernel bound = make(shape, device).bind(vast, cells);
  int64_t before = in_use();
  EXPECT_TRUE(is_cancelled([&] { bound(source.get_token()); }));
  EXPECT_LT(in_use() - before, (vast >> 36) / 2);
}

TEST_P(Stops, AStoppedTokenRunsNothingAndOthersChangeNothing) {
  hook = [] {};
  Kernel kernel = counter(device);
  const Arg args[] = {100'000, cells};
  kernel.call(args, source.get_token());
  kernel.call(args, std::stop_token());
  source.request_stop();
  EXPECT_TRUE(is_cancelled([&] { kernel.call(args, source.get_token()); }));
  EXPECT_EQ(cells[0], 200'000);
}

TEST_P(Stops, AFailureIsNotACancellation) {
  auto shape = [&](IRBuilder &b, Value n, Buffer) {
    emit_hook(b);
    b.require(n == 0, "not zero");
  };
  BoundKernel bound = make(shape, device).bind(1, cells);
  EXPECT_THAT(error_of([&] { bound(source.get_token()); }), HasSubstr("not zero"));
}

TEST_P(Stops, ACallThatWaitsForATensor) {
  Stream stream = device.create_stream();
  Tensor busy = zeros();
  occupy(stream, busy);
  Kernel kernel = counter(device);
  const Arg args[] = {1, busy};
  std::jthread stopper([&] { source.request_stop(); });
  EXPECT_TRUE(is_cancelled([&] { kernel.call(args, source.get_token()); }));
  EXPECT_TRUE(is_cancelled([&] { kernel.bind_all(args)(source.get_token()); }));
  stream.cancel();
}

TEST_P(Stops, AStreamDropsItsWorkAndStaysUsable) {
  Stream stream = device.create_stream(), other = device.create_stream();
  Tensor running = zeros(), queued = zeros(), later = zeros();
  Kernel add = compile(plus(1), device);
  Event before = stream.record();
  occupy(stream, running);
  add.launch(stream, zeros(), queued);
  Event after = stream.record();
  other.wait(after);

  stream.cancel();
  add.launch(stream, zeros(), later);
  EXPECT_FALSE(is_cancelled([&] { before.synchronize(); }));
  EXPECT_TRUE(is_cancelled([&] { after.synchronize(); }));
  EXPECT_TRUE(is_cancelled([&] { other.synchronize(); }));
  EXPECT_TRUE(is_cancelled([&] { queued.to_vector<int32_t>(); }));
  EXPECT_TRUE(is_cancelled([&] { stream.synchronize(); }));
  EXPECT_EQ(queued.to_vector<int32_t>(), Ints(64, 0));
  EXPECT_EQ(later.to_vector<int32_t>(), Ints(64, 1));

  stream.cancel(); // It is idle.
  add.launch(stream, later, queued);
  EXPECT_FALSE(is_cancelled([&] { stream.synchronize(); }));
  EXPECT_EQ(queued.to_vector<int32_t>(), Ints(64, 2));
}

TEST_P(Stops, ALaunchThatEndsBeforeItNoticesIsCancelledToo) {
  Stream stream = device.create_stream();
  hook = [&] { stream.cancel(); };
  counter(device).launch(stream, 0, cells);
  EXPECT_TRUE(is_cancelled([&] { stream.synchronize(); }));
}

TEST_F(Stopping, StripsRunEachIterationOnceAndInOrder) {
  IRBuilder b("walk");
  Value begin = b.scalar("begin", i64), end = b.scalar("end", i64);
  Buffer out = b.output("out", i64, {3});
  int place = 0;
  auto walk = [&](Operand from, Operand to, int step) {
    Var hash = b.var("hash", i64, 0);
    b.for_range(from, to, step, [&](Value i) { hash = hash * 31 + i; });
    out[place++] = hash;
  };
  walk(begin, end, 1);
  walk(end, begin, -1);
  walk(cast(i32, begin), cast(i32, end), 7);
  Function function = b.finish();
  Kernel native = compile(function, Device::cpu());
  Kernel reference = compile(function, Device::open("check"));
  constexpr int64_t length = 150'001;
  for (int64_t first : {int64_t(-5), INT64_MAX - length, INT64_MIN}) {
    std::vector<int64_t> got(3), expected(3);
    native(first, first + length, got);
    reference(first, first + length, expected);
    EXPECT_EQ(got, expected) << first;
  }
}

/// Two tasks each run the hook. The first `count` of them then loop for ever.
class TwoTasks : public Stopping {
protected:
  Kernel kernel = make(
      [&](IRBuilder &b, Value count, Buffer out) {
        b.for_range(0, 2, Loop::Parallel, [&](Value i) {
          emit_hook(b);
          b.while_loop([&] { return i < count; }, [&] { out[i] += 1; });
        });
      },
      thread_for_each_task());
  std::latch both{2};
};

TEST_F(TwoTasks, EveryWorkerStops) {
  hook = [&] {
    both.arrive_and_wait();
    source.request_stop();
  };
  EXPECT_TRUE(is_cancelled([&] { kernel.bind(2, cells)(source.get_token()); }));
}

TEST_F(TwoTasks, AFailureInOneStopsTheOther) {
  hook = [&, caller = pthread_self()] {
    both.arrive_and_wait();
    if (!pthread_equal(caller, pthread_self())) throw Error({}, "it gave up");
  };
  EXPECT_THAT(error_of([&] { kernel(2, cells); }), HasSubstr("it gave up"));
}

// ---- pthread_cancel

/// True if a thread that runs `action` is cancelled in it, and unwinds its whole stack.
bool ends_its_thread(const Action &action) {
  bool is_unwound = false;
  Action whole = [&] {
    std::shared_ptr<void> witness(nullptr, [&](void *) { is_unwound = true; });
    action();
  };
  auto start = [](void *context) -> void * { return call_action(context), nullptr; };
  pthread_t thread;
  void *result = nullptr;
  pthread_create(&thread, nullptr, start, &whole);
  pthread_join(thread, &result);
  return result == PTHREAD_CANCELED && is_unwound;
}

void cancel_self() { pthread_cancel(pthread_self()); }

TEST_P(Stops, PthreadCancelInACallHostEndsOnlyThatThread) {
  Kernel kernel = counter(device);
  hook = [] {
    cancel_self();
    pause();
  };
  EXPECT_TRUE(ends_its_thread([&] { kernel(1, cells); }));
  EXPECT_TRUE(ends_its_thread([&] {
    try {
      throw Error({}, "an earlier failure");
    } catch (const Error &) {
      kernel(1, cells);
    }
  }));
  hook = [] {};
  kernel(5, cells);
  EXPECT_EQ(cells[0], 5);
}

TEST_P(Stops, PthreadCancelInAPrintEndsOnlyThatThread) {
  hook = cancel_self;
  auto shape = [&](IRBuilder &b, Value, Buffer) {
    emit_hook(b);
    b.print("");
  };
  Kernel kernel = make(shape, device);
  EXPECT_TRUE(ends_its_thread([&] { kernel(1, cells); }));
  EXPECT_EQ(std::fflush(stdout), 0);
}

TEST_P(Stops, PthreadCancelInAWaitEndsOnlyThatThread) {
  Stream stream = device.create_stream();
  Tensor busy = zeros();
  occupy(stream, busy);
  EXPECT_TRUE(ends_its_thread([&] { cancel_self(), busy.to_vector<int32_t>(); }));
  EXPECT_TRUE(ends_its_thread([&] { cancel_self(), stream.synchronize(); }));
  stream.cancel();

  // Dropping a stream waits too, and a destructor cannot be unwound.
  EXPECT_TRUE(ends_its_thread([&] {
    Stream dropped = device.create_stream();
    cancel_self();
    dropped = stream;
    pause();
  }));
}

TEST_F(TwoTasks, PthreadCancelOfTheCallerEndsTheCall) {
  pthread_t caller;
  hook = [&] {
    both.arrive_and_wait();
    cancel_self();
    if (pthread_equal(caller, pthread_self())) pause();
    pthread_testcancel(); // A borrowed thread does not act on it.
  };
  EXPECT_TRUE(ends_its_thread([&] { caller = pthread_self(), kernel(2, cells); }));
}

TEST_F(TwoTasks, ABorrowedThreadCannotExit) {
  hook = [&, caller = pthread_self()] {
    both.arrive_and_wait();
    if (!pthread_equal(caller, pthread_self())) pthread_exit(nullptr);
  };
  EXPECT_THAT(error_of([&] { kernel(0, cells); }), HasSubstr("tried to end a thread"));
}

} // namespace
} // namespace heddle
