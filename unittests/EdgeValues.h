// The values of each type at which arithmetic tends to go wrong.
#pragma once

#include "Support/Scalars.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace heddle {

template <class T> std::vector<Bits> float_edges() {
  using Limits = std::numeric_limits<T>;
  T whole = T(1) / Limits::epsilon(); // From here on, all floats are integers.
  std::vector<Bits> values = {to_bits(Limits::quiet_NaN())};
  for (T x : {T(0),
              Limits::denorm_min(),
              3 * Limits::denorm_min(),
              Limits::min(),
              T(0.1),
              std::nextafter(T(0.5), T(0)),
              T(0.5),
              T(1),
              1 + Limits::epsilon(),
              T(1.5),
              T(2),
              T(2.5),
              T(3),
              T(20),
              T(127.5),
              T(256),
              T(65535.5),
              whole - T(0.5),
              whole + 1,
              T(0x1p31),
              T(0x1p32),
              T(0x1p63),
              T(0x1p64),
              Limits::max(),
              Limits::infinity()})
    values.insert(values.end(), {to_bits(x), to_bits(-x)});
  return values;
}

inline std::vector<Bits> edge_values(DType type) {
  if (type == boolean) return {0, 1};
  if (type == f32) return float_edges<float>();
  if (type == f64) return float_edges<double>();
  Bits width = bits(type), half = Bits(1) << width / 2, top = Bits(1) << (width - 1);
  std::vector<Bits> values;
  for (Bits x : std::initializer_list<Bits>{
           0, 1, 2, 3, 7, 10, width - 1, width, width + 1, 128, 255, 256, half - 1, half, top / 2,
           top - 1, top, 0x5555555555555555,
           // Ties for f32 and f64, and one that shows if a cast to f32 rounds by way of f64.
           (1 << 24) + 1, (Bits(1) << 53) + 1, (Bits(1) << 60) + (Bits(1) << 36) + 1})
    values.insert(values.end(), {wrap(type, x), wrap(type, -x)});
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

inline bool is_nan(DType type, Bits value) {
  if (type == f32) return std::isnan(from_bits<float>(value));
  return type == f64 && std::isnan(from_bits<double>(value));
}

/// The same bits, or two NaNs.
inline bool same_value(DType type, Bits a, Bits b) {
  return a == b || (is_nan(type, a) && is_nan(type, b));
}

} // namespace heddle
