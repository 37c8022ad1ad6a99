// The types that operands take, and what is folded as it is built.
#include "Builder/Fixture.h"

#include "Support/Scalars.h"

#include <cmath>

namespace heddle {
namespace {

struct Typing : BuilderTest {
  Value of(DType type) { return b.scalar("x", type); }
};

/// Whether `to` holds every value of `from`, or `from` is an integer and `to` an f32 or an f64.
bool widens(DType from, DType to) {
  if (from == boolean || to == boolean) return from == to;
  if (to == f16 || to == bf16) return from == to || from == i8 || from == u8;
  if (is_float(from) || is_float(to)) return is_float(to) && (from != f64 || to == f64);
  auto holds = [&](Bits edge) { return convert_number(to, from, edge).has_value(); };
  return holds(lowest_bits(from)) && holds(highest_bits(from));
}

TEST_F(Typing, AnOperandConvertsOnlyToTheOthersWiderType) {
  for (DType left : all_dtypes) {
    for (DType right : all_dtypes) {
      SCOPED_TRACE(to_string(left) + " and " + to_string(right));
      Value x = of(left), y = of(right);
      if (!widens(left, right) && !widens(right, left)) {
        EXPECT_REFUSED(max(x, y), to_string(left), to_string(right), "cast");
        EXPECT_REFUSED(select(flag, x, y), "cast");
        continue;
      }
      EXPECT_EQ(max(x, y).dtype(), widens(left, right) ? right : left);
      EXPECT_EQ(select(flag, x, y).dtype(), max(x, y).dtype());
      EXPECT_EQ((x < y).dtype(), boolean);
    }
  }
  body();
}

TEST_F(Typing, AStoreOnlyWidens) {
  for (DType to : all_dtypes) {
    Buffer place = b.output("place", to, {1});
    Var variable = b.var("variable", to, of(to));
    for (DType from : all_dtypes) {
      Value x = of(from);
      if (widens(from, to)) {
        place[0] = x;
        variable = x;
        continue;
      }
      EXPECT_REFUSED(place[0] = x, "cast(" + to_string(to));
      EXPECT_REFUSED(variable = x, "cast(" + to_string(to));
      EXPECT_REFUSED(b.var("other", to, x), "cast(" + to_string(to));
    }
  }
  body();
}

TEST_F(Typing, ANumberTakesTheTypeBesideIt) {
  EXPECT_EQ((of(u8) + 1).dtype(), u8);
  EXPECT_EQ((1ULL * of(i16)).dtype(), i16);
  EXPECT_EQ((of(f32) * 0.1).dtype(), f32);
  EXPECT_EQ((of(f64) * 2).dtype(), f64);
  EXPECT_EQ(select(flag, 0, of(u16)).dtype(), u16);
  EXPECT_EQ(clamp(of(i8), -1, 1).dtype(), i8);
  EXPECT_EQ(fma(2, of(f32), 0.5).dtype(), f32);
  EXPECT_EQ(b.if_then_else(flag, [] { return 0; }, [&] { return of(f32); }).dtype(), f32);
  EXPECT_EQ((constant(f64, 0) + 0.1).as_float(), 0.1);
}

TEST_F(Typing, ANumberKeepsItsTypeIfNothingGivesItOne) {
  EXPECT_EQ((of(i64) * 0.5f).dtype(), f32);
  EXPECT_EQ((of(u8) * 0.5).dtype(), f64);
  EXPECT_EQ(clamp(of(i32), 0, 0.5f).dtype(), f32);
  EXPECT_EQ(select(flag, 1, 2).dtype(), i32);
  EXPECT_EQ(select(flag, 1, 2.5f).dtype(), f32);
  EXPECT_EQ(cast(u8, 300).as_int(), 44);
}

TEST_F(Typing, ACountTakesNoPartInTheType) {
  EXPECT_EQ((of(u8) << of(i64)).dtype(), u8);
  EXPECT_EQ((of(i8) >> 1000).dtype(), i8);
  EXPECT_EQ((1 << of(u64)).dtype(), i32);
  EXPECT_EQ(ldexp(of(f32), of(i64)).dtype(), f32);
  EXPECT_REFUSED(of(i32) << 1.0, "must be an integer");
  EXPECT_REFUSED(ldexp(of(f32), of(f32)), "must be an integer");
}

TEST_F(Typing, ANumberMustFit) {
  EXPECT_REFUSED(of(u8) + 256, "256 does not fit u8");
  EXPECT_REFUSED(max(of(u64), -1), "-1 does not fit u64");
  EXPECT_REFUSED(of(i64) + UINT64_MAX, "does not fit i64");
  EXPECT_REFUSED(of(f32) + 1e39, "does not fit f32");
  EXPECT_REFUSED(constant(i8, 128), "128 does not fit i8");
  EXPECT_REFUSED(out[0] = 1.0, "floating number");
  EXPECT_REFUSED(out[0] += 0.5, "f64 does not convert");
  EXPECT_EQ(constant(f32, double(INFINITY)).as_float(), INFINITY);
}

TEST_F(Typing, BitwiseOperatorsTakeANegativeNumberAsItsBits) {
  EXPECT_EQ((constant(u8, 0xff) & ~0x80).as_int(), 0x7f);
  EXPECT_EQ((constant(i8, -1) & ~0xf0).as_int(), 0x0f);
  EXPECT_EQ((constant(u16, 0) | -1).as_int(), 0xffff);
  EXPECT_EQ((-2 ^ highest(u64)).as_int(), 1);
  EXPECT_REFUSED(of(u8) & ~0x100, "does not fit u8");
  EXPECT_REFUSED(of(u8) & 0x100, "does not fit u8");
  EXPECT_REFUSED(of(u8) & UINT64_MAX, "does not fit u8");
}

TEST_F(Typing, AnOperationRefusesTypesThatItDoesNotTake) {
  EXPECT_REFUSED(of(f32) % 2, "'%' does not take f32", "fmod");
  EXPECT_REFUSED(of(i32) % 2.0, "'%' does not take f64", "fmod");
  EXPECT_REFUSED(floordiv(of(f64), 2), "floordiv does not take f64");
  EXPECT_REFUSED(of(f32) & 1, "'&' does not take f32");
  EXPECT_REFUSED(flag + 1, "'+' does not take boolean");
  EXPECT_REFUSED(flag * of(i32), "boolean", "cast");
  EXPECT_REFUSED(sqrt(of(i32)), "sqrt does not take i32", "f32");
  EXPECT_REFUSED(fmax(of(f32), of(i32)), "fmax does not take i32");
  EXPECT_REFUSED(bitcast(f64, of(i32)), "one width");
  EXPECT_REFUSED(bitcast(u8, flag), "one width");
  EXPECT_REFUSED(b.reduce(Reduce::Sum, 0, n, {}, [&](Value) { return flag; }), "Reduce::Sum");
  EXPECT_REFUSED(b.reduce(Reduce::Or, 0, n, {}, [&](Value) { return 1.0; }), "Reduce::Or");
}

TEST_F(Typing, AConditionIsABooleanAndAnIndexAnInteger) {
  Var count = b.var("count", i32, 0);
  EXPECT_REFUSED(b.if_scope(n, [] {}), "must be a boolean");
  EXPECT_REFUSED(b.while_loop([&] { return n; }, [] {}), "must be a boolean");
  EXPECT_REFUSED(all(flag, flag, n), "must be a boolean");
  EXPECT_REFUSED(!n, "must be a boolean");
  EXPECT_REFUSED(!A[0], "must be a boolean");
  EXPECT_REFUSED(!count, "must be a boolean");
  EXPECT_REFUSED(A[0.5], "must be an integer");
  EXPECT_REFUSED(A[flag], "must be an integer");
  EXPECT_REFUSED(b.for_range(0, of(f32), [](Value) {}), "must be an integer");
  for (DType type : all_dtypes)
    if (is_integer(type)) out[of(type)] = 1;
  body();
}

TEST_F(Typing, ConstantsFoldWithNoBuilder) {
  EXPECT_EQ((constant(i8, 127) + 1).as_int(), -128);
  EXPECT_EQ(floormod(constant(i32, -7), 3).as_int(), 2);
  EXPECT_EQ(nearbyint(constant(f32, 2.5)).as_float(), 2);
  EXPECT_EQ(isnan(constant(i32, 10)).as_int(), 0);
  EXPECT_EQ(lowest(f32).as_float(), -INFINITY);
  EXPECT_EQ(highest(u32).as_int(), UINT32_MAX);
  EXPECT_EQ(highest(u64).as_int(), std::nullopt);
  EXPECT_EQ(constant(f32, 1).as_int(), std::nullopt);
  EXPECT_EQ(constant(i32, 1).as_float(), std::nullopt);
  EXPECT_EQ(n.as_int(), std::nullopt);
  EXPECT_TRUE(round(n).same_as(n) && trunc(n).same_as(n) && floor(flag).same_as(flag));
}

TEST_F(Typing, AnOperationWrittenTwiceIsTwoNodes) {
  Value x = of(f32), product = x * x;
  EXPECT_TRUE(product.same_as(Value(product)));
  EXPECT_FALSE(product.same_as(x * x));
}

TEST(HostCeildiv, IsExactForEverySign) {
  static_assert(ceildiv(7, 2) == 4 && ceildiv(-7, 2) == -3 && ceildiv(-7, -2) == 4);
  EXPECT_EQ(ceildiv(size_t(7), -2), -3);
  EXPECT_EQ(ceildiv(INT64_MAX, 2), int64_t(1) << 62);
  EXPECT_EQ(ceildiv(1, 0), 0);
}

} // namespace
} // namespace heddle
