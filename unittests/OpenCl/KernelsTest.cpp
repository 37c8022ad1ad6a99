// Kernels that meet a limit of OpenCL's, or of its compilers.
#include "Fixture.h"

#include <future>
#include <numeric>
#include <thread>

namespace heddle {
namespace {

/// Sums the element of each array, each times a scalar of its own.
Function weighted_sum(int arrays) {
  IRBuilder b("weighted_sum");
  Buffer out = b.output("out", i32, {1});
  Value sum = constant(i32, 0);
  for (int k = 0; k < arrays; ++k) {
    Buffer X = b.input(concat("X", k), i32, {1});
    sum = sum + X[0] * b.scalar(concat("weight", k), i32);
  }
  b.require(sum > 0, "the sum is not positive");
  out[0] = sum;
  return b.finish();
}

TEST_F(OpenCl, AKernelTakesMoreWordsThanFitItsArguments) {
  Ints numbers(123);
  std::iota(numbers.begin(), numbers.end(), 1);
  Tensor all = Tensor::from(numbers, device), out = Tensor::zeros(i32, {1}, device);
  for (int arrays : {40, 41, 123}) {
    std::vector<TensorView> views;
    views.reserve(arrays);
    std::vector<Arg> args = {out};
    for (int k = 0; k < arrays; ++k) {
      args.emplace_back(views.emplace_back(all.view().sliced(0, k, k + 1)));
      args.emplace_back(k + 1);
    }
    compile(weighted_sum(arrays), device).call(args);
    EXPECT_THAT(out.to_vector<int32_t>(),
                ElementsAre(arrays * (arrays + 1) * (2 * arrays + 1) / 6));
  }
  EXPECT_THAT(error_of([] { compile_for(weighted_sum(124), Target::parse("opencl")); }),
              HasSubstr("uses 125 buffers and tables, which is over the limit of 124"));
}

TEST_F(OpenCl, ALoopNestMayRunLongerInSomeThreads) {
  constexpr int threads = 32;
  IRBuilder b("triangle");
  Buffer X = b.input("X", i64, {64}), out = b.output("out", i64, {threads});
  Value t = b.thread_axis(Axis::ThreadX, threads);
  Var hash = b.var("hash", i64, 0);
  b.for_range(0, (X[t] & 63) + 1,
              [&](Value i) { b.for_range(0, i, [&](Value j) { hash = hash * hash + X[j]; }); });
  out[t] = hash;

  std::vector<int64_t> x(64), want;
  std::iota(x.begin(), x.end(), 0);
  for (int64_t i = 0, so_far = 0; i < threads; ++i) {
    for (int64_t j = 0; j < i; ++j) so_far = int64_t(uint64_t(so_far) * so_far + x[j]);
    want.push_back(so_far);
  }
  Tensor result = Tensor::zeros(i64, {threads}, device);
  compile(b.finish(), device)(Tensor::from(x, device), result);
  EXPECT_EQ(result.to_vector<int64_t>(), want);
}

TEST_F(OpenCl, ALoopReadsWhatItStoredTwoIterationsAgo) {
  IRBuilder b("recurrence");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), out = b.output("out", i32, {n});
  b.for_range(2, n, [&](Value i) { out[i] = X[i] - out[i - 2]; });

