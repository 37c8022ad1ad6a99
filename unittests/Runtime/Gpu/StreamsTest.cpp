// Streams, events, what a launch keeps alive, and capture by a graph.
#include "Fixture.h"

#include <dlpack/dlpack.h>
#include <future>

namespace heddle {
namespace {

GPU_SUITE(GpuStreams);

/// `gpu` before and after the CPU and each vendor's first two GPUs.
std::vector<std::pair<Device, Device>> pairs_with(const Device &gpu) {
  std::vector<std::pair<Device, Device>> pairs;
  for (const Device &other : Device::available())
    if (other.name().back() <= '1' || other.name() == "cpu")
      pairs.insert(pairs.end(), {{other, gpu}, {gpu, other}});
  return pairs;
}

TEST_P(GpuStreams, ALaunchReturnsAtOnceAndACallWaits) {
  Kernel step = compile(step_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor out = tensor({1});
  step(out, 1);
  EXPECT_EQ(census().queued, 0);
  step.launch(stream, out, 1);
  step.launch(stream, out, 0);
  EXPECT_EQ(census().queued, 2);
  stream.synchronize();
  EXPECT_EQ(census().queued, 0);
  EXPECT_EQ(read(out), Ints{14});
}

TEST_P(GpuStreams, ALaunchDoesNotWaitForItsBoundsChecks) {
  IRBuilder b("chase");
  Buffer next = b.output("next", i32, {2});
  next[0] = next[next[0]];
  Kernel chase = compile(b.finish(), gpu());
  Stream stream = gpu().create_stream();
  Tensor links = tensor({1, 9});
  chase.launch(stream, links);
  int64_t before = blocking_calls();
  chase.launch(stream, links);
  EXPECT_EQ(blocking_calls(), before);
  EXPECT_GE(census().queued, 2);
  EXPECT_THAT(error_of([&] { stream.synchronize(); }), HasSubstr("element [9] of 'next'"));
}

TEST_P(GpuStreams, ReadingATensorWaitsForTheLaunchesThatWriteIt) {
  Kernel step = compile(step_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor out = tensor({1, 1}), unrelated = tensor({9});
  step.launch(stream, out, 1);
  EXPECT_EQ(read(unrelated), Ints{9});
  EXPECT_EQ(census().queued, 1);
  EXPECT_EQ(read(out), (Ints{3, 3}));
  step.launch(stream, out.view().sliced(0, 1, 2), 1);
  EXPECT_EQ(read(out.to(gpu())), (Ints{3, 7}));
  step.launch(stream, out, 0);
  EXPECT_EQ(read(out.to(gpu(1))), (Ints{6, 14}));
}

TEST_P(GpuStreams, ALaunchKeepsItsKernelAndTensorsUntilItHasRun) {
  Stream stream = gpu().create_stream();
  compile(step_function(), gpu()).launch(stream, tensor({1}), 1);
  EXPECT_EQ(census().allocations, 1);
  EXPECT_EQ(census().modules, 1);
  stream.synchronize();
  EXPECT_EQ(census().allocations, 0);
  EXPECT_EQ(census().modules, 0);
}

TEST_P(GpuStreams, DroppingAStreamWaitsForItsWork) {
  Tensor out = tensor({1});
  int64_t streams = census().streams;
  compile(step_function(), gpu()).launch(gpu().create_stream(), out, 1);
  EXPECT_EQ(census().streams, streams);
  EXPECT_EQ(read(out), Ints{3});
}

TEST_P(GpuStreams, ABoundLaunchNeedsNoEvent) {
  Stream stream = gpu().create_stream();
  Tensor out = tensor({0});
  BoundKernel step = compile(step_function(), gpu()).bind(out, 1);
  int64_t before = blocking_calls() + calls("cuEventRecord", "hipEventRecord");
  for (int i = 0; i < 20; ++i) step.launch(stream);
  EXPECT_EQ(blocking_calls() + calls("cuEventRecord", "hipEventRecord"), before);
  EXPECT_EQ(read(out), Ints{(1 << 20) - 1});
}

TEST_P(GpuStreams, LaunchesLetGoOfFinishedWorkButNeverFreeIt) {
  Kernel step = compile(step_function(), gpu());
  Stream owner = gpu().create_stream();
  for (const Stream &stream : {gpu().create_stream(), gpu().wrap_stream(owner.native())}) {
    Tensor out = tensor({0});
    step.launch(stream, tensor({1}), 1);
    for (int i = 0; i < 20; ++i) step.launch(stream, out, 0);
    let_device_run();

    int64_t before = blocking_calls();
    for (int i = 0; i < 20; ++i) step.launch(stream, out, 0);
    EXPECT_EQ(blocking_calls(), before);
    Tensor next = Tensor::empty(i32, {1}, gpu()); // this may wait, and so frees the first
    EXPECT_EQ(census().allocations, 2);
    stream.synchronize();
  }
}

TEST_P(GpuStreams, StreamsAndEventsDoNotPileUp) {
  Kernel reverse = compile(reverse_function(), gpu());
  auto round = [&] {
    Stream stream = gpu().create_stream();
    Tensor out = tensor({0});
    reverse(tensor({1}), out);
    reverse.launch(stream, tensor({2}), out);
    gpu().create_stream().wait(stream.record());
    return read(out);
  };
  round();
  control::Census before = census();
  for (int i = 0; i < 5; ++i) EXPECT_EQ(round(), Ints{3});
  EXPECT_EQ(census().streams, before.streams);
  EXPECT_EQ(census().events, before.events);
  EXPECT_EQ(census().allocations, before.allocations);
}

TEST_P(GpuStreams, AnEventOrdersAStreamOfAnyDevice) {
  for (const auto &[first, second] : pairs_with(gpu())) {
    Stream producer = first.create_stream(), consumer = second.create_stream();
    Tensor between = Tensor::pinned(i32, {1}, gpu()), out = Tensor::zeros(i32, {1}, second);
    Tensor::from(Ints{8}, first).copy_to(between, producer);
    consumer.wait(producer.record());
    between.copy_to(out, consumer);
    EXPECT_EQ(read(out), Ints{8}) << first.name() << " to " << second.name();
  }
}

TEST_P(GpuStreams, WaitingForTheSameVendorsEventDoesNotHoldTheCaller) {
  Stream stream = gpu().create_stream(), other = gpu(1).create_stream();
  int64_t before = blocking_calls();
  other.wait(stream.record());
  EXPECT_EQ(blocking_calls(), before);
}

TEST_P(GpuStreams, EventsOfOneDeviceAreTimed) {
  Stream stream = gpu().create_stream();
  Event start = stream.record();
  compile(step_function(), gpu()).launch(stream, tensor({1}), 1);
  Event end = stream.record();
  EXPECT_GT(end.seconds_since(start), 0);
  for (const Device &other : {gpu(1), Device::cpu()})
    EXPECT_THAT(error_of([&] { end.seconds_since(other.create_stream().record()); }),
                HasSubstr("'" + other.name() + "' and '" + name() + "' are timed by different"));
}

TEST_P(GpuStreams, HostCodesErrorIsHeldAsOnTheCpu) {
  Kernel kernel = compile(sized_function(), gpu());
  Stream stream = gpu().create_stream(), other = gpu().create_stream();
  Tensor out = tensor({0, 0});
  Event before = stream.record();
  kernel.launch(stream, out, 70000, 32);
  kernel.launch(stream, out, 80000, 32);
  kernel.launch(stream, out, 1, 32);
  Event after = stream.record();
  other.wait(after);

  EXPECT_THAT(error_of([&] { read(out); }), HasSubstr("70000"));
  EXPECT_THAT(error_of([&] { stream.synchronize(); }), HasSubstr("70000"));
  EXPECT_EQ(read(out), (Ints{7, 31}));
  EXPECT_THAT(error_of([&] { other.synchronize(); }), HasSubstr("70000"));
  EXPECT_THAT(error_of([&] { after.synchronize(); }), HasSubstr("70000"));
  before.synchronize();
  stream.synchronize();
}

TEST_P(GpuStreams, AFaultOnTheDeviceIsAnError) {
  setenv("HIP_SKIP_ABORT_ON_GPU_ERROR", "1", true);
  Kernel counted = compile(counted_function(), gpu(), {.bounds_checks = false});
  Stream stream = gpu().create_stream();
  Tensor count = tensor({5}), out = tensor(Ints(4));
  counted.launch(stream, count, out);
  std::string fault = either("CUDA_ERROR_ILLEGAL_ADDRESS", "hipErrorIllegalAddress");
  EXPECT_THAT(error_of([&] { stream.synchronize(); }), HasSubstr(fault));
  EXPECT_THAT(error_of([&] { read(out); }), HasSubstr(fault));
  control::recover(GetParam());
  ++expected_mistakes;
}

TEST_P(GpuStreams, HostCodeReadsWhatEarlierWorkWrote) {
  Stream stream = gpu().create_stream();
  Tensor count = tensor({1}), out = tensor(Ints(4));
  compile(step_function(), gpu()).launch(stream, count, 1);
  compile(counted_function(), gpu()).launch(stream, count, out);
  EXPECT_EQ(read(out), (Ints{1, 1, 1, 0}));
}

TEST_P(GpuStreams, AStreamTakesOnlyItsOwnDevicesKernels) {
  Kernel step = compile(step_function(), gpu());
  for (const Device &other : {gpu(1), Device::cpu()})
    EXPECT_THAT(error_of([&] { step.launch(other.create_stream(), tensor({1}), 1); }),
                HasSubstr("but the stream belongs to '" + other.name() + "'"));
}

TEST_P(GpuStreams, AWrappedStreamIsBorrowed) {
  Kernel step = compile(step_function(), gpu());
  Stream owner = gpu().create_stream();
  for (void *native : {owner.native(), static_cast<void *>(nullptr)}) {
    Tensor out = tensor({1});
    int64_t destroyed = calls("cuStreamDestroy_v2", "hipStreamDestroy");
    {
      Stream wrapped = gpu().wrap_stream(native);
      EXPECT_EQ(wrapped.native(), native);
      step.launch(wrapped, out, 1);
      EXPECT_EQ(read(out), Ints{3});
    }
    EXPECT_EQ(calls("cuStreamDestroy_v2", "hipStreamDestroy"), destroyed);
  }
}

TEST_P(GpuStreams, AGraphCapturesLaunchesAndCopies) {
  Stream stream = gpu().create_stream();
  Tensor out = tensor({0}), host = Tensor::pinned(i32, {1}, gpu());
  std::function<void()> graph;
  {
    Kernel step = compile(step_function(), gpu());
    step.launch(stream, out, 1);
    control::begin_capture(GetParam(), stream.native());
    int64_t before = blocking_calls();
    for (int i = 0; i < 20; ++i) step.launch(stream, out, 0);
    out.copy_to(host, stream);
    EXPECT_EQ(blocking_calls(), before);

    // Other work goes on meanwhile.
    EXPECT_EQ(read(out), Ints{1});
    step(tensor({1}), 1);
    graph = control::end_capture(GetParam(), stream.native());
  }
  stream.synchronize();
  graph();
  stream.synchronize();
  EXPECT_EQ(read(host), Ints{1 << 20});
}

TEST_P(GpuStreams, AGraphsRequirementsAreCheckedEachTimeItRuns) {
  Kernel kernel = compile(count_down_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor left = tensor({1});
  control::begin_capture(GetParam(), stream.native());
  kernel.launch(stream, left);
  std::function<void()> graph = control::end_capture(GetParam(), stream.native());
  for (const char *outcome : {"no error", "none left", "none left"}) {
    graph();
    EXPECT_THAT(error_of([&] { stream.synchronize(); }), HasSubstr(outcome));
  }

  int64_t before = blocking_calls();
  kernel.launch(stream, left);
  EXPECT_EQ(blocking_calls(), before);
}

TEST_P(GpuStreams, ATensorKnowsTheGraphsThatRunOnItsStream) {
  Kernel kernel = compile(count_down_function(), gpu()), step = compile(step_function(), gpu());
  Stream stream = gpu().create_stream(), other = gpu().create_stream();
  Tensor left = tensor({3}), copy = tensor({0});
  control::begin_capture(GetParam(), stream.native());
  kernel.launch(stream, left);
  std::function<void()> graph = control::end_capture(GetParam(), stream.native());
  graph();
  EXPECT_EQ(read(left), Ints{2});
  graph();
  left.copy_to(copy, other);
  EXPECT_EQ(read(copy), Ints{1});
  stream.synchronize();
  other.synchronize();
  graph();
  step(left, 0);
  EXPECT_EQ(read(left), Ints{0});

  graph();
  kernel.launch(stream, copy); // it must not wipe out the graph's failure, nor share it
  EXPECT_EQ(read(copy), Ints{0});
  EXPECT_THAT(error_of([&] { read(left); }), HasSubstr("none left"));
  EXPECT_THAT(error_of([&] { stream.synchronize(); }), HasSubstr("none left"));
  EXPECT_EQ(read(left), Ints{0});

  graph();
  stream = other;
  EXPECT_THAT(error_of([&] { read(left); }), HasSubstr("none left"));
}

TEST_P(GpuStreams, ACaptureWaitsForOtherStreamsWorkOnItsTensors) {
  Kernel step = compile(step_function(), gpu());
  Stream stream = gpu().create_stream(), other = gpu().create_stream();
  Tensor out = tensor({0});
  step.launch(other, out, 1);
  control::begin_capture(GetParam(), stream.native());
  step.launch(stream, out, 0);
  control::end_capture(GetParam(), stream.native())();
  stream.synchronize();
  EXPECT_EQ(read(out), Ints{2});
}

TEST_P(GpuStreams, BeforeRocm61AWaitDuringACaptureIsAnError) {
  Kernel kernel = compile(count_down_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor out = tensor({1});
  control::act_as_rocm_6_0(true);
  control::begin_capture(GetParam(), stream.native());
  EXPECT_THAT(error_of([&] { kernel.launch(stream, out); }), // it waits for its log to be cleared
              HasSubstr(either("no error", "hipErrorStreamCaptureUnsupported")));
  control::end_capture(GetParam(), stream.native());
  control::act_as_rocm_6_0(false);
  expected_mistakes = control::mistakes();
  let_device_run();
}

TEST_P(GpuStreams, ATensorOrdersTwoStreamsWithoutHoldingTheCaller) {
  Kernel step = compile(step_function(), gpu());
  Stream streams[] = {gpu().create_stream(), gpu().create_stream()};
  Tensor out = tensor({0});
  int64_t before = blocking_calls();
  for (int i = 0; i < 30; ++i) step.launch(streams[i % 2], out, i % 2);
  EXPECT_EQ(blocking_calls(), before);
  EXPECT_EQ(read(out), Ints{0x15555555});
}

TEST_P(GpuStreams, ATensorOrdersAStreamOfAnyDevice) {
  for (const auto &[first, second] : pairs_with(gpu())) {
    Stream producer = first.create_stream(), consumer = second.create_stream();
    Tensor between = Tensor::pinned(i32, {1}, gpu()), out = Tensor::zeros(i32, {1}, second);
    Tensor source = Tensor::zeros(i32, {1}, first);
    Tensor::from(Ints{8}, first).copy_to(between, producer);
    between.copy_to(out, consumer);
    ASSERT_EQ(read(out), Ints{8}) << first.name() << " to " << second.name();

    compile(count_down_function(), first).launch(producer, source);
    source.copy_to(between, producer);
    between.copy_to(out, consumer);
    EXPECT_THAT(error_of([&] { read(out); }), HasSubstr("none left"));
  }
}

TEST_P(GpuStreams, EachOfManyLaunchesHasItsOwnError) {
  Kernel kernel = compile(count_down_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor none = tensor({0}), plenty = tensor({10'000});
  kernel.launch(stream, none);
  for (int round = 1; round <= 3; ++round) {
    for (int i = 0; i < 2100; ++i) kernel.launch(stream, plenty);
    EXPECT_EQ(read(plenty), Ints{10'000 - 2100 * round});
  }
  EXPECT_LE(census().pinned_blocks, 2);
  EXPECT_THAT(error_of([&] { read(none); }), HasSubstr("none left"));
}

TEST_P(GpuStreams, ACopyThatAFaultPreventedIsNotReadAsData) {
  setenv("HIP_SKIP_ABORT_ON_GPU_ERROR", "1", true);
  Tensor out = tensor(Ints(4)), host = Tensor::pinned(i32, {4}, gpu());
  {
    Kernel counted = compile(counted_function(), gpu(), {.bounds_checks = false});
    Stream stream = gpu().create_stream();
    counted.launch(stream, tensor({5}), out);
    out.copy_to(host, stream);
    EXPECT_THAT(error_of([&] { stream.synchronize(); }), HasSubstr("illegal memory access"));
    control::recover(GetParam());
    control::fail_next(either("cuEventSynchronize", "hipEventSynchronize"), 700);
  }
  EXPECT_THAT(error_of([&] { read(host); }), HasSubstr("dropped with its work unfinished"));
  ++expected_mistakes;
}

TEST_P(GpuStreams, ADeleterMayWaitForAThreadThatUsesTheStream) {
  Kernel step = compile(step_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor memory = tensor({0}), out = tensor({0});
  std::future<void> other_thread;
  std::optional<std::future_status> status;
  std::function<void()> on_delete = [&] {
    other_thread = std::async(std::launch::async, [&] { step.launch(stream, out, 0); });
    status = other_thread.wait_for(std::chrono::seconds(20)); // a deadlock fails the test
  };
  DLManagedTensor *exported = memory.to_dlpack();
  DLManagedTensor foreign{exported->dl_tensor, &on_delete, [](DLManagedTensor *self) {
                            (*static_cast<std::function<void()> *>(self->manager_ctx))();
                          }};
  step.launch(stream, Tensor::from_dlpack(&foreign), 1);
  exported->deleter(exported);
  for (int i = 0; i < 100 && !status; ++i) {
    let_device_run();
    step.launch(stream, out, 0);
  }
  EXPECT_EQ(status, std::future_status::ready);
}

TEST_P(GpuStreams, AnEventOutlivesItsStream) {
  Event start = gpu().create_stream().record(), end = gpu().create_stream().record();
  gpu().create_stream().wait(end);
  end.synchronize();
  EXPECT_EQ(error_of([&] { end.seconds_since(start); }), "no error");
}

TEST_P(GpuStreams, TheLegacyStreamIsTheDefaultStream) {
  void *legacy = reinterpret_cast<void *>(1);
  Stream stream = gpu().wrap_stream(legacy);
  Tensor out = tensor({1});
  compile(step_function(), gpu()).launch(stream, out, 1);
  let_device_run();
  EXPECT_EQ(census().queued, 0);
  EXPECT_EQ(read(out), Ints{3});
  EXPECT_EQ(stream.native(), legacy);
}

TEST_P(GpuStreams, AFullLogSaysSoAndThenServesAgain) {
  IRBuilder b("chatter");
  std::string format;
  for (int i = 0; i < 63; ++i) format += "{}";
  b.for_range(0, b.scalar("n", i64), [&](Value) { b.print(format, std::vector<Operand>(63, 1)); });
  Kernel kernel = compile(b.finish(), gpu());
  Stream stream = gpu().create_stream();
  auto printed = [&](int lines) {
    testing::internal::CaptureStdout();
    kernel.launch(stream, lines);
    stream.synchronize();
    return testing::internal::GetCapturedStdout();
  };
  constexpr size_t fitting = 8192, line = 64;
  EXPECT_EQ(printed(fitting + 9).substr(fitting * line - 2),
            "1\n(the device's log is full, so later lines are missing)\n");
  EXPECT_EQ(printed(fitting).size(), fitting * line);
}

TEST_P(GpuStreams, WhatAGraphCannotCaptureThrowsAtOnce) {
  Kernel reverse = compile(reverse_function(), gpu()), counted = compile(counted_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor one = tensor({1}), other = tensor({0}), four = tensor(Ints(4));
  reverse.launch(stream, one, other); // a temporary that is at hand must not serve either
  control::begin_capture(GetParam(), stream.native());
  EXPECT_THAT(error_of([&] { reverse.launch(stream, one, other); }),
              HasSubstr("a graph cannot capture this launch, which allocates 'staged'"));
  EXPECT_THAT(error_of([&] { counted.launch(stream, one, four); }),
              HasSubstr("a graph cannot capture this launch, which waits"));
  control::end_capture(GetParam(), stream.native());
  stream.synchronize();
}

} // namespace
} // namespace heddle
