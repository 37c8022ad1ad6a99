// Stopping a GPU's work. A stand-in runs a kernel only when it is waited for, so a launch that is
// cancelled first still has to notice that on the device.
#include "Fixture.h"

#include <future>
#include <thread>

namespace heddle {
namespace {

GPU_SUITE(GpuCancel);

using Shape = std::function<void(IRBuilder &, Value count, Buffer cells)>;

constexpr int64_t for_ever = int64_t(1) << 60;

Function over_cells(const Shape &shape) {
  IRBuilder b("endless");
  Value count = b.scalar("count", i64);
  shape(b, count, b.output("cells", i32, {64}));
  return b.finish();
}

/// Each thread adds `count` to its cell, one at a time.
void count_up(IRBuilder &b, Value count, Buffer cells) {
  b.for_range(0, 64, Loop::Parallel, [&](Value i) {
    Var left = b.var("left", i64, count);
    b.while_loop([&] { return left != 0; }, [&] { cells[i] += 1, left -= 1; });
  });
}

void sum_steps(IRBuilder &b, Value count, Buffer cells) {
  auto term = [&](Value i) { return cells[1] + cast(i32, i * i); };
  cells[0] = b.reduce(Reduce::Sum, 0, count, Loop::Serial, term);
}

void pass_round_a_ring(IRBuilder &b, Value count, Buffer cells) {
  Value t = b.thread_axis(Axis::ThreadX, 64);
  Buffer ring = b.allocate("ring", i32, {64}, Scope::Shared);
  ring[t] = cells[t];
  b.for_range(0, count, [&](Value) { ring[t] = ring[(t + 1) % 64] + 1; });
  cells[t] = ring[t];
}

/// The others wait for it at a barrier.
void one_thread_lags(IRBuilder &b, Value count, Buffer cells) {
  Value t = b.thread_axis(Axis::ThreadX, 64);
  Buffer common = b.allocate("common", i32, {1}, Scope::Shared);
  b.if_scope(t == 3, [&] {
    common[0] = 0;
    b.for_range(0, count, [&](Value i) { common[0] = common[0] * 3 + cast(i32, i); });
  });
  cells[t] = common[0];
}

void launch_again_and_again(IRBuilder &b, Value count, Buffer cells) {
  b.for_range(0, count,
              [&](Value) { b.for_range(0, 64, Loop::Parallel, [&](Value i) { cells[i] += 1; }); });
}

TEST_P(GpuCancel, AKernelLeavesALoopThatHasNoBound) {
  Stream stream = gpu().create_stream();
  for (auto shape : {count_up, sum_steps, pass_round_a_ring, one_thread_lags}) {
    Tensor cells = tensor(Ints(64));
    compile(over_cells(shape), gpu()).launch(stream, for_ever, cells);
    stream.cancel();
    EXPECT_THROW(stream.synchronize(), Cancelled);
  }
}

TEST_P(GpuCancel, OnlyTheWorkSoFarIsCancelled) {
  Kernel kernel = compile(over_cells(count_up), gpu());
  Kernel step = compile(step_function(), gpu());
  Stream stream = gpu().create_stream(), other = gpu().create_stream();
  Tensor running = tensor(Ints(64)), queued = tensor({1}), later = tensor(Ints(64));
  kernel.launch(stream, for_ever, running);
  step.launch(stream, queued, 1);
  Event after = stream.record();
  other.wait(after);

  stream.cancel();
  kernel.launch(stream, 20'000, later);
  EXPECT_THROW(after.synchronize(), Cancelled);
  EXPECT_THROW(other.synchronize(), Cancelled);
  EXPECT_THROW(read(queued), Cancelled);
  EXPECT_THROW(stream.synchronize(), Cancelled);
  EXPECT_EQ(read(later), Ints(64, 20'000));

  stream.cancel(); // It is idle.
  kernel.launch(stream, 20'000, later);
  stream.synchronize();
  EXPECT_EQ(read(later), Ints(64, 40'000));
}

TEST_P(GpuCancel, AGraphRunsAfterACancellation) {
  Kernel kernel = compile(over_cells(count_up), gpu());
  Stream stream = gpu().create_stream();
  Tensor cells = tensor(Ints(64));
  control::begin_capture(GetParam(), stream.native());
  kernel.launch(stream, 20'000, cells);
  auto run_graph = control::end_capture(GetParam(), stream.native());
  kernel.launch(stream, for_ever, tensor(Ints(64)));
  stream.cancel();
  EXPECT_THROW(stream.synchronize(), Cancelled);
  run_graph();
  stream.synchronize();
  EXPECT_EQ(read(cells), Ints(64, 20'000));
}

TEST_P(GpuCancel, HostCodeThatKeepsLaunchingStops) {
  Kernel kernel = compile(over_cells(launch_again_and_again), gpu());
  Stream stream = gpu().create_stream();
  int64_t before = calls("cuLaunchKernel", "hipModuleLaunchKernel");
  std::jthread stopper([&] {
    while (calls("cuLaunchKernel", "hipModuleLaunchKernel") == before) std::this_thread::yield();
    stream.cancel();
  });
  kernel.launch(stream, for_ever, tensor(Ints(64)));
  EXPECT_THROW(stream.synchronize(), Cancelled);
}

TEST_P(GpuCancel, ACallWithATokenStops) {
  BoundKernel endless = compile(over_cells(count_up), gpu()).bind(for_ever, tensor(Ints(64)));
  std::stop_source source;
  std::jthread stopper([&] {
    // The result is the same whenever the request comes. This lets it find the kernel running.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    source.request_stop();
  });
  EXPECT_THROW(endless(source.get_token()), Cancelled);
}

TEST_P(GpuCancel, ACallWithATokenWaitsForItsTensorsUntilItIsStopped) {
  Kernel kernel = compile(over_cells(count_up), gpu());
  Stream stream = gpu().create_stream();
  Tensor cells = tensor(Ints(64));
  std::stop_source source;
  BoundKernel step = compile(step_function(), gpu()).bind(cells, 1);
  kernel.launch(stream, 2, cells);
  step(source.get_token());
  EXPECT_EQ(read(cells), Ints(64, 5));

  kernel.launch(stream, for_ever, cells);
  source.request_stop();
  EXPECT_THROW(step(source.get_token()), Cancelled);
  stream.cancel();
}

} // namespace
} // namespace heddle
