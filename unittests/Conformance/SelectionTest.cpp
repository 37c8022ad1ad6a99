// table and compact.
#include "Conformance/Suite.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(Selection);

using testing::ElementsAre;
using testing::EndsWith;

TEST_P(Selection, ATableServesEveryKindOfLoop) {
  std::vector<int16_t> squares(100);
  for (int k = 0; k < 100; ++k) squares[k] = int16_t(-k * k);
  expect_loop(
      [&](IRBuilder &b, const Buffer &X, const Buffer &out, const Value &i) {
        Buffer odd = b.table("odd", std::vector{false, true});
        out[i] = select(odd[i % 2], b.table("squares", squares)[X[i]], 1);
      },
      [&](auto x, auto out, int64_t i) { out[i] = i % 2 ? squares[x[i]] : 1; });
}

TEST_P(Selection, ATableServesTheHostAndTiles) {
  IRBuilder b("tables");
  Value k = b.scalar("k", i32);
  Buffer out = b.output("out", f32, {4});
  std::vector<float16> halves = {float16(0.5f), float16(-2.f), float16(8.f)};
  Buffer weights = b.table("weights", halves), threads = b.table("threads", Longs{5000, 32});
  b.table("none", Ints{});
  halves.clear();
  b.thread_axis(Axis::ThreadX, threads[k]);
  b.copy(weights.tile({0}, {4}), out, {.pad = 7});
  Staged kernel = compiled(b);
  std::vector<float> got(4);
  kernel(1, got);
  EXPECT_THAT(got, ElementsAre(0.5, -2, 8, 7));
}

TEST_P(Selection, CompactKeepsIndicesInOrderAndWritesNothingElse) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("filter");
    Value size = b.size_var("n"), limit = b.scalar("limit", i32);
    Buffer X = b.input("X", i32, {size}), rows = b.output("rows", i32, {size});
    Buffer counts = b.output("counts", i64, {2});
    counts[0] = b.compact(-5, size - 5, kind, rows, [&](Value i) {
      b.atomic_add(counts[1], 1);
      return X[i + 5] < limit;
    });
    Staged kernel = compiled(b);
    for (int64_t n : {0, 1, 63, 64, 65, 128, 1031, 17'000}) {
      for (int below : {0, 30, 100}) {
        Ints x = random_ints(n, 0, 99), got(n, 99'999), want;
        for (int i = 0; i < n; ++i)
          if (x[i] < below) want.push_back(i - 5);
        Longs counted(2);
        kernel(below, x, got, counted);
        ASSERT_THAT(counted, ElementsAre(std::ssize(want), n)) << to_string(kind);
        want.resize(n, 99'999);
        ASSERT_EQ(got, want) << to_string(kind) << ", n = " << n;
      }
    }
  }
}

TEST_P(Selection, CompactRefusesWhatDoesNotFit) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("tight");
    Value end = b.scalar("end", i64);
    Buffer rows = b.output("rows", u8, {3});
    b.compact(0, end, kind, rows, [&](Value i) { return i % 50 == 1; });
    Staged kernel = compiled(b);
    std::vector<uint8_t> got(3);
    EXPECT_THAT(error_of([&] { kernel(256, got); }), EndsWith("more indices than 'rows' holds"));
    EXPECT_THAT(error_of([&] { kernel(257, got); }), EndsWith("fit 'rows', which is u8"));
    kernel(-1, got);
    kernel(151, got);
    EXPECT_THAT(got, ElementsAre(1, 51, 101));
  }
}

TEST_P(Selection, EachIterationMayCompactForItself) {
  expect_loop(
      [](IRBuilder &b, const Buffer &X, const Buffer &out, const Value &i) {
        Buffer divisors = b.allocate("divisors", i32, {8}, Scope::Local);
        Value count = b.compact(1, 9, Loop::Vectorize, divisors,
                                [&](Value d) { return X[i] % cast(i32, d) == 0; });
        out[i] = divisors[count - 1];
      },
      [](auto x, auto out, int64_t i) {
        for (int d = 1; d < 9; ++d) out[i] = x[i] % d == 0 ? d : out[i];
      });
}

} // namespace
} // namespace heddle
