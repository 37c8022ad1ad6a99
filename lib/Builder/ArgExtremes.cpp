// Reducer::argmax and Reducer::argmin.
#include "heddle/Builder/IRBuilder.h"

namespace heddle {
namespace {

/// `is_as_good(x, y)` is false if either is NaN.
template <class Compare> Reducer first_best(const Value &worst, Compare is_as_good) {
  auto beats = [=](const Value &x, const Value &y) { return (!is_as_good(y, x)) & (!isnan(y)); };
  return {{worst, highest(i64, {})}, [=](const Values &a, const Values &b) {
            Value takes = select(a.at(1) < b.at(1), beats(b[0], a[0]), !beats(a[0], b[0]));
            return Values{select(takes, b[0], a[0]), select(takes, b[1], a[1])};
          }};
}

} // namespace

Reducer Reducer::argmax(DType type) {
  return first_best(lowest(type, {}), [](const Value &x, const Value &y) { return x >= y; });
}

Reducer Reducer::argmin(DType type) {
  return first_best(highest(type, {}), [](const Value &x, const Value &y) { return x <= y; });
}

} // namespace heddle
