#include "StandIn/Fixture.h"

#include <numeric>

namespace stand_in {
namespace {

class StandInKernels : public StandIn {
protected:
  /// An image of a kernel with a pointer %out, the thread's index %t, and %mine = &out[t].
  std::string image_of(const std::string &body, const std::string &attributes = "") {
    std::string ir = R"(
      @S = internal addrspace(3) global [128 x i32] undef
      @D = external addrspace(3) global [0 x i8]
      define )";
    ir += on_nvidia() ? "ptx_kernel" : "amdgpu_kernel";
    ir += " void @k(ptr addrspace(1) %out) " + attributes + " {\nstart:\n%t = call i32 @llvm.";
    ir += on_nvidia() ? "nvvm.read.ptx.sreg.tid.x()" : "amdgcn.workitem.id.x()";
    ir += "\n%mine = getelementptr i32, ptr addrspace(1) %out, i32 %t\n" + body + "\nret void\n}";
    return dump(ir, on_nvidia() ? "sm_90" : "gfx942");
  }
  void *kernel(const std::string &body, const std::string &attributes = "") {
    EXPECT_EQ(load(&module, image_of(body, attributes)), 0);
    return make("cuModuleGetFunction", "hipModuleGetFunction", module, "k");
  }
  int launch(void *function, void *out, Dim3 block, Dim3 grid = {1, 1, 1}, unsigned shared = 0) {
    void *parameters[] = {static_cast<void *>(&out)};
    return call("cuLaunchKernel", "hipModuleLaunchKernel", function, grid[0], grid[1], grid[2],
                block[0], block[1], block[2], shared, stream, +parameters, nullptr);
  }
  /// The status of running one block.
  int run(const std::string &body, void *out, uint32_t threads) {
    control::recover(GetParam());
    stream = new_stream();
    EXPECT_EQ(launch(kernel(body), out, {threads, 1, 1}), 0);
    return synchronize(stream);
  }
  /// The %result of each thread.
  Words results(const std::string &body, uint32_t threads) {
    void *out = allocate(threads);
    EXPECT_EQ(run(body + "\nstore i32 %result, ptr addrspace(1) %mine", out, threads), 0);
    return read(out, threads);
  }

  std::string barrier() const {
    return on_nvidia() ? "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n"
                       : "call void @llvm.amdgcn.s.barrier()\n";
  }
  /// %result is the %t of lane 1.
  std::string shuffle(const std::string &members = "-1") const {
    return "%result = call i32 @llvm." +
           (on_nvidia() ? "nvvm.shfl.sync.idx.i32(i32 " + members + ", i32 %t, i32 1, i32 31)\n"
                        : "amdgcn.ds.bpermute(i32 4, i32 %t)\n");
  }

  void *module = nullptr;
};
STAND_IN_SUITE(StandInKernels);

std::string in_thread_0(const std::string &statement) {
  return "%first = icmp eq i32 %t, 0\nbr i1 %first, label %then, label %end\nthen:\n" + statement +
         "\nbr label %end\nend:\n";
}

TEST_P(StandInKernels, AMissingBarrierShowsEitherWayRound) {
  std::string write = in_thread_0("store i32 7, ptr addrspace(3) @S");
  std::string read = "%result = load i32, ptr addrspace(3) @S\n";
  EXPECT_EQ(results(write + barrier() + read, 256), Words(256, 7));
  EXPECT_THAT(results(write + read, 256), testing::Contains(0x7b7b7b7b));
  EXPECT_EQ(results(read + barrier() + write, 256), Words(256, 0x7b7b7b7b));
  EXPECT_THAT(results(read + write, 256), testing::Contains(7));
}

TEST_P(StandInKernels, ShufflesStayInTheirWarp) {
  Words want(128);
  for (uint32_t t = 0; t < 128; ++t) want[t] = (t & (on_nvidia() ? ~31 : ~63)) + 1;
  EXPECT_EQ(results(shuffle(), 128), want);
}

TEST_P(StandInKernels, AllMustReachABarrierOrAShuffle) {
  EXPECT_THAT(run(in_thread_0(barrier()), nullptr, 64), IsRefused(719, "misses a barrier"));
  EXPECT_THAT(run(in_thread_0(shuffle()), nullptr, 64), IsRefused(719, "misses a warp"));
  std::string apart = "%c = icmp eq i32 %t, 0\nbr i1 %c, label %a, label %b\na:\n" + barrier() +
                      "ret void\nb:\n" + barrier();
  EXPECT_THAT(run(apart, nullptr, 64), IsRefused(719, "misses a barrier"));
  if (!on_nvidia()) return;
  EXPECT_THAT(run(shuffle(), nullptr, 11), IsRefused(719, "member mask"));
  EXPECT_THAT(run(shuffle("1023"), nullptr, 11), IsRefused(719, "member mask"));
  EXPECT_EQ(run(shuffle("2047"), nullptr, 11), 0);
}

TEST_P(StandInKernels, OthersGetInBeforeACompareAndSwap) {
  Words won = results(R"(
    %old = load i32, ptr addrspace(3) @S
    %new = add i32 %old, 1
    %pair = cmpxchg ptr addrspace(3) @S, i32 %old, i32 %new monotonic monotonic
    %won = extractvalue {i32, i1} %pair, 1
    %result = zext i1 %won to i32)",
                      32);
  EXPECT_EQ(std::reduce(won.begin(), won.end()), 1);
}

