// Loop shapes that test a vectoriser.
#include "Suite.h"

namespace heddle::bench {
namespace {

Call record_product(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer X = b.input("X", f32, {rows, cols, 2}), Y = b.output("Y", f32, {rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    b.for_range(0, cols, Loop::Vectorize,
                [&](Value i) { Y(row, i) = X(row, i, 0) * X(row, i, 1); });
  });
  int r = d.shrunk(2048), c = 48;
  return {std::tuple{d.random(f32, {r, c, 2}), Data::blank(f32, {r, c})}, r, c};
}

/// A first-order filter down each column. Each step loads what the step before it stored.
Call short_recurrence(IRBuilder &b, Data &d) {
  constexpr int steps = 8;
  Value n = b.size_var("n");
  Buffer X = b.input("X", f32, {steps, n}), Y = b.output("Y", f32, {steps, n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Y(0, i) = X(0, i);
    b.for_range(1, steps, [&](Value k) { Y(k, i) = 0.75f * Y(k - 1, i) + X(k, i); });
  });
  int count = d.shrunk(10000);
  return {std::tuple{d.random(f32, {steps, count}), Data::blank(f32, {steps, count})}, count};
}

Call branchy_update(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer C = b.input("C", f64, {n}), D = b.input("D", f64, {n});
  Buffer X = b.output("X", f64, {n}), Y = b.output("Y", f64, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    b.if_scope(C[i] < 0, [&] { X[i] += C[i] * D[i]; }).else_scope([&] {
      Y[i] += D[i] * D[i];
      b.if_scope(D[i] > C[i], [&] { X[i] = Y[i] - C[i]; });
    });
  });
  int count = d.shrunk(32000);
  return {std::tuple{d.random(f64, {count}), d.random(f64, {count}), d.random(f64, {count}),
                     d.random(f64, {count})},
          count};
}

/// One operand runs backwards, and the other has a stride that only the call knows, as in BLAS.
Call reverse_and_stride(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), length = b.size_var("length"), stride = b.scalar("stride", i32);
  Buffer A = b.input("A", f32, {n}), B = b.input("B", f32, {length}), Y = b.output("Y", f32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize,
              [&](Value i) { Y[i] = A[n - 1 - i] * B[i * stride]; });
  int count = d.shrunk(50000);
  return {std::tuple{1, d.random(f32, {count}), d.random(f32, {count}), Data::blank(f32, {count})},
          count};
}

/// A filter of finite impulse response, with 15 bits of fraction in its taps.
Call fir_filter(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), m = b.size_var("m");
  Buffer X = b.input("X", i16, {n + m - 1}), taps = b.input("taps", i16, {m}),
         Y = b.output("Y", i16, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Value sum = b.reduce(Reduce::Sum, 0, m, Loop::Serial,
                         [&](Value k) { return cast(i32, X[i + k]) * taps[k]; });
    Y[i] = saturating_cast(i16, sum >> 15);
  });
  int count = d.shrunk(24000), width = 32;
  return {std::tuple{d.noise(i16, {count + width - 1}), d.random(i16, {width}, -2000, 2000),
                     Data::blank(i16, {count})},
          count, width};
}

/// Enciphers blocks of two words with XTEA.
Call xtea(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer key = b.input("key", u32, {4}), in = b.input("in", u32, {n, 2}),
         out = b.output("out", u32, {n, 2});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Var left = b.var("left", u32, in(i, 0)), right = b.var("right", u32, in(i, 1)),
        sum = b.var("sum", u32, 0);
    b.for_range(0, 32, [&](Value) {
      left += ((right << 4 ^ right >> 5) + right) ^ (sum + key[sum & 3]);
      sum += 0x9e3779b9;
      right += ((left << 4 ^ left >> 5) + left) ^ (sum + key[sum >> 11 & 3]);
    });
    out(i, 0) = left;
    out(i, 1) = right;
  });
  int count = d.shrunk(8192);
  return {std::tuple{d.noise(u32, {4}), d.noise(u32, {count, 2}), Data::blank(u32, {count, 2})},
          count};
}

/// The Levenshtein distance from a query to each word of 16 letters, with one row of the table.
Call edit_distance(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), m = b.size_var("m");
  Buffer words = b.input("words", u8, {n, 16}), query = b.input("query", u8, {m});
  Buffer distances = b.output("distances", i32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value w) {
    Buffer row = b.allocate("row", i32, {17}, Scope::Local);
    b.for_range(0, 17, [&](Value j) { row[j] = cast(i32, j); });
    b.for_range(0, m, [&](Value i) {
      Var corner = b.var("corner", i32, row[0]);
      row[0] = cast(i32, i + 1);
      b.for_range(0, 16, [&](Value j) {
        Value above = row[j + 1], replaced = corner + cast(i32, words(w, j) != query[i]);
        row[j + 1] = min(min(above, row[j]) + 1, replaced);
        corner = above;
      });
    });
    distances[w] = row[16];
  });
  int count = d.shrunk(2048), length = 12;
  return {std::tuple{d.random(u8, {count, 16}, 0, 4), d.random(u8, {length}, 0, 4),
                     Data::blank(i32, {count})},
          count, length};
}

} // namespace

Suite loops_suite() {
  return {"loops",
          "loop shapes that test a vectoriser",
          {
              {"record_product", record_product},
              {"short_recurrence", short_recurrence},
              {"branchy_update", branchy_update},
              {"reverse_and_stride", reverse_and_stride},
              {"fir_filter", fir_filter},
              {"xtea", xtea},
              {"edit_distance", edit_distance},
          }};
}

} // namespace heddle::bench
