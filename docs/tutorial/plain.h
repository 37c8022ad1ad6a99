// Lessons 8 to 14 in plain C++. Each lesson compares its kernel's results with these, and the
// benchmark their speed. The names are C's so that the benchmark can find them in a library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

/// TPC-H's largest table. Prices are in cents, rates in percent, and dates in days since 1970.
struct LineItems {
  int64_t rows;
  const int16_t *quantity;
  const int64_t *price;
  const int8_t *discount, *tax;
  const uint8_t *return_flag, *line_status;
  const int32_t *ship_date;
  const uint64_t *has_quantity, *has_discount, *has_ship_date; ///< A bit a row; 0 stands for NULL.
};

inline constexpr int32_t jan_1_1994 = 8766, jan_1_1995 = 9131, sep_2_1998 = 10471;

inline bool bit_at(const uint64_t *bits, int64_t i) { return bits[i / 64] >> (i % 64) & 1; }

extern "C" {

/// Fills 6 groups of 8 totals.
inline void plain_q1(const LineItems *table, int64_t *__restrict totals) {
  const LineItems t = *table;
  std::fill_n(totals, 6 * 8, 0);
  for (int64_t i = 0; i < t.rows; ++i) {
    if (!bit_at(t.has_ship_date, i) || t.ship_date[i] > sep_2_1998) continue;
    int64_t *group = totals + 8 * (t.return_flag[i] * 2 + t.line_status[i]);
    group[0] += 1;
    group[1] += t.price[i];
    if (bit_at(t.has_quantity, i)) {
      group[2] += 1;
      group[3] += t.quantity[i];
    }
    if (bit_at(t.has_discount, i)) {
      int64_t discounted = t.price[i] * (100 - t.discount[i]);
      group[4] += 1;
      group[5] += t.discount[i];
      group[6] += discounted;
      group[7] += discounted * (100 + t.tax[i]);
    }
  }
}

inline void plain_q6(const LineItems *table, int64_t *revenue) {
  const LineItems t = *table;
  int64_t sum = 0;
  for (int64_t i = 0; i < t.rows; ++i) {
    uint64_t known = t.has_ship_date[i / 64] & t.has_discount[i / 64] & t.has_quantity[i / 64];
    bool passes = (t.ship_date[i] >= jan_1_1994) & (t.ship_date[i] < jan_1_1995) &
                  (t.discount[i] >= 5) & (t.discount[i] <= 7) & (t.quantity[i] < 24);
    sum += t.price[i] * t.discount[i] * int64_t(passes & known >> (i % 64));
  }
  *revenue = sum;
}

/// `plates` holds two grids, and the result is in number `*sweeps % 2`.
inline void plain_jacobi(float tolerance, int32_t limit, float *plates, int64_t rows, int64_t cols,
                         int32_t *sweeps) {
  float change = INFINITY;
  for (*sweeps = 0; change > tolerance && *sweeps < limit; ++*sweeps) {
    const float *from = plates + *sweeps % 2 * rows * cols;
    float *to = plates + (*sweeps + 1) % 2 * rows * cols;
    change = 0;
    for (int64_t row = 1; row < rows - 1; ++row)
      for (int64_t i = row * cols + 1; i < (row + 1) * cols - 1; ++i) {
        to[i] = (from[i - cols] + from[i + cols] + from[i - 1] + from[i + 1]) * 0.25f;
        change = std::fmax(change, std::abs(to[i] - from[i]));
      }
  }
}

inline void plain_prefix_sum(const int32_t *values, int32_t *sums, int64_t n) {
  int32_t sum = 0;
  for (int64_t i = 0; i < n; ++i) sums[i] = sum += values[i];
}

inline void plain_argmax(const float *values, int64_t n, int64_t *place) {
  *place = std::max_element(values, values + n) - values;
}

inline void plain_sgemm(const float *A, const float *B, float *__restrict C, int64_t rows,
                        int64_t cols, int64_t depth) {
  std::fill_n(C, rows * cols, 0);
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t j = 0; j < cols; ++j) C[i * cols + j] += A[i * depth + k] * B[k * cols + j];
}

inline void plain_darts(uint32_t seed, int64_t pairs, int64_t *hits) {
  auto is_inside = [](uint32_t x_bits, uint32_t y_bits) {
    float x = float(x_bits >> 8) * 0x1p-24f, y = float(y_bits >> 8) * 0x1p-24f;
    return std::fma(x, x, y * y) < 1;
  };
  int64_t count = 0;
  for (int64_t i = 0; i < pairs; ++i) {
    uint32_t a = i, b = i >> 32, c = 0, d = 0;
    for (uint32_t round = 0; round < 10; ++round) {
      uint64_t left = uint64_t(a) * 0xD2511F53, right = uint64_t(c) * 0xCD9E8D57;
      a = right >> 32 ^ b ^ (seed + round * 0x9E3779B9);
      b = right;
      c = left >> 32 ^ d ^ round * 0xBB67AE85;
      d = left;
    }
    count += is_inside(a, b) + is_inside(c, d);
  }
  *hits = count;
}

inline void plain_blur(const uint8_t *image, uint8_t *__restrict blurred, int64_t rows,
                       int64_t cols) {
  std::vector<uint16_t> line(cols + 4);
  for (int64_t y = 0; y < rows; ++y) {
    auto row = [&](int dy) { return image + std::clamp<int64_t>(y + dy, 0, rows - 1) * cols; };
    const uint8_t *a = row(-2), *b = row(-1), *c = row(0), *d = row(1), *e = row(2);
    uint16_t *sums = line.data() + 2;
    for (int64_t x = 0; x < cols; ++x) sums[x] = a[x] + e[x] + 4 * (b[x] + d[x]) + 6 * c[x];
    sums[-2] = sums[-1] = sums[0];
    sums[cols + 1] = sums[cols] = sums[cols - 1];
    for (int64_t x = 0; x < cols; ++x) {
      uint16_t sum = sums[x - 2] + sums[x + 2] + 4 * (sums[x - 1] + sums[x + 1]) + 6 * sums[x];
      blurred[y * cols + x] = uint16_t(sum + 128) >> 8;
    }
  }
}

} // extern "C"
