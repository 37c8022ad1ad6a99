// Shared buffers, the author's own barriers, and the kernels that shared memory is for.
#include "Conformance/Guarded.h"
#include "Conformance/Threads.h"

#include <numeric>

namespace heddle {
namespace {

THREAD_SUITE(SharedMemory);

TEST_P(SharedMemory, AllThreadsReadWhatAFewWrote) {
  IRBuilder b("few");
  Buffer out = b.output("out", i64, {256});
  Value t = b.thread_axis(Axis::ThreadX, 256);
  Buffer P = b.allocate("P", i64, {8}, Scope::Shared), Q = b.allocate("Q", i64, {8}, Scope::Shared);
  b.if_scope(t < 8, [&] { P[t] = t + 1, Q[t] = 10 * t; });
  out[t] = P[t % 8] + Q[7 - t % 8];
  Function function = b.finish();

  Longs got(256);
  for (int lanes : warp_sizes()) {
    got.assign(256, 0);
    Staged(function, device(), {.cpu_warp_size = lanes})(got);
    EXPECT_EQ(got, each(256, [](int64_t i) { return 71 - i % 8 * 9; })) << lanes;
  }
  if (!on_check()) return;
  EXPECT_THAT(error_of([&] { Staged(function, device(), {.insert_barriers = false})(got); }),
              AllOf(HasSubstr("race"), testing::ContainsRegex("'[PQ]'")));
}

TEST_P(SharedMemory, ALaterBufferDoesNotReuseAnEarlierOne) {
  for (bool insert_barriers : {true, false})
    for (Scope scope : {Scope::Shared, Scope::SharedDyn})
      for (DType type : {u8, i32}) {
        IRBuilder b("two");
        Buffer out = b.output("out", i64, {128});
        Value t = b.thread_axis(Axis::ThreadX, 128);
        Var sum = b.var("sum", i64, 0);
        auto add_through = [&](DType element, const Operand &value, const Value &from) {
          b.scope([&] {
            Buffer S = b.allocate("S", element, {128}, scope);
            S[t] = cast(element, value);
            if (!insert_barriers) b.barrier();
            sum += S[from];
          });
        };
        int filler = type == u8 ? 1 : 1000;
        add_through(i32, t, 127 - t);
        add_through(type, filler, type == u8 ? (t + 1) % 128 : 127 - t);
        out[t] = sum;
        Function function = b.finish();
        for (int lanes : warp_sizes()) {
          CompileOptions options{.insert_barriers = insert_barriers, .cpu_warp_size = lanes};
          Longs got(128);
          Staged(function, device(), options)(got);
          EXPECT_EQ(got, each(128, [&](int64_t i) { return 127 - i + filler; })) << lanes;
        }
      }
}

TEST_P(SharedMemory, BuffersOfOddSizesShareNoBytes) {
  expect_blocks(
      [](const Thread &me) {
        const auto &[b, t, n, S] = me;
        std::vector<Buffer> buffers;
        for (DType type : {u8, f64, i16, i8, f32}) {
          buffers.push_back(b.allocate("T", type, {n}, Scope::SharedDyn));
          buffers.back()[t] = cast(type, t % 100 + std::ssize(buffers));
        }
        Value sum = S[t];
        for (const Buffer &T : buffers) sum = sum + cast(i64, T[n - 1 - t]);
        return sum;
      },
      [](const Longs &, int64_t n) {
        return each(n, [&](int64_t t) { return t + (n - 1 - t) % 100 * 5 + 15; });
      });
}

TEST_P(SharedMemory, StaticAndDynamicTogetherMayFillTheDevicesLimit) {
  IRBuilder b("full");
  Value n = b.scalar("n", i64);
  Buffer out = b.output("out", i64, {32});
  out[0] = -2;
  Value t = b.thread_axis(Axis::ThreadX, 32);
  Buffer S = b.allocate("S", i32, {32}, Scope::Shared);
  Buffer D = b.allocate("D", i32, {n}, Scope::SharedDyn);
  S[t] = cast(i32, t);
  D[n - 1 - t] = 100;
  out[t] = S[31 - t] + D[n - 32 + t];
  Staged kernel = compiled(b);

  // Past 48 KiB, NVIDIA's driver must be asked.
  int64_t limit = on_gpu() ? Chip::of(device().target()).limits.shared_bytes : 1 << 20;
  int64_t most = limit / 4 - 32;
  for (int64_t size : Longs{32, 12255, 12256, 12257, 12287, 12288, 12289, most - 1, most}) {
    Longs got(32);
    kernel(size, got);
    EXPECT_EQ(got, each(32, [](int64_t i) { return 131 - i; })) << size;
  }
  Longs got(32, -1);
  for (int64_t size : Longs{most + 1, 262144})
    EXPECT_THAT(error_of([&] { kernel(size, got); }),
                AllOf(HasSubstr("shared memory"), HasSubstr(std::to_string(128 + 4 * size)),
                      HasSubstr(std::to_string(limit))));
  // The bytes of the last two wrap around to few.
  for (int64_t size : {int64_t(-1), int64_t(1) << 62, INT64_MAX})
    EXPECT_THAT(error_of([&] { kernel(size, got); }), HasSubstr("error: ")) << size;
  EXPECT_EQ(got, Longs(32, -1));
}

TEST_P(SharedMemory, MadeBeforeItsLaunchesServesEach) {
  IRBuilder b("twice");
  Value n = b.size_var("n");
  Buffer X = b.output("X", i64, {n});
  Buffer S = b.allocate("S", i64, {n}, Scope::SharedDyn);
  for (int shift : {1, 10})
    b.scope([&] {
      Value t = b.thread_axis(Axis::ThreadX, n);
      S[t] = X[t];
      X[t] = S[(t + shift) % n];
    });
  Longs got = each(50, std::identity());
  compiled(b)(got);
  EXPECT_EQ(got, each(50, [](int64_t i) { return (i + 11) % 50; }));
}

TEST_P(SharedMemory, MadeInADivergentLoopExistsOnceABlock) {
  expect_blocks(
      [](const Thread &me) {
        Var seen = me.b.var("seen", i64, -1);
        me.b.for_range(0, 2 + me.t % 2, [&](Value round) {
          Buffer T = me.b.allocate("T", i64, {me.n}, Scope::SharedDyn);
          me.b.if_scope(round == 0, [&] { T[me.t] = me.t * 3; }).else_scope([&] {
            seen = T[me.n - 1 - me.t] + round;
          });
        });
        return Value(seen);
      },
      [](const Longs &, int64_t n) {
        return each(n, [&](int64_t t) { return (n - 1 - t) * 3 + 1 + t % 2; });
      });
}

TEST_P(SharedMemory, ServesABlockOfAnyShape) {
  for (auto [nx, ny, nz] : {std::tuple(3, 5, 7), {1, 9, 2}, {17, 1, 3}, {1, 1, 1}, {8, 8, 16}}) {
    int64_t n = nx * ny * nz;
    IRBuilder b("box");
    Buffer X = b.output("X", i64, {n});
    Value x = b.thread_axis(Axis::ThreadX, nx), y = b.thread_axis(Axis::ThreadY, ny);
    Value z = b.thread_axis(Axis::ThreadZ, nz), t = (z * ny + y) * nx + x;
    Buffer S = b.allocate("S", i64, {nz, ny, nx}, Scope::Shared);
    Value own = X[t];
    S(z, y, x) = own;
    b.if_scope(y > 0, [&] { S(z, y, x) += S(z, y - 1, x); });
    X[t] = own * 10'000 + S(nz - 1 - z, ny - 1 - y, nx - 1 - x);
    Longs got = each(n, std::identity()), want(n);
    for (int64_t i = 0, j = n - 1; i < n; ++i, --j)
      want[i] = i * 10'000 + j + (j / nx % ny > 0 ? j - nx : 0);
    compiled(b)(got);
    EXPECT_EQ(got, want) << nx << " by " << ny << " by " << nz;
  }
}

TEST_P(SharedMemory, ATreeSum) {
  for (bool insert_barriers : {true, false})
    expect_blocks(
        [&](const Thread &me) {
          Var left = me.b.var("left", i64, me.n);
          me.b.while_loop([&] { return left > 1; },
                          [&] {
                            if (!insert_barriers) me.b.barrier();
                            Value half = (left + 1) / 2, other = me.t + half;
                            me.b.if_scope(other < left, [&] { me.S[me.t] += me.S[other]; });
                            left = half;
                          });
          if (!insert_barriers) me.b.barrier();
          return me.S[0];
        },
        [](const Longs &, int64_t n) { return Longs(n, n * (n - 1) / 2); },
        {.insert_barriers = insert_barriers});
}

TEST_P(SharedMemory, AScanInPlace) {
  expect_blocks(
      [](const Thread &me) {
        me.b.for_range(0, 64 - clz(me.n - 1), [&](Value level) {
          Value from = me.t - (constant(i64, 1) << level);
          me.b.if_scope(from >= 0, [&] { me.S[me.t] += me.S[from]; });
        });
        return me.S[me.t];
      },
      [](Longs s, int64_t) {
        std::partial_sum(s.begin(), s.end(), s.begin());
        return s;
      });
}

/// Small random numbers that end at an unreadable page.
struct Matrix {
  Matrix(int64_t rows, int64_t cols) : shape{rows, cols}, cells(random_ints(rows * cols, -9, 9)) {}
  TensorView view() const {
    return TensorView::wrap(cells.span().data(), i32, shape, Device::cpu());
  }
  int operator()(int64_t r, int64_t c) const { return cells.span()[r * shape[1] + c]; }

