#include "Support/Scalars.h"

#include "Support/FloatModes.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace heddle::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

[[gnu::always_inline]] inline Unpacked unpacked(DType type, Bits value) {
  switch (type) {
#define HEDDLE_FLOAT(name, Format, ...)                                                            \
  case name: return Format::decode(value);
#include "heddle/Support/DTypes.def"
  default: return is_signed(type) ? unpack(int64_t(value)) : unpack(value);
  }
}

/// Rounds towards 0, and saturates.
Bits truncated(DType to, const Unpacked &number) {
  if (number.is_nan() || number.exponent < 0) return 0;
  Bits magnitude = number.is_negative ? -lowest_bits(to) : highest_bits(to);
  if (number.exponent < 64)
    magnitude = std::min(magnitude, number.digits >> (63 - number.exponent));
  return number.is_negative ? -magnitude : magnitude;
}

bool is_finite(DType type, Bits value) { return unpacked(type, value).is_finite(); }

/// The double with the fewest digits that rounds to a short float. std::to_chars does not know
/// those types, so this tries one more digit at a time.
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
  if (!is_float(from)) value = wrap(from, value);
  if (!is_float(to) && !is_float(from)) return wrap(to, value);
  Unpacked number = unpacked(from, value);
  switch (to) {
  case boolean: return number.digits != 0;
#define HEDDLE_FLOAT(name, Format, ...)                                                            \
  case name: return Format::encode(number);
#include "heddle/Support/DTypes.def"
  default: return truncated(to, number);
  }
}

std::optional<Bits> convert_number(DType to, DType from, Bits value) {
  if (to == from) return value;
  if (from == boolean) return std::nullopt;
  Bits result = cast_bits(to, from, value);
  if (is_float(to)) {
    if (!is_finite(to, result) && is_finite(from, value)) return std::nullopt;
    return result;
  }
  bool changes_sign = int64_t(value) < 0 && is_signed(from) != is_signed(to);
  if (is_float(from) || result != value || changes_sign) return std::nullopt;
  return result;
}

std::string number_text(DType type, Bits value) {
  std::optional<DefaultFloats> floats;
  if (is_float(type)) floats.emplace();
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
