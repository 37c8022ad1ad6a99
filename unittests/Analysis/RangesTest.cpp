#include "IR/Interface.h"
#include "IR/Text/Print.h"
#include "IR/Walk.h"
#include "RandomExprs.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

/// The range of the last Let in `lines`, as "low..high".
std::string last_range(const std::string &lines) {
  Function function = parse(concat("heddle 1\nfunction f { size n max 100\n scalar byte: u8\n "
                                   "scalar k: i8\n input A: u8[n]\n",
                                   lines, "\n}"));
  Expr last;
  walk(function.body(), [&](const Stmt &stmt) {
    if (const auto *let = stmt.as<Let>()) last = let->variable;
  });
  Range range = Ranges(function).of(last);
  return concat(int64_t(range.low), "..", int64_t(range.high));
}

TEST(Ranges, FollowSizesTypesAndLets) {
  EXPECT_EQ(last_range("let x = n"), "0..100");
  EXPECT_EQ(last_range("let x = cast<i64>(k)"), "-128..127");
  EXPECT_EQ(last_range("let x = sub(n, 10)\n let y = mul(x, -2)"), "-180..20");
  EXPECT_EQ(last_range("let x = div(n, 7)"), "0..14");
  EXPECT_EQ(last_range("let x = rem(k, i8(4))"), "-3..3");
  EXPECT_EQ(last_range("let x = and(k, i8(12))"), "0..12");
  EXPECT_EQ(last_range("let x = and(n, -128)"), "0..0");
  EXPECT_EQ(last_range("let x = shr(byte, 4)"), "0..15");
  EXPECT_EQ(last_range("let x = lt(n, 101)"), "1..1");
  EXPECT_EQ(last_range("let x = ramp<i64x8>(n, -2)"), "-14..100");
}

TEST(Ranges, StayNarrowOnlyIfAllValuesWrapAlike) {
  EXPECT_EQ(last_range("let x = cast<u8>(add(n, 256))"), "0..100");
  EXPECT_EQ(last_range("let x = cast<i8>(add(n, 128))"), "-128..-28");
  EXPECT_EQ(last_range("let x = cast<i8>(add(n, 28))"), "-128..127");
}

TEST(Ranges, BoundCounters) {
  EXPECT_EQ(last_range("for i in 0..n { let x = i }"), "0..99");
  EXPECT_EQ(last_range("for i in 0..n step 8 { let x = i }"), "0..96");
  EXPECT_EQ(last_range("for i in n..-5 step -1 { let x = i }"), "-4..100");
  EXPECT_EQ(last_range("for i in 50..n step cast<i64>(k) { let x = i }"), "1..99");
  EXPECT_EQ(last_range("task a..b of n grain 1 { let x = a }"), "0..99");
  EXPECT_EQ(last_range("task a..b of n grain 1 { let x = b }"), "1..100");
}

TEST(Ranges, HoldEveryValueOfEveryCounter) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    Ranges ranges{Interface()};
    Exprs header;
    std::vector<int> values;
    for (int part = 0; part < 3; ++part) {
      int value = int(random() % 21) - 10, slack = int(random() % 3) * 2;
      header.push_back(make_variable("part", i64));
      ranges.declare(header.back(), {value - slack, value + slack * int(random() % 2)});
      values.push_back(value);
    }
    Expr counter = make_variable("i", i64);
    ranges.declare(Stmt(For{counter, header[0], header[1], header[2]}, {}));
    int end = values[1], step = values[2];
    for (int i = values[0]; step > 0 ? i < end : step < 0 && i > end; i += step)
      ASSERT_TRUE((Range{i, i}.within(ranges.of(counter)))) << "round " << round;
  }
}

TEST(Ranges, HoldEveryValueOfRandomExpressions) {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Ranges ranges{Interface()};
    RandomExprs random(seed, ranges);
    Exprs parts;
    ExprWalker([&](const Expr &e) { parts.push_back(e); }).visit(random.make(random.any_type(), 3));
    for (int round = 0; round < 6; ++round) {
      random.draw();
      for (const Expr &e : parts)
        for (Bits value : random.values(e)) {
          WideInt number = whole_number(e.dtype(), value);
          ASSERT_TRUE((Range{number, number}.within(ranges.of(e))))
              << "seed " << seed << ": " << to_string(e) << " is " << number_text(e.dtype(), value);
        }
    }
  }
}

} // namespace
} // namespace heddle::ir
