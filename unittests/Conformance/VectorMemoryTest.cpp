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

TEST_P(VectorMemory, TheFieldsOfARecordMayBeStoredInAnyOrder) {
  for_each_width([&]<class T>(T) {
    for (int length : {2, 3, 6, 8}) {
      IRBuilder b("records");
      Value n = b.size_var("n");
      Buffer X = b.input("X", i32, {n}), all = b.output("all", dtype_of<T>, {n * length});
      Buffer some = b.output("some", dtype_of<T>, {n * length});
      auto store = [&](const Buffer &to, const Value &i) {
        for (int k = 1; k <= length; ++k)
          to[i * length + k % length] = cast(dtype_of<T>, X[i] + k % length);
      };
      b.for_range(0, n, Loop::Vectorize, [&](Value i) {
        store(all, i);
        b.if_scope(X[i] > 20, [&] { store(some, i); });
      });
      Staged kernel = compiled(b);
      for (int count : {1, 64, 203}) {
        Ints x = random_ints(count, 0, 99);
        std::vector<T> want_all(count * length), want_some(count * length);
        Guarded got_all(want_all), got_some(want_some);
        for (int j = 0; j < count * length; ++j) {
          want_all[j] = T(x[j / length] + j % length);
          if (x[j / length] > 20) want_some[j] = want_all[j];
        }
        kernel(x, got_all.span(), got_some.span());
        ASSERT_EQ(got_all.to_vector(), want_all) << length << " fields, n = " << count;
        ASSERT_EQ(got_some.to_vector(), want_some) << length << " fields, n = " << count;
      }
    }
  });
}

TEST_P(VectorMemory, AFieldMayBeReadOrStoredAgainBeforeItsRecordIsWhole) {
  IRBuilder b("records");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), out = b.output("out", i32, {n * 3});
  b.for_range(0, n, Loop::Vectorize, [&](Value i) {
    out[3 * i] = X[i];
    out[3 * i + 1] = 7;
    out[3 * i + 2] = out[3 * i + X[i] % 2] + 1;
    out[3 * i + X[i] % 3] = -1;
  });
  Ints x = random_ints(203, 0, 99), got(3 * x.size()), want;
  for (int each : x) {
    Ints record = {each, 7, (each % 2 ? 7 : each) + 1};
    record[each % 3] = -1;
    want.insert(want.end(), record.begin(), record.end());
  }
  compiled(b)(x, got);
  EXPECT_EQ(got, want);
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

TEST_P(VectorMemory, AClampedIndexRepeatsTheEdgesAndReadsNothingPastThem) {
  for (DType type : {i64, i32}) {
    expect_loop(
        [&](IRBuilder &, const Buffer &X, const Buffer &out, const Value &i) {
          Value last = cast(type, X.shape()[0] - 1), x = cast(type, i);
          auto at = [&](const Value &index) -> Value { return X[clamp(index, 0, last)]; };
          out[i] = at(x - 2) + 2 * at(x + 1) + 3 * at(x + 70) + 5 * at(last + 3 - x);
        },
        [](auto x, auto out, int64_t i) {
          int64_t last = std::ssize(x) - 1;
          auto at = [&](int64_t index) { return x[std::clamp<int64_t>(index, 0, last)]; };
          out[i] = at(i - 2) + 2 * at(i + 1) + 3 * at(i + 70) + 5 * at(last + 3 - i);
        });
  }
}

TEST_P(VectorMemory, AClampedIndexMayMoveInAnInnerLoopAndUnderAMask) {
  expect_loop(
      [](IRBuilder &b, const Buffer &X, const Buffer &out, const Value &i) {
        b.for_range(-3, 4, [&](Value offset) {
          b.if_scope(X[i] > 30, [&] { out[i] += X[clamp(i + offset, 0, X.shape()[0] - 1)]; });
        });
      },
      [](auto x, auto out, int64_t i) {
        for (int offset = -3; offset < 4 && x[i] > 30; ++offset)
          out[i] += x[std::clamp<int64_t>(i + offset, 0, std::ssize(x) - 1)];
      });
}

TEST_P(VectorMemory, AReductionCountsTheClampedEdgesOnce) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("variation");
    Value n = b.size_var("n");
    Buffer X = b.input("X", i32, {n}), total = b.output("total", i32, {1});
    total[0] = b.reduce(Reduce::Sum, 0, n, kind,
                        [&](Value i) { return X[min(i + 1, n - 1)] * 3 - X[max(i - 1, 0)]; });
    Staged kernel = compiled(b);
    for (int64_t size : extents(kind)) {
      Ints x = random_ints(size, 0, 99), got(1), want(1);
      for (int64_t i = 0; i < size; ++i)
        want[0] += x[std::min(i + 1, size - 1)] * 3 - x[std::max<int64_t>(i - 1, 0)];
      kernel(Guarded(x).span(), got);
      ASSERT_EQ(got, want) << to_string(kind) << ", n = " << size;
    }
  }
}

