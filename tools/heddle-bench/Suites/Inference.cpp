// Neural networks, mostly quantised.
#include "Suite.h"

#include <cmath>

namespace heddle::bench {
namespace {

/// Decodes 4-bit codes, one in each byte, through a table of 16 levels.
Call small_table(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer codes = b.input("codes", u8, {n}), Y = b.output("Y", f32, {n});
  Buffer levels = b.table("levels", std::vector<float>{-100, -72, -53, -39, -28, -18, -9, 0, 8, 16,
                                                       25, 34, 44, 56, 73, 100});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize,
              [&](Value i) { Y[i] = levels[codes[i] & 15]; });
  int count = d.shrunk(131072);
  return {std::tuple{d.noise(u8, {count}), Data::blank(f32, {count})}, count};
}

Call dequantize(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer Q = b.input("Q", i8, {n}), scales = b.input("scales", f32, {ceildiv(n, 32)});
  Buffer Y = b.output("Y", f32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize,
              [&](Value k) { Y[k] = Q[k] * scales[k / 32]; });
  int count = d.shrunk(131072);
  return {std::tuple{d.noise(i8, {count}), d.random(f32, {ceildiv(count, 32)}),
                     Data::blank(f32, {count})},
          count};
}

/// A matrix of integer weights times a vector, summed in i32.
Call integer_dots(IRBuilder &b, Data &d, DType activation, DType weight, double low, double high) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer X = b.input("X", activation, {cols}), W = b.input("W", weight, {rows, cols});
  Buffer Y = b.output("Y", i32, {rows});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    Y[row] = b.reduce(Reduce::Sum, 0, cols, Loop::Vectorize,
                      [&](Value k) { return cast(i32, X[k]) * cast(i32, W(row, k)); });
  });
  int r = d.shrunk(512), c = 1024;
  return {std::tuple{d.random(activation, {c}, 0, high - low), d.random(weight, {r, c}, low, high),
                     Data::blank(i32, {r})},
          r, c};
}

Call dot_u8_i8(IRBuilder &b, Data &d) { return integer_dots(b, d, u8, i8, -128, 128); }

Call dot_i16(IRBuilder &b, Data &d) { return integer_dots(b, d, i16, i16, -1000, 1000); }

/// Adds a residual, and divides each row by its root mean square.
Call rms_norm(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer X = b.input("X", f32, {rows, cols}), R = b.input("R", f32, {rows, cols});
  Buffer gains = b.input("gains", f32, {cols}), Y = b.output("Y", f32, {rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    Value squares = b.reduce(Reduce::Sum, 0, cols, Loop::Vectorize, [&](Value k) {
      Value sum = X(row, k) + R(row, k);
      Y(row, k) = sum;
      return sum * sum;
    });
    Value scale = 1 / sqrt(squares / cols + 1e-5f);
    b.for_range(0, cols, Loop::Vectorize, [&](Value k) { Y(row, k) *= scale * gains[k]; });
  });
  int r = d.shrunk(64), c = 1536;
  return {std::tuple{d.random(f32, {r, c}), d.random(f32, {r, c}), d.random(f32, {c}),
                     Data::blank(f32, {r, c})},
          r, c};
}

/// A matrix of 4-bit weights times a vector. A block of 32 has one scale, and its byte k holds the
/// weights k and k + 16.
Call q4_product(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), blocks = b.size_var("blocks");
  Buffer W = b.input("W", u8, {rows, blocks, 16}), scales = b.input("scales", f16, {rows, blocks});
  Buffer X = b.input("X", f32, {blocks, 32}), Y = b.output("Y", f32, {rows});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    Y[row] = b.reduce(Reduce::Sum, 0, blocks, Loop::Serial, [&](Value block) {
      Value sum = b.reduce(Reduce::Sum, 0, 16, Loop::Vectorize, [&](Value k) {
        Value pair = cast(i32, W(row, block, k));
        return ((pair & 15) - 8) * X(block, k) + ((pair >> 4) - 8) * X(block, k + 16);
      });
      return sum * scales(row, block);
    });
  });
  int r = d.shrunk(256), c = 64;
  return {std::tuple{d.noise(u8, {r, c, 16}), d.random(f16, {r, c}), d.random(f32, {c, 32}),
                     Data::blank(f32, {r})},
          r, c};
}

