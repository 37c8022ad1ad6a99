// Control flow that LLVM's AMDGPU back end gets wrong without a workaround. Only a real chip can
// show that, since the stand-ins do not run machine code. The fuzzer has the faulty expressions.
#include "Conformance/Suite.h"

#include <numeric>

namespace heddle {
namespace {

CONFORMANCE_SUITE(AmdgpuFaults);

TEST_P(AmdgpuFaults, EachThreadKeepsTheValueThatItLeftALoopWith) {
  IRBuilder b("nested");
  Buffer X = b.input("X", u32, {64}), N = b.input("N", u32, {64}), Y = b.output("Y", u32, {64});
  Value t = b.thread_axis(Axis::ThreadX, 64);
  Var last = b.var("last", u32, X[t]);
  b.for_range(0, cast(i64, N[t]) + 1, [&](const Value &) {
    Value limit = last & 255;
    Var power = b.var("power", u32, 1);
    b.while_loop([&] { return constant(boolean, true); },
                 [&] {
                   power *= 3;
                   // LLVM learns that this is 0 only after it has chosen a vector register for the
                   // sum.
                   Value x = last, zero = (x / 3) ^ (mulhi(x, 0xaaaaaaab) >> 1);
                   last = power + zero;
                   b.if_scope(limit < power, [&] { b.break_loop(); });
                 });
  });
  Y[t] = last;

  std::vector<uint32_t> seeds(64), repeats(64, 1), out(64), expected(64);
  std::iota(seeds.begin(), seeds.end(), 0);
  // Two rounds: the first power of 3 above the seed, and then the next.
  for (uint32_t seed = 0; seed < 64; ++seed)
    expected[seed] = seed < 3 ? 9 : seed < 9 ? 27 : seed < 27 ? 81 : 243;
  compiled(b)(seeds, repeats, out);
  EXPECT_EQ(out, expected);
}

TEST_P(AmdgpuFaults, ASelectAndABranchShareAComparison) {
  IRBuilder b("shared");
  Buffer X = b.input("X", i64, {8}), Y = b.output("Y", i64, {64}), Z = b.output("Z", i32, {64});
  Value t = b.thread_axis(Axis::ThreadX, 64);
  Value bound = X[4], less = X[1] < bound;
  Z[t] = select(less, constant(i32, 5), 77);
  b.if_scope(!less, [&] { Y[t] = bound; });
  Staged kernel = compiled(b);
  for (int64_t first : {2, 9}) {
    Longs x = {0, first, 0, 0, 4, 0, 0, 0}, y(64);
    Ints z(64);
    kernel(x, y, z);
    EXPECT_EQ(y, Longs(64, first < 4 ? 0 : 4));
    EXPECT_EQ(z, Ints(64, first < 4 ? 5 : 77));
  }
}

} // namespace
} // namespace heddle
