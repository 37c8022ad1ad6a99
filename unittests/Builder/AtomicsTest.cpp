#include "Builder/Fixture.h"

namespace heddle {
namespace {

using Atomics = BuilderTest;

TEST_F(Atomics, EachIsOneStatementThatKeepsItsResultOnlyIfUsed) {
  b.atomic_add(out[0], 1);
  b.atomic_min(out[1], cast(i8, n));
  b.atomic_max(out[2], 3);
  b.atomic_and(out[3], 4);
  b.atomic_or(out[4], 5);
  b.atomic_xor(out[5], 6);
  b.atomic_load(out[6]);
  Value old = b.atomic_exchange(out[7], b.atomic_load(A[n - 1]));
  b.atomic_cas(out[8], old, 9);
  EXPECT_EQ(body(), R"(
  atomic add out[0], i32(1)
  atomic min out[1], cast<i32>(cast<i8>(n))
  atomic max out[2], i32(3)
  atomic and out[3], i32(4)
  atomic or out[4], i32(5)
  atomic xor out[5], i32(6)
  atomic old: i32 = load A[sub(n, 1)]
  atomic old.1: i32 = exchange out[7], old
  atomic compare_exchange out[8], i32(9) expected old.1
)");
}

TEST_F(Atomics, ALocalOfRankZeroBecomesAnArray) {
  Buffer count = b.allocate("count", i32, {}, Scope::Local);
  count.at({}) = 0;
  b.prefetch(count);
  b.for_range(0, n, Loop::Parallel, [&](Value) { b.atomic_add(count.at({}), 1); });
  out[0] = count.at({});
  EXPECT_EQ(body(), R"(
  local count: i32[1]
  store count[0] = i32(0)
  for i in 0..n parallel {
    atomic add count[0], i32(1)
  }
  load count.1: i32 = count[0]
  store out[0] = count.1
)");
}

TEST_F(Atomics, ConvertAsAStoreAndTheirOperatorDo) {
  Buffer bytes = b.output("bytes", u8, {1}), reals = b.output("reals", f32, {1});
  Buffer flags = b.output("flags", boolean, {1});
  EXPECT_EQ(b.atomic_add(reals[0], n).dtype(), f32);
  EXPECT_EQ(b.atomic_max(flags[0], flag).dtype(), boolean);
  EXPECT_REFUSED(b.atomic_add(out[0], n), "i64 does not convert");
  EXPECT_REFUSED(b.atomic_add(bytes[0], -1), "-1 does not fit u8");
  EXPECT_REFUSED(b.atomic_cas(bytes[0], 256, 0), "256 does not fit u8");
  EXPECT_REFUSED(b.atomic_add(flags[0], flag), "atomic_add does not take");
  EXPECT_REFUSED(b.atomic_and(reals[0], 1), "atomic_and does not take f32");
  EXPECT_REFUSED(b.atomic_or(reals[0], 1), "atomic_or does not take f32");
  EXPECT_REFUSED(b.atomic_xor(reals[0], 1), "atomic_xor does not take f32");
  b.atomic_and(bytes[0], ~1);
  EXPECT_THAT(body(), HasSubstr("u8(254)"));
}

TEST_F(Atomics, NeedAnElementOfThisBuilderThatMayBeWritten) {
  EXPECT_REFUSED(b.atomic_add(A[0], 1), "'A' is an input");
  EXPECT_REFUSED(b.atomic_cas(A[0], 0, 1), "'A' is an input");
  IRBuilder other("other");
  EXPECT_REFUSED(other.atomic_load(out[0]), "another builder");
  auto rebound = out[0];
  rebound = n;
  EXPECT_REFUSED(b.atomic_add(std::move(rebound), 1), "names no place");
}

} // namespace
} // namespace heddle
