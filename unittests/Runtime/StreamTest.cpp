// Nothing here depends on timing: a stream is held up by a gate that the test opens.
#include "Runtime/Probe.h"

#include <gmock/gmock.h>

#include <future>
#include <numeric>
#include <sys/wait.h>
#include <thread>

static bool is_forked_child = false;

/// A forked child lacks its parent's threads, so what they own would count as leaks.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __lsan_is_turned_off() { return is_forked_child; }

namespace heddle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Script : Recorder {
  void run(const uint64_t *slots) const override { action(slots); }
  std::function<void(const uint64_t *)> action;
};

Kernel scripted(std::vector<Parameter> parameters, std::function<void(const uint64_t *)> action) {
  auto script = std::make_shared<Script>();
  script->action = std::move(action);
  return make_probe(std::move(parameters), script);
}

Kernel doing(const std::function<void()> &action) {
  return scripted({}, [=](const uint64_t *) { action(); });
}

Kernel failing(const std::string &message) {
  return doing([=] { throw Error(Location("query", 7), message); });
}

/// Adds an input of one element to an output of one.
Kernel adder() {
  return scripted({input("x", {fixed(1)}), output("y", {fixed(1)})}, [](const uint64_t *slots) {
    *std::bit_cast<float *>(slots[2]) += *std::bit_cast<const float *>(slots[0]);
  });
}

/// Holds up the work that a stream gets after it, until it is opened or destroyed.
class Gate {
public:
  explicit Gate(const Stream &stream) {
    doing([opened = opened_.get_future().share()] { opened.wait(); }).launch(stream);
  }
  void open() { opened_.set_value(); }

private:
  std::promise<void> opened_;
};