TEST_P(VectorMemory, ABitmapIsReadFromAnyFirstBit) {
  auto check = [&]<class Word>(Word) {
    constexpr int width = 8 * sizeof(Word), shift = std::countr_zero(unsigned(width));
    for (int first : {0, 64, 16, 3}) {
      IRBuilder b("bitmap");
      Value n = b.size_var("n");
      Buffer words = b.input("words", dtype_of<Word>, {b.size_var("count")});
      Buffer out = b.output("out", u8, {n});
      b.for_range(first, first + n, Loop::Vectorize, [&](Value i) {
        Value word = words[i >> shift], place = cast(dtype_of<Word>, i & (width - 1));
        Value is_clear = (word & constant(dtype_of<Word>, 1) << place) == 0;
        out[i - first] = cast(u8, (word >> place & 1) != 0) + 2 * cast(u8, is_clear);
      });
      Staged kernel = compiled(b);
      for (int64_t size : extents(Loop::Vectorize)) {
        std::vector<Word> bitmap((first + size + width - 1) / width);
        for (size_t k = 0; k < bitmap.size(); ++k) bitmap[k] = Word((k + 1) * 0x9E3779B97F4A7C15);
        std::vector<uint8_t> got(size), want;
        for (int64_t i = first; i < first + size; ++i)
          want.push_back(bitmap[i / width] >> i % width & 1 ? 1 : 2);
        kernel(Guarded(bitmap).span(), got);
        ASSERT_EQ(got, want) << width << " bits a word, from " << first << ", n = " << size;
      }
    }
  };
  check(uint8_t());
  check(uint32_t());
  check(uint64_t());
}

TEST_P(VectorMemory, ASmallArrayIsReadAtEveryShift) {
  for_each_width([&]<class T>(T) {
    const Ints shifts = {-63, -17, -1, 0, 1, 5, 16, 63};
    IRBuilder b("shifts");
    Buffer X = b.input("X", dtype_of<T>, {64}), out = b.output("out", dtype_of<T>, {512});
    Buffer kept = b.allocate("kept", dtype_of<T>, {64}, Scope::Local);
    b.for_range(0, 64, Loop::Vectorize, [&](Value i) { kept[i] = X[i]; });
    std::vector<T> x = as<T>(random_ints(64, 1, 99)), got(512), want;
    for (int row = 0; row < 8; ++row) {
      b.for_range(0, 64, Loop::Vectorize, [&](Value i) {
        Value at = i + shifts[row];
        out[64 * row + i] = b.if_then_else(
            all(at >= 0, at < 64), [&]() -> Value { return kept[at]; },
            [&] { return constant(dtype_of<T>, 0); });
      });
      for (int at = shifts[row]; at < shifts[row] + 64; ++at)
        want.push_back(at >= 0 && at < 64 ? x[at] : 0);
    }
    compiled(b)(x, got);
    EXPECT_EQ(got, want);
  });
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

TEST_P(VectorMemory, AnIndexMayDifferFromTheLanesByAnExclusiveOr) {
  for_each_width([&]<class T>(T) {
    for (DType index_type : {i64, i32, u8}) {
      IRBuilder b("butterfly");
      Value first = b.scalar("first", i64), gap = b.scalar("gap", index_type);
      Value n = b.size_var("n");
      Buffer X = b.input("X", dtype_of<T>, {n}), read = b.output("read", dtype_of<T>, {n});
      Buffer written = b.output("written", dtype_of<T>, {n});
      b.for_range(first, n, Loop::Vectorize, [&](Value i) {
        Value partner = cast(index_type, i) ^ gap;
        b.if_scope(cast(i64, partner) < n, [&] {
          read[i] = X[partner];
          written[partner] = X[i] + 1;
        });
      });
      Staged kernel = compiled(b);
      for (auto [begin, count] : {std::pair(0, 128), {0, 101}, {16, 120}, {3, 128}})
        for (int flipped : {0, 1, 6, 8, 21, 64, 127}) {
          Ints numbers(count), want_read(count, 0), want_written(count, 0);
          std::iota(numbers.begin(), numbers.end(), 1);
          for (int i = begin; i < count; ++i)
            if (int partner = i ^ flipped; partner < count) {
              want_read[i] = numbers[partner];
              want_written[partner] = numbers[i] + 1;
            }
          std::vector<T> zeros(count);
          Guarded<T> x(as<T>(numbers)), got_read(zeros), got_written(zeros);
          kernel(begin, flipped, x.span(), got_read.span(), got_written.span());
          ASSERT_EQ(got_read.to_vector(), as<T>(want_read)) << begin << ", " << flipped;
          ASSERT_EQ(got_written.to_vector(), as<T>(want_written)) << begin << ", " << flipped;
        }
    }
  });
}

} // namespace
} // namespace heddle
