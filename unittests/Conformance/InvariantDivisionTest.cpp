// Division by a value that a loop does not change, which a CPU does by multiplying.
#include "Conformance/Suite.h"
#include "EdgeValues.h"

#include <random>

namespace heddle {
namespace {

/// The edge values, and some of each length in bits. For bytes, all values.
template <class T> std::vector<T> division_operands() {
  std::vector<T> values;
  for (Bits edge : edge_values(dtype_of<T>)) values.push_back(T(edge));
  std::mt19937_64 engine(1);
  for (int i = 0; i < (sizeof(T) == 1 ? 256 : 128); ++i) {
    uint64_t some = engine() >> (64 - 8 * sizeof(T) + i / 2 % (8 * sizeof(T)));
    values.push_back(sizeof(T) == 1 ? T(i) : T(i % 2 ? some : -some));
  }
  return values;
}

template <class T> std::pair<T, T> quotient_and_remainder(T n, T d) {
  if (d == 0) return {0, 0};
  if (std::is_signed_v<T> && d == T(-1)) return {T(-uint64_t(n)), 0};
  return {T(n / d), T(n % d)};
}

class InvariantDivision : public Conformance {
protected:
  /// `limit` maps the dividends, as Values and as C++ numbers. With `known`, that is the divisor.
  template <class T> void expect_exact(Loop kind, auto limit, std::optional<T> known = {}) {
    IRBuilder b("divide");
    Value rows = b.size_var("rows"), cols = b.size_var("cols");
    Buffer D = b.input("D", dtype_of<T>, {rows}), N = b.input("N", dtype_of<T>, {rows, cols});
    Buffer Q = b.output("Q", dtype_of<T>, {rows, cols}),
           R = b.output("R", dtype_of<T>, {rows, cols});
    b.for_range(0, rows, [&](Value row) {
      Value d = known ? constant(dtype_of<T>, *known) : Value(D[row]);
      b.for_range(0, cols, kind, [&](Value col) {
        Value n = limit(Value(N(row, col)));
        Q(row, col) = n / d;
        R(row, col) = n % d;
      });
    });

    // A multiplier that is slightly off shows first beside the greatest multiples of the divisor.
    std::vector<T> operands = division_operands<T>(), dividends;
    std::vector<T> divisors = known ? std::vector{*known} : operands;
    for (T d : divisors)
      for (T n : operands) {
        auto multiple = uint64_t(n - quotient_and_remainder(n, d).second);
        dividends.insert(dividends.end(), {n, T(multiple), T(multiple - 1)});
      }
    std::vector<T> quotients(dividends.size()), remainders = quotients;
    int64_t length = 3 * std::ssize(operands);
    auto view = [&](std::vector<T> &v) {
      return TensorView::wrap(v, {std::ssize(divisors), length});
    };
    compiled(b)(divisors, view(dividends), view(quotients), view(remainders));
    for (size_t i = 0; i < dividends.size(); ++i) {
      T n = T(limit(dividends[i])), d = divisors[i / length];
      if (std::pair(quotients[i], remainders[i]) != quotient_and_remainder(n, d))
        FAIL() << +n << " by " << +d << " in " << to_string(dtype_of<T>) << " gives "
               << +quotients[i] << " and " << +remainders[i] << ", in a " << to_string(kind);
    }
  }

  template <class... T> void expect_exact_for(auto limit) {
    for (Loop kind : {Loop::Serial, Loop::Vectorize}) (expect_exact<T>(kind, limit), ...);
  }
};

INSTANTIATE_TEST_SUITE_P(, InvariantDivision, testing::ValuesIn(Conformance::device_names()),
                         Conformance::suffix);

TEST_P(InvariantDivision, IsExactForEveryDivisor) {
  expect_exact_for<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(
      std::identity());
}

TEST_P(InvariantDivision, IsExactForDividendsThatAreNotNegative) {
  expect_exact_for<int32_t, uint32_t>([](auto n) { return n & INT32_MAX; });
  expect_exact_for<int64_t>([](auto n) { return n & INT64_MAX; });
}

TEST_P(InvariantDivision, IsExactForConstantsInWideLanes) {
  for (int64_t d : {int64_t(7), int64_t(-10), int64_t(-2), INT64_MAX, INT64_MIN + 1}) {
    expect_exact<int64_t>(Loop::Vectorize, std::identity(), d);
    expect_exact<uint64_t>(Loop::Vectorize, std::identity(), d);
  }
}

} // namespace
} // namespace heddle
