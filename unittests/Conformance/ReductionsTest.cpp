#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"

#include <cmath>
#include <numeric>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Reductions);

TEST_P(Reductions, StandInForAnAccumulationIntoOneCell) {
  for (Loop kind : {Loop::Vectorize, Loop::Parallel}) {
    IRBuilder wrong("wrong");
    Buffer terms = wrong.input("A", i32, {8}), cell = wrong.output("out", i32, {1});
    std::string line = std::to_string(__LINE__ + 1);
    wrong.for_range(0, 8, kind, [&](Value j) { cell[0] += terms[j]; });
    EXPECT_THAT(
        error_of([&] { compiled(wrong); }),
        AllOf(HasSubstr(__FILE__ ":" + line + ": error"), HasSubstr("b.reduce or an atomic")));

    IRBuilder b("right");
    Buffer A = b.input("A", i32, {8}), out = b.output("out", i32, {1});
    out[0] = b.reduce(Reduce::Sum, 0, 8, kind, [&](Value j) { return A[j]; });
    Ints got(1);
    compiled(b)(Ints{1, 2, 3, 4, 5, 6, 7, 8}, got);
    EXPECT_EQ(got[0], 36);
  }
}

/// Terms for which the order cannot matter, and which a lane that adds a 0 would spoil.
template <class T> std::vector<T> terms_for(Reduce how, int64_t n) {
  std::vector<T> terms;
  for (int x : random_ints(n, 1, 99)) {
    if (how == Reduce::Product) x = std::is_integral_v<T> ? x | 1 : x % 2 * 2 - 1;
    terms.push_back(T(how == Reduce::Max ? -x : how == Reduce::And ? x | 0x24 : x));
  }
  return terms;
}

template <class T> T plain_reduce(Reduce how, const std::vector<T> &terms) {
  using Limits = std::numeric_limits<T>;
  // An integer wraps.
  using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  auto fold = [&](auto start, auto combine) {
    for (T term : terms) start = combine(start, decltype(start)(term));
    return T(start);
  };
  switch (how) {
  case Reduce::Sum: return fold(Total(0), std::plus());
  case Reduce::Product: return fold(Total(1), std::multiplies());
  case Reduce::Min:
    return fold(Limits::has_infinity ? Limits::infinity() : Limits::max(), std::ranges::min);
  case Reduce::Max:
    return fold(Limits::has_infinity ? T(-Limits::infinity()) : Limits::min(), std::ranges::max);
  case Reduce::And: return fold(~uint64_t(0), std::bit_and());
  case Reduce::Or: break;
  }
  return fold(uint64_t(0), std::bit_or());
}

TEST_P(Reductions, EachCombinerStartsFromItsIdentityAndSeesEachTermOnce) {
  auto check = [&]<class T>(T) {
    int combiners = std::is_integral_v<T> ? 6 : 4;
    for (Loop kind : loop_kinds) {
      IRBuilder b("combiners");
      Value size = b.size_var("n");
      Buffer out = b.output("out", dtype_of<T>, {combiners});
      for (int k = 0; k < combiners; ++k) {
        Buffer X = b.input("X", dtype_of<T>, {size});
        out[k] = b.reduce(Reduce(k), 0, size, kind, [&](Value i) { return X[i]; });
      }
      Staged kernel = compiled(b);
      for (int64_t n : extents(kind)) {
        std::vector<T> got(combiners), want;
        std::vector<Arg> args = {got};
        for (int k = 0; k < combiners; ++k) {
          std::vector<T> terms = terms_for<T>(Reduce(k), n);
          want.push_back(plain_reduce(Reduce(k), terms));
          args.emplace_back(std::move(terms));
        }
        kernel.call(args);
        ASSERT_EQ(got, want) << to_string(kind) << ", n = " << n;
      }
    }
  };
  check(uint8_t());
  check(int32_t());
  check(int64_t());
  check(float());
}

TEST_P(Reductions, ATermMayBranchSkipAndStore) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("terms");
    Value size = b.size_var("n");
    Buffer X = b.output("X", i32, {size}), out = b.output("out", i32, {2});
    out[0] = cast(i32, b.reduce(Reduce::Or, 0, size, kind, [&](Value i) { return X[i] == 0; }));
    out[1] = b.reduce(Reduce::Sum, 2, size, kind, [&](Value i) {
      b.if_scope(X[i] % 3 == 0, [&] { b.continue_loop(); });
      b.while_loop([&] { return X[i] > 9; }, [&] { X[i] /= 2; });
      return X[i];
    });
    Staged kernel = compiled(b);
    for (int64_t n : extents(kind)) {
      Ints x = random_ints(n, 0, 99), got(2), want = {std::ranges::count(x, 0) > 0, 0};
      Guarded cells(x);
      for (int64_t i = 2; i < n; ++i) {
        if (x[i] % 3 == 0) continue;
        while (x[i] > 9) x[i] /= 2;
        want[1] += x[i];
      }
      kernel(cells.span(), got);
      ASSERT_EQ(got, want) << to_string(kind) << ", n = " << n;
      ASSERT_EQ(cells.to_vector(), x);
    }
  }
}

