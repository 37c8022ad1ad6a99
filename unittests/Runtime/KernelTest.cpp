#include "Runtime/Probe.h"

#include <gmock/gmock.h>

#include <dlfcn.h>

#include <cstdlib>
#include <thread>

namespace {
thread_local int allocations = 0;
} // namespace

void *operator new(size_t size, const std::nothrow_t &) noexcept {
  ++allocations;
  return std::malloc(size ? size : 1);
}
void *operator new(size_t size) {
  if (void *data = operator new(size, std::nothrow)) return data;
  throw std::bad_alloc();
}
void operator delete(void *data) noexcept { std::free(data); }
void operator delete(void *data, size_t) noexcept { std::free(data); }

namespace heddle {
namespace {

using testing::HasSubstr;

TEST(Kernel, TakesEveryKindOfHostArray) {
  Probe probe{input("A", {n})};
  float plain[2] = {};
  std::array<float, 3> array = {};
  const std::vector<float> vector(4);
  Tensor tensor = Tensor::zeros(f32, {5}, Device::cpu());
  EXPECT_EQ(probe.slots(plain), (Slots{2, address(plain), 1}));
  EXPECT_EQ(probe.slots(array), (Slots{3, address(array.data()), 1}));
  EXPECT_EQ(probe.slots(vector), (Slots{4, address(vector.data()), 1}));
  EXPECT_EQ(probe.slots(tensor), (Slots{5, address(tensor.data()), 1}));
  EXPECT_EQ(probe.slots(Arg(tensor.view())), (Slots{5, address(tensor.data()), 1}));
}

TEST(Kernel, ACallAllocatesNothing) {
  Probe probe{scalar("k", f64), input("A", {n}), input("B", {twice_n}), output("C", {n, m})};
  std::vector<float> a(2);
  Tensor b = Tensor::zeros(f32, {4}, Device::cpu());
  float cells[6] = {};
  TensorView c = view_of(cells, {2, 3});

  int before = allocations;
  BoundKernel bound = probe.kernel.bind(1, a, b, c);
  EXPECT_GT(allocations, before);
  before = allocations;
  probe.kernel(1, a, b, c);
  bound();
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(probe.recorder->runs, 2);
}

TEST(Kernel, ACallAllocatesNothingThoughAStreamReadsItsInputsOrHasWrittenThem) {
  struct Failing : Recorder {
    void run(const uint64_t *) const override { throw Error(Location(), "never reported"); }
  };
  Probe probe{input("A", {n}), output("B", {n})};
  Tensor a = Tensor::zeros(f32, {4}, Device::cpu()), b = Tensor::zeros(f32, {4}, Device::cpu());
  Stream stream = Device::cpu().create_stream();
  make_probe({input("A", {n})}, std::make_shared<Failing>()).launch(stream, a);
  BoundKernel bound = probe.kernel.bind(a, b);
  bound.launch(stream);
  b.to_vector<float>();

  int before = allocations;
  probe.kernel(a, b);
  bound();
  EXPECT_EQ(allocations, before);
}

TEST(Kernel, TakesThousandsOfArguments) {
  std::vector<float> cells(3000);
  std::vector<Arg> args;
  args.reserve(cells.size());
  for (float &cell : cells) args.emplace_back(std::span(&cell, 1));
  auto recorder = std::make_shared<Recorder>();
  Kernel kernel = make_probe({cells.size(), output("X", {n})}, recorder);
  kernel.call(args);
  EXPECT_EQ(recorder->first_slots.end()[-2], address(&cells.back()));

  args.back() = args.front();
  EXPECT_THAT(error_of([&] { kernel.call(args); }), HasSubstr("overlaps"));
  EXPECT_THAT(error_of([&] { kernel(); }), HasSubstr("'X', ...), but the call has 0"));
}

TEST(Kernel, ServesManyThreadsAtOnce) {
  struct Doubler : Recorder {
    void run(const uint64_t *slots) const override {
      *reinterpret_cast<float *>(slots[1]) = float(2 * slots[0]);
    }
  };
  Kernel kernel = make_probe({scalar("k", i32), output("X", {})}, std::make_shared<Doubler>());
  std::atomic<int> right = 0;
  {
    std::jthread threads[4];
    for (int t = 0; t < 4; ++t)
      threads[t] = std::jthread([&, t] {
        for (int k = t; k < 20'000; k += 4) {
          float x[1];
          kernel(k, x);
          right += x[0] == float(2 * k);
        }
      });
  }
  EXPECT_EQ(right, 20'000);
}

TEST(Kernel, GivesItsRemarksAndArtifact) {
  struct Texts : detail::ArtifactData {
    std::string shared_object() const override { return {}; }
    std::vector<std::string> remarks() const override { return {"slow"}; }
    std::string assembly() const override { return "ret"; }
    std::string llvm_ir() const override { return "ret void"; }
  };
  auto make = [](std::shared_ptr<Texts> texts) {
    return detail::make_kernel({"empty"}, std::make_shared<Recorder>(), Device::open("check"),
                               std::move(texts));
  };
  Artifact artifact = make(std::make_shared<Texts>()).artifact();
  EXPECT_EQ(artifact.assembly(), "ret");
  EXPECT_EQ(artifact.llvm_ir(), "ret void");
  EXPECT_THAT(artifact.remarks(), testing::ElementsAre("slow"));
  EXPECT_EQ(make(std::make_shared<Texts>()).remarks(), artifact.remarks());
  EXPECT_THAT(error_of([&] { make(nullptr).artifact(); }), HasSubstr("'check' generates no code"));
}

TEST(Bind, RunsNothingUntilCalledAndKeepsTheNumbers) {
  Probe probe{scalar("k", i32), output("X", {n})};
  std::vector<float> x(3);
  int k = 5;
  BoundKernel bound = probe.kernel.bind(k, x);
  EXPECT_EQ(probe.recorder->runs, 0);
  ++k;
  bound();
  bound();
  EXPECT_EQ(probe.recorder->runs, 2);
  EXPECT_EQ(probe.recorder->first_slots, (Slots{3, 5, address(x.data()), 1}));
}

TEST(Bind, KeepsTheKernelAndWhatItWasGivenAlive) {
  static float sum;
  struct Adder : Recorder {
    void run(const uint64_t *slots) const override {
      sum = *reinterpret_cast<float *>(slots[0]) + *reinterpret_cast<float *>(slots[1]);
    }
  };
  auto code = std::make_shared<Adder>();
  std::weak_ptr<Adder> watch = code;
  std::optional<BoundKernel> bound =
      make_probe({input("A", {}), input("B", {})}, std::move(code))
          .bind(Tensor::from(std::vector<float>{3}, {}, Device::cpu()), std::vector<float>{4});

  // These would take over the memory, had it been freed.
  std::vector<std::vector<float>> vectors(16, {-1});
  Tensor tensor = Tensor::zeros(f32, {}, Device::cpu());
  (*bound)();
  EXPECT_EQ(sum, 7);
  EXPECT_FALSE(watch.expired());
  bound.reset();
  EXPECT_TRUE(watch.expired());
}

TEST(Device, OpensByTheNameItGives) {
  for (const char *name : {"cpu", "cpu:x86-64", "check"})
    EXPECT_EQ(Device::open(name).name(), name);
  EXPECT_EQ(Device::open("cpu:x86-64").target().vector_lanes(f32), 4);
  EXPECT_EQ(Device::cpu().target(), Target::host());

  std::vector<Device> devices = Device::available();
  ASSERT_GE(devices.size(), 2);
  EXPECT_FALSE(detail::is_check(devices[0]));
  EXPECT_TRUE(detail::is_check(devices[1]));
  for (const Device &device : devices)
    EXPECT_EQ(Device::open(device.name()).target(), device.target());
}

TEST(Device, RefusesWhatItDoesNotKnow) {
  for (std::string name : {"", "gpu", "cpu:", "cpu:z80", "CPU", "cuda", "cuda:", "cuda:-1",
                           "cuda:00", "hip:0x", "hip:gfx942", "cuda:99999999999"})
    EXPECT_THAT(error_of([&] { Device::open(name); }),
                HasSubstr("unknown device '" + name + "'; the devices are check, cpu, "));
  EXPECT_THAT(error_of([] { Device::cpu({.threads = -1}); }), HasSubstr("threads is -1"));
}

TEST(Device, SaysThatADriverIsMissing) {
  if (dlopen("libcuda.so.1", RTLD_LAZY)) GTEST_SKIP() << "this machine has a CUDA driver";
  EXPECT_THAT(error_of([] { Device::open("cuda:0"); }),
              HasSubstr("cannot open 'cuda:0': the CUDA driver is missing: libcuda.so.1"));
}

TEST(Device, HasNoNativeStreamsOnTheHost) {
  EXPECT_EQ(Device::cpu().create_stream().native(), nullptr);
  EXPECT_THAT(error_of([] { Device::cpu().wrap_stream(nullptr); }),
              HasSubstr("'cpu' has no native streams"));
}

TEST(Device, OpensAChipOnlyIfThisOneCanStandInForIt) {
  std::string error = error_of([] { Device::open("cpu:x86-64-v4"); });
  bool has_it = Target::host().vector_lanes(f32) == 16;
  EXPECT_THAT(error, HasSubstr(has_it ? "no error" : "which needs AVX-512"));
}

} // namespace
} // namespace heddle