/// The status of a child that runs `action`.
int in_child(const std::function<bool()> &action) {
  pid_t child = fork();
  if (child == 0) {
    is_forked_child = true;
    alarm(60); // a hang fails the test
    _exit(action() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

class Streams : public testing::Test {
protected:
  std::string sync() const {
    return error_of([&] { stream.synchronize(); });
  }

  std::vector<int> log;
  Kernel note = scripted({scalar("k", i32)}, [&](auto *slots) { log.push_back(int(*slots)); });
  Device device = Device::cpu();
  Stream stream = device.create_stream();
};

TEST_F(Streams, LaunchesReturnAtOnceAndRunInOrder) {
  Gate gate(stream);
  std::vector<int> order(1000);
  std::iota(order.begin(), order.end(), 0);
  for (int k : order) k % 2 ? note.launch(stream, k) : note.bind(k).launch(stream);
  EXPECT_TRUE(log.empty());
  gate.open();
  stream.synchronize();
  EXPECT_EQ(log, order);
}

TEST_F(Streams, ArgumentsAreCheckedAtTheLaunch) {
  Gate gate(stream);
  std::string next_line = "StreamTest.cpp:" + std::to_string(__LINE__ + 1) + ": error: ";
  EXPECT_THAT(error_of([&] { note.launch(stream, 0.5); }), HasSubstr(next_line));
  EXPECT_NE(error_of([&] { note.launch(stream); }), "no error");
  gate.open();
  EXPECT_EQ(sync(), "no error");
  EXPECT_TRUE(log.empty());
}

TEST_F(Streams, OnlyAStreamOfTheKernelsDeviceServes) {
  EXPECT_THAT(error_of([&] { note.launch(Device::open("check").create_stream(), 1); }),
              HasSubstr("compiled for the device 'cpu', but the stream belongs to 'check'"));
  note.launch(Device::cpu({.threads = 1}).create_stream(), 2);
  EXPECT_THAT(log, ElementsAre(2));
}

TEST_F(Streams, ALaunchKeepsItsKernelAndArgumentsUntilItHasRun) {
  Gate gate(stream);
  std::vector<float> sum = {1};
  adder().launch(stream, Tensor::from(std::vector{2.0f}, device), sum);
  adder().launch(stream, std::vector{4.0f}, sum);
  auto token = std::make_shared<int>();
  doing([token] {}).launch(stream);
  EXPECT_EQ(token.use_count(), 2);
  gate.open();
  stream.synchronize();
  EXPECT_EQ(sum[0], 7);
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(Streams, TheNextSynchronizeThrowsTheFirstErrorOnce) {
  failing("first").launch(stream);
  note.launch(stream, 1);
  failing("second").launch(stream);
  EXPECT_EQ(sync(), "query:7: error: first");
  note.launch(stream, 2);
  EXPECT_EQ(sync(), "no error");
  EXPECT_THAT(log, ElementsAre(1, 2));
}

TEST_F(Streams, AnEventShowsTheErrorBeforeItAndHandsItOn) {
  Event before = stream.record();
  failing("lost").launch(stream);
  Event after = stream.record();
  EXPECT_EQ(error_of([&] { after.synchronize(); }), "query:7: error: lost");
  EXPECT_EQ(error_of([&] { after.seconds_since(before); }), "query:7: error: lost");
  EXPECT_EQ(error_of([&] { before.synchronize(); }), "no error");
  EXPECT_EQ(sync(), "query:7: error: lost");

  Stream other = device.create_stream();
  other.wait(after);
  EXPECT_EQ(error_of([&] { other.synchronize(); }), "query:7: error: lost");
}

TEST_F(Streams, AnEventDoesNotWaitForLaterWork) {
  note.launch(stream, 1);
  Event noted = stream.record();
  Gate gate(stream);
  noted.synchronize();
  EXPECT_THAT(log, ElementsAre(1));
}

TEST_F(Streams, AStreamWaitsForAnotherOnlyWhenTold) {
  Stream other = device.create_stream();
  Gate gate(stream);
  note.launch(stream, 2);
  note.launch(other, 1);
  other.synchronize();
  other.wait(stream.record());
  note.launch(other, 3);
  gate.open();
  other.synchronize();
  EXPECT_THAT(log, ElementsAre(1, 2, 3));
}

TEST_F(Streams, EventsAreStampedWhenTheStreamReachesThem) {
  using Clock = std::chrono::steady_clock;
  Event start = stream.record();
  start.synchronize();
  Clock::time_point closed = Clock::now();
  Gate gate(stream);
  Event end = stream.record();
  std::chrono::duration<double> held = Clock::now() - closed;
  gate.open();
  stream = device.create_stream();
  EXPECT_GE(end.seconds_since(start), held.count());
  EXPECT_EQ(start.seconds_since(end), -end.seconds_since(start));
}

TEST_F(Streams, DroppingOneFinishesItsWork) {
  Gate gate(stream);
  failing("never collected").launch(stream);
  for (int k = 0; k < 1000; ++k) note.launch(stream, k);
  std::jthread opener([&] { gate.open(); });
  stream = device.create_stream();
  EXPECT_EQ(log.size(), 1000);
}

TEST_F(Streams, ReadingATensorWaitsForTheLaunchesThatWriteIt) {
  Tensor one = Tensor::from(std::vector{1.0f}, device), sum = Tensor::zeros(f32, {1}, device);
  for (bool copies : {false, true}) {
    Gate gate(stream);
    for (int k = 0; k < 1000; ++k)
      copies ? adder().launch(stream, one, sum.view()) : adder().launch(stream, one, sum);
    EXPECT_THAT(one.to_vector<float>(), ElementsAre(1));
    gate.open();
    EXPECT_THAT((copies ? sum.to(device) : sum).to_vector<float>(),
                ElementsAre(copies ? 2000 : 1000));
  }
}

TEST_F(Streams, ATensorHoldsBackAnotherStreamButNotTheCallerOrOtherReaders) {
  Stream other = device.create_stream();
  Tensor one = Tensor::from(std::vector{1.0f}, device), a = one.to(device), b = one.to(device);
  Gate gate(stream);
  adder().launch(stream, one, a);
  adder().launch(other, one, b);
  adder()(one, b);
  other.synchronize();
  adder().launch(other, a, b);
  b.copy_to(one, other);
  gate.open();
  EXPECT_THAT(one.to_vector<float>(), ElementsAre(5));
}

TEST_F(Streams, ThreadsMayWriteSlicesOfOneTensorOnTheirOwnStreams) {
  Tensor one = Tensor::from(std::vector{1.0f}, device), sums = Tensor::zeros(f32, {3}, device);
  auto add_up = [&](int64_t cell) {
    Stream own = device.create_stream();
    TensorView slice = sums.view().sliced(0, cell, cell + 1);
    for (int round = 1; round <= 200; ++round) {
      adder().launch(own, one, slice);
      std::vector<float> seen = {0};
      adder()(slice, seen);
      ASSERT_EQ(seen[0], round);
    }
  };
  std::jthread threads[] = {std::jthread(add_up, 0), std::jthread(add_up, 1),
                            std::jthread(add_up, 2)};
}

TEST_F(Streams, ACallInsideALaunchSeesEarlierWorkButNotLaterWork) {
  Stream other = device.create_stream();
  Tensor one = Tensor::from(std::vector{1.0f}, device), sum = Tensor::zeros(f32, {1}, device);
  std::vector<float> called = {0}, launched = {0}, read;
  std::promise<void> started;
  Gate gate(stream), other_gate(other);
  adder().launch(other, one, sum);
  doing([&] {
    started.set_value();
    adder()(sum, called);
    read = sum.to_vector<float>();
    Stream inner = device.create_stream();
    adder().launch(inner, sum, launched);
    inner.synchronize();
  }).launch(stream);
  adder().launch(stream, one, sum);
  adder().launch(other, one, sum); // only the tensor puts this one behind the launch
  gate.open();
  started.get_future().wait();
  other_gate.open();
  EXPECT_EQ(sync(), "no error");
  for (const auto &seen : {called, read, launched}) EXPECT_THAT(seen, ElementsAre(1));
  EXPECT_THAT(sum.to_vector<float>(), ElementsAre(3));
}

TEST_F(Streams, ACallInsideALaunchCannotWaitForWhatItQueuesBehindThatLaunch) {
  Tensor sum = Tensor::zeros(f32, {1}, device);
  std::vector<std::string> errors;
  doing([&] {
    adder().launch(stream, std::vector{1.0f}, sum);
    errors = {error_of([&] { sum.to_vector<float>(); }), sync(),
              error_of([&] { stream.record().synchronize(); })};
  }).launch(stream);
  EXPECT_EQ(sync(), "no error");
  EXPECT_THAT(errors,
              testing::AllOf(testing::SizeIs(3), testing::Each(HasSubstr("its own launch"))));
  EXPECT_THAT(sum.to_vector<float>(), ElementsAre(1));
}

TEST_F(Streams, AForkedChildMayOverwriteWhatLostWorkWouldHaveRead) {
  Tensor in = Tensor::zeros(f32, {1}, device), out = Tensor::zeros(f32, {1}, device);
  Gate gate(stream);
  adder().launch(stream, in, out);
  auto call = [&] {
    adder()(std::vector{2.0f}, in);
    return in.to_vector<float>()[0] == 2 &&
           error_of([&] { adder()(out, in); }).find("forked") != std::string::npos;
  };
  EXPECT_EQ(in_child(call), 0);
}

TEST_F(Streams, ManyThreadsShareOne) {
  auto use = [&] {
    for (int k = 0; k < 200; ++k) note.launch(stream, k);
    stream.synchronize();
  };
  {
    std::jthread users[] = {std::jthread(use), std::jthread(use), std::jthread(use)};
  }
  EXPECT_EQ(log.size(), 600);
}

TEST_F(Streams, AForkedChildCanUseOrDropAnIdleOne) {
  Event done = stream.record();
  stream.synchronize();
  auto use = [&] {
    stream.wait(done);
    note.launch(stream, 1);
    return sync() == "no error" && log.size() == 1;
  };
  auto drop = [&] {
    stream = device.create_stream();
    return sync() == "no error";
  };
  EXPECT_EQ(in_child(use), 0);
  EXPECT_EQ(in_child(drop), 0);
}

TEST_F(Streams, AForkedChildIsToldOfTheWorkThatItLacks) {
  Tensor sum = Tensor::zeros(f32, {1}, device);
  Gate gate(stream);
  adder().launch(stream, std::vector{1.0f}, sum);
  Event pending = stream.record();
  auto is_told = [](const std::function<void()> &action) {
    return error_of(action).find("forked while a stream had work pending") != std::string::npos;
  };
  auto wait_for_all = [&] {
    return is_told([&] { pending.synchronize(); }) && is_told([&] { sum.to_vector<float>(); }) &&
           is_told([&] { stream.synchronize(); }) && sync() == "no error";
  };
  EXPECT_EQ(in_child(wait_for_all), 0);
  gate.open();
  EXPECT_EQ(sync(), "no error");
  EXPECT_THAT(sum.to_vector<float>(), ElementsAre(1));
}

TEST_F(Streams, ExitWaitsOnlyForTheStreamsThatItDestroys) {
  auto leave = [&]() -> bool {
    Gate never_opened(stream);
    static Stream global = device.create_stream();
    doing([] { _exit(3); }).launch(global);
    std::exit(0); // NOLINT(concurrency-mt-unsafe)
  };
  auto leave_blocked = [&]() -> bool {
    Gate never_opened(stream);
    std::exit(4); // NOLINT(concurrency-mt-unsafe)
  };
  std::fflush(nullptr);
  EXPECT_EQ(in_child(leave), W_EXITCODE(3, 0));
  EXPECT_EQ(in_child(leave_blocked), W_EXITCODE(4, 0));
}

} // namespace
} // namespace heddle