TEST_P(StandInKernels, EveryAccessIsChecked) {
  std::string store = "store i32 0, ptr addrspace(1) %mine";
  Words on_host(5);
  auto *five = static_cast<char *>(allocate(5));
  EXPECT_EQ(run(store, five, 5), 0);
  EXPECT_THAT(run(store, five, 6), IsRefused(700, "thread (5, 0, 0): an access outside any live"));
  EXPECT_THAT(run(store, five - 4, 1), IsRefused(700, "an access"));
  EXPECT_THAT(run(store, five + 2, 1), IsRefused(700, "misaligned"));
  EXPECT_THAT(run(store, on_host.data(), 1), IsRefused(700, "host pointer"));

  store = "%p = getelementptr i32, ptr addrspace(3) @S, i32 %t\nstore i32 0, ptr addrspace(3) %p";
  EXPECT_EQ(run(store, nullptr, 128), 0);
  EXPECT_THAT(run(store, nullptr, 129), IsRefused(700, "outside shared memory"));
}

TEST_P(StandInKernels, ALaunchMustFitTheDeviceAndTheKernelsBounds) {
  void *any = kernel("");
  EXPECT_THAT(launch(any, nullptr, {64, 17, 1}), IsRefused(1, "1088 threads a block"));
  EXPECT_THAT(launch(any, nullptr, {1, 1, 1}, {1, 65536, 1}), IsRefused(1, "65536 blocks"));
  EXPECT_THAT(launch(any, nullptr, {1, 1, 1}, {0, 1, 1}), IsRefused(1, "0 blocks"));
  void *bounded = kernel("", on_nvidia() ? R"("nvvm.maxntid"="64")"
                                         : R"("amdgpu-flat-work-group-size"="1,64")");
  EXPECT_EQ(launch(bounded, nullptr, {32, 2, 1}), 0);
  EXPECT_THAT(launch(bounded, nullptr, {65, 1, 1}), IsRefused(1, "not from 1 to 64"));
  call("cuModuleUnload", "hipModuleUnload", module);
  EXPECT_THAT(synchronize(stream), IsRefused(719, "unloaded"));
}

TEST_P(StandInKernels, SharedMemoryPastTheDefaultNeedsTheOptIn) {
  void *both = kernel("store i8 0, ptr addrspace(3) @S\nstore i8 0, ptr addrspace(3) @D");
  auto with = [&](unsigned bytes) { return launch(both, nullptr, {1, 1, 1}, {1, 1, 1}, bytes); };
  unsigned room = (on_nvidia() ? 48 : 64) * 1024 - 512;
  EXPECT_EQ(with(room), 0);
  EXPECT_THAT(with(room + 1), IsRefused(1, "dynamic shared memory"));
  if (on_nvidia()) {
    EXPECT_THAT(call("cuFuncSetAttribute", "", both, 8, 227 * 1024), IsRefused(1, "no room"));
    EXPECT_EQ(call("cuFuncSetAttribute", "", both, 8, room + 1), 0);
    EXPECT_EQ(with(room + 1), 0);
  }
  EXPECT_EQ(synchronize(stream), 0);
}

TEST_P(StandInKernels, AnIntrinsicWithoutAStandInIsRefused) {
  std::string name = on_nvidia() ? "llvm.nvvm.read.ptx.sreg.clock" : "llvm.amdgcn.groupstaticsize";
  EXPECT_THAT(load(&module, image_of("%x = call i32 @" + name + "()")), IsRefused(200, name));
}

} // namespace
} // namespace stand_in
