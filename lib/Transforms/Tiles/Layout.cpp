#include "Transforms/Tiles/Layout.h"

#include "IR/Fold.h"

namespace heddle::ir {

int64_t DimLayout::threads() const { return int64_t(1) << std::popcount(Bits(thread_bits)); }

Expr DimLayout::index(const Expr &thread, const Expr &round, const Expr &offset) const {
  return (round * threads() + gather_bits(thread, thread_bits)) * run + offset;
}

Expr gather_bits(const Expr &number, int64_t bits) {
  if (bits == 0) return index_constant(0);
  int first = std::countr_zero(Bits(bits)), count = std::countr_one(Bits(bits >> first));
  int64_t field = (int64_t(1) << count) - 1;
  return ((number >> first) & field) + gather_bits(number, bits & ~(field << first)) * (field + 1);
}

} // namespace heddle::ir