  Ints x(100), want(100);
  std::iota(x.begin(), x.end(), 1);
  for (size_t i = 2; i < x.size(); ++i) want[i] = x[i] - want[i - 2];
  Tensor result = Tensor::zeros(i32, {100}, device);
  compile(b.finish(), device)(Tensor::from(x, device), result);
  EXPECT_EQ(result.to_vector<int32_t>(), want);
}

TEST_F(OpenCl, NamesAndMessagesStayText) {
  const std::string message = "\"); */ #error \\\n?\?/";
  IRBuilder b("*/ a\n#error name \\");
  Buffer out = b.output("kernel", i32, {1});
  Value t = b.thread_axis(Axis::ThreadX, 1);
  Var sum = b.var("sum", i32, 0);
  const std::vector<std::string> names = {"float", "M_PI", "__global", "words",   "stop_flag",
                                          "1x",    "x",    "x2",       "x_",      "π",
                                          "a;b",   "?",    "log",      "add_i32", "get_local_id"};
  for (const std::string &name : names) sum += b.scalar(name, i32) * cast(i32, t + 1);
  b.require(sum < 100, message);
  out[0] = sum;
  Kernel kernel = compile(b.finish(), device);
  EXPECT_THAT(kernel.artifact().assembly(), testing::Not(HasSubstr("#error")));

  Tensor result = Tensor::zeros(i32, {1}, device);
  std::vector<Arg> args = {result};
  for (size_t k = 0; k < names.size(); ++k) args.emplace_back(int(k % 2));
  kernel.call(args);
  EXPECT_THAT(result.to_vector<int32_t>(), ElementsAre(7));
  args[1] = 100;
  EXPECT_THAT(error_of([&] { kernel.call(args); }), HasSubstr("#error"));
}

TEST_F(OpenCl, BlocksNestPastClangsLimit) {
  IRBuilder b("deep");
  Buffer X = b.input("X", i32, {200}), out = b.output("out", i32, {200});
  b.thread_axis(Axis::ThreadX, 1);
  std::function<void(int)> nest = [&](int depth) {
    if (depth == 198) return;
    // Each bounds check adds a level of its own.
    b.if_scope(X[X[depth]] > 0, [&] { nest(depth + 1); }).else_scope([&] { out[depth] = 1; });
  };
  nest(0);
  Kernel kernel = compile(b.finish(), device);
  EXPECT_THAT(kernel.artifact().assembly(), HasSubstr("goto"));
  for (int last : {3, 150}) {
    Ints x(200, 1), wanted(200);
    x[last] = 199, x[199] = 0, wanted[last] = 1;
    Tensor got = Tensor::zeros(i32, {200}, device);
    kernel(Tensor::from(x, device), got);
    EXPECT_EQ(got.to_vector<int32_t>(), wanted);
  }
}

TEST_F(OpenCl, ARunningKernelIsCancelledAndTheNextOneRuns) {
  IRBuilder b("ring");
  Value count = b.scalar("count", i64);
  Buffer cells = b.output("cells", i32, {64});
  Value t = b.thread_axis(Axis::ThreadX, 64);
  Buffer ring = b.allocate("ring", i32, {64}, Scope::Shared);
  ring[t] = 0;
  b.for_range(0, count, [&](Value) { ring[t] = ring[(t + 1) % 64] + 1; });
  cells[t] = ring[t];
  Kernel kernel = compile(b.finish(), device);
  Tensor out = Tensor::zeros(i32, {64}, device);
  Stream stream = device.create_stream();
  for (int round = 0; round < 2; ++round) {
    kernel.launch(stream, 20'000, out);
    stream.synchronize();
    EXPECT_EQ(out.to_vector<int32_t>(), Ints(64, 20'000));
    kernel.launch(stream, INT64_MAX, out);
    std::this_thread::sleep_for(
        std::chrono::milliseconds(20)); // It is most likely running by then.
    stream.cancel();
    EXPECT_THROW(stream.synchronize(), Cancelled);
  }
}

TEST_F(OpenCl, ThreadsCallOneKernelAtOnce) {
  Kernel kernel = compile(increment(), device);
  std::vector<std::future<void>> callers(4);
  for (int id = 0; id < 4; ++id)
    callers[id] = std::async(std::launch::async, [&, id] {
      for (int round = 0; round < 100; ++round) {
        Tensor out = Tensor::empty(i32, {id + 1}, device);
        kernel(Tensor::from(Ints(id + 1, round), device), out);
        ASSERT_EQ(out.to_vector<int32_t>(), Ints(id + 1, round + 1));
      }
    });
}

} // namespace
} // namespace heddle