TEST_P(Reductions, ANarrowSumWrapsOnlyWhereTheAuthorAsks) {
  IRBuilder b("bytes");
  Buffer X = b.input("X", u8, {300}), wide = b.output("wide", i32, {3}),
         narrow = b.output("narrow", u8, {1});
  Value sum = b.reduce(Reduce::Sum, 0, 300, Loop::Vectorize, [&](Value i) { return X[i]; });
  EXPECT_THAT(error_of([&] { wide[0] = sum; }), HasSubstr("cast the terms to i32"));
  wide[0] = cast(i32, sum);
  wide[1] = cast(u8, sum);
  wide[2] =
      b.reduce(Reduce::Sum, 0, 300, Loop::Vectorize, [&](Value i) { return cast(i32, X[i]); });
  narrow[0] = sum;
  Ints got(3);
  std::vector<uint8_t> byte(1);
  compiled(b)(std::vector<uint8_t>(300, 200), got, byte);
  EXPECT_EQ(got, (Ints{96, 96, 60'000}));
  EXPECT_EQ(byte[0], 96);
}

TEST_P(Reductions, ASumOf32BitsThatIsWidenedFailsIfItHasWrapped) {
  auto check = [&](const std::function<void(IRBuilder &, const Buffer &, const Buffer &)> &build) {
    IRBuilder b("totals");
    Buffer X = b.input("X", i32, {32});
    build(b, X, b.output("out", i64, {1}));
    Staged kernel = compiled(b);
    Longs got(1);
    kernel(Ints(32, -(1 << 26)), got);
    EXPECT_EQ(got[0], INT32_MIN);
    EXPECT_THAT(
        error_of([&] { kernel(Ints(32, 1 << 26), got); }),
        AllOf(HasSubstr(__FILE__), HasSubstr("has wrapped in i32"), HasSubstr("cast the terms")));
  };
  for (Loop kind : loop_kinds)
    check([&](IRBuilder &b, const Buffer &X, const Buffer &out) {
      out[0] = b.reduce(Reduce::Sum, 0, 32, kind, [&](Value i) { return X[i]; });
    });
  check([&](IRBuilder &b, const Buffer &X, const Buffer &out) {
    out[0] = b.warp_reduce(Reduce::Sum, X[b.thread_axis(Axis::ThreadX, 32)]);
  });
}

TEST_P(Reductions, AProductOf32BitsThatIsWidenedFailsIfItHasWrapped) {
  IRBuilder b("volume");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), out = b.output("out", i64, {1});
  out[0] = b.reduce(Reduce::Product, 0, n, Loop::Serial, [&](Value i) { return X[i]; });
  Staged kernel = compiled(b);
  Longs got(1);
  kernel(Ints{-2, 3, 4}, got);
  EXPECT_EQ(got[0], -24);
  Ints vast(99, 1 << 16);
  EXPECT_THAT(error_of([&] { kernel(vast, got); }), HasSubstr("product has wrapped in i32"));
  vast.push_back(0);
  kernel(vast, got);
  EXPECT_EQ(got[0], 0);
}

TEST_P(Reductions, GiveTheSameBitsOnAnyNumberOfThreads) {
  const int64_t cols = 257, rows = on_check() ? 9 : 2003;
  std::vector<float> x;
  for (int k : random_ints(rows * cols, 1, 1 << 20)) x.push_back(1 / float(k));
  double exact = std::accumulate(x.begin(), x.end(), 0.0);

  IRBuilder b("sums");
  Value n = b.size_var("n");
  Buffer X = b.input("X", f32, {n}), out = b.output("out", f32, {3});
  auto term = [&](Value i) { return X[i]; };
  out[0] = b.reduce(Reduce::Sum, 0, n, Loop::Parallel, term);
  out[1] = b.reduce(Reduce::Sum, 0, n, Loop::Parallel | Loop::Vectorize, term);
  out[2] = b.reduce(Reduce::Sum, 0, n / cols, Loop::Parallel, [&](Value r) {
    return b.reduce(Reduce::Sum, r * cols, (r + 1) * cols, Loop::Parallel | Loop::Vectorize, term);
  });
  Function function = b.finish();

  std::vector<float> first(3), again(3);
  Staged(function, Device::open(GetParam(), {.threads = 1}))(x, first);
  EXPECT_THAT(first, testing::Each(testing::FloatNear(float(exact), float(exact) * 4e-6f)));
  // The host's threads have no part in a GPU's work.
  for (int threads : on_gpu() ? Ints{0} : Ints{0, 2, 3}) {
    Staged kernel(function, Device::open(GetParam(), {.threads = threads}));
    for (int run = 0; run < (on_gpu() ? 2 : 5); ++run) {
      kernel(x, again);
      ASSERT_EQ(again, first) << threads << " threads";
    }
  }
}

} // namespace
} // namespace heddle
