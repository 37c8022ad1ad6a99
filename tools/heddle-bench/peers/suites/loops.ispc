// The kernels of Suites/Loops.cpp, in ISPC.

export void record_product(uniform const float x[], uniform float y[], uniform int rows,
                           uniform int cols) {
  for (uniform int row = 0; row < rows; ++row, x += 2 * cols, y += cols)
    foreach (i = 0 ... cols) y[i] = x[2 * i] * x[2 * i + 1];
}

export void short_recurrence(uniform const float x[], uniform float y[], uniform int n) {
  foreach (i = 0 ... n) {
    y[i] = x[i];
    for (uniform int k = 1; k < 8; ++k) y[k * n + i] = 0.75f * y[(k - 1) * n + i] + x[k * n + i];
  }
}

export void branchy_update(uniform const double c[], uniform const double d[], uniform double x[],
                           uniform double y[], uniform int n) {
  foreach (i = 0 ... n) {
    double ci = c[i], di = d[i];
    if (ci < 0) {
      x[i] += ci * di;
    } else {
      y[i] += di * di;
      if (di > ci) x[i] = y[i] - ci;
    }
  }
}

export void reverse_and_stride(uniform int32 stride, uniform const float a[],
                               uniform const float b[], uniform float y[], uniform int n) {
  foreach (i = 0 ... n) y[i] = a[n - 1 - i] * b[i * stride];
}

export void fir_filter(uniform const int16 x[], uniform const int16 taps[], uniform int16 y[],
                       uniform int n, uniform int m) {
  foreach (i = 0 ... n) {
    int32 sum = 0;
    for (uniform int k = 0; k < m; ++k) sum += (int32)x[i + k] * (uniform int32)taps[k];
    // On a target with narrow lanes, the literal 32768 is an unsigned 16-bit number.
    y[i] = clamp(sum >> 15, -32767 - 1, 32767);
  }
}

export void xtea(uniform const uint32 key[], uniform const uint32 plain[], uniform uint32 out[],
                 uniform int n) {
  foreach (i = 0 ... n) {
    uint32 left = plain[2 * i], right = plain[2 * i + 1];
    uniform uint32 sum = 0;
    for (uniform int cycle = 0; cycle < 32; ++cycle) {
      left += ((right << 4 ^ right >> 5) + right) ^ (sum + key[sum & 3]);
      sum += 0x9e3779b9;
      right += ((left << 4 ^ left >> 5) + left) ^ (sum + key[sum >> 11 & 3]);
    }
    out[2 * i] = left;
    out[2 * i + 1] = right;
  }
}

export void edit_distance(uniform const uint8 words[], uniform const uint8 query[],
                          uniform int32 distances[], uniform int n, uniform int m) {
  foreach (w = 0 ... n) {
    int32 row[17];
    for (uniform int j = 0; j < 17; ++j) row[j] = j;
    for (uniform int i = 0; i < m; ++i) {
      int32 corner = row[0];
      row[0] = i + 1;
      for (uniform int j = 0; j < 16; ++j) {
        int32 above = row[j + 1], replaced = corner + select(words[w * 16 + j] != query[i], 1, 0);
        row[j + 1] = min(min(above, row[j]) + 1, replaced);
        corner = above;
      }
    }
    distances[w] = row[16];
  }
}
