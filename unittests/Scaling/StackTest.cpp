// A call needs at most 64 KiB of stack, whatever the kernel.
#include "Scaling/Fixture.h"
#include "SmallStack.h"

#include <malloc.h>

namespace heddle {
namespace {

using bench::Setting;

/// The thread's own data and its guard page come out of its stack too.
constexpr size_t call_stack_bytes = small_stack_bytes / 16 + (8 << 10);

void expect_right_on_small_stack(const Function &function, int size) {
  ShapeData got(size);
  Kernel kernel = compile(function, Device::cpu());
  on_small_stack([&] { kernel.call(got.args()); }, call_stack_bytes);
  EXPECT_TRUE(got == interpreted(function, size));
}

TEST(Stack, HoldsManyMaskedGathers) {
  expect_right_on_small_stack(shape_named("masked gathers").build(300, Setting::Vector), 300);
}

TEST(Stack, HoldsManyLiveVectors) {
  // The first is short enough to stay whole, so only its spills can tell that it does not fit.
  for (int size : {330, 2000})
    expect_right_on_small_stack(shape_named("live values").build(size, Setting::Vector), size);
}

TEST(Stack, HoldsTheDeepestNestOfParallelLoops) {
  expect_right_on_small_stack(shape_named("nested parallel loops").build(190, Setting::Vector),
                              190);
}

TEST(Stack, HoldsTheLocalArraysOfNestedTasks) {
  constexpr int64_t length = 4000, levels = 6;
  IRBuilder b("arrays");
  Buffer out = b.output("out", i32, {1});
  Value twice = b.scalar("twice", i64), last = b.scalar("last", i64);
  std::function<void(int, const Value &)> nest = [&](int level, const Value &above) {
    if (level == levels) return void(b.atomic_add(out[0], above));
    b.for_range(0, twice, Loop::Parallel, [&](const Value &) {
      Buffer cells = b.allocate("cells", i32, {length}, Scope::Local);
      b.for_range(0, length, [&](const Value &k) { cells[k] = above + cast(i32, k); });
      nest(level + 1, cells[last]);
      b.atomic_add(out[0], cells[last - 1] - cells[last]);
    });
  };
  nest(0, constant(i32, 0));
  Kernel kernel = compile(b.finish(), Device::cpu());
  std::vector<int32_t> got(1);
  on_small_stack([&] { kernel(got, 2, length - 1); }, call_stack_bytes);
  EXPECT_EQ(got[0], 64 * levels * (length - 1) - 126);
}

TEST(Stack, AFrameOnTheHeapIsReleasedWhenTheCallFails) {
  IRBuilder b("fails");
  Buffer X = b.output("X", u32, {1});
  Values all = {X[0]};
  for (int k = 0; k < 4000; ++k) all.push_back((all.back() ^ k) * 3);
  b.require(all.back() == 0, "it is not zero");
  for (const Value &value : all) X[0] = X[0] * 5 + value;
  Kernel kernel = compile(b.finish(), Device::cpu());

  std::vector<uint32_t> x = {1};
  auto call = [&] { EXPECT_THROW(kernel(x), Error); };
  call();
  size_t before = mallinfo2().uordblks;
  for (int k = 0; k < 100; ++k) call();
  EXPECT_LT(mallinfo2().uordblks, before + 100'000);
}

} // namespace
} // namespace heddle
