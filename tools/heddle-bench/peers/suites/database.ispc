// The kernels of Suites/Database.cpp, in ISPC.

export void unpack_fields(uniform const uint32 words[], uniform uint32 fields[], uniform int n) {
  foreach (i = 0 ... n) {
    int word = i * 11 >> 5, shift = i * 11 & 31;
    fields[i] = (words[word] >> shift | words[word + 1] << 1 << (31 - shift)) & 2047;
  }
}

export void equal_strings(uniform const int32 starts[], uniform const uint8 left[],
                          uniform const uint8 right[], uniform uint8 equal[], uniform int n) {
  for (uniform int i = 0; i < n; ++i) {
    bool same = true;
    foreach (k = starts[i] ... starts[i + 1]) same = and(same, left[k] == right[k]);
    equal[i] = all(same) ? 1 : 0;
  }
}

export void divide_column(uniform int32 divisor, uniform const int32 x[], uniform int32 y[],
                          uniform int n) {
  foreach (i = 0 ... n) y[i] = x[i] / divisor;
}

static inline uint64 mix(uint64 x) {
  x = (x ^ x >> 32) * 0x9e3779b97f4a7c15ull;
  return x ^ x >> 29;
}

export void hash_rows(uniform uint32 parts, uniform const uint64 first[],
                      uniform const uint32 second[], uniform uint64 hashes[],
                      uniform uint16 partitions[], uniform int n) {
  foreach (i = 0 ... n) {
    uint64 hash = mix(mix(first[i]) + second[i]);
    hashes[i] = hash;
    partitions[i] = (hash >> 32) * parts >> 32;
  }
}

export void count_substring(uniform const uint8 text[], uniform const uint8 pattern[],
                            uniform int32 count[], uniform int n, uniform int m) {
  int32 total = 0;
  foreach (i = 0 ... n - m + 1) {
    int32 found = 1;
    for (uniform int k = 0; k < m; ++k)
      if (text[i + k] != pattern[k]) {
        found = 0;
        break;
      }
    total += found;
  }
  count[0] = (uniform int32)reduce_add(total);
}

export void date_parts(uniform const int32 dates[], uniform int16 years[], uniform uint8 months[],
                       uniform int n) {
  foreach (i = 0 ... n) {
    int days = dates[i] + 719468;
    int era = days / 146097;
    int day = days - era * 146097;
    int year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    int month = (5 * (day - (365 * year + year / 4 - year / 100)) + 2) / 153;
    years[i] = era * 400 + year + select(month >= 10, 1, 0);
    months[i] = select(month < 10, month + 3, month - 9);
  }
}

export void parse_integers(uniform const int32 starts[], uniform const uint8 text[],
                           uniform int64 numbers[], uniform int n) {
  foreach (i = 0 ... n) {
    int64 number = 0;
    int end = starts[i + 1];
    for (int k = starts[i]; k < end; ++k) {
      uint8 digit = text[k] - 48;
      if (digit > 9) {
        number = -1;
        break;
      }
      number = number * 10 + digit;
    }
    numbers[i] = number;
  }
}

export void star_join(uniform const int32 keys[], uniform const int64 prices[],
                      uniform const uint32 chosen[], uniform const uint8 group_of[],
                      uniform int64 sums[], uniform int n, uniform int groups) {
  foreach (g = 0 ... groups) sums[g] = 0;
  foreach (i = 0 ... n) {
    int32 key = keys[i];
    if ((chosen[key >> 5] >> (key & 31) & 1) != 0)
      foreach_active (lane) sums[group_of[extract(key, lane)]] += prices[extract(i, lane)];
  }
}
