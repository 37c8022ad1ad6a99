#include "Fixture.h"

#include <filesystem>

namespace heddle {

void install_devices() {
  setenv("HEDDLE_STAND_IN", "sm_90,sm_75,sm_80,sm_121,sm_75,gfx942,gfx1100,gfx90a,gfx1030", true);
  control::model(Vendor::Nvidia, 4).name = "sm_70";
  for (Vendor vendor : {Vendor::Nvidia, Vendor::Amd}) {
    control::model(vendor, 2).grid_limit[1] = 5;
    control::model(vendor, 2).shared_kib = 56;
  }
}

Function step_function() {
  IRBuilder b("step");
  Value n = b.size_var("n");
  Buffer out = b.output("out", i32, {n});
  Value k = b.scalar("k", i32);
  b.for_range(0, n, Loop::Parallel, [&](Value i) { out[i] = 2 * out[i] + k; });
  return b.finish();
}

Function reverse_function() {
  IRBuilder b("reverse");
  Value n = b.size_var("n");
  Buffer in = b.input("in", i32, {n});
  Buffer out = b.output("out", i32, {n});
  Buffer staged = b.allocate("staged", i32, {n}, Scope::Global);
  b.for_range(0, n, Loop::Parallel, [&](Value i) { staged[i] = in[i] + 1; });
  b.for_range(0, n, Loop::Parallel, [&](Value i) { out[i] = staged[n - 1 - i]; });
  return b.finish();
}

Function counted_function() {
  IRBuilder b("counted");
  Buffer count = b.input("count", i32, {1});
  Buffer out = b.output("out", i32, {4});
  out[b.thread_axis(Axis::BlockX, count[0])] = 1;
  return b.finish();
}

Function sized_function() {
  IRBuilder b("sized");
  Buffer out = b.output("out", i32, {2});
  Value rows = b.scalar("rows", i64), cells = b.scalar("cells", i64);
  b.for_range(0, 1, Loop::Parallel, [&](Value i) { out[i] = 7; });
  b.thread_axis(Axis::BlockY, rows);
  Value t = b.thread_axis(Axis::ThreadX, 32);
  Buffer shared = b.allocate("shared", i32, {cells}, Scope::SharedDyn);
  shared[cells - 1 - t] = cast(i32, t);
  out[1] = shared[cells - 32];
  return b.finish();
}

Function count_down_function() {
  IRBuilder b("count_down");
  Buffer X = b.output("X", i32, {1});
  b.require(X[0] > 0, "none left");
  X[0] -= 1;
  return b.finish();
}

void OnGpu::SetUp() {
  install_devices();
  std::string pattern = testing::TempDir() + "gpu-runtime-XXXXXX";
  dump_folder_ = mkdtemp(pattern.data());
  setenv("HEDDLE_DUMP", dump_folder_.c_str(), true);
  expected_mistakes = control::mistakes();
}

void OnGpu::TearDown() {
  EXPECT_EQ(control::mistakes(), expected_mistakes) << control::last_mistake();
  EXPECT_EQ(census().allocations, 0);
  EXPECT_EQ(census().pinned_blocks, 0);
  EXPECT_EQ(census().modules, 0);
  set_capacity(uint64_t(1) << 34);
  std::filesystem::remove_all(dump_folder_);
}

void OnGpu::let_device_run() const { gpu().wrap_stream(nullptr).synchronize(); }

int64_t OnGpu::blocking_calls() const {
  return calls("cuMemAlloc_v2", "hipMalloc") + calls("cuMemFree_v2", "hipFree") +
         calls("cuMemHostAlloc", "hipHostMalloc") + calls("cuMemFreeHost", "hipHostFree") +
         calls("cuModuleUnload", "hipModuleUnload") +
         calls("cuStreamSynchronize", "hipStreamSynchronize") +
         calls("cuEventSynchronize", "hipEventSynchronize");
}

} // namespace heddle
