// Arithmetic on widened bytes and halfwords, which a CPU does in narrow lanes where the ranges or a
// truncation allow. The constants make those ranges straddle the limits of 8 and 16 bits.
#include "Generator/Vectors/Vectors.h"

namespace heddle::fuzz {

Value Generator::Vectors::widened(Dice dice, DType wide, const Values &narrow, int depth) {
  if (depth == 0 || dice["leaf"].one_in(8)) return cast(wide, dice["which"].pick(narrow));
  Value x = widened(dice["left"], wide, narrow, depth - 1);
  auto other = [&] { return widened(dice["right"], wide, narrow, dice["depth"].below(depth)); };
  int number = dice["number"].pick({2, 1, 3, 29, 77, 127, 128, 129, 150, 255, 256, 257});
  int count = dice["count"].pick({1, 2, 4, 7, 8, 9, 15});
  switch (dice["op"].below(18)) {
  case 1: return x - other();
  case 2:
  case 3: return x * number;
  case 4: return x * other();
  case 5:
  case 6: return x >> count;
  case 7: return x << count;
  case 8: return x + number;
  case 9: return x - number;
  case 10: return min(x, other());
  case 11: return max(x, number);
  case 12: return abs(x - other());
  case 13: return dice["rest"].one_in(3) ? x % number : x / number;
  case 14: return dice["xor"].one_in(2) ? x ^ other() : x & number;
  case 15: return select(x < number, other(), x);
  default: return x + other();
  }
}

Value Generator::Vectors::narrow_math(Dice dice, const Values &narrow) {
  g_.coverage_.count(Feature::NarrowMath);
  DType wide = dice["wide"].pick({i32, i32, i32, u32, i16, u16, i64});
  Value x = widened(dice["tree"], wide, narrow, int(dice["depth"].between(1, 5)));
  DType result = dice["result"].pick({wide, u8, u8, i8, i16, u16, f32});
  return dice["saturates"].one_in(4) && result != f32 ? saturating_cast(result, x)
                                                      : cast(result, x);
}

} // namespace heddle::fuzz
