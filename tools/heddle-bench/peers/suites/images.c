// The kernels of Suites/Images.cpp, in C.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void row_differences(const uint8_t *restrict a, const uint8_t *restrict b, int32_t *restrict sums,
                     int rows, int cols) {
  for (int y = 0; y < rows; ++y) {
    int32_t sum = 0;
    for (int x = 0; x < cols; ++x) sum += abs(a[y * cols + x] - b[y * cols + x]);
    sums[y] = sum;
  }
}

void gamma_curve(float exponent, const float *restrict x, float *restrict y, int n) {
  for (int i = 0; i < n; ++i) y[i] = powf(x[i], exponent);
}
