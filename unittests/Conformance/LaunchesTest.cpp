// Axes, the code around launches, and limits.
#include "Conformance/Guarded.h"
#include "Conformance/Threads.h"

namespace heddle {
namespace {

THREAD_SUITE(Launches);

using Shape = std::array<int64_t, 6>;

/// Each thread adds its axes' indices, as digits, to an element of its own, if `out` has one.
/// `out[0]` is written before the launch. A null `fixed` leaves the extents to the call.
Function grid(const Shape *fixed) {
  IRBuilder b("grid");
  Buffer out = b.output("out", i64, {b.size_var("n")});
  Values extents;
  for (int axis = 0; axis < 6; ++axis) extents.push_back(b.scalar("extent", i64));
  out[0] = 7;
  Value place = constant(i64, 0), digits = place;
  for (int axis : {2, 0, 5, 1, 4, 3}) {
    Value extent = fixed ? constant(i64, (*fixed)[axis]) : extents[axis];
    Value index = b.thread_axis(Axis(axis), extent);
    place = place * extent + index;
    digits = digits * 2048 + index;
  }
  b.if_scope(place + 1 < out.shape()[0], [&] { out[place + 1] += digits + 1; });
  return b.finish();
}

void call(const Staged &kernel, std::span<int64_t> out, const Shape &shape) {
  std::apply([&](auto... extents) { kernel(out, extents...); }, shape);
}

TEST_P(Launches, RunEachThreadOfEachBlockOnce) {
  Staged general(grid(nullptr), device());
  for (const Shape &shape :
       {Shape{1, 1, 1, 1, 1, 1}, Shape{2, 3, 4, 5, 3, 2}, Shape{1, 1, 2, 16, 8, 8},
        Shape{3, 1, 1, 1, 1024, 1}, Shape{1, 70, 1, 1, 3, 33}, Shape{40, 1, 1, 100, 1, 1}}) {
    Longs want = {0};
    for (int axis : {2, 0, 5, 1, 4, 3})
      want = each(std::ssize(want) * shape[axis],
                  [&](int64_t i) { return want[i / shape[axis]] * 2048 + i % shape[axis]; });
    for (int64_t &digits : want) ++digits;
    want.insert(want.begin(), 7);
    want.resize(want.size() + 64);
    for (const Staged &kernel : {general, Staged(grid(&shape), device())}) {
      Guarded got(Longs(want.size()));
      call(kernel, got.span(), shape);
      ASSERT_EQ(got.to_vector(), want) << testing::PrintToString(shape);
    }
  }
}

TEST_P(Launches, WithAnEmptyAxisRunNothing) {
  Staged general(grid(nullptr), device());
  for (int axis = 0; axis < 6; ++axis) {
    Shape shape = {2, 2, 2, 2, 2, 2};
    shape[axis] = 0;
    for (const Staged &kernel : {general, Staged(grid(&shape), device())}) {
      Longs got(3);
      call(kernel, got, shape);
      EXPECT_EQ(got, (Longs{7, 0, 0})) << axis;
    }
  }
}

TEST_P(Launches, PastALimitAreRefusedBeforeAnythingIsWritten) {
  constexpr int64_t big = int64_t(1) << 32;
  Staged general(grid(nullptr), device());
  auto refusal = [&](const Shape &shape) {
    Longs got(3);
    if (std::ranges::min(shape) >= 0) {
      EXPECT_THAT(error_of([&] { Staged(grid(&shape), device()); }), HasSubstr("error: "));
    }
    std::string message = error_of([&] { call(general, got, shape); });
    EXPECT_EQ(got, Longs(3));
    EXPECT_THAT(message, testing::StartsWith(__FILE__));
    return message;
  };
  EXPECT_THAT(refusal({1, 1, 1, 1025, 1, 1}), AllOf(HasSubstr("1025"), HasSubstr("1024")));
  EXPECT_THAT(refusal({1, 1, 1, 16, 8, 9}), HasSubstr("1024"));
  EXPECT_THAT(refusal({1, -3, 1, 1, 1, 1}), AllOf(HasSubstr("BlockY"), HasSubstr("-3")));
  EXPECT_THAT(refusal({1, 1, 1, 1, -2, -2}), HasSubstr("-2"));
  // These products wrap around to 0.
  EXPECT_THAT(refusal({1, 1, 1, big, big, 1}), HasSubstr("1024"));
  EXPECT_THAT(refusal({big, 1, big, 1, 1, 1}), HasSubstr(on_gpu() ? "BlockX" : "blocks"));
}

TEST_P(Launches, ThatGrowPastALimitAreRefusedBeforeTheFirstRuns) {
  for (bool doubles : {false, true}) {
    IRBuilder b("growing");
    Value n = b.scalar("n", i64);
    Buffer out = b.output("out", i64, {1});
    auto count = [&](const Value &threads) {
      b.scope([&] { b.atomic_add(out[0], cast(i64, b.thread_axis(Axis::ThreadX, threads) >= 0)); });
    };
    count(constant(i64, 1));
    if (doubles) {
      Var width = b.var("width", i64, 1);
      b.while_loop([&] { return width < n; }, [&] { width *= 2; });
      count(width);
    } else {
      b.for_range(1000, n + 1, 12, count);
    }
    Staged kernel = compiled(b);
    Longs got(1);
    EXPECT_THAT(error_of([&] { kernel(1040, got); }), HasSubstr(doubles ? "2048" : "1036"));
    EXPECT_EQ(got[0], 0);
    kernel(1024, got);
    EXPECT_EQ(got[0], doubles ? 1 + 1024 : 1 + 1000 + 1012 + 1024);
  }
}

TEST_P(Launches, AGridOfTwoToThe32BlocksRuns) {
  if (GetParam() != "cpu" && !on_gpu())
    GTEST_SKIP() << "it takes seconds, and counts blocks alike on each chip";
  if (on_gpu() && std::getenv("HEDDLE_STAND_IN")) GTEST_SKIP() << "it takes a stand-in minutes";
  if (Chip::of(device().target()).has.loops_over_threads && !std::getenv("HEDDLE_SLOW_TESTS"))
    GTEST_SKIP() << "it takes a CPU's OpenCL driver a minute; set HEDDLE_SLOW_TESTS to run it";
  IRBuilder b("large");
  Buffer out = b.output("out", i32, {1});
  Value x = b.thread_axis(Axis::BlockX, 65536), y = b.thread_axis(Axis::BlockY, 256);
  Value block = (b.thread_axis(Axis::BlockZ, 256) * 256 + y) * 65536 + x;
  b.if_scope(any(block == 0, block == UINT32_MAX), [&] { b.atomic_add(out[0], 1); });
  Ints got(1);
  compiled(b)(got);
  EXPECT_EQ(got[0], 2);
}

TEST_P(Launches, AGpusSecondAxisEndsAt65535Blocks) {
  IRBuilder b("tall");
  Value n = b.size_var("n");
  Buffer out = b.output("out", i32, {n});
  out[b.thread_axis(Axis::BlockY, n)] = 1;
  Staged kernel = compiled(b);
  for (int size : {65535, 65536}) {
    Ints got(size);
    if (on_gpu() && size > 65535) {
      EXPECT_THAT(error_of([&] { kernel(got); }),
                  AllOf(HasSubstr("BlockY"), HasSubstr("65536"), HasSubstr("65535")));
      EXPECT_EQ(got, Ints(size));
    } else {
      kernel(got);
      EXPECT_EQ(got, Ints(size, 1));
    }
  }
}

TEST_P(Launches, ParallelLoopsHaveNoSuchLimit) {
  for (const Longs &shape : {Longs{65536, 2}, Longs{2, 65536}})
    for (bool is_constant : {true, false}) {
      IRBuilder b("nest");
      auto extent = [&](int dim) {
        return is_constant ? constant(i64, shape[dim]) : b.size_var("n");
      };
      Value rows = extent(0), cols = extent(1);
      Buffer out = b.output("out", i32, {rows, cols});
      b.for_range(0, rows, Loop::Parallel, [&](Value r) {
        b.for_range(0, cols, Loop::Parallel, [&](Value c) { out(r, c) += 1; });
      });
      Ints got(65536 * 2);
      compiled(b)(TensorView::wrap(got, shape));
      EXPECT_EQ(got, Ints(got.size(), 1));
    }
}

TEST_P(Launches, InALoopSeeWhatEarlierOnesWrote) {
  for (Loop kind : {Loop::Serial, Loop::Unroll}) {
    IRBuilder b("rounds");
    Value n = b.size_var("n");
    Buffer X = b.output("X", i64, {n});
    Var step = b.var("step", i64, 1);
    b.for_range(0, 3, kind, [&](Value round) {
      Buffer T = b.allocate("T", i64, {n}, Scope::Global);
      auto each_element = [&](const LoopBody &body) {
        Value block = b.thread_axis(Axis::BlockX, ceildiv(n, step));
        Value i = block * step + b.thread_axis(Axis::ThreadX, step);
        b.if_scope(i < n, [&] { body(i); });
      };
      b.scope([&] { each_element([&](Value i) { T[n - 1 - i] = X[i] * 2; }); });
      step *= 5;
      each_element([&](Value i) { X[i] = T[i] + round + step; });
    });
    Staged kernel = compiled(b);
    for (int64_t size : {0, 1, 126, 3001}) {
      Guarded got(each(size, std::identity()));
      kernel(got.span());
      ASSERT_EQ(got.to_vector(), each(size, [&](int64_t i) { return (size - 1 - i) * 8 + 199; }));
    }
  }
}

TEST_P(Launches, TakeTheirExtentsFromMemoryAndOnlyCountIfReached) {
  IRBuilder b("lengths");
  Value n = b.size_var("n");
  Buffer lengths = b.input("lengths", i32, {n}), out = b.output("out", i64, {n});
  b.for_range(0, n, [&](Value row) {
    b.if_scope(lengths[row] != 5000,
               [&] { b.atomic_add(out[row], b.thread_axis(Axis::ThreadX, lengths[row]) + 1); });
  });
  Staged kernel = compiled(b);
  Longs got(4);
  kernel(Ints{3, 0, 5000, 100}, got);
  EXPECT_EQ(got, (Longs{6, 0, 0, 5050}));
  got.assign(3, 0);
  EXPECT_THAT(error_of([&] { kernel(Ints{3, 2000, 1}, got); }), HasSubstr("2000"));
  EXPECT_EQ(got, (Longs{6, 0, 0}));
}

TEST_P(Launches, RepeatUntilTheyChangeNothing) {
  IRBuilder b("sort");
  Value n = b.size_var("n");
  Buffer X = b.output("X", i32, {n}), swapped = b.allocate("swapped", boolean, {}, Scope::Local);
  swapped.at({}) = true;
  auto swap_pairs = [&](Value first) {
    Value block = b.thread_axis(Axis::BlockX, ceildiv(n, 32));
    Value i = (block * 16 + b.thread_axis(Axis::ThreadX, 16)) * 2 + first;
    b.if_scope(i + 1 < n, [&] {
      Value left = X[i], right = X[i + 1];
      b.if_scope(left > right, [&] { X[i] = right, X[i + 1] = left, swapped.at({}) = true; });
    });
  };
  b.while_loop([&] { return swapped.at({}); },
               [&] {
                 swapped.at({}) = false;
                 b.for_range(0, 2, swap_pairs);
               });
  Ints got = random_ints(101, 0, 999), want = got;
  std::ranges::sort(want);
  compiled(b)(got);
  EXPECT_EQ(got, want);
}

TEST_P(Launches, KeepTheirOrderInStreamsAndFailAtSynchronize) {
  IRBuilder b("rotate");
  Value n = b.size_var("n"), digit = b.scalar("digit", i64);
  Buffer X = b.output("X", i64, {n});
  Value t = b.thread_axis(Axis::ThreadX, n);
  Buffer S = b.allocate("S", i64, {n}, Scope::SharedDyn);
  S[t] = X[t];
  X[t] = S[(t + 1) % n] * 10 + digit;
  Staged rotate = compiled(b);

  // Both streams run the kernel at once, and then each waits to go on with the other's tensor.
  Stream streams[] = {device().create_stream(), device().create_stream()};
  Tensor tensors[] = {Tensor::from(each(1000, std::identity()), device()),
                      Tensor::from(each(37, std::identity()), device())};
  Tensor too_long = Tensor::zeros(i64, {1025}, device());
  for (int step = 1; step <= 3; ++step)
    for (int k : {0, 1}) rotate.launch(streams[k], step, tensors[k]);
  Event done[] = {streams[0].record(), streams[1].record()};
  rotate.launch(streams[0], 9, too_long);
  for (int k : {0, 1}) {
    streams[k].wait(done[1 - k]);
    rotate.launch(streams[k], 4, tensors[1 - k]);
  }
  EXPECT_THAT(error_of([&] { streams[0].synchronize(); }), HasSubstr("1025"));
  streams[1].synchronize();

  EXPECT_THAT(too_long.to_vector<int64_t>(), testing::Each(0));
  for (const Tensor &tensor : tensors) {
    Longs got = tensor.to_vector<int64_t>();
    int64_t size = std::ssize(got);
    EXPECT_EQ(got, each(size, [&](int64_t i) { return (i + 4) % size * 10'000 + 1234; }));
  }
}

TEST_P(Launches, ShareGlobalMemoryWhereverItWasMade) {
  IRBuilder b("scopes");
  Buffer out = b.output("out", i64, {2, 40});
  Buffer outer = b.allocate("outer", i64, {40}, Scope::Local);
  Buffer count = b.allocate("count", i64, {}, Scope::Local);
  count.at({}) = 0;
  b.scope([&] {
    Value t = b.thread_axis(Axis::ThreadX, 40);
    Buffer inner = b.allocate("inner", i64, {40}, Scope::Global);
    inner[t] = t;
    b.barrier();
    outer[t] = inner[39 - t];
    b.atomic_add(count.at({}), 1);
  });
  b.for_range(0, 40, [&](Value i) { out(0, i) = outer[i], out(1, i) = count.at({}); });
  Longs got(80);
  compiled(b)(TensorView::wrap(got.data(), i64, {2, 40}, Device::cpu()));
  EXPECT_EQ(got, each(80, [](int64_t i) { return i < 40 ? 39 - i : 40; }));
}

TEST_P(Launches, OrderGlobalMemoryOnlyByTheAuthorsBarriers) {
  for (bool has_barrier : {true, false}) {
    IRBuilder b("mirror");
    Buffer X = b.output("X", i64, {100});
    Value t = b.thread_axis(Axis::ThreadX, 100);
    b.if_scope(t % 3 == 0, [&] {
      Value other = X[99 - t];
      if (has_barrier) b.barrier();
      X[t] = other;
    });
    Staged kernel = compiled(b);
    Longs got = each(100, std::identity());
    if (has_barrier) {
      kernel(got);
      EXPECT_EQ(got, each(100, [](int64_t i) { return i % 3 ? i : 99 - i; }));
    } else if (on_check()) {
      EXPECT_THAT(error_of([&] { kernel(got); }), AllOf(HasSubstr("race"), HasSubstr("'X'")));
    }
  }
}

TEST_P(Launches, GiveEachThreadALargeLocalArray) {
  constexpr int64_t size = 1 << 14;
  IRBuilder b("locals");
  Buffer out = b.output("out", i64, {256});
  Value t = b.thread_axis(Axis::ThreadX, 256);
  Buffer own = b.allocate("own", i64, {size}, Scope::Local);
  own[out[t]] = t;
  b.barrier();
  out[t] = own[size - 1];
  Longs got(256, size - 1);
  compiled(b)(got);
  EXPECT_EQ(got, each(256, std::identity()));
}

} // namespace
} // namespace heddle
