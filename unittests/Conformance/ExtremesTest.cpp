// min, max and conversions of floats whose range is partly known, which take shorter code.
#include "Conformance/Suite.h"
#include "EdgeValues.h"

namespace heddle {
namespace {

using Shaper = Value (*)(const Value &);

/// Each leaves the compiler knowing something else about its result.
constexpr Shaper shapers[] = {
    [](const Value &x) { return x; },
    [](const Value &x) { return abs(x); },
    [](const Value &x) { return -abs(x); },
    [](const Value &x) { return x * x; },
    [](const Value &x) { return fmin(x, 300); },
    [](const Value &x) { return clamp(x, 0, 1) * 255 + 0.5; },
    [](const Value &x) { return cast(x.dtype(), cast(i8, x)); },
    [](const Value &x) { return constant(x.dtype(), 0.0); },
    [](const Value &x) { return constant(x.dtype(), -0.0); },
};

template <class T> bool is_same(T a, T b) {
  return same_value(dtype_of<T>, to_bits(a), to_bits(b));
}

class Extremes : public Conformance {
protected:
  /// Compares the rows that `results` gives with those of `check`, for each pair of edge values.
  template <class T, class Result = T>
  void expect_as_on_check(Loop kind, const std::function<Values(Value, Value)> &results) {
    std::vector<Bits> edges = float_edges(dtype_of<T>);
    edges.push_back(to_bits(-std::numeric_limits<T>::quiet_NaN()));
    std::vector<T> x, y;
    for (Bits left : edges)
      for (Bits right : edges) x.push_back(from_bits<T>(left)), y.push_back(from_bits<T>(right));

    IRBuilder b("extremes");
    int64_t n = std::ssize(x), rows = 0;
    Buffer X = b.input("X", dtype_of<T>, {n}), Y = b.input("Y", dtype_of<T>, {n});
    Buffer out = b.output("out", dtype_of<Result>, {max_rows * n});
    b.for_range(0, n, kind, [&](Value i) {
      for (const Value &result : results(X[i], Y[i])) out[rows++ * n + i] = result;
    });
    Function function = b.finish();
    std::vector<Result> got(max_rows * n), want = got;
    Staged(function, device())(x, y, got);
    compile(function, Device::open("check"))(x, y, want);
    for (size_t i = 0; i < got.size(); ++i)
      if (!is_same(got[i], want[i]))
        FAIL() << "row " << i / n << " of " << x[i % n] << " and " << y[i % n] << " is " << got[i]
               << ", not " << want[i] << ", in a " << to_string(kind);
  }

  /// The maximum of `rest`, with `odd` at one place after another.
  template <class T> void expect_maxima(Shaper shape, T rest, T odd, T wanted) {
    constexpr int64_t n = 139;
    IRBuilder b("maxima");
    Buffer X = b.input("X", dtype_of<T>, {n, n}), out = b.output("out", dtype_of<T>, {n});
    b.for_range(0, n, [&](Value row) {
      out[row] =
          b.reduce(Reduce::Max, 0, n, Loop::Vectorize, [&](Value i) { return shape(X(row, i)); });
    });
    std::vector<T> x(n * n, rest), got(n);
    for (int64_t i = 0; i < n; ++i) x[i * n + i] = odd;
    compiled(b)(TensorView::wrap(x, {n, n}), got);
    for (int64_t i = 0; i < n; ++i)
      ASSERT_TRUE(is_same(got[i], wanted)) << got[i] << ", with " << odd << " at " << i;
  }

private:
  static constexpr int64_t max_rows = 4 * std::size(shapers);
};

INSTANTIATE_TEST_SUITE_P(, Extremes, testing::ValuesIn(Conformance::device_names()),
                         Conformance::suffix);

TEST_P(Extremes, KeepTheirMeaningWhateverIsKnown) {
  for (Shaper first : shapers) {
    auto all = [&](Value x, Value y) {
      Values results;
      for (Shaper second : shapers) {
        Value p = first(x), q = second(y);
        results.insert(results.end(), {min(p, q), max(p, q), fmin(p, q), fmax(p, q)});
      }
      return results;
    };
    expect_as_on_check<float>(Loop::Vectorize, all);
    expect_as_on_check<double>(Loop::Serial, all);
  }
}

TEST_P(Extremes, ConversionsSaturateWhateverIsKnown) {
  for (DType to : {u8, i8, i32, u32, i64, u64}) {
    auto all = [&](Value x, Value) {
      Values results;
      for (Shaper shape : shapers) results.push_back(cast(i64, cast(to, shape(x))));
      return results;
    };
    expect_as_on_check<float, int64_t>(Loop::Vectorize, all);
    expect_as_on_check<double, int64_t>(Loop::Serial, all);
  }
}

TEST_P(Extremes, AMaximumFindsOneNanOrOnePositiveZeroAnywhere) {
  Shaper plain = shapers[0], absolute = shapers[1];
  expect_maxima<float>(plain, -0.0F, 0.0F, 0.0F);
  expect_maxima<float>(plain, -1, -0.0F, -0.0F);
  expect_maxima<float>(plain, -2, -1, -1);
  expect_maxima<float>(plain, 1, -NAN, NAN);
  expect_maxima<double>(plain, -0.0, 0.0, 0.0);
  expect_maxima<double>(plain, INFINITY, NAN, NAN);
  expect_maxima<float>(absolute, INFINITY, -NAN, NAN);
  expect_maxima<double>(absolute, 1, -2, 2);
}

} // namespace
} // namespace heddle
