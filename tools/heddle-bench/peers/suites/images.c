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

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
static int middle(int p, int q, int r) { return max(min(p, q), min(max(p, q), r)); }

void median_filter(const uint8_t *restrict in, uint8_t *restrict out, int rows, int cols) {
  for (int y = 0; y < rows; ++y) {
#pragma omp simd
    for (int x = 0; x < cols; ++x) {
      uint8_t low[3], mid[3], high[3];
      for (int k = 0; k < 3; ++k) {
        const uint8_t *row = in + min(max(y + k - 1, 0), rows - 1) * cols;
        uint8_t p = row[max(x - 1, 0)], q = row[x], r = row[min(x + 1, cols - 1)];
        low[k] = min(min(p, q), r);
        mid[k] = middle(p, q, r);
        high[k] = max(max(p, q), r);
      }
      out[y * cols + x] = middle(max(max(low[0], low[1]), low[2]), middle(mid[0], mid[1], mid[2]),
                                 min(min(high[0], high[1]), high[2]));
    }
  }
}

void rotate_image(float cosine, float sine, const float *restrict in, float *restrict out, int rows,
                  int cols) {
  for (int y = 0; y < rows; ++y) {
#pragma omp simd
    for (int x = 0; x < cols; ++x) {
      float u = cosine * x - sine * y, v = sine * x + cosine * y, pixel = 0;
      if (u >= 0 && v >= 0 && u < cols - 1 && v < rows - 1) {
        int i = v, j = u, at = i * cols + j;
        float across = u - j, down = v - i;
        float top = in[at] + across * (in[at + 1] - in[at]);
        float bottom = in[at + cols] + across * (in[at + cols + 1] - in[at + cols]);
        pixel = top + down * (bottom - top);
      }
      out[y * cols + x] = pixel;
    }
  }
}

void downsample(const uint16_t *restrict in, uint16_t *restrict out, int rows, int cols) {
  static const uint32_t weights[] = {1, 3, 3, 1};
  for (long y = 0; y < rows; ++y) {
#pragma omp simd
    for (long x = 0; x < cols; ++x) {
      uint32_t sum = 32;
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j)
          sum += weights[i] * weights[j] * in[(2 * y + i) * (2 * cols + 2) + 2 * x + j];
      out[y * cols + x] = sum / 64;
    }
  }
}

void alpha_blend(const uint8_t *restrict front, const uint8_t *restrict back, uint8_t *restrict out,
                 int n) {
#pragma omp simd
  for (long i = 0; i < n; ++i) {
    uint16_t clear = 255 - front[4 * i + 3];
    for (int c = 0; c < 4; ++c) {
      uint8_t behind = (uint16_t)(back[4 * i + c] * clear + 127) / 255;
      out[4 * i + c] = min(front[4 * i + c] + behind, 255);
    }
  }
}
