// Image and video processing.
#include "Suite.h"

namespace heddle::bench {
namespace {

/// The sum of absolute differences in each row.
Call row_differences(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer A = b.input("A", u8, {rows, cols}), B = b.input("B", u8, {rows, cols});
  Buffer sums = b.output("sums", i32, {rows});
  b.for_range(0, rows, Loop::Parallel, [&](Value y) {
    sums[y] = b.reduce(Reduce::Sum, 0, cols, Loop::Vectorize,
                       [&](Value x) { return abs(cast(i32, A(y, x)) - cast(i32, B(y, x))); });
  });
  int h = d.shrunk(720), w = 1280;
  return {std::tuple{d.noise(u8, {h, w}), d.noise(u8, {h, w}), Data::blank(i32, {h})}, h, w};
}

Call gamma_curve(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), exponent = b.scalar("exponent", f32);
  Buffer X = b.input("X", f32, {n}), Y = b.output("Y", f32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { Y[i] = pow(X[i], exponent); });
  int count = d.shrunk(65536);
  return {std::tuple{2.2f, d.random(f32, {count}, 0.001, 1), Data::blank(f32, {count})}, count};
}

Call rgb_to_ycbcr(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer rgb = b.input("rgb", u8, {rows, cols, 3}),
         planes = b.output("planes", u8, {3, rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value y) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      Value red = cast(i32, rgb(y, x, 0)), green = cast(i32, rgb(y, x, 1)),
            blue = cast(i32, rgb(y, x, 2));
      planes(0, y, x) = cast(u8, ((66 * red + 129 * green + 25 * blue + 128) >> 8) + 16);
      planes(1, y, x) = cast(u8, ((112 * blue - 38 * red - 74 * green + 128) >> 8) + 128);
      planes(2, y, x) = cast(u8, ((112 * red - 94 * green - 18 * blue + 128) >> 8) + 128);
    });
  });
  int h = d.shrunk(270), w = 480;
  return {std::tuple{d.noise(u8, {h, w, 3}), Data::blank(u8, {3, h, w})}, h, w};
}

/// The median of 3 x 3 pixels, from the sorted triples of its rows. The edges are repeated.
Call median_filter(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer in = b.input("in", u8, {rows, cols}), out = b.output("out", u8, {rows, cols});
  auto middle = [](Value p, Value q, Value r) { return max(min(p, q), min(max(p, q), r)); };
  b.for_range(0, rows, Loop::Parallel, [&](Value y) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      Value low[3], mid[3], high[3];
      for (int k = 0; k < 3; ++k) {
        Value row = clamp(y + k - 1, 0, rows - 1);
        Value p = in(row, max(x - 1, 0)), q = in(row, x), r = in(row, min(x + 1, cols - 1));
        low[k] = min(min(p, q), r);
        mid[k] = middle(p, q, r);
        high[k] = max(max(p, q), r);
      }
      out(y, x) = middle(max(max(low[0], low[1]), low[2]), middle(mid[0], mid[1], mid[2]),
                         min(min(high[0], high[1]), high[2]));
    });
  });
  int h = d.shrunk(360), w = 500;
  return {std::tuple{d.noise(u8, {h, w}), Data::blank(u8, {h, w})}, h, w};
}

/// Rotates about the first pixel, with bilinear sampling. What comes from outside is black.
Call rotate_image(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Value cosine = b.scalar("cosine", f32), sine = b.scalar("sine", f32);
  Buffer in = b.input("in", f32, {rows, cols}), out = b.output("out", f32, {rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value y) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      Value u = cosine * x - sine * y, v = sine * x + cosine * y;
      b.if_scope(all(u >= 0, v >= 0, u < cols - 1, v < rows - 1), [&] {
         Value i = cast(i32, v), j = cast(i32, u), across = u - j, down = v - i;
         Value top = in(i, j) + across * (in(i, j + 1) - in(i, j));
         Value bottom = in(i + 1, j) + across * (in(i + 1, j + 1) - in(i + 1, j));
         out(y, x) = top + down * (bottom - top);
       }).else_scope([&] { out(y, x) = 0; });
    });
  });
  int h = d.shrunk(240), w = 320;
  // These two make every coordinate exact, so that all contenders agree on what is inside.
  return {
      std::tuple{251.f / 256, 50.f / 256, d.random(f32, {h, w}, 0, 1), Data::blank(f32, {h, w})}, h,
      w};
}

/// Halves an image with the filter 1 3 3 1 in both directions. The input has a border of one pixel.
Call downsample(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer in = b.input("in", u16, {2 * rows + 2, 2 * cols + 2}),
         out = b.output("out", u16, {rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value y) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      const int weights[] = {1, 3, 3, 1};
      Value sum = constant(u32, 32);
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j)
          sum = sum + weights[i] * weights[j] * cast(u32, in(2 * y + i, 2 * x + j));
      out(y, x) = cast(u16, sum / 64);
    });
  });
  int h = d.shrunk(240), w = 320;
  return {std::tuple{d.noise(u16, {2 * h + 2, 2 * w + 2}), Data::blank(u16, {h, w})}, h, w};
}

/// Lays one RGBA image over another. The colours are already multiplied by their alpha.
Call alpha_blend(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer front = b.input("front", u8, {n, 4}), back = b.input("back", u8, {n, 4}),
         out = b.output("out", u8, {n, 4});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Value clear = 255 - cast(u16, front(i, 3));
    for (int c = 0; c < 4; ++c)
      out(i, c) = saturating_add(front(i, c), cast(u8, (back(i, c) * clear + 127) / 255));
  });
  int count = d.shrunk(100000);
  return {std::tuple{d.noise(u8, {count, 4}), d.noise(u8, {count, 4}), Data::blank(u8, {count, 4})},
          count};
}

} // namespace

Suite images_suite() {
  return {"images",
          "image and video processing",
          {
              {"row_differences", row_differences},
              {"gamma_curve", gamma_curve},
              {"rgb_to_ycbcr", rgb_to_ycbcr},
              {"median_filter", median_filter},
              {"rotate_image", rotate_image},
              {"downsample", downsample},
              {"alpha_blend", alpha_blend},
          }};
}

} // namespace heddle::bench
