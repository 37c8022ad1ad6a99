// Sums of narrow integers, which a CPU adds with dot instructions where the ranges allow. The
// factors straddle those ranges, and some differences are nearly absolute ones.
#include "Generator/Generator.h"

namespace heddle::fuzz {
namespace {

Value narrow_factor(Dice dice, DType wide, const Value &element) {
  Value x = dice["early"].one_in(2) ? element : cast(wide, element);
  switch (dice["form"].below(12)) {
  case 1: x = x & dice["mask"].pick({15, 15, 3, 63, 127}); break;
  case 2: x = x >> dice["count"].pick({4, 4, 1, 7}); break;
  case 3: x = min(x, dice["limit"].pick({127, 64, 65, 100})); break;
  case 4: x = popcount(x); break;
  case 5: x = cast(x.dtype(), x < dice["limit"].below(128)); break;
  case 6: x = abs(x) ^ 5; break;
  default: break;
  }
  x = cast(wide, x);
  return dice["moved"].one_in(3) ? x - dice["by"].pick({8, 8, 1, 64, 127}) : x;
}

Value near_absolute_difference(Dice dice, const Value &a, const Value &b) {
  switch (dice.below(8)) {
  case 0: return abs(a - b);
  case 1: return max(a, b) - min(b, a);
  case 2: return select(a < b, b - a, a - b);
  case 3: return select(a <= b, a - b, b - a);
  case 4: return max(a - b, b - a);
  case 5: return saturating_sub(a, b) | saturating_sub(b, a);
  case 6: return select(a - b < 0, -(a - b), a - b);
  default: return select(a - b > 0, b - a, a - b);
  }
}

} // namespace

void Generator::widening_sum(Dice dice) {
  coverage_.count(Feature::WideningSum);
  const Domain domain =
      dice["short"].one_in(3)
          ? Domain{Domain::Kind::Constant, dice["count"].pick<int64_t>({32, 16, 8, 64, 27})}
          : long_;
  DType total = dice["total"].pick({i32, i32, u32, i64, u64});
  auto product_or_difference = [&](Dice own, const Value &i) {
    DType type = own["type"].pick({u8, i8, u8, i8, i16, u16});
    DType other = own["mixed"].one_in(2) ? own["other"].pick({u8, i8, i16}) : type;
    DType wide = own["wide"].pick({total, total, total, i32, i16, u16, type});
    auto factor = [&](Dice side, DType element) {
      KernelArray input = declare(side, Parameter::Kind::Input, element, {{{domain}}});
      return narrow_factor(side, wide, input.buffer[i]);
    };
    Value a = factor(own["left"], type), b = factor(own["right"], other);
    Value term = own["form"].pick({a * b, a * b, a, near_absolute_difference(own["how"], a, b)});
    return cast(total, own["masked"].one_in(4) ? select(a != b, term, 0) : term);
  };
  Value sum = b_.reduce(Reduce::Sum, 0, extent_of(domain), Loop::Vectorize, [&](const Value &i) {
    Value term = product_or_difference(dice["first"], i);
    if (!dice["two"].one_in(3)) return term;
    Value second = product_or_difference(dice["second"], i);
    return dice["subtracts"].one_in(2) ? term - second : term + second;
  });
  declare(dice["sum"], Parameter::Kind::Output, total, {{{{Domain::Kind::Constant, 1}}}})
      .buffer[0] = sum;
}

} // namespace heddle::fuzz
