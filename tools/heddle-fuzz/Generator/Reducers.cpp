#include "Generator/Reducers.h"

#include "Generator/Operations.h"
#include "IR/Evaluate.h"

namespace heddle::fuzz {

ir::Op op_of(Feature reduction) {
  using enum ir::Op;
  constexpr ir::Op ops[] = {Add, Mul, Min, Max, And, Or};
  return ops[int(reduction) - int(Feature::Sum)];
}

OwnReducer::OwnReducer(Feature how, DType type, bool ranks) {
  identity.push_back(constant_of(type, ir::identity_of(op_of(how), type)));
  Reducer best = is_signed(type) ? argmax(i8) : argmin(i8);
  if (ranks) identity.insert(identity.end(), best.identity.begin(), best.identity.end());
  combine = [=, pick = best.combine](const Values &a, const Values &b) {
    Values both = {spell(op_of(how), a[0].dtype(), {a[0], b[0]}, false)};
    if (!ranks) return both;
    for (const Value &winner : pick({a[1], a[2]}, {b[1], b[2]})) both.push_back(winner);
    return both;
  };
}

Values OwnReducer::terms(const Value &term, const Value &position) const {
  if (identity.size() == 1) return {term};
  return {term, cast(i8, term) ^ cast(i8, position & 5), position};
}

Value OwnReducer::result(const Values &totals) const {
  const Value &total = totals[0];
  if (totals.size() == 1) return total;
  Value rank = totals[2] + totals[1];
  return total.dtype() == boolean ? total ^ ((rank & 1) == 1)
                                  : total + cast(total.dtype(), rank & 63);
}

} // namespace heddle::fuzz
