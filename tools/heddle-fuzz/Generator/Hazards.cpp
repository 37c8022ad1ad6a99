// Where a kernel gets its hazards: the accesses that may be out of bounds. A hazard is a probe, or
// a stray: one of the kernel's ordinary accesses, with its index changed.
//
// A kernel has only a few, since a call that one of them fails says nothing about the others.
#include "Generator/Generator.h"

#include "Support/Text.h"

namespace heddle::fuzz {

bool Generator::wants_probe(Dice dice) const {
  return hazards_ < max_hazards_ && !has_strays_ && dice.one_in(3);
}

/// How far a boundary is off. The compiler can reason about a constant, and must test the others.
Value Generator::slip(Dice dice) {
  // Tiles have constant shapes, so a constant would mostly get the kernel refused.
  int constants = kernels_ == Kernels::Tiles ? 2 : 5;
  switch (choose(
      dice["form"],
      {{Feature::ConstantSlip, constants}, {Feature::ScalarSlip, 3}, {Feature::SizeSlip, 1}})) {
  case Feature::ScalarSlip: {
    DType type = dice["type"].pick({i64, i64, i32, i8});
    Value scalar = b_.scalar(concat('k', parameters_.size()), type);
    parameters_.push_back({.kind = Parameter::Kind::Scalar,
                           .type = type,
                           .dice = dice["data"],
                           .index_data = IndexData{IndexData::Kind::Slip}});
    return cast(i64, scalar);
  }
  case Feature::SizeSlip: return extent_of(dice["long"].one_in(2) ? long_ : short_) & 1;
  default: return constant(i64, 1);
  }
}

/// Now and then changes one of the indices, which are in bounds. Only an input may be reached at
/// another element, since elsewhere that could be a race. Other indices stay, or leave the array.
void Generator::stray(Dice dice, const KernelArray &array, Values &indices) {
  if (hazards_ >= max_hazards_ || !has_strays_ || indices.empty() || !dice["present"].one_in(4))
    return;
  ++hazards_;
  coverage_.count(Feature::Stray);
  // The place may be both read and written.
  risky_accesses_ += array.is_input ? 1 : 2;

  size_t d = dice["dimension"].below(std::ssize(indices));
  Value x = cast(i64, indices[d]), extent = array.buffer.shape()[d], by = slip(dice["slip"]);
  switch (dice["form"].below(array.is_input ? 7 : 4)) {
  case 0: indices[d] = select(x == extent - 1, x + abs(by), x); break;
  case 1: indices[d] = select(x == 0, -abs(by), x); break;
  case 2: indices[d] = x + by * extent; break;
  case 3: indices[d] = x + cast(i64, all(by != 0, x > 1)) * huge_index(dice["huge"]); break;
  case 4: indices[d] = x - by; break;
  default: indices[d] = x + by;
  }
}

} // namespace heddle::fuzz