/// Rotates each adjacent pair of a head in place, by an angle that the token's position selects.
Call rotary_embedding(IRBuilder &b, Data &d) {
  Value tokens = b.size_var("tokens"), heads = b.size_var("heads"), context = b.size_var("context");
  Buffer positions = b.input("positions", i32, {tokens});
  Buffer cosines = b.input("cosines", f32, {context, 32}),
         sines = b.input("sines", f32, {context, 32});
  Buffer Q = b.output("Q", f32, {tokens, heads, 64});
  b.for_range(0, tokens, Loop::Parallel, [&](Value t) {
    b.for_range(0, heads, [&](Value h) {
      b.for_range(0, 32, Loop::Vectorize, [&](Value k) {
        Value c = cosines(positions[t], k), s = sines(positions[t], k);
        Value even = Q(t, h, 2 * k), odd = Q(t, h, 2 * k + 1);
        Q(t, h, 2 * k) = even * c - odd * s;
        Q(t, h, 2 * k + 1) = even * s + odd * c;
      });
    });
  });
  int count = d.shrunk(128), width = 12, longest = 512;
  auto angle = [](int i) {
    int position = i / 32;
    return position * std::pow(10000, i % 32 / -32.0);
  };
  return {std::tuple{d.random(i32, {count}, 0, longest),
                     Data::tabulate(f32, {longest, 32}, [&](int i) { return std::cos(angle(i)); }),
                     Data::tabulate(f32, {longest, 32}, [&](int i) { return std::sin(angle(i)); }),
                     d.random(f32, {count, width, 64})},
          count, width};
}

/// The attention of one new token to a cache of keys and values.
Call decode_attention(IRBuilder &b, Data &d) {
  Value heads = b.size_var("heads"), tokens = b.size_var("tokens");
  Buffer Q = b.input("Q", f32, {heads, 64}), K = b.input("K", f16, {heads, tokens, 64});
  Buffer V = b.input("V", f16, {heads, tokens, 64});
  Buffer S = b.output("S", f32, {heads, tokens}), Y = b.output("Y", f32, {heads, 64});
  b.for_range(0, heads, Loop::Parallel, [&](Value h) {
    b.for_range(0, tokens, [&](Value t) {
      S(h, t) = 0.125f * b.reduce(Reduce::Sum, 0, 64, Loop::Vectorize,
                                  [&](Value k) { return Q(h, k) * K(h, t, k); });
    });
    Value peak =
        b.reduce(Reduce::Max, 0, tokens, Loop::Vectorize, [&](Value t) { return S(h, t); });
    Value total = b.reduce(Reduce::Sum, 0, tokens, Loop::Vectorize, [&](Value t) {
      Value weight = exp(S(h, t) - peak);
      S(h, t) = weight;
      return weight;
    });
    b.for_range(0, 64, Loop::Vectorize, [&](Value k) { Y(h, k) = 0; });
    b.for_range(0, tokens, [&](Value t) {
      Value share = S(h, t) / total;
      b.for_range(0, 64, Loop::Vectorize, [&](Value k) { Y(h, k) += share * V(h, t, k); });
    });
  });
  int width = 8, cached = d.shrunk(500);
  return {std::tuple{d.random(f32, {width, 64}), d.random(f16, {width, cached, 64}),
                     d.random(f16, {width, cached, 64}), Data::blank(f32, {width, cached}),
                     Data::blank(f32, {width, 64})},
          width, cached};
}

Call quantize_blocks(IRBuilder &b, Data &d) {
  Value blocks = b.size_var("blocks");
  Buffer X = b.input("X", f32, {blocks, 32}), Q = b.output("Q", i8, {blocks, 32});
  Buffer scales = b.output("scales", f32, {blocks});
  b.for_range(0, blocks, Loop::Parallel, [&](Value block) {
    Value peak =
        b.reduce(Reduce::Max, 0, 32, Loop::Vectorize, [&](Value k) { return abs(X(block, k)); });
    Value factor = select(peak > 0, 127 / peak, 0);
    scales[block] = peak / 127;
    b.for_range(0, 32, Loop::Vectorize,
                [&](Value k) { Q(block, k) = cast(i8, round(X(block, k) * factor)); });
  });
  int count = d.shrunk(4096);
  return {std::tuple{d.random(f32, {count, 32}), Data::blank(i8, {count, 32}),
                     Data::blank(f32, {count})},
          count};
}

} // namespace

Suite inference_suite() {
  return {"inference",
          "neural networks, mostly quantised",
          {
              {"small_table", small_table},
              {"dequantize", dequantize},
              {"dot_u8_i8", dot_u8_i8},
              {"dot_i16", dot_i16},
              {"rms_norm", rms_norm},
              {"q4_product", q4_product},
              {"rotary_embedding", rotary_embedding},
              {"decode_attention", decode_attention, 1e-4},
              {"quantize_blocks", quantize_blocks},
          }};
}

} // namespace heddle::bench
