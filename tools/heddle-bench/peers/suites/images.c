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

void rgb_to_ycbcr(const uint8_t *restrict rgb, uint8_t *restrict planes, int rows, int cols) {
  for (int y = 0; y < rows; ++y) {
#pragma omp simd
    for (int x = 0; x < cols; ++x) {
      long at = (long)y * cols + x;
      int red = rgb[3 * at], green = rgb[3 * at + 1], blue = rgb[3 * at + 2];
      planes[at] = ((66 * red + 129 * green + 25 * blue + 128) >> 8) + 16;
      planes[rows * cols + at] = ((112 * blue - 38 * red - 74 * green + 128) >> 8) + 128;
      planes[2 * rows * cols + at] = ((112 * red - 94 * green - 18 * blue + 128) >> 8) + 128;
    }
  }
}
