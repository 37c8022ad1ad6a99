#include "StandIn/Fixture.h"

#include <sys/wait.h>
#include <thread>

namespace stand_in {
namespace {

using StandInDriver = StandIn;
STAND_IN_SUITE(StandInDriver);

constexpr uint32_t poisoned = 0x7b7b7b7b;

TEST_P(StandInDriver, OnlyCudaNeedsACurrentContext) {
  std::thread([&] {
    void *memory = nullptr;
    EXPECT_EQ(call("cuMemAlloc_v2", "hipMalloc", &memory, size_t(4)), on_nvidia() ? 201 : 0);
  }).join();
}

TEST_P(StandInDriver, AForkedChildCannotUseIt) {
  if (fork() == 0) _exit(synchronize(stream));
  int status = 0;
  wait(&status);
  EXPECT_EQ(WEXITSTATUS(status), 3);
}

TEST_P(StandInDriver, NewMemoryIsPoisonedAndOutOfTheHostsReach) {
  void *memory = allocate(3);
  EXPECT_EQ(read(memory, 3), Words(3, poisoned));
  int pipe_ends[2];
  ASSERT_EQ(pipe(pipe_ends), 0);
  EXPECT_EQ(write(pipe_ends[1], memory, 1), -1);
  EXPECT_EQ(errno, EFAULT);
}

TEST_P(StandInDriver, MemoryRunsOut) {
  void *memory = nullptr;
  int64_t mistakes = control::mistakes();
  EXPECT_EQ(call("cuMemAlloc_v2", "hipMalloc", &memory, size_t(1) << 40), 2);
  EXPECT_EQ(control::mistakes(), mistakes);
}

TEST_P(StandInDriver, ACopyNeedsLiveDeviceMemoryOfItsSize) {
  void *memory = allocate(3);
  Words three(3), four(4);
  EXPECT_THAT(copy_back(four, memory), IsRefused(1, "one live allocation"));
  EXPECT_THAT(copy_back(three, four.data()), IsRefused(1, "expected a device pointer"));
  EXPECT_EQ(call("cuMemFree_v2", "hipFree", memory), 0);
  EXPECT_THAT(copy_back(three, memory), IsRefused(1, "one live allocation"));
  EXPECT_THAT(call("cuMemFree_v2", "hipFree", memory), IsRefused(1, "not the start"));
}

TEST_P(StandInDriver, MemoryFreedUnderQueuedWorkBreaksTheDevice) {
  void *memory = allocate(1);
  fill(memory, 0, 1, stream);
  call("cuMemFree_v2", "hipFree", memory);
  EXPECT_THAT(synchronize(stream), IsRefused(700, "one live allocation"));
  EXPECT_EQ(synchronize(stream), 700);
}

TEST_P(StandInDriver, OnlyHipAbortsOnAFault) {
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // a forked child cannot use the driver
  auto fault = [&] {
    TearDown();
    unsetenv("HIP_SKIP_ABORT_ON_GPU_ERROR");
    void *memory = allocate(1);
    fill(memory, 0, 1, stream);
    call("cuMemFree_v2", "hipFree", memory);
    _exit(synchronize(stream) == 700 ? 0 : 1);
  };
  auto is_expected = [&](int status) {
    return on_nvidia() ? status == 0 : testing::KilledBySignal(SIGABRT)(status);
  };
  EXPECT_EXIT(fault(), is_expected, "one live allocation");
}

TEST_P(StandInDriver, OnlyHipKeepsAFailureUntilItIsRead) {
  void *memory = nullptr;
  auto last_error = [&] { return call("hipGetLastError", "hipGetLastError"); };
  last_error();
  call("cuMemAlloc_v2", "hipMalloc", &memory, size_t(1) << 40);
  allocate(1);
  EXPECT_EQ(last_error(), on_nvidia() ? 0 : 2);
  EXPECT_EQ(last_error(), 0);
}

TEST_P(StandInDriver, OnlyHipsEventsNeedTheirStream) {
  void *event = make("cuEventCreate", "hipEventCreateWithFlags", 0);
  call("cuEventRecord", "hipEventRecord", event, stream);
  call("cuStreamDestroy_v2", "hipStreamDestroy", stream);
  EXPECT_EQ(call("cuEventSynchronize", "hipEventSynchronize", event), on_nvidia() ? 0 : 400);
}

TEST_P(StandInDriver, AHandleMustBeLiveAndTheCurrentDevices) {
  use_device(1);
  EXPECT_THAT(synchronize(stream), IsRefused(400, "another context's"));
  use_device(0);
  EXPECT_EQ(call("cuStreamDestroy_v2", "hipStreamDestroy", stream), 0);
  EXPECT_THAT(synchronize(stream), IsRefused(400, "freed"));
}

TEST_P(StandInDriver, WorkRunsOnlyWhenSomethingWaitsForIt) {
  void *memory = allocate(1), *other = new_stream();
  void *event = make("cuEventCreate", "hipEventCreateWithFlags", 0);
  fill(memory, 0, 1, other);
  call("cuEventRecord", "hipEventRecord", event, other);
  fill(memory, 1, 1, other);
  EXPECT_EQ(read(memory, 1), Words{poisoned});
  EXPECT_EQ(call("cuEventQuery", "hipEventQuery", event), 600);

  call("cuStreamWaitEvent", "hipStreamWaitEvent", stream, event, 0);
  EXPECT_EQ(read(memory, 1), Words{0});
  EXPECT_EQ(call("cuEventQuery", "hipEventQuery", event), 0);

  Words late{5};
  copy_back(late, memory);
  EXPECT_EQ(late, Words{5});
  synchronize(other);
  synchronize(stream);
  EXPECT_EQ(late, Words{0x01010101});
}

TEST_P(StandInDriver, TheNullStreamOrdersTheOthers) {
  void *memory = allocate(2);
  fill(memory, 1, 2, new_stream());
  fill(memory, 0, 1, nullptr);
  EXPECT_EQ(read(memory, 2), (Words{0, 0x01010101}));
}

TEST_P(StandInDriver, ACaptureRunsNothingAndAllowsNoWait) {
  void *memory = allocate(1), *more = nullptr;
  control::begin_capture(GetParam(), stream);
  fill(memory, 0, 1, stream);
  EXPECT_THAT(synchronize(stream), IsRefused(900, "captured"));
  EXPECT_THAT(call("cuMemAlloc_v2", "hipMalloc", &more, size_t(4)), IsRefused(900, "captured"));
  auto launch_graph = control::end_capture(GetParam(), stream);
  EXPECT_EQ(read(memory, 1), Words{poisoned});
  launch_graph();
  EXPECT_EQ(read(memory, 1), Words{0});
}

TEST_P(StandInDriver, AnImageMustBeDumpedAndFitTheChip) {
  void *module = nullptr;
  EXPECT_EQ(load(&module, dump("", on_nvidia() ? "sm_75" : "gfx942")), 0);
  EXPECT_THAT(load(&module, dump("", on_nvidia() ? "sm_100" : "gfx90a")),
              IsRefused(209, "an image for"));
  std::string image = dump("", on_nvidia() ? "sm_90" : "gfx942");
  image.back() = '?';
  EXPECT_THAT(load(&module, image), IsRefused(200, "holds this image"));
}

TEST_P(StandInDriver, OnlyPtxGoesThroughPtxas) {
  if (std::string_view(PTXAS).empty()) GTEST_SKIP() << "ptxas is not installed";
  void *module = nullptr;
  setenv("HEDDLE_STAND_IN_PTXAS", PTXAS, true);
  int status = load(&module, dump("", on_nvidia() ? "sm_90" : "gfx942"));
  unsetenv("HEDDLE_STAND_IN_PTXAS");
  if (on_nvidia())
    EXPECT_THAT(status, IsRefused(200, "ptxas failed"));
  else
    EXPECT_EQ(status, 0);
}

} // namespace
} // namespace stand_in
