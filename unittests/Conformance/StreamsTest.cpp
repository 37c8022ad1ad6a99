// What the runtime promises of streams and memory, with nothing that needs a stand-in's controls,
// so that a real driver can be held to it.
#include "Conformance/Suite.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(Streams);

using testing::Each;

constexpr int64_t length = 3000;

/// X[i] = 10 * X[n - 1 - i] + digit, by way of a temporary.
Function append_digit() {
  IRBuilder b("append_digit");
  Value n = b.size_var("n"), digit = b.scalar("digit", i32);
  Buffer X = b.output("X", i32, {n}), staged = b.allocate("staged", i32, {n}, Scope::Global);
  b.for_range(0, n, Loop::Parallel, [&](Value i) { staged[i] = 10 * X[i] + digit; });
  b.for_range(0, n, Loop::Parallel, [&](Value i) { X[i] = staged[n - 1 - i]; });
  return b.finish();
}

TEST_P(Streams, CopiesKeepTheirPlaceAmongLaunches) {
  Kernel append = compile(append_digit(), device());
  Stream stream = device().create_stream();
  Tensor digits = Tensor::empty(i32, {length}, device());
  Tensor early = Tensor::pinned(i32, {length}, device());
  Tensor::from(Ints(length, 1), Device::cpu()).copy_to(digits, stream);
  append.launch(stream, 2, digits);
  digits.copy_to(early, stream);
  append.launch(stream, 3, digits);
  stream.synchronize();
  EXPECT_THAT(early.to_vector<int32_t>(), Each(12));
  EXPECT_THAT(digits.to_vector<int32_t>(), Each(123));
}

TEST_P(Streams, EventsOrderTwoOfThemAndAreTimed) {
  Kernel append = compile(append_digit(), device());
  Stream streams[] = {device().create_stream(), device().create_stream()};
  Tensor digits = Tensor::zeros(i32, {length}, device());
  Event start = streams[0].record(), last = start;
  for (int digit = 1; digit <= 6; ++digit) {
    const Stream &stream = streams[digit % 2];
    stream.wait(last);
    append.launch(stream, digit, digits);
    last = stream.record();
  }
  EXPECT_GE(last.seconds_since(start), 0);
  EXPECT_THAT(digits.to_vector<int32_t>(), Each(123456));
}

TEST_P(Streams, ShareAKernelButNotItsTemporaries) {
  Kernel append = compile(append_digit(), device());
  Stream first = device().create_stream(), second = device().create_stream();
  Tensor ones = Tensor::zeros(i32, {length}, device());
  Tensor twos = Tensor::zeros(i32, {length}, device());
  for (int round = 0; round < 4; ++round) {
    append.launch(first, 1, ones);
    append.launch(second, 2, twos);
  }
  // Reading waits for the launches.
  EXPECT_THAT(ones.to_vector<int32_t>(), Each(1111));
  EXPECT_THAT(twos.to_vector<int32_t>(), Each(2222));
}

TEST_P(Streams, ALaunchOutlivesItsKernelAndRunningOutOfMemory) {
  Stream stream = device().create_stream();
  Tensor digits = Tensor::zeros(i32, {length}, device());
  compile(append_digit(), device()).launch(stream, 7, digits);
  EXPECT_THAT(error_of([&] { Tensor::empty(u8, {int64_t(1) << 50}, device()); }),
              HasSubstr("memory"));
  stream.synchronize();
  EXPECT_THAT(digits.to_vector<int32_t>(), Each(7));
}

} // namespace
} // namespace heddle
