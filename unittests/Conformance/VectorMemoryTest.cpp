// Which elements a vector or parallel loop touches.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"

#include <numeric>

namespace heddle {
namespace {

CONFORMANCE_SUITE(VectorMemory);

template <class Action> void for_each_width(const Action &action) {
  action(uint8_t());
  action(int16_t());
  action(float());
  action(double());
}

template <class T> std::vector<T> as(const Ints &numbers) {
  return {numbers.begin(), numbers.end()};
}

TEST_P(VectorMemory, AMaskedAccessStopsAtAnUnreadablePage) {
  for_each_width([&]<class T>(T) {
    IRBuilder b("masked");
    Value n = b.size_var("n");
    Buffer A = b.output("A", dtype_of<T>, {n}), out = b.output("out", dtype_of<T>, {16});
    b.for_range(0, 16, Loop::Vectorize, [&](Value i) {
      b.if_scope(i < n, [&] {
         out[i] = A[i] * 2;
         A[i] = 9;
       }).else_scope([&] { out[i] = 0; });
    });
    Guarded a(as<T>({1, 2, 3}));
    std::vector<T> got(16, 1), want = {2, 4, 6};
    want.resize(16);
    compiled(b)(a.span(), got);
    EXPECT_EQ(got, want);
    EXPECT_EQ(a.to_vector(), std::vector<T>(3, 9));
  });
}

TEST_P(VectorMemory, OneLaneThatStoresANarrowedValueLeavesItsNeighbours) {
  auto narrowed_to = [&]<class T>(T) {
    for (DType wide : {i16, i32, i64}) {
      IRBuilder b("one_lane");
      Buffer X = b.input("X", i32, {9}), out = b.output("out", dtype_of<T>, {9});
      b.for_range(0, 9, Loop::Vectorize, [&](Value i) {
        Value sum = cast(wide, X[i]) + 6;
        b.if_scope(i == 1, [&] { out[i] = cast(dtype_of<T>, sum >> 1); });
      });
      std::vector<T> got(9, 7), want = got;
      want[1] = 4;
      compiled(b)(Ints(9, 2), got);
      EXPECT_EQ(got, want) << to_string(wide);
    }
  };
  narrowed_to(int8_t());
  narrowed_to(int16_t());
  narrowed_to(int32_t());
}

TEST_P(VectorMemory, AnOddPitchNeedsNoAlignment) {
  for (int offset : {0, 1}) {
    IRBuilder b("pitch");
    Buffer out = b.output("out", f32, {3555});
    b.for_range(0, 3, Loop::Parallel, [&](Value r) {
      b.for_range(0, 8, Loop::Vectorize, [&](Value c) { out[1185 * r + c] = 8 * r + c + 1; });
    });
    Tensor cells = Tensor::zeros(f32, {3555 + offset}, device());
    compiled(b)(cells.view().sliced(0, offset, 3555 + offset));
    std::vector<float> want(3555 + offset);
    for (int k = 0; k < 24; ++k) want[offset + 1185 * (k / 8) + k % 8] = float(k + 1);
    EXPECT_EQ(cells.to_vector<float>(), want);
  }
}

TEST_P(VectorMemory, AStridedAccessTouchesOnlyItsOwnElements) {
  for_each_width([&]<class T>(T) {
    for (int stride : {1, 2, 3, -1, -2}) {
      IRBuilder b("strided");
      Value n = b.scalar("n", i64), size = b.size_var("size");
      Buffer A = b.input("A", dtype_of<T>, {size}), out = b.output("out", dtype_of<T>, {size});
      b.for_range(0, n, Loop::Vectorize, [&](Value i) {
        Value at = stride > 0 ? i * stride : size - 1 + i * stride;
        out[at] = A[at] + 1;
      });
      Staged kernel = compiled(b);
      for (int64_t count : extents(Loop::Vectorize)) {
        int64_t gap = std::abs(stride), length = std::max<int64_t>((count - 1) * gap + 1, 0);
        std::vector<T> a = as<T>(random_ints(length, 0, 99)), blank(length, 111), want = blank;
        for (int64_t at = 0; at < length; at += gap) want[at] = a[at] + 1;
        Guarded in(a, stride > 0 ? Edge::End : Edge::Start),
            got(blank, stride > 0 ? Edge::End : Edge::Start);
        kernel(count, in.span(), got.span());
        ASSERT_EQ(got.to_vector(), want) << "stride " << stride << ", n = " << count;
      }
    }
  });
}

TEST_P(VectorMemory, GathersAndScattersTakeAnyIndexType) {
  auto check = [&]<class T, class Index>(T, Index, int64_t n) {
    IRBuilder b("permute");
    Value size = b.size_var("n");
    Buffer P = b.input("P", dtype_of<Index>, {size}), A = b.input("A", dtype_of<T>, {size});
    Buffer G = b.output("G", dtype_of<T>, {size}), S = b.output("S", dtype_of<T>, {size});
    b.for_range(0, size, Loop::Vectorize, [&](Value i) {
      G[i] = A[P[i]];
      b.if_scope(A[i] > 20, [&] { S[P[i]] = A[i]; });
    });
    std::vector<Index> p(n);
    std::vector<T> a = as<T>(random_ints(n, 0, 99)), gathered(n), scattered(n);
    Guarded in(a), g(gathered), s(scattered);
    for (int64_t i = 0; i < n; ++i) {
      p[i] = Index(i * 7 % n);
      gathered[i] = a[p[i]];
      if (a[i] > 20) scattered[p[i]] = a[i];
    }
    compiled(b)(p, in.span(), g.span(), s.span());
    EXPECT_EQ(g.to_vector(), gathered);
    EXPECT_EQ(s.to_vector(), scattered);
  };
  // The unsigned indices pass their types' sign bits.
  for_each_width([&](auto element) {
    check(element, uint8_t(), 251);
    check(element, uint16_t(), 33'001);
    check(element, int32_t(), 67);
    check(element, int64_t(), 67);
  });
}

TEST_P(VectorMemory, ANarrowIndexWrapsInsideAVector) {
  IRBuilder b("wrapping");
  Buffer A = b.input("A", i32, {256}), out = b.output("out", i32, {300});
  b.for_range(0, 300, Loop::Vectorize, [&](Value i) { out[i] = A[cast(u8, i) + 5]; });
  Ints a = random_ints(256, 0, 9999), got(300), want;
  for (int i = 0; i < 300; ++i) want.push_back(a[(i + 5) % 256]);
  compiled(b)(Guarded(a).span(), got);
  EXPECT_EQ(got, want);
}

TEST_P(VectorMemory, AnyByteButZeroIsTrue) {
  for (Loop kind : {Loop::Serial, Loop::Vectorize}) {
    IRBuilder b("booleans");
    Buffer A = b.input("A", boolean, {256}), same = b.output("same", boolean, {256});
    Buffer out = b.output("out", i32, {256});
    b.for_range(0, 256, kind, [&](Value i) {
      same[i] = A[i] == A[255];
      out[i] = cast(i32, A[i]) + cast(i32, !A[i * 7 % 256]) * 2;
    });
    std::vector<uint8_t> a(256), flags(256), ones(256, 1);
    std::iota(a.begin(), a.end(), 0);
    Ints got(256), want(256, 1);
    auto view = [&](auto &bytes) {
      return TensorView::wrap(bytes.data(), boolean, {256}, Device::cpu());
    };
    compiled(b)(view(a), view(flags), got);
    ones[0] = 0;
    want[0] = 2;
    EXPECT_EQ(flags, ones);
    EXPECT_EQ(got, want);
  }
}

TEST_P(VectorMemory, ALoopRunsEachIndexOnceForAnyBoundsAndStep) {
  const Longs origins = {0, -40, INT32_MAX - 20LL, INT32_MIN + 20LL, 1LL << 40, INT64_MAX - 500};
  for (Loop kind :
       {Loop::Vectorize, Loop::Parallel | Loop::Vectorize, Loop::Vectorize | Loop::Unroll}) {
    for (int64_t fixed : {0, 1, -1, 3, -7}) { // 0 leaves the step to the call.
      IRBuilder b("steps");
      Value begin = b.scalar("begin", i64), end = b.scalar("end", i64), by = b.scalar("step", i64);
      Value step = fixed ? constant(i64, fixed) : by;
      Buffer out = b.output("out", i64, {70});
      b.for_range(begin, end, step, kind, [&](Value i) { out[(i - begin) / step] += i / 3 + 1; });
      Staged kernel = compiled(b);
      for (int64_t stride : fixed ? Longs{fixed} : Longs{1, -1, 5, -2, 0}) {
        for (int64_t origin : origins) {
          for (int64_t distance : {0, 1, -1, 16, -17, 70, -70}) {
            Longs got(70), want(70);
            for (int64_t k = 0, d = 0; stride > 0 ? d < distance : stride < 0 && d > distance;
                 d += stride)
              want[k++] = (origin + d) / 3 + 1;
            kernel(origin, origin + distance, stride, got);
            ASSERT_EQ(got, want) << to_string(kind) << " from " << origin << " by " << stride;
          }
        }
      }
    }
  }
}

TEST_P(VectorMemory, AConstantExtentNeedNotFillAVector) {
  for (Loop kind : {Loop::Vectorize, Loop::Vectorize | Loop::Unroll}) {
    for (int n : {0, 1, 3, 8, 17, 64, 100}) {
      IRBuilder b("fixed");
      Buffer out = b.output("out", i32, {n});
      b.for_range(0, n, kind, [&](Value i) { out[i] += cast(i32, i); });
      Ints want(n);
      std::iota(want.begin(), want.end(), 5);
      Guarded got(Ints(n, 5));
      compiled(b)(got.span());
      EXPECT_EQ(got.to_vector(), want);
    }
  }
}

TEST_P(VectorMemory, EachLayoutTakesItsViewsInEachNestOfLoops) {
  const int64_t rows = on_check() ? 5 : 301, cols = on_check() ? 37 : 203;
  const std::pair<Layout, Longs> views[] = {{Layout::Dense, {cols, 1}},
                                            {Layout::Rows, {cols + 3, 1}},
                                            {Layout::Rows, {-cols, 1}},
                                            {Layout::Strided, {1, rows}},
                                            {Layout::Strided, {2 * cols, -2}}};
  const std::pair<Loop, Loop> nests[] = {{Loop::Parallel, Loop::Vectorize},
                                         {Loop::Vectorize, Loop::Serial},
                                         {Loop::Parallel, Loop::Parallel | Loop::Vectorize}};
  for (const auto &view : views) {
    const Longs &strides = view.second;
    int64_t tall = (rows - 1) * strides[0], wide = (cols - 1) * strides[1];
    int64_t first = -std::min<int64_t>(tall, 0) - std::min<int64_t>(wide, 0);
    Ints a = random_ints(std::abs(tall) + std::abs(wide) + 1, 0, 99), blank(a.size()), want = blank;
    for (int r = 0; r < rows; ++r)
      for (int c = 0; c < cols; ++c)
        if (int64_t at = first + r * strides[0] + c * strides[1]; a[at] > 9)
          want[at] = a[at] * r - c;

    for (const auto &nest : nests) {
      IRBuilder b("layouts");
      Value m = b.size_var("m"), n = b.size_var("n");
      Buffer A = b.input("A", i32, {m, n}, view.first),
             out = b.output("out", i32, {m, n}, view.first);
      b.for_range(0, m, nest.first, [&](Value r) {
        b.for_range(0, n, nest.second, [&](Value c) {
          b.if_scope(A(r, c) > 9, [&] { out(r, c) += cast(i32, A(r, c) * r - c); });
        });
      });
      Guarded in(a), got(blank);
      auto wrap = [&](const Guarded<int> &cells) {
        return TensorView::wrap(&cells.span()[first], i32, {rows, cols}, Device::cpu(), strides);
      };
      compiled(b)(wrap(in), wrap(got));
      ASSERT_EQ(got.to_vector(), want) << "strides " << strides[0] << ", " << strides[1];
    }
  }
}

TEST_P(VectorMemory, AnAllocationCarriesDataFromOneLoopToTheNext) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("stages");
    Value n = b.size_var("n");
    Buffer X = b.output("X", i32, {n}), T = b.allocate("T", i32, {n}, Scope::Global);
    Buffer weights = b.allocate("weights", i32, {4}, Scope::Local);
    Var bias = b.var("bias", i32, 0);
    b.for_range(0, 2, [&](Value round) {
      bias += 10;
      b.for_range(0, 4, kind, [&](Value k) { weights[k] = cast(i32, k + round); });
      b.for_range(0, n, kind, [&](Value i) { T[i] = X[i] * weights[i % 4]; });
      b.for_range(0, n, kind, [&](Value i) { X[i] = T[n - 1 - i] + bias; });
    });
    Staged kernel = compiled(b);
    for (int64_t size : extents(kind)) {
      Ints got = random_ints(size, 0, 99), want = got;
      for (int round : {0, 1}) {
        for (int i = 0; i < size; ++i) want[i] = want[i] * (i % 4 + round) + 10 * (round + 1);
        std::ranges::reverse(want);
      }
      kernel(got);
      ASSERT_EQ(got, want) << to_string(kind) << ", n = " << size;
    }
  }
}

} // namespace
} // namespace heddle
