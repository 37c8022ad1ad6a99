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
  if (ranks) {
    identity.push_back(lowest(i8));
    identity.push_back(highest(i64));
  }
  combine = [=](const Values &a, const Values &b) {
    Values both = {spell(op_of(how), a[0].dtype(), {a[0], b[0]}, false)};
    if (!ranks) return both;
    Value keeps = any(a[1] > b[1], all(a[1] == b[1], a[2] < b[2]));
    for (size_t i : {1, 2}) both.push_back(select(keeps, a[i], b[i]));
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
