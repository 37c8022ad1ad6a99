// The kernels of Suites/Loops.cpp, in C.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void record_product(const float *restrict x, float *restrict y, int rows, int cols) {
  for (int row = 0; row < rows; ++row, x += 2 * cols, y += cols)
    for (int i = 0; i < cols; ++i) y[i] = x[2 * i] * x[2 * i + 1];
}

void short_recurrence(const float *restrict x, float *restrict y, int n) {
#pragma omp simd
  for (int i = 0; i < n; ++i) {
    y[i] = x[i];
    for (int k = 1; k < 8; ++k) y[k * n + i] = 0.75f * y[(k - 1) * n + i] + x[k * n + i];
  }
}

void branchy_update(const double *restrict c, const double *restrict d, double *restrict x,
                    double *restrict y, int n) {
#pragma omp simd
  for (int i = 0; i < n; ++i)
    if (c[i] < 0) {
      x[i] += c[i] * d[i];
    } else {
      y[i] += d[i] * d[i];
      if (d[i] > c[i]) x[i] = y[i] - c[i];
    }
}

void reverse_and_stride(int32_t stride, const float *restrict a, const float *restrict b,
                        float *restrict y, int n) {
  for (int i = 0; i < n; ++i) y[i] = a[n - 1 - i] * b[i * stride];
}

void fir_filter(const int16_t *restrict x, const int16_t *restrict taps, int16_t *restrict y, int n,
                int m) {
  for (int i = 0; i < n; ++i) {
    int32_t sum = 0;
    for (int k = 0; k < m; ++k) sum += x[i + k] * taps[k];
    sum >>= 15;
    y[i] = sum < INT16_MIN ? INT16_MIN : sum > INT16_MAX ? INT16_MAX : sum;
  }
}

void xtea(const uint32_t *restrict key, const uint32_t *restrict in, uint32_t *restrict out,
          int n) {
#pragma omp simd
  for (long i = 0; i < n; ++i) {
    uint32_t left = in[2 * i], right = in[2 * i + 1], sum = 0;
#pragma unroll
    for (int cycle = 0; cycle < 32; ++cycle) {
      left += ((right << 4 ^ right >> 5) + right) ^ (sum + key[sum & 3]);
      sum += 0x9e3779b9;
      right += ((left << 4 ^ left >> 5) + left) ^ (sum + key[sum >> 11 & 3]);
    }
    out[2 * i] = left;
    out[2 * i + 1] = right;
  }
}

static int32_t min(int32_t a, int32_t b) { return a < b ? a : b; }

void edit_distance(const uint8_t *restrict words, const uint8_t *restrict query,
                   int32_t *restrict distances, int n, int m) {
  for (int w = 0; w < n; ++w) {
    int32_t row[17];
    for (int j = 0; j < 17; ++j) row[j] = j;
    for (int i = 0; i < m; ++i) {
      int32_t corner = row[0];
      row[0] = i + 1;
      for (int j = 0; j < 16; ++j) {
        int32_t above = row[j + 1], replaced = corner + (words[w * 16 + j] != query[i]);
        row[j + 1] = min(min(above, row[j]) + 1, replaced);
        corner = above;
      }
    }
    distances[w] = row[16];
  }
}
