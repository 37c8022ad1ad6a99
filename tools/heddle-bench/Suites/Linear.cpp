// Linear algebra and transforms.
#include "Suite.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace heddle::bench {
namespace {

Call transpose(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer A = b.input("A", f32, {rows, cols}), T = b.output("T", f32, {cols, rows});
  b.for_range(0, cols, Loop::Parallel, [&](Value j) {
    b.for_range(0, rows, Loop::Vectorize, [&](Value i) { T(j, i) = A(i, j); });
  });
  int r = d.shrunk(400), c = 300;
  return {std::tuple{d.random(f32, {r, c}), Data::blank(f32, {c, r})}, r, c};
}

/// A matrix in compressed sparse rows, times a vector.
Call csr_product(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols"), entries = b.size_var("entries");
  Buffer starts = b.input("starts", i32, {rows + 1}), columns = b.input("columns", i32, {entries});
  Buffer values = b.input("values", f32, {entries});
  Buffer X = b.input("X", f32, {cols}), Y = b.output("Y", f32, {rows});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    Y[row] = b.reduce(Reduce::Sum, starts[row], starts[row + 1], Loop::Vectorize,
                      [&](Value k) { return values[k] * X[columns[k]]; });
  });
  int r = d.shrunk(4096), c = 4096, total = 0;
  Tensor offsets =
      Data::tabulate(i32, {r + 1}, [&](int i) { return total += i ? 4 + d.below(32) : 0; });
  return {std::tuple{offsets, d.random(i32, {total}, 0, c), d.random(f32, {total}),
                     d.random(f32, {c}), Data::blank(f32, {r})},
          r, c};
}

Call matrix_product(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols"), depth = b.size_var("depth");
  Buffer A = b.input("A", f32, {rows, depth}), B = b.input("B", f32, {depth, cols});
  Buffer C = b.output("C", f32, {rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value i) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value j) {
      C(i, j) =
          b.reduce(Reduce::Sum, 0, depth, Loop::Serial, [&](Value k) { return A(i, k) * B(k, j); });
    });
  });
  int m = d.shrunk(96), n = 160, k = 120;
  return {std::tuple{d.random(f32, {m, k}), d.random(f32, {k, n}), Data::blank(f32, {m, n})}, m, n,
          k};
}

/// Radix-2 Cooley-Tukey on interleaved complex numbers. The twiddle factors of the stage that joins
/// runs of length `half` start at W(half).
Call fft(IRBuilder &b, Data &d) {
  Value batch = b.size_var("batch"), n = b.size_var("n");
  Buffer X = b.input("X", f32, {batch, n, 2}), reversed = b.input("reversed", i32, {n});
  Buffer W = b.input("W", f32, {n, 2}), Y = b.output("Y", f32, {batch, n, 2});
  b.for_range(0, batch, Loop::Parallel, [&](Value t) {
    b.for_range(0, n, Loop::Vectorize, [&](Value i) {
      for (int part : {0, 1}) Y(t, i, part) = X(t, reversed[i], part);
    });
    b.for_range(0, ctz(n), [&](Value stage) {
      Value half = constant(i64, 1) << stage;
      b.for_range(0, n, 2 * half, [&](Value first) {
        b.for_range(0, half, Loop::Vectorize, [&](Value k) {
          Value p = first + k, q = p + half, w_re = W(half + k, 0), w_im = W(half + k, 1);
          Value p_re = Y(t, p, 0), p_im = Y(t, p, 1), q_re = Y(t, q, 0), q_im = Y(t, q, 1);
          Value re = q_re * w_re - q_im * w_im, im = q_re * w_im + q_im * w_re;
          Y(t, p, 0) = p_re + re;
          Y(t, p, 1) = p_im + im;
          Y(t, q, 0) = p_re - re;
          Y(t, q, 1) = p_im - im;
        });
      });
    });
  });
  int count = d.shrunk(16), length = 1024;
  Tensor order = Data::tabulate(i32, {length}, [&](int i) {
    int mirrored = 0;
    for (int bit = 1; bit < length; bit *= 2) mirrored = 2 * mirrored + ((i & bit) != 0);
    return mirrored;
  });
  Tensor twiddles = Data::tabulate(f32, {length, 2}, [](int i) {
    unsigned at = std::max(i / 2, 1), half = std::bit_floor(at);
    double angle = -std::numbers::pi * (at - half) / half;
    return i % 2 ? std::sin(angle) : std::cos(angle);
  });
  return {std::tuple{d.random(f32, {count, length, 2}), order, twiddles,
                     Data::blank(f32, {count, length, 2})},
          count, length};
}

