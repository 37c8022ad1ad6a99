// The values that docs/meanings.md promises at the edges of each op, written in the text form.
#include "IR/Evaluate.h"
#include "IR/Nodes.h"
#include "IR/OpTable.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace heddle::ir {
namespace {

std::string value_of(std::string_view operation) {
  Function function = parse(concat("heddle 1\nfunction f { let x = ", operation, " }"));
  const Expr &e = function.body()[0].get<Let>().value;
  Bits in[3] = {};
  std::ranges::transform(e.operands(), in, &Expr::bits);
  Bits result = evaluate(e.op(), types_of(e), in[0], in[1], in[2]);
  EXPECT_EQ(result, wrap(e.dtype(), result)) << operation;
  bool is_nan = std::isnan(from_bits<double>(cast_bits(f64, e.dtype(), result)));
  return is_nan ? "nan" : number_text(e.dtype(), result);
}

void expect_values(std::initializer_list<std::pair<const char *, const char *>> cases) {
  for (auto [operation, value] : cases) EXPECT_EQ(value_of(operation), value) << operation;
}

TEST(Evaluate, IntegersWrapOrSaturate) {
  expect_values({
      {"add(i8(127), i8(1))", "-128"},
      {"sub(u16(0), u16(1))", "65535"},
      {"mul(i32(65536), i32(32768))", "-2147483648"},
      {"neg(u8(1))", "255"},
      {"abs(i8(-128))", "-128"},
      {"abs(u8(200))", "200"},
      {"saturating_add(i8(100), i8(100))", "127"},
      {"saturating_add(u64(0xffffffffffffffff), u64(1))", "18446744073709551615"},
      {"saturating_sub(-2, 9223372036854775807)", "-9223372036854775808"},
      {"saturating_sub(u8(3), u8(4))", "0"},
      {"mulhi(-1, 1)", "-1"},
      {"mulhi(i8(-128), i8(-128))", "64"},
      {"mulhi(u64(0xffffffffffffffff), u64(0xffffffffffffffff))", "18446744073709551614"},
  });
}

TEST(Evaluate, DivisionRoundsAsItsNameSaysAndNeverTraps) {
  for (int a = -128; a < 128; ++a)
    for (int b : {-128, -7, -2, -1, 0, 1, 2, 7, 127}) {
      auto result = [&](Op op) { return int(evaluate(op, {i8, i8, i8}, Bits(a), Bits(b))); };
      double exact = b == 0 ? 0 : double(a) / b;
      int down = int(std::floor(exact));
      SCOPED_TRACE(concat(a, " and ", b));
      ASSERT_EQ(result(Op::Div), int8_t(int(exact)));
      ASSERT_EQ(result(Op::FloorDiv), int8_t(down));
      ASSERT_EQ(result(Op::CeilDiv), int8_t(int(std::ceil(exact))));
      ASSERT_EQ(result(Op::Rem), b == 0 ? 0 : a % b);
      ASSERT_EQ(result(Op::FloorMod), b == 0 ? 0 : a - down * b);
    }
  expect_values({
      {"div(-9223372036854775808, -1)", "-9223372036854775808"},
      {"rem(-9223372036854775808, -1)", "0"},
      {"ceildiv(u64(0xffffffffffffffff), u64(2))", "9223372036854775808"},
  });
}

TEST(Evaluate, CountsAreUnsignedAndMayPassTheWidth) {
  expect_values({
      {"shl(u8(1), 7)", "128"},
      {"shl(1, 64)", "0"},
      {"shl(u8(1), 256)", "0"},
      {"shl(1, i8(-1))", "0"},
      {"shr(i32(-8), 1)", "-4"},
      {"shr(i32(-8), -1)", "-1"},
      {"shr(u64(0x8000000000000000), 63)", "1"},
      {"shr(u64(0x8000000000000000), 64)", "0"},
      {"rotl(i8(0x81), 9)", "3"},
      {"rotl(u8(1), -1)", "128"},
      {"rotr(1, 1)", "-9223372036854775808"},
      {"rotr(5, 64)", "5"},
      {"clz(i16(0))", "16"},
      {"clz(i16(-1))", "0"},
      {"ctz(u8(0))", "8"},
      {"popcount(i8(-1))", "8"},
  });
}

TEST(Evaluate, OrderFollowsTheSignOfTheType) {
  expect_values({
      {"lt(-1, 0)", "true"},
      {"lt(u64(0xffffffffffffffff), u64(0))", "false"},
      {"min(u64(0x8000000000000000), u64(1))", "1"},
      {"max(i8(-1), i8(0))", "0"},
      {"le(false, true)", "true"},
      {"not(true)", "false"},
      {"select(false, 1, 2)", "2"},
  });
}

TEST(Evaluate, NanAndTheZerosHaveTheirPlace) {
  for (const char *pair : {"(f32(2), f32(nan))", "(f64(nan), f64(2))"}) {
    for (const char *op : {"min", "max"}) EXPECT_EQ(value_of(concat(op, pair)), "nan");
    for (const char *op : {"fmin", "fmax"}) EXPECT_EQ(value_of(concat(op, pair)), "2");
    for (const char *op : {"eq", "lt", "le"}) EXPECT_EQ(value_of(concat(op, pair)), "false");
    EXPECT_EQ(value_of(concat("ne", pair)), "true");
  }
  for (const char *pair : {"(f32(0), f32(-0))", "(f64(-0), f64(0))"}) {
    for (const char *op : {"min", "fmin"}) EXPECT_EQ(value_of(concat(op, pair)), "-0");
    for (const char *op : {"max", "fmax"}) EXPECT_EQ(value_of(concat(op, pair)), "0");
    EXPECT_EQ(value_of(concat("eq", pair)), "true");
  }
}

TEST(Evaluate, FloatsRoundOnceToNearestEven) {
  expect_values({
      {"add(f32(16777216), f32(1))", "16777216"},
      {"fma(f32(4097), f32(4097), f32(-16785408))", "1"},
      {"div(f32(3e-45), f32(2))", "1e-45"},
      {"div(f64(-1), f64(0))", "-inf"},
      {"sqrt(f32(-0))", "-0"},
      {"round(f32(2.5))", "2"},
      {"round(f64(-0.5))", "-0"},
      {"trunc(f32(-1.5))", "-1"},
      {"floor(f32(-1.5))", "-2"},
      {"ceil(f32(1.5))", "2"},
      {"fmod(f32(-7), f32(2))", "-1"},
      {"copysign(f32(3), f32(-0))", "-3"},
      {"nextafter(f32(0), f32(-1))", "-1e-45"},
      {"ldexp(f32(3), -150)", "3e-45"},
      {"ldexp(f64(1), 4294967296)", "inf"},
      {"ldexp(f64(1), u8(255))", "5.78960446186581e+76"},
  });
}

TEST(Evaluate, TheThreeCastsDiffer) {
  expect_values({
      {"cast<u8>(-1)", "255"},
      {"saturating_cast<u8>(-1)", "0"},
      {"saturating_cast<i64>(u64(0xffffffffffffffff))", "9223372036854775807"},
      {"cast<f32>(f64(1e300))", "inf"},
      {"saturating_cast<f32>(f64(1e300))", "3.4028235e+38"},
      {"saturating_cast<f32>(f64(-inf))", "-inf"},
      {"bitcast<i32>(f32(-0))", "-2147483648"},
      {"bitcast<f32>(i32(0xbf800000))", "-1"},
  });
}

TEST(Evaluate, AnIdentityChangesNoValue) {
  for (const OpInfo &row : all_ops())
    for (DType type : all_dtypes) {
      if (!is_combiner(row.op) || !contains(row.accepts, type)) continue;
      for (Bits value : {lowest_bits(type), highest_bits(type), cast_bits(type, i64, 5)})
        EXPECT_EQ(evaluate(row.op, {type, type, type}, identity_of(row.op, type), value), value)
            << concat(row.name, " on ", type);
    }
}

} // namespace
} // namespace heddle::ir
