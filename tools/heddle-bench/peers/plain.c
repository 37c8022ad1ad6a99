// The kernels of Kernels.cpp and Variety.cpp, as plain loops for clang to vectorise if it can.
#include <stdint.h>

void add(const float *restrict a, const float *restrict b, float *restrict c, int n) {
  for (int i = 0; i < n; ++i) c[i] = a[i] + b[i];
}

void escape_time(float c_re, float c_im, int32_t *steps, int rows, int cols) {
  for (int row = 0; row < rows; ++row)
    for (int col = 0; col < cols; ++col) {
      float re = 2 * ((float)row / cols - 1), im = 2 * ((float)col / cols - 0.5f);
      int32_t n = 0;
      for (; re * re + im * im < 400 && n < 50; ++n) {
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

void tree_sum(const float *values, float *restrict sums, int blocks) {
  for (int block = 0; block < blocks; ++block, values += 256) {
    float partial[128];
    for (int t = 0; t < 128; ++t) partial[t] = values[t] + values[t + 128];
    for (int reach = 64; reach > 0; reach /= 2)
      for (int t = 0; t < reach; ++t) partial[t] += partial[t + reach];
    sums[block] = partial[0];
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

void hash_probe(const uint32_t *keys, const int32_t *values, int slots, const uint32_t *sought,
                int32_t *restrict found, int n) {
  uint32_t last = slots - 1;
  for (int i = 0; i < n; ++i) {
    uint32_t key = sought[i], slot = (key * 2654435761u >> 8) & last;
    while (keys[slot] != key && keys[slot] != 0) slot = (slot + 1) & last;
    found[i] = keys[slot] == key ? values[slot] : -1;
  }
}

void ray_march(int32_t *steps, int rows, int cols) {
  for (int row = 0; row < rows; ++row)
    for (int col = 0; col < cols; ++col) {
      float right = (float)col / cols - 0.5f, up = 0.25f - (float)row / cols;
      float ahead = 1 / __builtin_sqrtf(right * right + up * up + 1), depth = 0;
      int32_t n = 0;
      for (; n < 64; ++n) {
        float x = depth * ahead * right, y = depth * ahead * up + 2, z = depth * ahead;
        float dx = x - 4 * __builtin_floorf(x * 0.25f) - 2, dy = y - 1;
        float dz = z - 4 * __builtin_floorf(z * 0.25f) - 2;
        float gap = __builtin_fminf(y, __builtin_sqrtf(dx * dx + dy * dy + dz * dz) - 1);
        if (gap < 0.01f || depth > 60) break;
        depth += gap;
      }
      steps[row * cols + col] = n;
    }
}

void stencil(const float *box, float *restrict laplacian, int planes, int rows, int cols) {
  int64_t row = cols + 2, plane = (rows + 2) * row;
  for (int z = 1; z <= planes; ++z)
    for (int y = 1; y <= rows; ++y, laplacian += cols) {
      const float *u = box + z * plane + y * row + 1;
      for (int x = 0; x < cols; ++x)
        laplacian[x] =
            u[x - plane] + u[x + plane] + u[x - row] + u[x + row] + u[x - 1] + u[x + 1] - 6 * u[x];
    }
}

void bitonic_sort(const int32_t *values, int32_t *restrict sorted, int blocks) {
  for (int block = 0; block < blocks; ++block, values += 256, sorted += 256) {
    for (int t = 0; t < 256; ++t) sorted[t] = values[t];
    for (int run = 2; run <= 256; run *= 2)
      for (int gap = run / 2; gap > 0; gap /= 2)
        for (int first = 0; first < 256; first += 2 * gap)
          for (int t = first; t < first + gap; ++t) {
            int32_t a = sorted[t], b = sorted[t + gap], less = a < b ? a : b, more = a < b ? b : a;
            sorted[t] = first & run ? more : less;
            sorted[t + gap] = first & run ? less : more;
          }
  }
}

void histogram(const uint8_t *bytes, int n, int32_t *restrict counts) {
  for (int bin = 0; bin < 256; ++bin) counts[bin] = 0;
  for (int i = 0; i < n; ++i) ++counts[bytes[i]];
}
