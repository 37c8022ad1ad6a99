// The values of each type at which arithmetic tends to go wrong.
#pragma once

#include "Support/Scalars.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace heddle {

inline std::vector<Bits> float_edges(DType type) {
  auto nearest = [&](double x) { return cast_bits(type, f64, to_bits(x)); };
  Bits least_normal = Bits(1) << fraction_bits(type), sign = Bits(1) << (bits(type) - 1);
  auto whole = double(least_normal); // From here on, all floats are integers.
  std::vector<Bits> sizes = {0,
                             1,
                             3,
                             least_normal,
                             nearest(0.5) - 1,
                             nearest(1) + 1,
                             highest_bits(type) - 1,
                             highest_bits(type)};
  for (double x : {0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 20.0, 127.5, 256.0, 65535.5, whole - 0.5,
                   whole + 1, 0x1p31, 0x1p32, 0x1p63, 0x1p64})
    if (std::ranges::count(sizes, nearest(x)) == 0) sizes.push_back(nearest(x));
  std::vector<Bits> values = {nearest(NAN)};
  for (Bits size : sizes) values.insert(values.end(), {size, size | sign});
  return values;
}

inline std::vector<Bits> edge_values(DType type) {
  if (type == boolean) return {0, 1};
  if (is_float(type)) return float_edges(type);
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
  return is_float(type) && std::isnan(real_value(type, value));
}

/// The same bits, or two NaNs.
inline bool same_value(DType type, Bits a, Bits b) {
  return a == b || (is_nan(type, a) && is_nan(type, b));
}

} // namespace heddle
