#include "Support/Scalars.h"

#include <charconv>
#include <cmath>
#include <limits>

namespace heddle::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class To, Number From> To cast_to(From value) {
  if constexpr (std::is_floating_point_v<From> && is_integer(dtype_of<To>)) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= From(Limits::min())) return Limits::min();
    if (value >= From(Limits::max())) return Limits::max();
  }
  return To(value);
}

bool is_finite(DType type, Bits value) { return std::isfinite(real_value(type, value)); }

/// The C++ library prints only its own floats, so this tries more and more digits.
double with_fewest_digits(DType type, Bits value) {
  double exact = real_value(type, value), shorter = exact;
  for (int digits = 1; std::isfinite(exact); ++digits) {
    char text[32];
    char *end = std::to_chars(text, std::end(text), exact, std::chars_format::general, digits).ptr;
    std::from_chars(text, end, shorter);
    if (cast_bits(type, f64, to_bits(shorter)) == value) break;
  }
  return shorter;
}

} // namespace

Bits lowest_bits(DType type) {
  if (is_float(type)) return cast_bits(type, f64, to_bits(-infinity));
  return is_signed(type) ? ~highest_bits(type) : 0;
}

Bits highest_bits(DType type) {
  if (is_float(type)) return cast_bits(type, f64, to_bits(infinity));
  return type == boolean ? 1 : ~Bits(0) >> (64 - bits(type) + is_signed(type));
}

Bits cast_bits(DType to, DType from, Bits value) {
  if (to == from) return value;
  return with_type(from, [&]<class From>(From) {
    std::conditional_t<Number<From>, From, float> number = from_bits<From>(value);
    return with_type(to, [&]<class To>(To) { return to_bits(cast_to<To>(number)); });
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
    } else if constexpr (!Number<T>) {
      return number_text(f64, to_bits(with_fewest_digits(type, value)));
    } else {
      char text[32];
      return {text, std::to_chars(text, text + sizeof text, from_bits<T>(value)).ptr};
    }
  });
}

} // namespace heddle::detail
