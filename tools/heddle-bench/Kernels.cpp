#include "Kernels.h"

namespace heddle::bench {

Function add() {
  IRBuilder b("add");
  Value n = b.size_var("n");
  Buffer A = b.input("A", f32, {n}), B = b.input("B", f32, {n}), C = b.output("C", f32, {n});
  b.for_range(0, n, all_lanes_and_cores, [&](Value i) { C[i] = A[i] + B[i]; });
  return b.finish();
}

Function escape_time() {
  IRBuilder b("escape_time");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Value c_re = b.scalar("c_re", f32), c_im = b.scalar("c_im", f32);
  Buffer steps = b.output("steps", i32, {rows, cols});
  Value width = cast(f32, cols);
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value col) {
      Var re = b.var("re", f32, 2 * (row / width - 1));
      Var im = b.var("im", f32, 2 * (col / width - 0.5f));
      Var n = b.var("n", i32, 0);
      auto is_near = [&] { return all(re * re + im * im < 400, n < 50); };
      b.while_loop(is_near, [&] {
        Value next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
        n += 1;
      });
      steps(row, col) = n;
    });
  });
  return b.finish();
}

Function collatz() {
  IRBuilder b("collatz");
  Value n = b.size_var("n");
  Buffer steps = b.output("steps", i32, {n});
  b.for_range(0, n, all_lanes_and_cores, [&](Value start) {
    Var term = b.var("term", i64, start);
    Var taken = b.var("taken", i32, 0);
    auto goes_on = [&] { return term > 1; };
    b.while_loop(goes_on, [&] {
      b.if_scope((term & 1) == 1, [&] { term = 3 * term + 1; }).else_scope([&] { term >>= 1; });
      taken += 1;
    });
    steps[start] = taken;
  });
  return b.finish();
}

Function binary_search() {
  IRBuilder b("binary_search");
  Value n = b.size_var("n"), m = b.size_var("m");
  Buffer sorted = b.input("sorted", f32, {n}), keys = b.input("keys", f32, {m});
  Buffer places = b.output("places", i32, {m});
  b.for_range(0, m, all_lanes_and_cores, [&](Value k) {
    Value key = keys[k];
    Var first = b.var("first", i32, 0), last = b.var("last", i32, cast(i32, n));
    auto is_open = [&] { return first < last; };
    b.while_loop(is_open, [&] {
      Value middle = first + ((last - first) >> 1);
      auto go_right = [&] { first = middle + 1; };
      b.if_scope(sorted[middle] < key, go_right).else_scope([&] { last = middle; });
    });
    places[k] = first;
  });
  return b.finish();
}

Function row_maximum() {
  IRBuilder b("row_maximum");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer A = b.input("A", f32, {rows, cols}), maxima = b.output("maxima", f32, {rows});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    auto cell = [&](Value col) { return A(row, col); };
    maxima[row] = b.reduce(Reduce::Max, 0, cols, Loop::Vectorize, cell);
  });
  return b.finish();
}

Function mapping(Value (*function)(Operand)) {
  IRBuilder b("mapping");
  Value n = b.size_var("n");
  Buffer X = b.input("X", f32, {n}), Y = b.output("Y", f32, {n});
  b.for_range(0, n, all_lanes_and_cores, [&](Value i) { Y[i] = function(X[i]); });
  return b.finish();
}

Function softmax() {
  IRBuilder b("softmax");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer X = b.input("X", f32, {rows, cols}), Y = b.output("Y", f32, {rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    Value most =
        b.reduce(Reduce::Max, 0, cols, Loop::Vectorize, [&](Value col) { return X(row, col); });
    Value sum = b.reduce(Reduce::Sum, 0, cols, Loop::Vectorize, [&](Value col) {
      Value power = exp(X(row, col) - most);
      Y(row, col) = power;
      return power;
    });
    Value scale = 1 / sum;
    b.for_range(0, cols, Loop::Vectorize, [&](Value col) { Y(row, col) *= scale; });
  });
  return b.finish();
}

Function bitonic_sort() {
  IRBuilder b("bitonic_sort");
  Value blocks = b.size_var("blocks");
  Buffer values = b.input("values", i32, {blocks, sort_threads});
  Buffer sorted = b.output("sorted", i32, {blocks, sort_threads});
  Value block = b.thread_axis(Axis::BlockX, blocks), t = b.thread_axis(Axis::ThreadX, sort_threads);
  Buffer held = b.allocate("held", i32, {sort_threads}, Scope::Shared);
  held[t] = values(block, t);
  b.for_range(1, 9, [&](Value stage) {
    b.for_range(stage - 1, -1, -1, [&](Value step) {
      Value gap = constant(i64, 1) << step;
      Value own = held[t], other = held[t ^ gap];
      Value keeps_less = ((t & gap) == 0) == ((t >> stage & 1) == 0);
      held[t] = select(keeps_less, min(own, other), max(own, other));
    });
  });
  sorted(block, t) = held[t];
  return b.finish();
}

