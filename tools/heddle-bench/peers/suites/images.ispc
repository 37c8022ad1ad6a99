// The kernels of Suites/Images.cpp, in ISPC.

export void row_differences(uniform const uint8 a[], uniform const uint8 b[], uniform int32 sums[],
                            uniform int rows, uniform int cols) {
  for (uniform int y = 0; y < rows; ++y) {
    int32 sum = 0;
    foreach (x = 0 ... cols) sum += abs((int32)a[y * cols + x] - (int32)b[y * cols + x]);
    sums[y] = (uniform int32)reduce_add(sum);
  }
}

export void gamma_curve(uniform float exponent, uniform const float x[], uniform float y[],
                        uniform int n) {
  foreach (i = 0 ... n) y[i] = pow(x[i], exponent);
}
