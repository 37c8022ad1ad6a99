// The kernels of Suites/Inference.cpp, in C.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void small_table(const uint8_t *restrict codes, float *restrict y, int n) {
  static const float levels[16] = {-100, -72, -53, -39, -28, -18, -9, 0,
                                   8,    16,  25,  34,  44,  56,  73, 100};
  for (int i = 0; i < n; ++i) y[i] = levels[codes[i] & 15];
}

void dequantize(const int8_t *restrict q, const float *restrict scales, float *restrict y, int n) {
  for (int k = 0; k < n; ++k) y[k] = q[k] * scales[k / 32];
}

void dot_u8_i8(const uint8_t *restrict x, const int8_t *restrict w, int32_t *restrict y, int rows,
               int cols) {
  for (int row = 0; row < rows; ++row) {
    int32_t sum = 0;
    for (int k = 0; k < cols; ++k) sum += x[k] * w[row * cols + k];
    y[row] = sum;
  }
}

void dot_i16(const int16_t *restrict x, const int16_t *restrict w, int32_t *restrict y, int rows,
             int cols) {
  for (int row = 0; row < rows; ++row) {
    int32_t sum = 0;
    for (int k = 0; k < cols; ++k) sum += x[k] * w[row * cols + k];
    y[row] = sum;
  }
}

void rms_norm(const float *restrict x, const float *restrict r, const float *restrict gains,
              float *restrict y, int rows, int cols) {
  for (int row = 0; row < rows; ++row, x += cols, r += cols, y += cols) {
    float squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int k = 0; k < cols; ++k) {
      y[k] = x[k] + r[k];
      squares += y[k] * y[k];
    }
    float scale = 1 / sqrtf(squares / cols + 1e-5f);
    for (int k = 0; k < cols; ++k) y[k] *= scale * gains[k];
  }
}

void q4_product(const uint8_t *restrict w, const _Float16 *restrict scales, const float *restrict x,
                float *restrict y, int rows, int blocks) {
  for (int row = 0; row < rows; ++row) {
    float total = 0;
    for (int block = 0; block < blocks; ++block, w += 16) {
      float sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int k = 0; k < 16; ++k)
        sum += ((w[k] & 15) - 8) * x[block * 32 + k] + ((w[k] >> 4) - 8) * x[block * 32 + k + 16];
      total += sum * (float)scales[row * blocks + block];
    }
    y[row] = total;
  }
}

void rotary_embedding(const int32_t *restrict positions, const float *restrict cosines,
                      const float *restrict sines, float *restrict q, int tokens, int heads) {
  for (int t = 0; t < tokens; ++t)
    for (int h = 0; h < heads; ++h, q += 64) {
#pragma omp simd
      for (int k = 0; k < 32; ++k) {
        float c = cosines[positions[t] * 32 + k], s = sines[positions[t] * 32 + k];
        float even = q[2 * k], odd = q[2 * k + 1];
        q[2 * k] = even * c - odd * s;
        q[2 * k + 1] = even * s + odd * c;
      }
    }
}

void decode_attention(const float *restrict q, const _Float16 *restrict keys,
                      const _Float16 *restrict values, float *restrict s, float *restrict y,
                      int heads, int tokens) {
  for (int h = 0; h < heads; ++h, q += 64, s += tokens, y += 64) {
    for (int t = 0; t < tokens; ++t, keys += 64) {
      float sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int k = 0; k < 64; ++k) sum += q[k] * (float)keys[k];
      s[t] = 0.125f * sum;
    }
    float peak = -INFINITY, total = 0;
#pragma omp simd reduction(max : peak)
    for (int t = 0; t < tokens; ++t) peak = fmaxf(peak, s[t]);
#pragma omp simd reduction(+ : total)
    for (int t = 0; t < tokens; ++t) total += s[t] = expf(s[t] - peak);
    for (int k = 0; k < 64; ++k) y[k] = 0;
    for (int t = 0; t < tokens; ++t, values += 64) {
      float share = s[t] / total;
#pragma omp simd
      for (int k = 0; k < 64; ++k) y[k] += share * (float)values[k];
    }
  }
}

void quantize_blocks(const float *restrict x, int8_t *restrict q, float *restrict scales,
                     int blocks) {
  for (int block = 0; block < blocks; ++block, x += 32, q += 32) {
    float peak = 0;
#pragma omp simd reduction(max : peak)
    for (int k = 0; k < 32; ++k) peak = fmaxf(peak, fabsf(x[k]));
    float factor = peak > 0 ? 127 / peak : 0;
    scales[block] = peak / 127;
#pragma omp simd
    for (int k = 0; k < 32; ++k) q[k] = (int8_t)nearbyintf(x[k] * factor);
  }
}
