// The kernels of Suites/Blocks.cpp, in C.

void shuffle_sum(const float *x, float *restrict sums, int blocks) {
  for (int block = 0; block < blocks; ++block, x += 256) {
    float partial[128];
    for (int t = 0; t < 128; ++t) partial[t] = x[t] + x[t + 128];
    for (int reach = 64; reach > 0; reach /= 2)
      for (int t = 0; t < reach; ++t) partial[t] += partial[t + reach];
    sums[block] = partial[0];
  }
}

void shared_scan(const float *x, float *restrict y, int blocks) {
  for (int block = 0; block < blocks; ++block, x += 256, y += 256) {
    float sum = 0;
    for (int t = 0; t < 256; ++t) y[t] = sum += x[t];
  }
}
