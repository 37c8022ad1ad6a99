// The kernels of Suites/Blocks.cpp, in C.

// Adds in the order of the shuffles.
static inline float halve(float *values, int count) {
  for (int reach = count / 2; reach > 0; reach /= 2)
    for (int t = 0; t < reach; ++t) values[t] += values[t + reach];
  return values[0];
}

void shuffle_sum(const float *x, float *restrict sums, int blocks) {
  for (int block = 0; block < blocks; ++block, x += 256) {
    float partial[8];
    for (int warp = 0; warp < 8; ++warp) {
      float lanes[16];
      for (int t = 0; t < 16; ++t) lanes[t] = x[32 * warp + t] + x[32 * warp + t + 16];
      partial[warp] = halve(lanes, 16);
    }
    sums[block] = halve(partial, 8);
  }
}

void shared_scan(const float *x, float *restrict y, int blocks) {
  for (int block = 0; block < blocks; ++block, x += 256, y += 256) {
    float sum = 0;
    for (int t = 0; t < 256; ++t) y[t] = sum += x[t];
  }
}
