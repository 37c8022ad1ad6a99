// What the runtime promises of streams and memory, with nothing that needs a stand-in's controls,
// so that a real driver can be held to it.
#include "Conformance/Suite.h"

#include <deque>
#include <dlpack/dlpack.h>
#include <thread>
#include <unistd.h>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Streams);

using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;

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

/// out[i] = in[i] + 1. It fails, perhaps half-way, at an element of -1 or of -2.
Function increment() {
  IRBuilder b("increment");
  Value n = b.size_var("n");
  Buffer in = b.input("in", i32, {n}, Layout::Strided), out = b.output("out", i32, {n});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    b.require(in[i] != -1, "minus one");
    b.require(in[i] != -2, "minus two");
    out[i] = in[i] + 1;
  });
  return b.finish();
}

Ints read(const Tensor &tensor) { return tensor.to_vector<int32_t>(); }

std::string read_error(const Tensor &tensor) {
  return error_of([&] { read(tensor); });
}

std::string sync_error(const Stream &stream) {
  return error_of([&] { stream.synchronize(); });
}

/// Keeps a stream of the host busy, so that a missing wait shows. The stand-ins need no such help.
void delay(const Device &device, const Stream &stream) {
  if (stream.native()) return;
  IRBuilder b("delay");
  b.call_host(+[](void *) { usleep(20'000); }, static_cast<void *>(nullptr), {});
  compile(b.finish(), device).launch(stream);
}

TEST_P(Streams, AViewKeepsItsTensorAlive) {
  Kernel add_one = compile(increment(), device());
  Stream stream = device().create_stream();
  auto odd_ones = [&] {
    Tensor whole = Tensor::from(Ints{9, 1, 9, 3, 9, 5}, device());
    return whole.view().transposed(0, 0).sliced(0, 1, 6).sliced(0, 0, 5, 2);
  };
  Tensor bound_out = Tensor::zeros(i32, {3}, device()), launched_out = bound_out.to(device());
  Tensor called_out = bound_out.to(device());
  BoundKernel bound = add_one.bind(odd_ones(), bound_out);
  std::vector<Arg> args = {odd_ones(), called_out};
  delay(device(), stream);
  add_one.launch(stream, odd_ones(), launched_out);

  // These would take over the memory, had it been freed.
  std::vector<Tensor> others;
  others.reserve(16);
  for (int i = 0; i < 16; ++i) others.push_back(Tensor::zeros(i32, {6}, device()));
  bound();
  add_one.call(args);
  for (const Tensor &out : {bound_out, launched_out, called_out})
    EXPECT_THAT(read(out), ElementsAre(2, 4, 6));
}

TEST_P(Streams, AFailedLaunchsOutputThrowsUntilTheStreamHasReportedIt) {
  Kernel add_one = compile(increment(), device());
  Stream stream = device().create_stream();
  Tensor in = Tensor::from(Ints{1, -1}, device()), out = Tensor::zeros(i32, {2}, device());
  Tensor next = Tensor::zeros(i32, {2}, device());
  BoundKernel bound = add_one.bind(out.view(), next);
  add_one.launch(stream, in, out.view());
  for (const auto &use : std::vector<std::function<void()>>{
           [&] { read(out); }, [&] { out.to(device()); }, [&] { out.to(Device::cpu()); },
           [&] { out.to_dlpack(); }, [&] { add_one(out, next); }, [&] { add_one(next, out); },
           bound, [&] { stream.record().synchronize(); }, [&] { read(out); }})
    EXPECT_THAT(error_of(use), EndsWith("minus one"));
  EXPECT_THAT(read(in), ElementsAre(1, -1));
  EXPECT_THAT(read(next), Each(0));

  EXPECT_THAT(sync_error(stream), EndsWith("minus one"));
  EXPECT_EQ(read(out)[1], 0);
  bound();
  EXPECT_EQ(read(next)[1], 1);
}

TEST_P(Streams, EachOutputHasTheErrorOfItsOwnLaunch) {
  Kernel add_one = compile(increment(), device());
  Stream stream = device().create_stream();
  std::vector<Tensor> outs;
  for (int value : {5, -1, 6, -2, 7})
    add_one.launch(stream, Tensor::from(Ints{value}, device()),
                   outs.emplace_back(Tensor::zeros(i32, {1}, device())));
  EXPECT_EQ(read(outs[0]), Ints{6});
  EXPECT_EQ(read(outs[4]), Ints{8});
  EXPECT_EQ(read(outs[2]), Ints{7});
  EXPECT_THAT(read_error(outs[1]), EndsWith("minus one"));
  EXPECT_THAT(read_error(outs[3]), EndsWith("minus two"));
  EXPECT_THAT(sync_error(stream), EndsWith("minus one"));
  EXPECT_EQ(sync_error(stream), "no error");
}

TEST_P(Streams, AFailurePassesToWhatIsComputedFromIt) {
  Kernel add_one = compile(increment(), device());
  Stream first = device().create_stream(), second = device().create_stream();
  auto zero = [&] { return Tensor::zeros(i32, {1}, device()); };
  Tensor failed = zero(), launched = zero(), copied = zero(), updated = zero(), later = zero();
  add_one.launch(first, Tensor::from(Ints{-1}, device()), failed);
  add_one.launch(first, failed, launched);
  delay(device(), second);
  launched.copy_to(copied, second);
  add_one.launch(second, copied, updated);
  add_one.launch(second, zero(), updated);
  EXPECT_THAT(read_error(launched), EndsWith("minus one"));
  EXPECT_THAT(sync_error(first), EndsWith("minus one"));

  add_one.launch(second, launched, later);
  EXPECT_EQ(read(later), Ints{2});
  EXPECT_THAT(read_error(copied), EndsWith("minus one"));
  EXPECT_THAT(read_error(updated), EndsWith("minus one"));
  EXPECT_THAT(sync_error(second), EndsWith("minus one"));
  EXPECT_EQ(read(updated), Ints{1});
}

TEST_P(Streams, ATensorKeepsADroppedStreamsErrorUntilItIsOverwritten) {
  Tensor out = Tensor::zeros(i32, {1}, device()), bad = Tensor::from(Ints{-1}, device());
  compile(increment(), device()).launch(device().create_stream(), bad, out);
  EXPECT_THAT(read_error(out), EndsWith("minus one"));
  EXPECT_THAT(read_error(out), EndsWith("minus one"));
  Stream stream = device().create_stream();
  bad.copy_to(out, stream);
  EXPECT_EQ(read(out), Ints{-1});
  EXPECT_EQ(sync_error(stream), "no error");
}

TEST_P(Streams, APlainCallWaitsForTheLaunchesThatItConflictsWith) {
  Kernel add_one = compile(increment(), device());
  Stream stream = device().create_stream();
  for (bool is_bound : {false, true}) {
    Tensor a = Tensor::from(Ints{10}, device()), b = Tensor::from(Ints{20}, device());
    Tensor c = Tensor::from(Ints{30}, device());
    auto launch_and_call = [&](const Tensor &in, const Tensor &out) {
      BoundKernel bound = add_one.bind(in, out);
      delay(device(), stream);
      add_one.launch(stream, a, b);
      is_bound ? bound() : add_one(in.view(), out);
      stream.synchronize();
      return Ints{read(a)[0], read(b)[0], read(c)[0]};
    };
    EXPECT_EQ(launch_and_call(b, c), (Ints{10, 11, 12})) << "read after write";
    EXPECT_EQ(launch_and_call(c, b), (Ints{10, 13, 12})) << "write after write";
    EXPECT_EQ(launch_and_call(c, a), (Ints{13, 11, 12})) << "write after read";
  }
}

TEST_P(Streams, ATensorOrdersTheWorkOfTwo) {
  Kernel add_one = compile(increment(), device());
  Stream first = device().create_stream(), second = device().create_stream();
  for (int copies : {0, 1}) {
    Tensor a = Tensor::from(Ints{10}, device()), b = Tensor::from(Ints{20}, device());
    Tensor c = Tensor::from(Ints{30}, device());
    auto on_both = [&](const Tensor &in, const Tensor &out) {
      delay(device(), first);
      add_one.launch(first, a, b);
      copies ? in.copy_to(out, second) : add_one.launch(second, in, out);
      second.synchronize();
      first.synchronize();
      return Ints{read(a)[0], read(b)[0], read(c)[0]};
    };
    int once = 12 - copies, twice = 13 - 2 * copies;
    EXPECT_EQ(on_both(b, c), (Ints{10, 11, once})) << "read after write";
    Tensor::from(Ints{once + 5}, device()).copy_to(c, first);
    first.synchronize();
    EXPECT_EQ(on_both(c, b), (Ints{10, twice + 5, once + 5})) << "write after write";
    EXPECT_EQ(on_both(c, a), (Ints{twice + 5, 11, once + 5})) << "write after read";
  }
}

TEST_P(Streams, ACallHostOnAnyThreadWaitsForNoLaterLaunch) {
  if (on_gpu()) GTEST_SKIP() << "a GPU cannot call the host";
  // Each task runs on a thread other than the stream's.
  int64_t tasks = 0;
  auto on_new_threads = [&](int64_t count, const std::function<void(int64_t)> &task) {
    tasks += count;
    for (int64_t i = 0; i < count; ++i) std::jthread(task, i).join();
  };
  Device pooled = Device::open(GetParam(), {.threads = 2, .parallel_for = on_new_threads});
  Tensor table = Tensor::from(Ints{7}, device());
  IRBuilder b("look_up");
  Buffer out = b.output("out", i32, {1 << 18});
  auto look_up = +[](void *tensor) { return read(*static_cast<Tensor *>(tensor))[0]; };
  b.for_range(0, on_check() ? 1 : 1 << 18, Loop::Parallel, [&](Value i) {
    b.if_scope(i % 4096 == 0, [&] { out[i] = b.call_host(look_up, &table, {}); });
  });
  Kernel kernel = compile(b.finish(), pooled), add_one = compile(increment(), device());
  Stream stream = device().create_stream();
  Tensor got = Tensor::zeros(i32, {1 << 18}, device());
  delay(device(), stream);
  kernel.launch(stream, got);
  add_one.launch(stream, Tensor::from(Ints{0}, device()), table);
  EXPECT_EQ(read(got)[0], 7);
  EXPECT_EQ(read(table), Ints{1});
  EXPECT_EQ(tasks > 0, !on_check());
}

TEST_P(Streams, AnExportWaitsForReadersToo) {
  Kernel add_one = compile(increment(), device());
  Stream stream = device().create_stream();
  Tensor in = Tensor::from(Ints{1}, device()), out = Tensor::zeros(i32, {1}, device());
  delay(device(), stream);
  add_one.launch(stream, in, out);
  DLManagedTensor *managed = in.to_dlpack();
  add_one(Tensor::from(Ints{50}, device()), TensorView::wrap(in.data(), i32, {1}, device()));
  managed->deleter(managed);
  EXPECT_EQ(read(out), Ints{2});
}

TEST_P(Streams, TensorsThatShareMemoryThroughDlpackShareTheirWork) {
  Kernel add_one = compile(increment(), device());
  Stream stream = device().create_stream();
  Tensor own = Tensor::zeros(i32, {4}, device()), two = Tensor::from(Ints{1, 2}, device());
  DLManagedTensor *managed = own.to_dlpack();
  Tensor again = Tensor::from_dlpack(managed);
  delay(device(), stream);
  add_one.launch(stream, two, again.view().sliced(0, 1, 3));
  EXPECT_THAT(read(own), ElementsAre(0, 2, 3, 0));

  // Heddle meets this memory in pieces, and then whole.
  Tensor hidden = Tensor::zeros(i32, {5}, device());
  std::deque<DLManagedTensor> foreign;
  auto import = [&](uint64_t first, int64_t length) {
    DLTensor part = managed->dl_tensor;
    part.data = hidden.data();
    part.byte_offset = 4 * first;
    part.shape = &length;
    return Tensor::from_dlpack(&foreign.emplace_back(DLManagedTensor{part}));
  };
  Tensor low = import(0, 2), high = import(3, 2), whole = import(0, 5), middle = import(1, 2);
  delay(device(), stream);
  add_one.launch(stream, two, high);
  EXPECT_THAT(read(whole), ElementsAre(0, 0, 0, 2, 3));
  EXPECT_THAT(error_of([&] { low.copy_to(middle, stream); }), HasSubstr("overlaps"));

  add_one.launch(stream, Tensor::from(Ints(5, -1), device()), whole);
  two.copy_to(high, stream);
  EXPECT_THAT(read(high), ElementsAre(1, 2));
  for (const Tensor &failed : {low, middle, whole})
    EXPECT_THAT(read_error(failed), EndsWith("minus one"));
  EXPECT_THAT(sync_error(stream), EndsWith("minus one"));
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
