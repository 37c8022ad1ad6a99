#include "Builder/Fixture.h"

namespace heddle {
namespace {

using Effects = BuilderTest;

int8_t ask(void *, uint8_t, float) noexcept { return 0; }
void tell(void *) {}

TEST_F(Effects, EachIsOneStatementThatStaysUnused) {
  b.require(flag, "a \"{}\"\n");
  b.print("{} of {}", {1.5f, n});
  EXPECT_EQ(b.call_host(ask, nullptr, {200, n}).dtype(), i8);
  b.call_host(tell, nullptr, {});
  EXPECT_EQ(body(), R"(
  require flag else "a \"{}\"\x0a"
  print "{} of {}" [f32(1.5), n]
  call_host answer: i8 = 0 [u8(200), cast<f32>(n)]
  call_host 1
)");
}

TEST_F(Effects, AreRefusedAtTheirLine) {
  EXPECT_REFUSED(b.require(n, ""), "boolean");
  EXPECT_REFUSED(b.print("{} {}", {n}), "the format '{} {}' takes 2 values, but was given 1");
  EXPECT_REFUSED(b.call_host(ask, nullptr, {1}), "takes 2 values, but was given 1");
  EXPECT_REFUSED(b.call_host(ask, nullptr, {n, 1}), "i64 does not convert");
  EXPECT_REFUSED(b.call_host(ask, nullptr, {256, 1}), "256 does not fit u8");
  EXPECT_REFUSED(b.call_host(decltype (&tell)(), nullptr, {}), "a null function");
  std::string format;
  for (int i = 0; i < 65; ++i) format += "{}";
  EXPECT_REFUSED(b.print(format, std::vector<Operand>(65, n)), "the limit is 64");
}

TEST_F(Effects, CannotStandInACombiner) {
  Reducer noisy{{constant(i64, 0)}, [&](const Values &x, const Values &) {
                  b.print("combining");
                  return x;
                }};
  EXPECT_THAT(
      error_of([&] { b.reduce(noisy, 0, n, Loop::Serial, [](Value i) { return Values{i}; }); }),
      HasSubstr("must only compute a result"));
}

TEST_F(Effects, ATableIsReadOnlyAndBounded) {
  Buffer T = b.table("T", std::vector<int8_t>(20, -1));
  EXPECT_EQ(T.shape()[0].as_int(), 20);
  EXPECT_REFUSED(T[0] = 1, "'T' is a table");
  EXPECT_REFUSED(b.atomic_add(T[0], 1), "'T' is a table");
  EXPECT_REFUSED(b.table("U", std::vector<int64_t>((1 << 21) + 1)), "the limit is 16777216");
  out[0] = T[n];
  EXPECT_THAT(body(), HasSubstr("= T[n]"));
}

TEST_F(Effects, CompactChecksItsOutputAndItsTest) {
  auto always = [](Value) { return true; };
  Buffer reals = b.output("reals", f32, {n}), grid = b.output("grid", i32, {n, n});
  Var seen = b.var("seen", i32, 0);
  auto counts = [&](Value) { return seen += 1, true; };
  EXPECT_REFUSED(b.compact(0, n, Loop::Serial, A, always), "'A' is an input");
  EXPECT_REFUSED(b.compact(0, n, Loop::Serial, reals, always), "'reals' is f32 of rank 1");
  EXPECT_REFUSED(b.compact(0, n, Loop::Serial, grid, always), "'grid' is i32 of rank 2");
  EXPECT_REFUSED(b.compact(0, n, Loop::Parallel, out, [](Value i) { return i; }), "boolean");
  EXPECT_THAT(error_of([&] { b.compact(0, n, Loop::Parallel, out, counts); }), HasSubstr("'seen'"));
  EXPECT_THAT(body(), Not(HasSubstr("global")));
}

} // namespace
} // namespace heddle
