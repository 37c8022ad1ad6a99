#include "Backends/Llvm/Emit/RangeTests.h"

#include "IR/Fold.h"

namespace heddle::codegen {

using namespace ir;

namespace {

bool orders_narrow_integers(const Expr &e) {
  return (e.is(Op::Lt) || e.is(Op::Le)) && is_integer(e[0].dtype()) && bits(e[0].dtype()) < 64;
}

/// `above` has the form `low < x` or `low <= x`, and `below` likewise has `x` on its left.
Expr test_between(const Expr &above, const Expr &below) {
  if (!orders_narrow_integers(above) || !orders_narrow_integers(below) || above[1] != below[0])
    return {};
  std::optional<int64_t> low = constant_int(above[0]), high = constant_int(below[1]);
  if (!low || !high) return {};
  int64_t first = *low + above.is(Op::Lt), count = *high + below.is(Op::Le) - first;
  DType type = integer_type(bits(below[0].dtype()), true);
  int64_t lowest = -(int64_t(1) << (bits(type) - 1));
  if (count <= 0 || count == -2 * lowest) return {};

  // The addition wraps the range round to the lowest numbers of the signed type.
  auto number = [&](int64_t value) { return make_constant(type, wrap(type, value)); };
  return lt(cast(type, below[0]) + number(lowest - first), number(lowest + count));
}

} // namespace

Expr join_range_test(const Expr &e) {
  if (!e.is(Op::And)) return {};
  bool is_chain = e[0].is(Op::And);
  const Expr &previous = is_chain ? e[0][1] : e[0];
  Expr test = test_between(previous, e[1]);
  if (!test) test = test_between(e[1], previous);
  return test && is_chain ? e[0][0] & test : test;
}

} // namespace heddle::codegen
