// The kernels of Suites/Database.cpp, in C.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void unpack_fields(const uint32_t *restrict words, uint32_t *restrict fields, int n) {
  for (int i = 0; i < n; ++i) {
    uint32_t word = i * 11u / 32, shift = i * 11u % 32;
    fields[i] = (words[word] >> shift | words[word + 1] << 1 << (31 - shift)) & 2047;
  }
}

void equal_strings(const int32_t *restrict starts, const uint8_t *restrict left,
                   const uint8_t *restrict right, uint8_t *restrict equal, int n) {
  for (int i = 0; i < n; ++i) {
    uint8_t same = 1;
#pragma omp simd reduction(& : same)
    for (int k = starts[i]; k < starts[i + 1]; ++k) same &= left[k] == right[k];
    equal[i] = same;
  }
}

void divide_column(int32_t divisor, const int32_t *restrict x, int32_t *restrict y, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] / divisor;
}

static uint64_t mix(uint64_t x) {
  x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
  return x ^ x >> 29;
}

void hash_rows(uint32_t parts, const uint64_t *restrict first, const uint32_t *restrict second,
               uint64_t *restrict hashes, uint16_t *restrict partitions, int n) {
  for (int i = 0; i < n; ++i) {
    uint64_t hash = mix(mix(first[i]) + second[i]);
    hashes[i] = hash;
    partitions[i] = (hash >> 32) * parts >> 32;
  }
}

void count_substring(const uint8_t *restrict text, const uint8_t *restrict pattern,
                     int32_t *restrict count, int n, int m) {
  int32_t total = 0;
  for (int i = 0; i < n - m + 1; ++i) {
    int32_t found = 1;
    for (int k = 0; k < m; ++k)
      if (text[i + k] != pattern[k]) {
        found = 0;
        break;
      }
    total += found;
  }
  *count = total;
}

void date_parts(const int32_t *restrict dates, int16_t *restrict years, uint8_t *restrict months,
                int n) {
#pragma omp simd
  for (int i = 0; i < n; ++i) {
    int days = dates[i] + 719468, era = days / 146097, day = days - era * 146097;
    int year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    int month = (5 * (day - (365 * year + year / 4 - year / 100)) + 2) / 153;
    years[i] = era * 400 + year + (month >= 10);
    months[i] = month < 10 ? month + 3 : month - 9;
  }
}

void parse_integers(const int32_t *restrict starts, const uint8_t *restrict text,
                    int64_t *restrict numbers, int n) {
  for (int i = 0; i < n; ++i) {
    int64_t number = 0;
    for (int k = starts[i]; k < starts[i + 1]; ++k) {
      uint8_t digit = text[k] - 48;
      if (digit > 9) {
        number = -1;
        break;
      }
      number = number * 10 + digit;
    }
    numbers[i] = number;
  }
}

void star_join(const int32_t *restrict keys, const int64_t *restrict prices,
               const uint32_t *restrict chosen, const uint8_t *restrict group_of,
               int64_t *restrict sums, int n, int groups) {
  for (int g = 0; g < groups; ++g) sums[g] = 0;
  for (int i = 0; i < n; ++i)
    if (chosen[keys[i] >> 5] >> (keys[i] & 31) & 1) sums[group_of[keys[i]]] += prices[i];
}
