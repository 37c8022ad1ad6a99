// Extremes and conversions of floats about which something is known: a bound, a sign, or that they
// are not NaN. The emitter leaves out the steps that such facts make needless.
#include "Generator/Generator.h"

#include <cmath>

namespace heddle::fuzz {
namespace {

Value bounded_float(Dice dice, const Values &leaves, int depth) {
  DType type = leaves[0].dtype();
  if (depth == 0 || dice["leaf"].one_in(5)) {
    double bound = dice["bound"].pick({0.0, -0.0, 0.0, 1.0, -1.0, 255.0, 256.0, -129.0, 0x1p31});
    return dice["constant"].one_in(3) ? constant(type, bound) : dice["which"].pick(leaves);
  }
  Value x = bounded_float(dice["left"], leaves, depth - 1);
  auto other = [&] { return bounded_float(dice["right"], leaves, depth - 1); };
  switch (dice["op"].below(15)) {
  case 0: return abs(x);
  case 1: return -x;
  case 2: return min(x, other());
  case 3: return fmin(x, other());
  case 4: return fmax(x, other());
  case 5: return x * x;
  case 6: return x * other();
  case 7: return x + other();
  case 8: return x / other();
  case 9: return cast(type, cast(dice["integer"].pick({u8, i8, i32}), x));
  case 10: return dice["rounds"].one_in(2) ? round(x) : sqrt(x);
  case 11: return select(leaves[0] < leaves[1], x, other());
  default: return max(x, other());
  }
}

} // namespace

void Generator::bounded_extremes(Dice dice) {
  coverage_.count(Feature::BoundedExtremes);
  DType type = dice["type"].pick({f32, f32, f64});
  const Shape shape{{{long_}}};
  // Among many terms, one NaN or one positive number would hide the order of the zeros.
  std::vector<Bits> specials;
  for (double x : {-0.0, dice["special"].pick<double>({0.0, 0.0, NAN, -NAN, -INFINITY}), -0.0})
    specials.push_back(cast_bits(type, f64, to_bits(x)));
  auto input = [&](Dice own) {
    KernelArray array = declare(own, Parameter::Kind::Input, type, shape);
    parameters_.back().planted = specials;
    std::ranges::rotate(specials, specials.begin() + 1);
    return array.buffer;
  };
  Buffer X = input(dice["x"]), Y = input(dice["y"]);
  auto term = [&](const Value &i) {
    Values leaves = {X[i], Y[i]};
    for (int k = 0; k < 3; ++k) {
      Value x = bounded_float(dice[k], leaves, 3);
      DType to = dice[k]["to"].pick({type, type, type, type, u8, i8, u16, i32, u32, i64, u64});
      declare(dice[k]["out"], Parameter::Kind::Output, to, shape).buffer[i] = cast(to, x);
    }
    Value x = bounded_float(dice["term"], leaves, 1);
    return dice["form"].pick({x, abs(x), select(x > 0, -x, x)});
  };
  Value total =
      b_.reduce(dice["how"].pick({Reduce::Max, Reduce::Max, Reduce::Min}), 0, extent_of(long_),
                dice["kind"].pick({Loop::Vectorize, Loop::Vectorize, Loop::Serial}), term);
  declare(dice["total"], Parameter::Kind::Output, type, {{{{Domain::Kind::Constant, 1}}}})
      .buffer[0] = total;
}

} // namespace heddle::fuzz
