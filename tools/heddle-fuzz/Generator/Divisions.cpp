// Divisions by a value that the inner loop does not change, which become multiplications.
#include "Generator/Generator.h"

namespace heddle::fuzz {

void Generator::invariant_division(Dice dice) {
  coverage_.count(Feature::InvariantDivision);
  DType type = dice["type"].pick({i32, u32, i64, u64, i16, u16, i8, u8});
  const Domain rows{Domain::Kind::Constant, 3};
  KernelArray dividends = declare(dice["dividends"], Parameter::Kind::Input, type, {{{long_}}});
  KernelArray divisors = declare(dice["divisors"], Parameter::Kind::Input, type, {{{rows}}});
  KernelArray out = declare(dice["out"], Parameter::Kind::Output, type, {{{rows}, {long_}}});
  // Narrower ranges take shorter sequences.
  auto limited = [&](Dice own, const Value &x) {
    return own.pick({x, x, x, max(x, 0), max(x, 1), x >> 1, x & 127});
  };
  Loop kind = dice["kind"].pick({Loop::Vectorize, Loop::Vectorize, Loop::Serial});
  b_.for_range(0, extent_of(rows), [&](const Value &row) {
    Value before = divisors.buffer[row];
    b_.for_range(0, extent_of(long_), kind, [&](const Value &i) {
      Value x = limited(dice["dividend"], dividends.buffer[i]), inside = divisors.buffer[row];
      Value known = constant_of(type, edge_value(dice["constant"], type) | 2);
      Value d = limited(dice["divisor"], dice["from"].pick({before, before, inside, known}));
      using enum ir::Op;
      out.buffer(row, i) =
          apply(dice["op"].pick({Div, Rem, Div, Rem, FloorDiv, FloorMod, CeilDiv}), type, {x, d});
    });
  });
}

} // namespace heddle::fuzz