  Longs shape;
  Guarded<int32_t> cells;
};

TEST_P(SharedMemory, ATransposeThroughATile) {
  IRBuilder b("transpose");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer A = b.input("A", i32, {rows, cols}), B = b.output("B", i32, {cols, rows});
  Value top = b.thread_axis(Axis::BlockY, ceildiv(rows, 32)) * 32;
  Value left = b.thread_axis(Axis::BlockX, ceildiv(cols, 32)) * 32;
  Value x = b.thread_axis(Axis::ThreadX, 32), first = b.thread_axis(Axis::ThreadY, 8);
  Buffer T = b.allocate("T", i32, {32, 33}, Scope::Shared);
  b.for_range(first, 32, 8, [&](Value y) {
    b.if_scope(all(top + y < rows, left + x < cols), [&] { T(y, x) = A(top + y, left + x); });
  });
  b.for_range(first, 32, 8, [&](Value y) {
    b.if_scope(all(left + y < cols, top + x < rows), [&] { B(left + y, top + x) = T(x, y); });
  });
  Staged kernel = compiled(b);

  for (auto [m, n] : {std::pair(1, 1), {32, 64}, {45, 70}, {0, 5}}) {
    Matrix from(m, n), to(n, m);
    kernel(from.view(), to.view());
    for (int i = 0; i < m * n; ++i) ASSERT_EQ(to(i % n, i / n), from(i / n, i % n)) << i;
  }
}

TEST_P(SharedMemory, ATiledProduct) {
  constexpr int side = 8;
  IRBuilder b("product");
  Value rows = b.size_var("rows"), cols = b.size_var("cols"), depth = b.size_var("depth");
  Buffer A = b.input("A", i32, {rows, depth}), B = b.input("B", i32, {depth, cols});
  Buffer C = b.output("C", i32, {rows, cols});
  Value x = b.thread_axis(Axis::ThreadX, side), y = b.thread_axis(Axis::ThreadY, side);
  Value row = b.thread_axis(Axis::BlockY, ceildiv(rows, side)) * side + y;
  Value col = b.thread_axis(Axis::BlockX, ceildiv(cols, side)) * side + x;
  auto stage = [&](const Buffer &M, const Value &r, const Value &c) {
    Buffer T = b.allocate("T", i32, {side, side}, Scope::Shared);
    T(y, x) = b.if_then_else(
        all(r < M.shape()[0], c < M.shape()[1]), [&] { return M(r, c); }, [] { return 0; });
    return T;
  };
  Var sum = b.var("sum", i32, 0);
  b.for_range(0, depth, side, [&](Value start) {
    Buffer L = stage(A, row, start + x), R = stage(B, start + y, col);
    b.for_range(0, side, [&](Value k) { sum += L(y, k) * R(k, x); });
  });
  b.if_scope(all(row < rows, col < cols), [&] { C(row, col) = sum; });
  Staged kernel = compiled(b);

  for (auto [m, n, k] : {std::tuple(1, 1, 1), {16, 8, 24}, {19, 21, 13}, {3, 4, 0}}) {
    Matrix left(m, k), right(k, n), got(m, n);
    kernel(left.view(), right.view(), got.view());
    for (int i = 0; i < m * n; ++i) {
      int want = 0;
      for (int j = 0; j < k; ++j) want += left(i / n, j) * right(j, i % n);
      ASSERT_EQ(got(i / n, i % n), want) << i;
    }
  }
}

} // namespace
} // namespace heddle
