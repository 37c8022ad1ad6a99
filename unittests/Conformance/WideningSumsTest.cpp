// Sums of narrow integers, at the operands where a dot instruction would saturate or wrap.
#include "Conformance/Suite.h"

#include <limits>

namespace heddle {
namespace {

/// Runs of each pair of extremes, long enough to fill any instruction's group, and then any values.
template <class T> std::vector<T> extremes_then_noise(int64_t count, int64_t run) {
  std::vector<T> values;
  for (int noise : random_ints(count + run, -40'000, 40'000)) {
    int64_t i = std::ssize(values);
    T extreme = i / run % 2 ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
    values.push_back(i < 32 ? extreme : T(noise));
  }
  values.resize(count);
  return values;
}

class WideningSums : public Conformance {
protected:
  /// `term` takes two elements, widened to `Total`, as Values or as C++ numbers.
  template <class A, class B, class Total = int32_t> void expect_sum(const char *name, auto term) {
    expect_sum<A, B, Total>(
        name,
        [&](Value a, Value b) { return term(cast(dtype_of<Total>, a), cast(dtype_of<Total>, b)); },
        term);
  }

  template <class A, class B, class Total = int32_t>
  void expect_sum(const char *name, auto term, auto plain) {
    IRBuilder b("sum");
    Value n = b.size_var("n");
    Buffer X = b.input("X", dtype_of<A>, {n}), Y = b.input("Y", dtype_of<B>, {n});
    Buffer out = b.output("out", dtype_of<Total>, {2});
    auto at = [&](Value i) { return term(Value(X[i]), Value(Y[i])); };
    out[0] = b.reduce(Reduce::Sum, 0, n, Loop::Vectorize, at);
    b.if_scope(n >= 32, [&] { out[1] = b.reduce(Reduce::Sum, 0, 32, Loop::Vectorize, at); });
    Staged kernel = compiled(b);

    for (int64_t count : {1, 7, 32, 77, 1031}) {
      std::vector<A> x = extremes_then_noise<A>(count, 8);
      std::vector<B> y = extremes_then_noise<B>(count, 16);
      std::vector<Total> got(2), want(2);
      int64_t sum = 0;
      for (int64_t i = 0; i < count; ++i) {
        want[0] = Total(sum += plain(int64_t(x[i]), int64_t(y[i])));
        if (i == 31) want[1] = want[0];
      }
      kernel(x, y, got);
      EXPECT_EQ(got, want) << name << " of " << count << ' ' << to_string(dtype_of<A>) << " and "
                           << to_string(dtype_of<B>) << " in " << to_string(dtype_of<Total>);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, WideningSums, testing::ValuesIn(Conformance::device_names()),
                         Conformance::suffix);

TEST_P(WideningSums, OfProductsNeitherSaturateNorWrapEarly) {
  auto product = [](auto a, auto b) { return a * b; };
  expect_sum<uint8_t, int8_t>("product", product);
  expect_sum<int8_t, int8_t>("product", product);
  expect_sum<uint8_t, uint8_t, uint32_t>("product", product);
  expect_sum<int16_t, int16_t>("product", product);
  expect_sum<uint16_t, int16_t>("product", product);
  expect_sum<int16_t, int16_t, int64_t>("product", product);
  expect_sum<uint16_t, int16_t, int64_t>("product", product);
  expect_sum<uint8_t, int8_t>("7 bits", [](auto a, auto b) { return (a >> 1) * b; });
  expect_sum<uint8_t, int8_t>("just past 7 bits",
                              [](auto a, auto b) { return ((a >> 1) + 2) * b; });
  expect_sum<uint8_t, int8_t>(
      "nibbles", [](auto a, auto b) { return ((a & 15) - 8) * b - ((a >> 4) - 8) * (b >> 1); });
  expect_sum<uint8_t, uint8_t>("squares", [](auto a, auto b) { return (a - b) * (a - b); });
}

TEST_P(WideningSums, KeepAProductThatWrapsInItsOwnType) {
  expect_sum<uint8_t, uint8_t>(
      "product", [](Value a, Value b) { return cast(i32, cast(i16, a) * cast(i16, b)); },
      [](int64_t a, int64_t b) { return int16_t(a * b); });
}

TEST_P(WideningSums, OfAbsoluteDifferencesTakeAnySpelling) {
  auto distance = [](int64_t a, int64_t b) { return std::abs(a - b); };
  auto by_abs = [](Value a, Value b) { return abs(cast(i32, a) - cast(i32, b)); };
  auto by_extremes = [](Value a, Value b) { return cast(i32, max(a, b) - min(a, b)); };
  expect_sum<uint8_t, uint8_t>("abs", by_abs, distance);
  expect_sum<int8_t, int8_t>("abs", by_abs, distance);
  expect_sum<uint8_t, int8_t>("abs", by_abs, distance);
  expect_sum<uint8_t, uint8_t>("max - min", by_extremes, distance);
  expect_sum<int8_t, int8_t>("max - min, wrapped", by_extremes,
                             [&](int64_t a, int64_t b) { return int8_t(distance(a, b)); });
  expect_sum<uint8_t, uint8_t, int64_t>(
      "select", [](Value a, Value b) { return cast(i64, select(a < b, b - a, a - b)); }, distance);
  expect_sum<uint8_t, uint8_t>(
      "select, the wrong way round",
      [](Value a, Value b) { return cast(i32, select(a < b, a - b, b - a)); },
      [&](int64_t a, int64_t b) { return uint8_t(-distance(a, b)); });
}

TEST_P(WideningSums, OfElementsAndOfConditions) {
  auto first = [](auto a, auto) { return a; };
  expect_sum<uint8_t, uint8_t>("element", first);
  expect_sum<int8_t, uint8_t, int64_t>("element", first);
  expect_sum<uint16_t, uint8_t>("element", first);
  expect_sum<uint8_t, int8_t>(
      "condition", [](Value a, Value b) { return cast(i32, cast(i32, a) <= cast(i32, b)); },
      std::less_equal());
  expect_sum<uint8_t, int8_t>(
      "masked", [](Value a, Value b) { return select(b < 3, cast(i32, a) + 1, 0); },
      [](int64_t a, int64_t b) { return b < 3 ? a + 1 : 0; });
}

TEST_P(WideningSums, LeaveEachLaneItsOwnSumWhereThatIsRead) {
  IRBuilder b("columns");
  Value rows = b.size_var("rows");
  Buffer X = b.input("X", u8, {rows, 64}), out = b.output("out", i32, {64});
  b.for_range(0, 64, Loop::Vectorize, [&](Value col) {
    out[col] = b.reduce(Reduce::Sum, 0, rows, Loop::Serial,
                        [&](Value row) { return cast(i32, X(row, col)); });
  });
  std::vector<uint8_t> x = extremes_then_noise<uint8_t>(192, 8);
  Ints got(64), want(64);
  for (size_t i = 0; i < x.size(); ++i) want[i % 64] += x[i];
  compiled(b)(TensorView::wrap(x, {3, 64}), got);
  EXPECT_EQ(got, want);
}

} // namespace
} // namespace heddle
