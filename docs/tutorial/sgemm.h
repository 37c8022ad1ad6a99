// C = A B, in blocks of C that stay in registers.
#pragma once

#include <heddle/heddle.h>

namespace tutorial {
using namespace heddle;

struct Block {
  int rows, cols;
};

/// As many sums as leave a few registers free: 24 vectors of AVX-512's 32, or 12 of 16.
inline Block block_for(const Target &target) {
  int lanes = target.vector_lanes(f32);
  if (lanes == 1) return {6, 32}; // On a GPU, a column is a thread's.
  return {6, lanes == 16 ? 64 : 2 * lanes};
}

inline Function sgemm(Block block) {
  IRBuilder b("sgemm");
  Value rows = b.size_var("rows"), cols = b.size_var("cols"), depth = b.size_var("depth");
  Buffer A = b.input("A", f32, {rows, depth}), B = b.input("B", f32, {depth, cols});
  Buffer C = b.output("C", f32, {rows, cols});

  // Copy B into panels as wide as a block, so that a block reads consecutive memory.
  Value count = ceildiv(cols, block.cols);
  Buffer panels = b.allocate("panels", f32, {count, depth, block.cols}, Scope::Global);
  b.for_range(0, depth, Loop::Parallel, [&](Value k) {
    b.for_range(0, count, Loop::Parallel, [&](Value panel) {
      b.for_range(0, block.cols, Loop::Vectorize, [&](Value j) {
        Value col = panel * block.cols + j;
        panels(panel, k, j) =
            b.if_then_else(col < cols, [&] { return B(k, col); }, [] { return 0; });
      });
    });
  });

  b.for_range(0, count, Loop::Parallel, [&](Value panel) {
    b.for_range(0, rows, block.rows, Loop::Parallel, [&](Value top) {
      // A lane takes one column of the block, with a variable for each row.
      b.for_range(0, block.cols, Loop::Vectorize, [&](Value j) {
        std::vector<Var> sums;
        sums.reserve(block.rows);
        for (int i = 0; i < block.rows; ++i) sums.push_back(b.var("sum", f32, 0));

        // Rows past the end repeat the last one, which keeps tests out of this loop.
        b.for_range(0, depth, [&](Value k) {
          Value right = panels(panel, k, j);
          for (int i = 0; i < block.rows; ++i) sums[i] += A(min(top + i, rows - 1), k) * right;
        });

        Value col = panel * block.cols + j;
        for (int i = 0; i < block.rows; ++i)
          b.if_scope(all(top + i < rows, col < cols), [&] { C(top + i, col) = sums[i]; });
      });
    });
  });
  return b.finish();
}

} // namespace tutorial
