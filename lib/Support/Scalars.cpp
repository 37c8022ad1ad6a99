#include "Support/Scalars.h"

#include <charconv>
#include <cmath>
#include <limits>

namespace heddle::detail {
namespace {

template <class To, class From> To cast_to(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_floating_point_v<From> && is_integer(dtype_of<To>)) {
    if (std::isnan(value)) return 0;
    if (value <= From(Limits::min())) return Limits::min();
    if (value >= From(Limits::max())) return Limits::max();
  }
  return To(value);
}

bool is_finite(DType type, Bits value) {
  return std::isfinite(from_bits<double>(cast_bits(f64, type, value)));
}

} // namespace

Bits lowest_bits(DType type) {
  return with_type(type, []<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) return to_bits(-Limits::infinity());
    return to_bits(Limits::min());
  });
}

Bits highest_bits(DType type) {
  return with_type(type, []<class T>(T) {
    using Limits = std::numeric_limits<T>;
    return to_bits(Limits::has_infinity ? Limits::infinity() : Limits::max());
  });
}

Bits cast_bits(DType to, DType from, Bits value) {
  return with_type(from, [&]<class From>(From) {
    return with_type(to,
                     [&]<class To>(To) { return to_bits(cast_to<To>(from_bits<From>(value))); });
  });
}

std::optional<Bits> convert_number(DType to, DType from, Bits value) {
  if (to == from) return value;
  if (from == boolean) return std::nullopt;
  Bits result = cast_bits(to, from, value);
  if (is_float(to)) {
    if (is_finite(from, value) && !is_finite(to, result)) return std::nullopt;
    return result;
  }
  bool changes_sign = int64_t(value) < 0 && is_signed(from) != is_signed(to);
  if (is_float(from) || result != value || changes_sign) return std::nullopt;
  return result;
}

std::string number_text(DType type, Bits value) {
  return with_type(type, [&]<class T>(T) -> std::string {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else {
      char text[32];
      return {text, std::to_chars(text, text + sizeof text, from_bits<T>(value)).ptr};
    }
  });
}

} // namespace heddle::detail
