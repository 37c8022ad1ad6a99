// Tensors, copies and Global temporaries.
#include "Fixture.h"

#include <dlpack/dlpack.h>
#include <thread>

namespace heddle {
namespace {

GPU_SUITE(GpuMemory);

TEST_P(GpuMemory, ATensorsFunctionsFinishBeforeTheyReturn) {
  Tensor zeros = Tensor::zeros(i32, {3}, gpu()), values = tensor({1, 2, 3});
  Tensor copy = values.to(gpu());
  EXPECT_EQ(census().queued, 0);
  EXPECT_NE(copy.data(), values.data());
  EXPECT_EQ(read(copy), (Ints{1, 2, 3}));
  EXPECT_EQ(read(zeros), (Ints{0, 0, 0}));
}

TEST_P(GpuMemory, ATensorMovesBetweenAnyTwoDevices) {
  for (const Ints &values : {Ints{4, 5}, Ints{}})
    for (const Device &device : Device::available())
      EXPECT_EQ(read(tensor(values).to(device).to(gpu())), values) << device.name();
}

TEST_P(GpuMemory, AnEmptyCallSucceeds) {
  Tensor none = Tensor::zeros(i32, {0}, gpu());
  EXPECT_NE(none.data(), nullptr);
  int64_t before = calls("cuLaunchKernel", "hipModuleLaunchKernel");
  compile(reverse_function(), gpu())(tensor({}), none);
  EXPECT_EQ(calls("cuLaunchKernel", "hipModuleLaunchKernel"), before);
}

TEST_P(GpuMemory, AKernelTakesOnlyItsOwnDevicesMemory) {
  Kernel step = compile(step_function(), gpu());
  Ints host = {1};
  std::string but = ", but the kernel runs on '" + name() + "'";
  EXPECT_THAT(error_of([&] { step(host, 1); }), HasSubstr("is in host memory" + but));
  EXPECT_THAT(error_of([&] { step(Tensor::pinned(i32, {1}, gpu()), 1); }),
              HasSubstr("is in host memory" + but));
  EXPECT_THAT(error_of([&] { step(Tensor::from(host, gpu(1)), 1); }),
              HasSubstr("is in " + name(1) + " memory" + but));
  EXPECT_THAT(error_of([&] { compile(step_function(), Device::cpu())(tensor(host), 1); }),
              HasSubstr("is in " + name() + " memory, but the kernel runs on 'cpu'"));
}

TEST_P(GpuMemory, WrapTakesOnlyItsOwnDevicesAddresses) {
  Ints host = {1, 2, 3};
  Tensor own = tensor(host), other = own.to(gpu(1));
  for (void *address : {static_cast<void *>(host.data()), other.data()})
    EXPECT_THAT(error_of([&] { TensorView::wrap(address, i32, {3}, gpu()); }),
                AllOf(HasSubstr("MemoryTest.cpp:"),
                      HasSubstr("the address is not in " + name() + " memory")));
  TensorView::wrap(host.data(), i32, {0}, gpu());

  compile(step_function(),
          gpu())(TensorView::wrap(static_cast<int32_t *>(own.data()) + 1, i32, {2}, gpu()), 10);
  EXPECT_EQ(read(own), (Ints{1, 14, 16}));
}

TEST_P(GpuMemory, ManagedMemoryBelongsToTheGpuThatTheDriverNames) {
  if (GetParam() != Vendor::Nvidia) GTEST_SKIP() << "DLPack has managed memory only for CUDA";
  DLManagedTensor *managed = Tensor::from(Ints{1}, gpu(1)).to_dlpack();
  managed->dl_tensor.device = {kDLCUDAManaged, 0};
  Tensor imported = Tensor::from_dlpack(managed);
  compile(step_function(), gpu(1))(imported, 1);
  EXPECT_EQ(read(imported), Ints{3});
}

TEST_P(GpuMemory, CopiesRunInTheStreamsOrderWhileTheCallerGoesOn) {
  Kernel step = compile(step_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor host = Tensor::pinned(i32, {1}, gpu()), first = tensor({0}), second = tensor({0});
  EXPECT_EQ(census().pinned_blocks, 1);
  *static_cast<int32_t *>(host.data()) = 5;

  int64_t before = blocking_calls();
  host.copy_to(first, stream);
  step.launch(stream, first, 1);
  first.copy_to(second, stream);
  second.copy_to(host, stream);
  EXPECT_EQ(blocking_calls(), before);
  EXPECT_EQ(*static_cast<int32_t *>(host.data()), 5);
  EXPECT_EQ(read(host), Ints{11});
}

TEST_P(GpuMemory, ACopyKeepsBothTensorsAlive) {
  Stream stream = gpu().create_stream();
  tensor({1}).copy_to(Tensor::pinned(i32, {1}, gpu()), stream);
  EXPECT_EQ(census().allocations + census().pinned_blocks, 2);
  stream.synchronize();
  EXPECT_EQ(census().allocations + census().pinned_blocks, 0);
}

TEST_P(GpuMemory, AStreamCopiesOnlyWhatItsDeviceReaches) {
  Tensor own = tensor({1}), host = own.to(Device::cpu());
  auto why = [](const Tensor &from, const Tensor &to, const Device &device) {
    return error_of([&] { from.copy_to(to, device.create_stream()); });
  };
  EXPECT_THAT(why(own, own.to(gpu(1)), gpu()),
              HasSubstr("cannot copy from " + name() + " memory to " + name(1) + " memory"));
  EXPECT_THAT(why(host, own, gpu(1)), HasSubstr("a stream of '" + name(1) + "' cannot copy"));
  EXPECT_THAT(why(own, host, Device::cpu()), HasSubstr("a stream of 'cpu' cannot copy"));
  EXPECT_EQ(why(own, own, gpu()), "no error");
}

TEST_P(GpuMemory, RunningOutNamesWhatWasAskedFor) {
  Kernel reverse = compile(reverse_function(), gpu());
  Tensor in = tensor(Ints(100, 1)), out = tensor(Ints(100, 0));
  set_capacity(1000);
  EXPECT_THAT(error_of([&] { Tensor::empty(i32, {100}, gpu()); }),
              AllOf(HasSubstr("MemoryTest.cpp:"),
                    HasSubstr("out of " + name() + " memory: a tensor of i32 with shape {100}")));
  EXPECT_THAT(
      error_of([&] { reverse(in, out); }),
      AllOf(HasSubstr("Fixture.cpp:"),
            HasSubstr("cannot allocate 'staged': out of memory for 400 bytes on '" + name())));
  set_capacity(1200);
  reverse(in, out);
  EXPECT_EQ(read(out), Ints(100, 2));
}

TEST_P(GpuMemory, WhatOnlyAStreamHoldsIsReclaimedBeforeRunningOut) {
  Kernel reverse = compile(reverse_function(), gpu());
  Stream stream = gpu().create_stream();
  set_capacity(1200);
  reverse.launch(stream, tensor(Ints(100, 1)), tensor(Ints(100, 0)));
  EXPECT_EQ(census().allocations, 3);
  EXPECT_EQ(read(tensor(Ints(300, 4))), Ints(300, 4));
}

TEST_P(GpuMemory, AStreamReusesItsTemporariesAndSharesNone) {
  Kernel reverse = compile(reverse_function(), gpu());
  Stream first = gpu().create_stream(), second = gpu().create_stream();
  Tensor a = tensor({1, 2}), b = tensor({0, 0}), c = tensor({30, 40}), d = tensor({0, 0});
  int64_t before = blocking_calls();
  for (int round = 0; round < 20; ++round) {
    reverse.launch(first, a, b);
    reverse.launch(second, c, d);
    std::swap(a, b);
    std::swap(c, d);
  }
  EXPECT_EQ(blocking_calls() - before, 2);
  EXPECT_EQ(census().allocations, 4 + 2);
  EXPECT_EQ(read(c), (Ints{50, 60}));
  EXPECT_EQ(read(a), (Ints{21, 22}));
}

TEST_P(GpuMemory, AnOutgrownTemporaryLastsUntilItsWorkHasEnded) {
  Kernel reverse = compile(reverse_function(), gpu());
  Stream stream = gpu().create_stream();
  std::vector<Tensor> outs;
  for (int n = 1; n <= 4; ++n)
    reverse.launch(stream, tensor(Ints(n, n)), outs.emplace_back(tensor(Ints(n))));
  stream.synchronize();
  EXPECT_EQ(census().allocations, 4 + 1);
  for (int n = 1; n <= 4; ++n) EXPECT_EQ(read(outs[n - 1]), Ints(n, n + 1));
}

TEST_P(GpuMemory, ALargeTemporaryIsNotSaved) {
  IRBuilder b("large");
  Buffer out = b.output("out", i32, {1});
  Buffer large = b.allocate("large", i32, {b.scalar("n", i64)}, Scope::Global);
  b.for_range(0, 1, Loop::Parallel, [&](Value i) { large[i] = 3; });
  b.for_range(0, 1, Loop::Parallel, [&](Value i) { out[i] = large[i]; });
  Kernel kernel = compile(b.finish(), gpu());
  Tensor result = tensor({0});
  kernel(result, 17 << 20);
  EXPECT_EQ(census().allocations, 1);
  kernel(result, 1 << 10);
  EXPECT_EQ(census().allocations, 2);
  EXPECT_THAT(error_of([&] { kernel(result, -1); }), HasSubstr("negative extent"));
}

TEST_P(GpuMemory, ThreadsThatShareAKernelAndAStreamGetTheirOwnResults) {
  Kernel reverse = compile(reverse_function(), gpu());
  Stream stream = gpu().create_stream();
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 4; ++id)
    threads.emplace_back([&, id] {
      Tensor a = tensor(Ints(id, 1000 * id)), b = tensor(Ints(id));
      for (int round = 1; round <= 40; ++round) {
        reverse(a, b);
        reverse.launch(stream, b, a);
        if (round % 8 == id) stream.synchronize();
        EXPECT_EQ(read(a), Ints(id, 1000 * id + 2 * round));
      }
    });
}

} // namespace
} // namespace heddle