/// As for a GPU: each of 64 blocks counts in shared memory first.
Function shared_histogram() {
  IRBuilder b("shared_histogram");
  Value n = b.size_var("n");
  Buffer bytes = b.input("bytes", u8, {n}), counts = b.output("counts", i32, {byte_values});
  b.for_range(0, byte_values, Loop::Vectorize, [&](Value bin) { counts[bin] = 0; });
  Value block = b.thread_axis(Axis::BlockX, 64), t = b.thread_axis(Axis::ThreadX, byte_values);
  Buffer own = b.allocate("own", i32, {byte_values}, Scope::Shared);
  own[t] = 0;
  b.for_range(block * byte_values + t, n, 64 * byte_values,
              [&](Value i) { b.atomic_add(own[bytes[i]], 1); });
  b.atomic_add(counts[t], own[t]);
  return b.finish();
}

Function tree_sum() {
  IRBuilder b("tree_sum");
  Value blocks = b.size_var("blocks");
  Buffer values = b.input("values", f32, {blocks, 256}), sums = b.output("sums", f32, {blocks});
  Value block = b.thread_axis(Axis::BlockX, blocks), t = b.thread_axis(Axis::ThreadX, 256);
  Buffer partial = b.allocate("partial", f32, {256}, Scope::Shared);
  partial[t] = values(block, t);
  b.for_range(0, 8, [&](Value level) {
    b.barrier();
    Value reach = constant(i64, 128) >> level;
    b.if_scope(t < reach, [&] { partial[t] += partial[t + reach]; });
  });
  b.if_scope(t == 0, [&] { sums[block] = partial[0]; });
  return b.finish();
}

Function tiled_clamp(DType type, Scope scope, int64_t tile_length, int threads) {
  IRBuilder b("clamp");
  Value n = b.size_var("n");
  Buffer X = b.input("X", type, {n}), Y = b.output("Y", type, {n});
  Value first = b.thread_axis(Axis::BlockX, ceildiv(n, tile_length)) * tile_length;
  b.thread_axis(Axis::ThreadX, threads);
  Buffer tile = b.allocate("tile", type, {tile_length}, scope);
  b.copy(X.tile({first}, {tile_length}), tile);
  b.for_each({tile_length}, [&](Value i) { tile[i] = clamp(tile[i], clamp_low, clamp_high); });
  b.copy(tile, Y.tile({first}, {tile_length}));
  return b.finish();
}

Function tiled_row_maximum() {
  IRBuilder b("tiled_row_maximum");
  Value rows = b.size_var("rows");
  Buffer A = b.input("A", f32, {rows, 4096}), maxima = b.output("maxima", f32, {rows});
  Value row = b.thread_axis(Axis::BlockX, rows);
  b.thread_axis(Axis::ThreadX, 256);
  b.reduce(Reduce::Max, A.tile({row, 0}, {1, 4096}), maxima.tile({row}, {1}), {.dim = 1});
  return b.finish();
}

Function places_below() {
  IRBuilder b("places_below");
  Value n = b.size_var("n"), limit = b.scalar("limit", f32);
  Buffer X = b.input("X", f32, {n}), places = b.output("places", i64, {n});
  Buffer count = b.output("count", i64, {1});
  count[0] = b.compact(0, n, all_lanes_and_cores, places, [&](Value i) { return X[i] < limit; });
  return b.finish();
}

Function wide_filter(const std::vector<DType> &types) {
  IRBuilder b("wide_filter");
  Value n = b.size_var("n");
  std::vector<Buffer> values, valid;
  for (DType type : types) {
    values.push_back(b.input("values", type, {n}));
    valid.push_back(b.input("valid", u64, {ceildiv(n, 64)}));
  }
  Buffer places = b.output("places", i64, {n}), count = b.output("count", i64, {1});
  count[0] = b.compact(0, n, all_lanes_and_cores, places, [&](Value i) {
    Value passes = constant(boolean, true);
    for (size_t k = 0; k < types.size(); ++k)
      passes = all(passes, (valid[k][i / 64] >> (i % 64) & 1) == 1, values[k][i] >= k);
    return passes;
  });
  return b.finish();
}

} // namespace heddle::bench
