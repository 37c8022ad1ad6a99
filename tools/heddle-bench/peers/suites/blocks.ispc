// The kernels of Suites/Blocks.cpp, in ISPC.

export void shuffle_sum(uniform const float x[], uniform float sums[], uniform int blocks) {
  for (uniform int block = 0; block < blocks; ++block, x += 256) {
    uniform float partial[8];
    for (uniform int warp = 0; warp < 8; ++warp) {
      float sum = 0;
      foreach (lane = 0 ... 32) sum += x[32 * warp + lane];
      partial[warp] = reduce_add(sum);
    }
    float total = 0;
    foreach (warp = 0 ... 8) total += partial[warp];
    sums[block] = reduce_add(total);
  }
}

export void shared_scan(uniform const float x[], uniform float y[], uniform int blocks) {
  for (uniform int block = 0; block < blocks; ++block, x += 256, y += 256) {
    uniform float held[2][256];
    uniform int from = 0;
    foreach (t = 0 ... 256) held[0][t] = x[t];
    for (uniform int d = 1; d < 256; d *= 2, from ^= 1) {
      foreach (t = 0 ... d) held[from ^ 1][t] = held[from][t];
      foreach (t = d ... 256) held[from ^ 1][t] = held[from][t] + held[from][t - d];
    }
    foreach (t = 0 ... 256) y[t] = held[from][t];
  }
}
