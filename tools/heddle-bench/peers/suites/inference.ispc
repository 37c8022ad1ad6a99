// The kernels of Suites/Inference.cpp, in ISPC.

export void small_table(uniform const uint8 codes[], uniform float y[], uniform int n) {
  static const uniform float levels[16] = {-100, -72, -53, -39, -28, -18, -9, 0,
                                           8,    16,  25,  34,  44,  56,  73, 100};
  foreach (i = 0 ... n) y[i] = levels[(int)codes[i] & 15];
}

export void dequantize(uniform const int8 q[], uniform const float scales[], uniform float y[],
                       uniform int n) {
  foreach (k = 0 ... n) y[k] = q[k] * scales[k >> 5];
}

export void dot_u8_i8(uniform const uint8 x[], uniform const int8 w[], uniform int32 y[],
                      uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row) {
    int32 sum = 0;
    foreach (k = 0 ... cols) sum += (int32)x[k] * (int32)w[row * cols + k];
    y[row] = (uniform int32)reduce_add(sum);
  }
}

export void dot_i16(uniform const int16 x[], uniform const int16 w[], uniform int32 y[],
                    uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row) {
    int32 sum = 0;
    foreach (k = 0 ... cols) sum += (int32)x[k] * (int32)w[row * cols + k];
    y[row] = (uniform int32)reduce_add(sum);
  }
}

export void rms_norm(uniform const float x[], uniform const float r[], uniform const float gains[],
                     uniform float y[], uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row, x += cols, r += cols, y += cols) {
    float squares = 0;
    foreach (k = 0 ... cols) {
      float sum = x[k] + r[k];
      y[k] = sum;
      squares += sum * sum;
    }
    uniform float scale = 1 / sqrt(reduce_add(squares) / cols + 1e-5f);
    foreach (k = 0 ... cols) y[k] *= scale * gains[k];
  }
}

export void q4_product(uniform const uint8 w[], uniform const uint16 scales[],
                       uniform const float x[], uniform float y[], uniform int rows,
                       uniform int blocks) {
  for (uniform int row = 0; row < rows; ++row) {
    float total = 0;
    for (uniform int block = 0; block < blocks; ++block, w += 16) {
      float sum = 0;
      foreach (k = 0 ... 16) {
        int pair = w[k];
        sum += ((pair & 15) - 8) * x[block * 32 + k] + ((pair >> 4) - 8) * x[block * 32 + k + 16];
      }
      total += sum * half_to_float(scales[row * blocks + block]);
    }
    y[row] = reduce_add(total);
  }
}

export void rotary_embedding(uniform const int32 positions[], uniform const float cosines[],
                             uniform const float sines[], uniform float q[], uniform int tokens,
                             uniform int heads) {
  for (uniform int t = 0; t < tokens; ++t)
    for (uniform int h = 0; h < heads; ++h, q += 64)
      foreach (k = 0 ... 32) {
        float c = cosines[positions[t] * 32 + k], s = sines[positions[t] * 32 + k];
        float even = q[2 * k], odd = q[2 * k + 1];
        q[2 * k] = even * c - odd * s;
        q[2 * k + 1] = even * s + odd * c;
      }
}

export void decode_attention(uniform const float q[], uniform const uint16 keys[],
                             uniform const uint16 values[], uniform float s[], uniform float y[],
                             uniform int heads, uniform int tokens) {
  for (uniform int h = 0; h < heads; ++h, q += 64, s += tokens, y += 64) {
    for (uniform int t = 0; t < tokens; ++t, keys += 64) {
      float sum = 0;
      foreach (k = 0 ... 64) sum += q[k] * half_to_float(keys[k]);
      s[t] = 0.125f * reduce_add(sum);
    }
    float peaks = floatbits(0xff800000), totals = 0;
    foreach (t = 0 ... tokens) peaks = max(peaks, s[t]);
    uniform float peak = reduce_max(peaks);
    foreach (t = 0 ... tokens) {
      float weight = exp(s[t] - peak);
      s[t] = weight;
      totals += weight;
    }
    uniform float total = reduce_add(totals);
    foreach (k = 0 ... 64) y[k] = 0;
    for (uniform int t = 0; t < tokens; ++t, values += 64) {
      uniform float share = s[t] / total;
      foreach (k = 0 ... 64) y[k] += share * half_to_float(values[k]);
    }
  }
}

export void quantize_blocks(uniform const float x[], uniform int8 q[], uniform float scales[],
                            uniform int blocks) {
  for (uniform int block = 0; block < blocks; ++block, x += 32, q += 32) {
    float peaks = 0;
    foreach (k = 0 ... 32) peaks = max(peaks, abs(x[k]));
    uniform float peak = reduce_max(peaks);
    uniform float factor = peak > 0 ? 127 / peak : 0;
    scales[block] = peak / 127;
    foreach (k = 0 ... 32) q[k] = (int8)round(x[k] * factor);
  }
}
