#include "Generator/Miscompiles.h"

#include "Generator/Generator.h"

namespace heddle::fuzz {

const std::vector<Miscompile> &known_miscompiles() {
  static const std::vector<Miscompile> known = [] {
    std::vector<Miscompile> list;
    add_amdgpu_miscompiles(list);
    add_nvptx_miscompiles(list);
    add_x86_miscompiles(list);
    return list;
  }();
  return known;
}

/// A loop of its own, because what stands around an expression can keep the fault from showing.
void Generator::miscompiled_loop(Dice dice) {
  // In a loop of one whole vector, constants stay in memory instead of registers.
  const Domain domain = dice["one vector"].one_in(4) ? Domain{Domain::Kind::Constant, 16} : long_;
  const Shape shape{{{domain}}};
  auto add = [&](Dice own, const Value &i) {
    const Miscompile &known = own["which"].pick(known_miscompiles());
    coverage_.count(Feature::KnownMiscompile);
    Values operands;
    for (size_t k = 0; k < known.operands.size(); ++k) {
      KernelArray input = declare(own[k], Parameter::Kind::Input, known.operands[k], shape);
      for (const std::vector<Bits> &row : known.triggers)
        parameters_.back().planted.push_back(wrap(known.operands[k], row.at(k)));
      operands.push_back(input.buffer[i]);
    }
    Body side_effect = [&] {
      declare(own["effect"], Parameter::Kind::Output, i64, shape).buffer[i] = i;
    };
    Value result = known.make ? known.make(operands) : known.build(b_, operands, side_effect);
    declare(own["result"], Parameter::Kind::Output, result.dtype(), shape).buffer[i] = result;
  };
  Loop kind = dice["kind"].pick({Loop::Parallel, Loop::Vectorize});
  b_.for_range(0, extent_of(domain), kind, [&](const Value &i) {
    for (int k = 0; k < 8; ++k)
      if (Dice own = dice[k]; own.bits() != 0) add(own, i);
  });
}

} // namespace heddle::fuzz
