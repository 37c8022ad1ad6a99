// The kernels of Kernels.cpp, in ISPC.

export void add(uniform const float a[], uniform const float b[], uniform float c[],
                uniform int n) {
  foreach (i = 0 ... n) c[i] = a[i] + b[i];
}

export void escape_time(uniform float c_re, uniform float c_im, uniform int32 steps[],
                        uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row)
    foreach (col = 0 ... cols) {
      float re = 2 * ((uniform float)row / cols - 1), im = 2 * ((float)col / cols - 0.5f);
      int32 n = 0;
      while (and(sqrt(re * re + im * im) < 20, n < 50)) {
        float next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
        ++n;
      }
      steps[row * cols + col] = n;
    }
}

export void collatz(uniform int32 steps[], uniform int n) {
  foreach (start = 0 ... n) {
    int32 taken = 0;
    for (int64 term = start; term > 1; ++taken)
      term = select((term & 1) == 1, 3 * term + 1, term >> 1);
    steps[start] = taken;
  }
}

export void binary_search(uniform const float sorted[], uniform int n, uniform const float keys[],
                          uniform int32 places[], uniform int m) {
  foreach (k = 0 ... m) {
    float key = keys[k];
    int32 first = 0, last = n;
    while (first < last) {
      int32 middle = first + ((last - first) >> 1);
      if (sorted[middle] < key)
        first = middle + 1;
      else
        last = middle;
    }
    places[k] = first;
  }
}

export void row_maximum(uniform const float a[], uniform float maxima[], uniform int rows,
                        uniform int cols) {
  for (uniform int row = 0; row < rows; ++row) {
    float most = floatbits(0xff800000);
    foreach (col = 0 ... cols) most = max(most, a[row * cols + col]);
    maxima[row] = reduce_max(most);
  }
}

export void softmax(uniform const float x[], uniform float y[], uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row, x += cols, y += cols) {
    float greatest = floatbits(0xff800000), sum = 0;
    foreach (col = 0 ... cols) greatest = max(greatest, x[col]);
    uniform float most = reduce_max(greatest);
    foreach (col = 0 ... cols) {
      float power = exp(x[col] - most);
      y[col] = power;
      sum += power;
    }
    uniform float scale = 1 / reduce_add(sum);
    foreach (col = 0 ... cols) y[col] *= scale;
  }
}

export void clamp_halves(uniform const int16 x[], uniform int16 y[], uniform int n) {
  foreach (i = 0 ... n) y[i] = float_to_half(clamp(half_to_float(x[i]), 0.25f, 0.5f));
}
