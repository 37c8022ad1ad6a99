// The kernels of Suites/Images.cpp, in ISPC.

export void row_differences(uniform const uint8 a[], uniform const uint8 b[], uniform int32 sums[],
                            uniform int rows, uniform int cols) {
  for (uniform int y = 0; y < rows; ++y) {
    int32 sum = 0;
    foreach (x = 0 ... cols) sum += abs((int32)a[y * cols + x] - (int32)b[y * cols + x]);
    sums[y] = (uniform int32)reduce_add(sum);
  }
}

export void gamma_curve(uniform float exponent, uniform const float x[], uniform float y[],
                        uniform int n) {
  foreach (i = 0 ... n) y[i] = pow(x[i], exponent);
}

export void rgb_to_ycbcr(uniform const uint8 rgb[], uniform uint8 planes[], uniform int rows,
                         uniform int cols) {
  for (uniform int y = 0; y < rows; ++y)
    foreach (x = 0 ... cols) {
      int at = y * cols + x;
      int red = rgb[3 * at], green = rgb[3 * at + 1], blue = rgb[3 * at + 2];
      planes[at] = ((66 * red + 129 * green + 25 * blue + 128) >> 8) + 16;
      planes[rows * cols + at] = ((112 * blue - 38 * red - 74 * green + 128) >> 8) + 128;
      planes[2 * rows * cols + at] = ((112 * red - 94 * green - 18 * blue + 128) >> 8) + 128;
    }
}

static inline uint8 middle(uint8 p, uint8 q, uint8 r) { return max(min(p, q), min(max(p, q), r)); }

export void median_filter(uniform const uint8 image[], uniform uint8 out[], uniform int rows,
                          uniform int cols) {
  for (uniform int y = 0; y < rows; ++y)
    foreach (x = 0 ... cols) {
      uint8 low[3], mid[3], high[3];
      for (uniform int k = 0; k < 3; ++k) {
        uniform const uint8 *uniform row = image + clamp(y + k - 1, 0, rows - 1) * cols;
        uint8 p = row[max(x - 1, 0)], q = row[x], r = row[min(x + 1, cols - 1)];
        low[k] = min(min(p, q), r);
        mid[k] = middle(p, q, r);
        high[k] = max(max(p, q), r);
      }
      out[y * cols + x] = middle(max(max(low[0], low[1]), low[2]), middle(mid[0], mid[1], mid[2]),
                                 min(min(high[0], high[1]), high[2]));
    }
}

export void rotate_image(uniform float cosine, uniform float sine, uniform const float image[],
                         uniform float out[], uniform int rows, uniform int cols) {
  for (uniform int y = 0; y < rows; ++y)
    foreach (x = 0 ... cols) {
      float u = cosine * x - sine * y, v = sine * x + cosine * y, pixel = 0;
      if (and(and(u >= 0, v >= 0), and(u < cols - 1, v < rows - 1))) {
        int i = (int)v, j = (int)u;
        int at = i * cols + j;
        float across = u - j, down = v - i;
        float top = image[at] + across * (image[at + 1] - image[at]);
        float bottom = image[at + cols] + across * (image[at + cols + 1] - image[at + cols]);
        pixel = top + down * (bottom - top);
      }
      out[y * cols + x] = pixel;
    }
}

export void downsample(uniform const uint16 image[], uniform uint16 out[], uniform int rows,
                       uniform int cols) {
  static const uniform uint32 weights[] = {1, 3, 3, 1};
  for (uniform int y = 0; y < rows; ++y)
    foreach (x = 0 ... cols) {
      uint32 sum = 32;
      for (uniform int i = 0; i < 4; ++i)
        for (uniform int j = 0; j < 4; ++j)
          sum += weights[i] * weights[j] * image[(2 * y + i) * (2 * cols + 2) + 2 * x + j];
      out[y * cols + x] = sum >> 6;
    }
}

export void alpha_blend(uniform const uint8 front[], uniform const uint8 back[],
                        uniform uint8 out[], uniform int n) {
  foreach (i = 0 ... n) {
    uint16 clear = 255 - front[4 * i + 3];
    for (uniform int c = 0; c < 4; ++c) {
      uint16 scaled = back[4 * i + c] * clear + 127;
      out[4 * i + c] = saturating_add(front[4 * i + c], (uint8)(scaled / (uint16)255));
    }
  }
}
