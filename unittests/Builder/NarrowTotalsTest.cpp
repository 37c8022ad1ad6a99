#include "Builder/Fixture.h"

namespace heddle {
namespace {

class NarrowTotals : public BuilderTest {
protected:
  Value total(Reduce how, DType type, const Operand &count) {
    return b.reduce(how, 0, count, Loop::Vectorize, [&](Value i) { return cast(type, A[i]); });
  }
};

TEST_F(NarrowTotals, DoNotWidenImplicitly) {
  Value bytes = total(Reduce::Sum, u8, n), shorts = total(Reduce::Sum, i16, 3);
  EXPECT_REFUSED(out[0] = bytes, "is computed in u8", "cast the terms to i32");
  EXPECT_REFUSED(out[0] += shorts, "is computed in i16");
  EXPECT_REFUSED(b.var("mean", f32, bytes), "cast the terms to f32");
  EXPECT_REFUSED(bytes / n, "cast the terms to i64");
  EXPECT_REFUSED(bytes * 0.5, "cast the terms to f64");
  EXPECT_REFUSED(out[0] = select(flag, bytes / 2 + 1, 0), "the sum at");
  EXPECT_REFUSED(out[bytes] = 1, "the sum at");
  EXPECT_REFUSED(total(Reduce::Product, i16, n) + n, "the product at");
  Value chosen = b.if_then_else(flag, [&] { return bytes; }, [] { return 0; });
  EXPECT_REFUSED(out[0] = chosen, "the sum at");
  Value most =
      b.reduce(Reduce::Max, 0, n, Loop::Serial, [&](Value i) { return total(Reduce::Sum, u8, i); });
  EXPECT_REFUSED(out[0] = most, "the sum at");
  Value deep = bytes;
  for (int k = 0; k < 100; ++k) deep = max(deep, bytes + 1);
  EXPECT_REFUSED(out[0] = deep, "the sum at");
  Reducer adding{{constant(u8, 0)},
                 [](const Values &x, const Values &y) { return Values{x[0] + y[0]}; }};
  auto byte = [&](Value i) { return Values{cast(u8, A[i])}; };
  EXPECT_REFUSED(out[0] = b.reduce(adding, 0, n, Loop::Parallel, byte)[0], "is computed in u8");
  Buffer B = b.input("B", u8, {300});
  Value t = b.thread_axis(Axis::ThreadX, 32);
  EXPECT_REFUSED(b.reduce(adding, B, out.tile({0}, {1}), {}), "is computed in u8");
  EXPECT_REFUSED(out[t] = b.warp_reduce(Reduce::Sum, cast(u8, A[t])), "is computed in u8");
  EXPECT_REFUSED(out[t] = b.shuffle(bytes, 0), "is computed in u8");
}

TEST_F(NarrowTotals, WidenIfTheyCannotWrapOrTheAuthorSaysSo) {
  auto count = [&](const Operand &end) {
    return b.reduce(Reduce::Sum, 0, end, Loop::Serial, [&](Value i) { return cast(u8, A[i] > 0); });
  };
  out[0] = count(255);
  EXPECT_REFUSED(out[0] = count(256), "may wrap");
  out[1] = total(Reduce::Max, u8, n);
  out[2] = total(Reduce::Sum, u8, 1);
  out[3] = total(Reduce::Sum, u8, n) & 15;
  out[total(Reduce::Sum, u8, n) % 5] = 1;
  out[4] = cast(u8, total(Reduce::Sum, u8, n));
  out[5] = cast(i32, total(Reduce::Product, i8, n));
  b.var("ones", i64,
        b.reduce(Reduce::Sum, 0, 1000, Loop::Serial, [&](Value i) { return A[i] & 1; }));
  EXPECT_THAT(body(), Not(HasSubstr("require")));
}

TEST_F(NarrowTotals, OnlyASumOf32BitsThatIsWidenedPaysForACheck) {
  out[0] = total(Reduce::Sum, i32, n);
  b.var("mean", i64, total(Reduce::Sum, i32, n) / n);
  std::string text = body();
  EXPECT_THAT(text, AllOf(HasSubstr("reduce(add total) {"), HasSubstr(", add exact) {")));
  EXPECT_EQ(text.find("require"), text.rfind("require"));
}

} // namespace
} // namespace heddle
