// What `check` says of a Reducer whose result depends on the order of its terms.
#include "Conformance/Suite.h"

namespace heddle {
namespace {

using Terms = std::function<Values(const Value &x, const Value &i)>;

/// The report, or nothing. The terms are made of 3,000 numbers from -999 to 999.
std::string report(const Reducer &reducer, const Terms &terms, Loop kind = Loop::Parallel) {
  IRBuilder b("order");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n});
  b.output("out", f64, {1})[0] =
      cast(f64, b.reduce(reducer, 0, n, kind, [&](Value i) { return terms(X[i], i); })[0]);
  std::vector<double> out(1);
  try {
    compile(b.finish(), Device::open("check"))(random_ints(3000, -999, 999), out);
  } catch (const Error &error) {
    return error.what();
  }
  return "";
}

/// For a Reducer of one value.
std::string report(const Value &identity, const std::function<Value(Value, Value)> &combine,
                   double scale = 1, Loop kind = Loop::Parallel) {
  Reducer reducer{{identity},
                  [&](const Values &a, const Values &b) { return Values{combine(a[0], b[0])}; }};
  auto terms = [&](const Value &x, const Value &) {
    return Values{cast(identity.dtype(), x * scale)};
  };
  return report(reducer, terms, kind);
}

auto says(const char *how) {
  return AllOf(HasSubstr(__FILE__), HasSubstr("depends on the order"), HasSubstr(how));
}

TEST(CombinerOrder, OneThatKeepsItsFirstOperandIsReportedUnlessTheLoopIsSerial) {
  auto first = [](Value a, Value b) { return select(a == 0, b, a); };
  for (DType type : {i32, f32}) {
    for (Loop kind : {Loop::Parallel, Loop::Vectorize})
      EXPECT_THAT(report(constant(type, 0), first, 1, kind), says("swapped"));
    EXPECT_EQ(report(constant(type, 0), first, 1, Loop::Serial), "");
    EXPECT_THAT(report(constant(type, 0), [](Value a, Value) { return a; }), says("swapped"));
  }
}

TEST(CombinerOrder, EachLawIsTested) {
  Value zero = constant(f32, 0);
  EXPECT_THAT(report(zero, [](Value a, Value b) { return a * 0.999 + b; }, 1e-9), says("swapped"));
  EXPECT_THAT(report(zero, [](Value a, Value b) { return (a + b) / 2; }), says("identity"));
  EXPECT_THAT(report(zero, [](Value a, Value b) { return abs(a - b); }), says("combined first"));
  EXPECT_THAT(report(constant(i32, 1), std::plus()), says("identity"));
  EXPECT_THAT(report(
                  constant(i8, 0), [](Value a, Value b) { return saturating_add(a, b); }, 0.1),
              says("combined first"));
}

TEST(CombinerOrder, ATieThatNothingDecidesIsReported) {
  Reducer careless{{lowest(f32), highest(i64)}, [](const Values &a, const Values &b) {
                     return Values{max(a[0], b[0]), select(a[0] >= b[0], a[1], b[1])};
                   }};
  auto terms = [](const Value &x, const Value &i) { return Values{cast(f32, x / 100), i}; };
  EXPECT_THAT(report(careless, terms), says("value 1 of its result"));
  EXPECT_EQ(report(Reducer::argmax(f32), terms), "");

  Reducer nearest{{highest(f32), highest(i64)}, [](const Values &a, const Values &b) {
                    Value keeps = abs(a[0] - 0.1) <= abs(b[0] - 0.1);
                    return Values{select(keeps, a[0], b[0]), select(keeps, a[1], b[1])};
                  }};
  EXPECT_THAT(report(nearest, terms), says("value 1 of its result"));
}

TEST(CombinerOrder, ANanIsReportedOnlyIfItCanReachATotal) {
  auto terms = [](const Value &x, const Value &) { return Values{sqrt(cast(f32, x))}; };
  Reducer takes{{lowest(f32)}, [](const Values &a, const Values &b) {
                  return Values{select(a[0] > b[0], a[0], b[0])};
                }};
  Reducer skips{{lowest(f32)}, [](const Values &a, const Values &b) {
                  return Values{select(b[0] > a[0], b[0], a[0])};
                }};
  EXPECT_THAT(report(takes, terms), says("swapped"));
  EXPECT_EQ(report(skips, terms), "");
}

TEST(CombinerOrder, RoundingIsNotReported) {
  Value zero = constant(f32, 0), one = constant(f32, 1);
  EXPECT_EQ(report(one, std::multiplies(), 0.003), "");
  EXPECT_EQ(report(zero, [](Value a, Value b) { return sqrt(a * a + b * b); }, 0.1), "");
  EXPECT_EQ(report(zero, [](Value a, Value b) { return 1 - (1 - a) * (1 - b); }, 1e-10), "");
  EXPECT_EQ(report(zero, [](Value a, Value b) { return cast(f32, cast(bf16, a + b)); }, 0.1), "");

  Reducer welford{{zero, zero, zero}, [](const Values &a, const Values &b) {
                    Value count = a[0] + b[0], step = b[1] - a[1], share = b[0] / count;
                    return Values{count, a[1] + step * share,
                                  a[2] + b[2] + step * step * a[0] * share};
                  }};
  for (double offset : {0.0, 1e9})
    EXPECT_EQ(report(welford,
                     [&](const Value &x, const Value &) {
                       return Values{one, cast(f32, x / 7.0 + offset), zero};
                     }),
              "");

  Reducer complex{{one, zero}, [](const Values &a, const Values &b) {
                    return Values{a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]};
                  }};
  EXPECT_EQ(
      report(complex, [](const Value &x,
                         const Value &) { return Values{cos(cast(f32, x)), sin(cast(f32, x))}; }),
      "");

  Reducer softmax{{lowest(f32), zero}, [](const Values &a, const Values &b) {
                    Value top = max(a[0], b[0]);
                    return Values{top, a[1] * exp(a[0] - top) + b[1] * exp(b[0] - top)};
                  }};
  EXPECT_EQ(
      report(softmax, [&](const Value &x, const Value &) { return Values{cast(f32, x) / 9, one}; }),
      "");
}

TEST(CombinerOrder, ATilesCombinerIsTestedToo) {
  IRBuilder b("tile");
  Buffer X = b.input("X", i32, {9}), out = b.output("out", i32, {1});
  b.thread_axis(Axis::ThreadX, 4);
  b.reduce({{constant(i32, 0)}, [](const Values &, const Values &last) { return last; }}, X, out,
           {});
  Kernel kernel = compile(b.finish(), Device::open("check"));
  Ints got(1);
  EXPECT_THAT(error_of([&] { kernel(random_ints(9, 1, 99), got); }), says("swapped"));
}

} // namespace
} // namespace heddle
