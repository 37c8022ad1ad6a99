// Numbers, and the arguments that hold them.
#include "Generator/Shapes.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <span>

namespace heddle::fuzz {
namespace {

Bits edge_float(Dice dice, DType type) {
  auto nearest = [&](double x) { return cast_bits(type, f64, to_bits(x)); };
  // Where rounding stops, and where each integer type ends.
  double power =
      std::ldexp(1, dice["power"].pick({7, 8, 10, 11, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64}));
  Bits infinity = highest_bits(type), least_normal = Bits(1) << fraction_bits(type);
  Bits magnitude = dice["kind"].pick<Bits>({0,
                                            0,
                                            nearest(1),
                                            nearest(0.5),
                                            nearest(1.5),
                                            nearest(2.5),
                                            nearest(0.5) - 1,
                                            nearest(1) + 1,
                                            nearest(power),
                                            nearest(power - 0.5),
                                            nearest(power + 1),
                                            nearest(power) - 1,
                                            infinity,
                                            infinity - 1,
                                            least_normal,
                                            1,
                                            nearest(NAN),
                                            infinity + 1,
                                            nearest(std::numeric_limits<float>::max()),
                                            nearest(0x1p-149)});
  return magnitude | Bits(dice["negative"].one_in(2)) << (bits(type) - 1);
}

Bits edge_integer(Dice dice, DType type) {
  Bits power = Bits(1) << dice["power"].below(bits(type));
  Bits narrower = Bits(1) << dice["width"].pick({7, 8, 15, 16, 31, 32, 24, 53});
  Bits base = dice["kind"].pick<Bits>({0, 0, lowest_bits(type), highest_bits(type),
                                       Bits(bits(type)), power, -power, narrower, -narrower});
  return wrap(type, base + dice["beside"].pick({0, 0, 1, -1}));
}

enum class Flavour { Small, Moderate, Edge, AnyBits };

Bits value_of(Flavour flavour, Dice dice, DType type) {
  if (type == boolean) return dice.below(2);
  // Most false identities of floats fail only at a zero of one sign.
  if (is_float(type) && dice["zero"].one_in(24))
    return cast_bits(type, f64, to_bits(dice["sign"].pick({-0.0, -0.0, 0.0})));
  switch (flavour) {
  case Flavour::Small: {
    // Few enough to be often equal. The halves are ties for rounding.
    int64_t number =
        dice["number"].between(1, 9) * dice["sign"].pick({1, 1, is_signed(type) ? -1 : 1});
    if (is_float(type)) return cast_bits(type, f64, to_bits(double(number) / 2));
    return wrap(type, number);
  }
  case Flavour::Moderate: {
    auto fraction = double(int64_t(dice["fraction"].bits())) * 0x1p-63;
    return cast_bits(type, f64, to_bits((is_signed(type) ? fraction : std::abs(fraction)) * 100));
  }
  case Flavour::Edge: return edge_value(dice, type);
  case Flavour::AnyBits: break;
  }
  return wrap(type, dice["bits"].bits());
}

/// Floats of any bits would mostly overflow or vanish, and tell little.
Flavour plain_flavour(Dice dice, DType type) {
  using enum Flavour;
  if (is_float(type)) return dice.pick({Small, Moderate, Moderate, Moderate});
  return dice.pick({Small, Moderate, AnyBits, AnyBits});
}

std::vector<Bits> make_values(const Parameter &parameter, Dice dice, int64_t count) {
  DType type = parameter.type;
  if (parameter.kind == Parameter::Kind::Permutation) {
    std::vector<Bits> values(std::max<int64_t>(count, 1));
    std::iota(values.begin(), values.end(), 0);
    dice["order"].unrecorded().shuffle(values);
    return values;
  }

  // The long period is a prime, so that it lines up with no vector and no row.
  Dice period = dice["period"];
  std::vector<Bits> values(
      std::clamp<int64_t>(count, 1, period.bits() < 32 ? period.bits() + 1 : 331));
  Flavour plain = parameter.is_small ? Flavour::Small : plain_flavour(dice["flavour"], type);
  int64_t rarity = parameter.is_small ? 0 : dice["edges"].pick({0, 0, 16, 16, 4, 1});
  Dice stream = dice["values"].unrecorded();
  for (size_t i = 0; i < values.size(); ++i) {
    Dice own = stream[i];
    Flavour rare = own["any"].one_in(4) ? Flavour::AnyBits : Flavour::Edge;
    values[i] = value_of(rarity && own["rare"].one_in(rarity) ? rare : plain, own, type);
    if (type == boolean && parameter.kind == Parameter::Kind::Input)
      values[i] *= own["byte"].pick({1, 1, 2, 128, 255});
  }
  if (const std::vector<Bits> &planted = parameter.planted; !planted.empty())
    for (size_t i = 0; i < values.size(); i += 3) values[i] = planted[i / 3 % planted.size()];
  return values;
}

std::vector<int64_t> make_shape(const Shape &shape, const Sizes &sizes) {
  std::vector<int64_t> extents;
  extents.reserve(shape.dimensions.size());
  for (const Dimension &dimension : shape.dimensions)
    extents.push_back(extent_in(dimension, sizes));
  if (!shape.is_flat) return extents;
  return {std::reduce(extents.begin(), extents.end(), int64_t(1), std::multiplies())};
}

std::vector<int64_t> make_strides(const Parameter &parameter, Dice dice,
                                  const std::vector<int64_t> &shape, Coverage &coverage) {
  std::vector<size_t> inner_first(shape.size());
  std::iota(inner_first.rbegin(), inner_first.rend(), 0);
  if (parameter.layout == Layout::Strided) dice["order"].shuffle(inner_first);

  std::vector<int64_t> strides(shape.size());
  int64_t span = 1;
  for (size_t d : inner_first) {
    bool is_free = parameter.layout == Layout::Strided ||
                   (parameter.layout == Layout::Rows && d + 1 < shape.size());
    Dice own = dice[d];
    if (is_free) span += own["gap"].pick({0, 0, 1, 2});
    strides[d] = span;
    span *= std::max<int64_t>(shape[d], 1);
    if (is_free && own["negative"].one_in(3)) {
      strides[d] = -strides[d];
      coverage.count(Feature::NegativeStride);
    } else if (is_free && parameter.kind == Parameter::Kind::Input && own["zero"].one_in(8)) {
      strides[d] = 0;
      coverage.count(Feature::ZeroStride);
    }
  }
  return strides;
}

} // namespace

int64_t extent_in(const Dimension &dimension, const Sizes &sizes) {
  auto [kind, most] = dimension.domain;
  return dimension.extent(kind == Domain::Kind::LongSize    ? sizes.long_size
                          : kind == Domain::Kind::ShortSize ? sizes.short_size
                                                            : most);
}

int64_t awkward_extent(Dice dice, int64_t most) {
  constexpr int64_t extents[] = {0,  1,   2,   3,   4,   5,   7,   8,   9,   13,
                                 15, 16,  17,  23,  31,  32,  33,  47,  63,  64,
                                 65, 100, 127, 128, 129, 191, 255, 256, 257, 300};
  return dice.pick(std::span(extents, std::ranges::upper_bound(extents, most)));
}

Bits edge_value(Dice dice, DType type) {
  if (type == boolean) return dice.below(2);
  return is_float(type) ? edge_float(dice, type) : edge_integer(dice, type);
}

Bits any_value(Dice dice, DType type) {
  using enum Flavour;
  Flavour plain = plain_flavour(dice["flavour"], type);
  return value_of(dice["kind"].pick({Small, Small, plain, Edge}), dice["value"], type);
}

Argument make_argument(const Parameter &parameter, int call, const Sizes &sizes,
                       Coverage &coverage) {
  Dice dice = parameter.dice[call];
  auto values = [&](int64_t count) {
    if (parameter.index_data)
      return index_values(*parameter.index_data, dice, parameter.type, count, sizes);
    if (parameter.kind == Parameter::Kind::Scalar)
      return std::vector{any_value(dice, parameter.type)};
    return make_values(parameter, dice, count);
  };
  if (parameter.kind == Parameter::Kind::Scalar) return {.values = values(1)};

  std::vector<int64_t> shape = make_shape(parameter.shape, sizes);
  int64_t count = std::reduce(shape.begin(), shape.end(), int64_t(1), std::multiplies());
  Argument argument{shape, make_strides(parameter, dice["strides"], shape, coverage), values(count),
                    dice["guard"].one_in(4)};
  coverage.count(argument.begins_at_guard ? Feature::GuardBefore : Feature::GuardAfter);
  if (count == 0) coverage.count(Feature::Empty);
  if (shape.empty()) coverage.count(Feature::RankZero);
  return argument;
}

} // namespace heddle::fuzz
