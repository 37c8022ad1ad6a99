// What a driver must not do to the process. Each test starts one of its own.
#include "Fixture.h"

#include <csignal>

namespace heddle {
namespace {

struct OpenClProcess : testing::Test {
  OpenClProcess() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(OpenClProcess, KeepsItsSignalHandlers) {
  auto run = [] {
    void (*own)(int) = [](int) {};
    std::signal(SIGUSR1, own);
    Device device = Device::open("opencl:0");
    compile(increment(), device)(Tensor::zeros(i32, {1}, device), Tensor::zeros(i32, {1}, device));
    bool is_kept = std::signal(SIGUSR1, SIG_DFL) == own;
    for (int number : {SIGFPE, SIGSEGV, SIGTERM})
      is_kept &= std::signal(number, SIG_DFL) == SIG_DFL;
    std::exit(!is_kept);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(OpenClProcess, ExitsWithALaunchPending) {
  auto run = [] {
    Device device = Device::open("opencl:0");
    static Stream stream = device.create_stream();
    // No other test has this kernel, so the driver compiles it when the launch starts.
    IRBuilder b("pending");
    Buffer out = b.output("out", i32, {9});
    out[b.thread_axis(Axis::ThreadX, 9)] = getpid();
    compile(b.finish(), device).launch(stream, Tensor::zeros(i32, {9}, device));
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

} // namespace
} // namespace heddle
