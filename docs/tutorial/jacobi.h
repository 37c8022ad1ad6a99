// Jacobi's method for the heat in a plate whose edges are held at fixed temperatures.
#pragma once

#include <heddle/heddle.h>

namespace tutorial {
using namespace heddle;

/// `plates` holds two grids, which take turns. This sets each inner cell of one to the mean of its
/// neighbours in the other, and gives the greatest change.
inline Value sweep(IRBuilder &b, const Buffer &plates, const Value &sweeps_done) {
  Value rows = plates.shape()[1], cols = plates.shape()[2];
  Value from = sweeps_done % 2, to = 1 - from;
  return b.reduce(Reduce::Max, 1, rows - 1, Loop::Parallel, [&](Value y) {
    // The term of a reduction may store, so one pass over the memory does both jobs.
    return b.reduce(Reduce::Max, 1, cols - 1, Loop::Vectorize, [&](Value x) {
      auto old = [&](int dy, int dx) { return plates(from, y + dy, x + dx); };
      Value mean = (old(-1, 0) + old(1, 0) + old(0, -1) + old(0, 1)) * 0.25;
      plates(to, y, x) = mean;
      return abs(mean - old(0, 0));
    });
  });
}

/// The whole solver. The result is in plate `sweeps % 2`.
inline Function jacobi() {
  IRBuilder b("jacobi");
  Value tolerance = b.scalar("tolerance", f32), limit = b.scalar("limit", i32);
  Buffer plates = b.output("plates", f32, {2, b.size_var("rows"), b.size_var("cols")});
  Buffer sweeps = b.output("sweeps", i32, {1});

  Var done = b.var("done", i32, 0), change = b.var("change", f32, highest(f32));
  auto goes_on = [&] { return all(change > tolerance, done < limit); };
  b.while_loop(goes_on, [&] {
    change = sweep(b, plates, done);
    done += 1;
  });
  sweeps[0] = done;
  return b.finish();
}

/// Two grids at 0 degrees, but for a top edge at 100.
inline std::vector<float> cold_plates(int64_t rows, int64_t cols) {
  std::vector<float> cells(2 * rows * cols);
  for (int64_t x = 0; x < cols; ++x) cells[x] = cells[rows * cols + x] = 100;
  return cells;
}

} // namespace tutorial
