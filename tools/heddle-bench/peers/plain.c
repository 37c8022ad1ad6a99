// The kernels of Kernels.cpp, as plain loops for clang to vectorise if it can.
#include <stdint.h>

void add(const float *restrict a, const float *restrict b, float *restrict c, int n) {
  for (int i = 0; i < n; ++i) c[i] = a[i] + b[i];
}

void escape_time(float c_re, float c_im, int32_t *steps, int rows, int cols) {
  for (int row = 0; row < rows; ++row)
    for (int col = 0; col < cols; ++col) {
      float re = 2 * ((float)row / cols - 1), im = 2 * ((float)col / cols - 0.5f);
      int32_t n = 0;
      for (; __builtin_sqrtf(re * re + im * im) < 20 && n < 50; ++n) {
        float next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
      }
      steps[row * cols + col] = n;
    }
}

void collatz(int32_t *steps, int n) {
  for (int start = 0; start < n; ++start) {
    int32_t taken = 0;
    for (int64_t term = start; term > 1; ++taken) term = term & 1 ? 3 * term + 1 : term >> 1;
    steps[start] = taken;
  }
}

void binary_search(const float *sorted, int n, const float *keys, int32_t *restrict places, int m) {
  for (int k = 0; k < m; ++k) {
    int32_t first = 0, last = n;
    while (first < last) {
      int32_t middle = first + ((last - first) >> 1);
      if (sorted[middle] < keys[k])
        first = middle + 1;
      else
        last = middle;
    }
    places[k] = first;
  }
}

void row_maximum(const float *a, float *restrict maxima, int rows, int cols) {
  for (int row = 0; row < rows; ++row) {
    float most = -__builtin_inff();
    for (int col = 0; col < cols; ++col) most = __builtin_fmaxf(most, a[(int64_t)row * cols + col]);
    maxima[row] = most;
  }
}

// The speed of reading. Floats that are not negative are ordered as their bits are, so this gives
// the row maxima too, for one integer instruction a vector.
void read_rows(const int32_t *a, int32_t *restrict maxima, int rows, int cols) {
  for (int row = 0; row < rows; ++row) {
    int32_t most = 0;
    for (int col = 0; col < cols; ++col) {
      int32_t bits = a[(int64_t)row * cols + col];
      most = bits > most ? bits : most;
    }
    maxima[row] = most;
  }
}

void softmax(const float *x, float *restrict y, int rows, int cols) {
  for (int row = 0; row < rows; ++row, x += cols, y += cols) {
#pragma clang fp reassociate(on)
    float most = -__builtin_inff(), sum = 0;
    for (int col = 0; col < cols; ++col) most = __builtin_fmaxf(most, x[col]);
    for (int col = 0; col < cols; ++col) sum += y[col] = __builtin_expf(x[col] - most);
    float scale = 1 / sum;
    for (int col = 0; col < cols; ++col) y[col] *= scale;
  }
}

void clamp_halves(const _Float16 *x, _Float16 *restrict y, int n) {
  for (int i = 0; i < n; ++i) y[i] = __builtin_fminf(__builtin_fmaxf(x[i], 0.25f), 0.5f);
}
