// The kernels of Suites/Linear.cpp, in C.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void transpose(const float *restrict a, float *restrict t, int rows, int cols) {
  for (int j = 0; j < cols; ++j)
    for (int i = 0; i < rows; ++i) t[j * rows + i] = a[i * cols + j];
}

void csr_product(const int32_t *restrict starts, const int32_t *restrict columns,
                 const float *restrict values, const float *restrict x, float *restrict y, int rows,
                 int cols) {
  for (int row = 0; row < rows; ++row) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

// clang vectorises only innermost loops, so the loop over columns is inside.
void matrix_product(const float *restrict a, const float *restrict b, float *restrict c, int rows,
                    int cols, int depth) {
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) c[i * cols + j] = 0;
    for (int k = 0; k < depth; ++k)
      for (int j = 0; j < cols; ++j) c[i * cols + j] += a[i * depth + k] * b[k * cols + j];
  }
}

void fft(const float *restrict x, const int32_t *restrict reversed, const float *restrict w,
         float *restrict y, int batch, int n) {
  for (int t = 0; t < batch; ++t, x += 2 * n, y += 2 * n) {
    for (int i = 0; i < n; ++i)
      for (int part = 0; part < 2; ++part) y[2 * i + part] = x[2 * reversed[i] + part];
    for (int half = 1; half < n; half *= 2)
      for (int first = 0; first < n; first += 2 * half) {
#pragma omp simd
        for (long k = 0; k < half; ++k) {
          long p = first + k, q = p + half;
          float w_re = w[2 * (half + k)], w_im = w[2 * (half + k) + 1];
          float p_re = y[2 * p], p_im = y[2 * p + 1], q_re = y[2 * q], q_im = y[2 * q + 1];
          float re = q_re * w_re - q_im * w_im, im = q_re * w_im + q_im * w_re;
          y[2 * p] = p_re + re;
          y[2 * p + 1] = p_im + im;
          y[2 * q] = p_re - re;
          y[2 * q + 1] = p_im - im;
        }
      }
  }
}

void bicg(const float *restrict a, const float *restrict p, const float *restrict r,
          float *restrict q, float *restrict s, int rows, int cols) {
  for (int j = 0; j < cols; ++j) s[j] = 0;
  for (int i = 0; i < rows; ++i) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < cols; ++j) {
      s[j] += r[i] * a[i * cols + j];
      sum += a[i * cols + j] * p[j];
    }
    q[i] = sum;
  }
}

static float dot(const float *x, const float *y, int n) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int k = 0; k < n; ++k) sum += x[k] * y[k];
  return sum;
}

void cholesky(const float *restrict a, float *restrict l, int n) {
  for (int j = 0; j < n; ++j) {
    float pivot = sqrtf(a[j * n + j] - dot(l + j * n, l + j * n, j));
    l[j * n + j] = pivot;
    for (int i = j + 1; i < n; ++i)
      l[i * n + j] = (a[i * n + j] - dot(l + i * n, l + j * n, j)) / pivot;
  }
}

// The loop over systems is inside, so that clang can vectorise it.
void tridiagonal(const double *restrict off, const double *restrict diagonal,
                 const double *restrict r, double *restrict c, double *restrict x, int n,
                 int count) {
  for (int s = 0; s < count; ++s) {
    c[s] = off[s] / diagonal[s];
    x[s] = r[s] / diagonal[s];
  }
  for (int i = 1; i < n; ++i) {
#pragma omp simd
    for (int at = i * count; at < (i + 1) * count; ++at) {
      double inverse = 1 / (diagonal[at] - off[at - count] * c[at - count]);
      c[at] = off[at] * inverse;
      x[at] = (r[at] - off[at - count] * x[at - count]) * inverse;
    }
  }
  for (int i = n - 2; i >= 0; --i) {
#pragma omp simd
    for (int at = i * count; at < (i + 1) * count; ++at) x[at] -= c[at] * x[at + count];
  }
}

// The loops over columns are inside, so that clang can vectorise them.
void covariance(const double *restrict x, double *restrict means, double *restrict c, int rows,
                int cols) {
  for (int j = 0; j < cols; ++j) means[j] = 0;
  for (int k = 0; k < rows; ++k)
    for (int j = 0; j < cols; ++j) means[j] += x[k * cols + j];
  for (int j = 0; j < cols; ++j) means[j] /= rows;
  for (int i = 0; i < cols; ++i) {
    for (int j = i; j < cols; ++j) c[i * cols + j] = 0;
    for (int k = 0; k < rows; ++k)
      for (int j = i; j < cols; ++j)
        c[i * cols + j] += (x[k * cols + i] - means[i]) * (x[k * cols + j] - means[j]);
    for (int j = i; j < cols; ++j) c[j * cols + i] = c[i * cols + j] /= rows - 1;
  }
}

static float affine(const float *row, const float *point) {
  return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3];
}

void transform_points(const float *restrict m, const float *restrict p, float *restrict q, int n) {
#pragma omp simd
  for (long i = 0; i < n; ++i) {
    float scale = 1 / affine(m + 12, p + 3 * i);
    for (int axis = 0; axis < 3; ++axis) q[3 * i + axis] = affine(m + 4 * axis, p + 3 * i) * scale;
  }
}
