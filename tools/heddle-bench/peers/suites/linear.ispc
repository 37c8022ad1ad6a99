// The kernels of Suites/Linear.cpp, in ISPC.

export void transpose(uniform const float a[], uniform float t[], uniform int rows,
                      uniform int cols) {
  for (uniform int j = 0; j < cols; ++j)
    foreach (i = 0 ... rows) t[j * rows + i] = a[i * cols + j];
}

export void csr_product(uniform const int32 starts[], uniform const int32 columns[],
                        uniform const float values[], uniform const float x[], uniform float y[],
                        uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row) {
    float sum = 0;
    foreach (k = starts[row] ... starts[row + 1]) sum += values[k] * x[columns[k]];
    y[row] = reduce_add(sum);
  }
}

export void matrix_product(uniform const float a[], uniform const float b[], uniform float c[],
                           uniform int rows, uniform int cols, uniform int depth) {
  for (uniform int i = 0; i < rows; ++i)
    foreach (j = 0 ... cols) {
      float sum = 0;
      for (uniform int k = 0; k < depth; ++k) sum += a[i * depth + k] * b[k * cols + j];
      c[i * cols + j] = sum;
    }
}

export void fft(uniform const float x[], uniform const int32 reversed[], uniform const float w[],
                uniform float y[], uniform int batch, uniform int n) {
  for (uniform int t = 0; t < batch; ++t, x += 2 * n, y += 2 * n) {
    foreach (i = 0 ... n)
      for (uniform int part = 0; part < 2; ++part) y[2 * i + part] = x[2 * reversed[i] + part];
    for (uniform int half = 1; half < n; half *= 2)
      for (uniform int first = 0; first < n; first += 2 * half)
        foreach (k = 0 ... half) {
          int p = first + k;
          int q = p + half;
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

export void bicg(uniform const float a[], uniform const float p[], uniform const float r[],
                 uniform float q[], uniform float s[], uniform int rows, uniform int cols) {
  foreach (j = 0 ... cols) s[j] = 0;
  for (uniform int i = 0; i < rows; ++i) {
    float sum = 0;
    foreach (j = 0 ... cols) {
      s[j] += r[i] * a[i * cols + j];
      sum += a[i * cols + j] * p[j];
    }
    q[i] = reduce_add(sum);
  }
}

static inline uniform float dot(uniform const float x[], uniform const float y[], uniform int n) {
  float sum = 0;
  foreach (k = 0 ... n) sum += x[k] * y[k];
  return reduce_add(sum);
}

export void cholesky(uniform const float a[], uniform float l[], uniform int n) {
  for (uniform int j = 0; j < n; ++j) {
    uniform float pivot = sqrt(a[j * n + j] - dot(l + j * n, l + j * n, j));
    l[j * n + j] = pivot;
    for (uniform int i = j + 1; i < n; ++i)
      l[i * n + j] = (a[i * n + j] - dot(l + i * n, l + j * n, j)) / pivot;
  }
}

export void tridiagonal(uniform const double off[], uniform const double diagonal[],
                        uniform const double r[], uniform double c[], uniform double x[],
                        uniform int n, uniform int count) {
  foreach (s = 0 ... count) {
    c[s] = off[s] / diagonal[s];
    x[s] = r[s] / diagonal[s];
    for (uniform int i = 1; i < n; ++i) {
      int at = i * count + s, above = (i - 1) * count + s;
      double inverse = 1 / (diagonal[at] - off[above] * c[above]);
      c[at] = off[at] * inverse;
      x[at] = (r[at] - off[above] * x[above]) * inverse;
    }
    for (uniform int i = n - 2; i >= 0; --i)
      x[i * count + s] -= c[i * count + s] * x[(i + 1) * count + s];
  }
}

export void covariance(uniform const double x[], uniform double means[], uniform double c[],
                       uniform int rows, uniform int cols) {
  foreach (j = 0 ... cols) {
    double sum = 0;
    for (uniform int k = 0; k < rows; ++k) sum += x[k * cols + j];
    means[j] = sum / rows;
  }
  for (uniform int i = 0; i < cols; ++i)
    foreach (j = i ... cols) {
      double sum = 0, mean = means[j];
      for (uniform int k = 0; k < rows; ++k)
        sum += (x[k * cols + i] - means[i]) * (x[k * cols + j] - mean);
      double entry = sum / (rows - 1);
      c[i * cols + j] = entry;
      c[j * cols + i] = entry;
    }
}

static inline float affine(uniform const float row[], float x, float y, float z) {
  return row[0] * x + row[1] * y + row[2] * z + row[3];
}

export void transform_points(uniform const float m[], uniform const float p[], uniform float q[],
                             uniform int n) {
  foreach (i = 0 ... n) {
    float x = p[3 * i], y = p[3 * i + 1], z = p[3 * i + 2];
    float scale = 1 / affine(m + 12, x, y, z);
    for (uniform int axis = 0; axis < 3; ++axis)
      q[3 * i + axis] = affine(m + 4 * axis, x, y, z) * scale;
  }
}