/// Q = A P and S = A^T R in one pass over A, as in the biconjugate gradient method.
Call bicg(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer A = b.input("A", f32, {rows, cols}), P = b.input("P", f32, {cols}),
         R = b.input("R", f32, {rows});
  Buffer Q = b.output("Q", f32, {rows}), S = b.output("S", f32, {cols});
  b.for_range(0, cols, Loop::Vectorize, [&](Value j) { S[j] = 0; });
  b.for_range(0, rows, [&](Value i) {
    Q[i] = b.reduce(Reduce::Sum, 0, cols, Loop::Vectorize, [&](Value j) {
      S[j] += R[i] * A(i, j);
      return A(i, j) * P[j];
    });
  });
  int r = d.shrunk(400), c = 500;
  return {std::tuple{d.random(f32, {r, c}), d.random(f32, {c}), d.random(f32, {r}),
                     Data::blank(f32, {r}), Data::blank(f32, {c})},
          r, c};
}

/// The lower triangle of L, where A = L L^T, column by column.
Call cholesky(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer A = b.input("A", f32, {n, n}), L = b.output("L", f32, {n, n});
  b.for_range(0, n, [&](Value j) {
    auto rest = [&](Value i) {
      return A(i, j) - b.reduce(Reduce::Sum, 0, j, Loop::Vectorize,
                                [&](Value k) { return L(i, k) * L(j, k); });
    };
    Value pivot = sqrt(rest(j));
    L(j, j) = pivot;
    b.for_range(j + 1, n, [&](Value i) { L(i, j) = rest(i) / pivot; });
  });
  int side = d.shrunk(160);
  auto entry = [&](int i) { return i % (side + 1) ? d.between(-1, 1) : side; };
  return {std::tuple{Data::tabulate(f32, {side, side}, entry), Data::blank(f32, {side, side})},
          side};
}

/// The Thomas algorithm, for one system in each column. The off-diagonals are equal.
Call tridiagonal(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), count = b.size_var("count");
  Buffer off = b.input("off", f64, {n, count}), diagonal = b.input("diagonal", f64, {n, count});
  Buffer R = b.input("R", f64, {n, count});
  Buffer C = b.output("C", f64, {n, count}), X = b.output("X", f64, {n, count});
  b.for_range(0, count, Loop::Parallel | Loop::Vectorize, [&](Value s) {
    C(0, s) = off(0, s) / diagonal(0, s);
    X(0, s) = R(0, s) / diagonal(0, s);
    b.for_range(1, n, [&](Value i) {
      Value inverse = 1 / (diagonal(i, s) - off(i - 1, s) * C(i - 1, s));
      C(i, s) = off(i, s) * inverse;
      X(i, s) = (R(i, s) - off(i - 1, s) * X(i - 1, s)) * inverse;
    });
    b.for_range(n - 2, -1, -1, [&](Value i) { X(i, s) -= C(i, s) * X(i + 1, s); });
  });
  int length = 50, systems = d.shrunk(600);
  Data::Shape shape = {length, systems};
  return {std::tuple{d.random(f64, shape), d.random(f64, shape, 3, 4), d.random(f64, shape),
                     Data::blank(f64, shape), Data::blank(f64, shape)},
          length, systems};
}

Call covariance(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer X = b.input("X", f64, {rows, cols}), means = b.output("means", f64, {cols});
  Buffer C = b.output("C", f64, {cols, cols});
  b.for_range(0, cols, Loop::Vectorize, [&](Value j) {
    means[j] =
        b.reduce(Reduce::Sum, 0, rows, Loop::Serial, [&](Value k) { return X(k, j); }) / rows;
  });
  b.for_range(0, cols, Loop::Parallel, [&](Value i) {
    b.for_range(i, cols, Loop::Vectorize, [&](Value j) {
      Value sum = b.reduce(Reduce::Sum, 0, rows, Loop::Serial,
                           [&](Value k) { return (X(k, i) - means[i]) * (X(k, j) - means[j]); });
      Value entry = sum / (rows - 1);
      C(i, j) = entry;
      C(j, i) = entry;
    });
  });
  int r = 1 + d.shrunk(199), c = 100;
  return {std::tuple{d.random(f64, {r, c}), Data::blank(f64, {c}), Data::blank(f64, {c, c})}, r, c};
}

Call transform_points(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer M = b.input("M", f32, {4, 4}), P = b.input("P", f32, {n, 3}),
         Q = b.output("Q", f32, {n, 3});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    auto row = [&](int r) {
      return M(r, 0) * P(i, 0) + M(r, 1) * P(i, 1) + M(r, 2) * P(i, 2) + M(r, 3);
    };
    Value scale = 1 / row(3);
    for (int axis = 0; axis < 3; ++axis) Q(i, axis) = row(axis) * scale;
  });
  int count = d.shrunk(30000);
  Tensor matrix =
      Data::tabulate(f32, {4, 4}, [&](int i) { return i == 15 ? 5 : d.between(-1, 1); });
  return {std::tuple{matrix, d.random(f32, {count, 3}), Data::blank(f32, {count, 3})}, count};
}

} // namespace

Suite linear_suite() {
  return {"linear",
          "linear algebra and transforms",
          {
              {"transpose", transpose},
              {"csr_product", csr_product},
              {"matrix_product", matrix_product},
              {"fft", fft},
              {"bicg", bicg},
              {"cholesky", cholesky},
              {"tridiagonal", tridiagonal},
              {"covariance", covariance},
              {"transform_points", transform_points},
          }};
}

} // namespace heddle::bench
