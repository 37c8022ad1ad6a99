#include "Recipe.h"

#include "Support/Fail.h"

#include <cmath>
#include <numeric>

namespace heddle::soak {
namespace {

constexpr int chain_length = 300;

} // namespace

Function Recipe::build() const {
  IRBuilder b("recipe");
  Value n = b.size_var("n");
  Buffer x = b.input("x", i32, {n}), out = b.output("out", i32, {n});
  auto for_all = [&](const std::function<Value(Value)> &element) {
    b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { out[i] = element(i); });
  };
  switch (shape) {
  case Shape::Map: for_all([&](Value i) -> Value { return x[i] * 3 + constant; }); break;
  case Shape::Sum: {
    Value sum = b.reduce(Reduce::Sum, 0, n, Loop::Parallel | Loop::Vectorize,
                         [&](Value i) -> Value { return x[i]; });
    for_all([&](Value) { return sum + constant; });
    break;
  }
  case Shape::Math:
    for_all([&](Value i) { return cast(i32, cbrt(cast(f64, x[i])) + 0.5) + constant; });
    break;
  case Shape::LongChain:
    b.for_range(0, n, [&](Value i) {
      Var value = b.var("value", i32, constant);
      for (int step = 0; step < chain_length; ++step) value = ((value ^ x[i]) * 5 + step) & 0xffff;
      out[i] = value;
    });
  }
  return b.finish();
}

void Recipe::check(const std::vector<int32_t> &x, const std::vector<int32_t> &out) const {
  int32_t sum = std::accumulate(x.begin(), x.end(), 0);
  auto expected = [&](int32_t element) {
    if (shape == Shape::Map) return element * 3 + constant;
    if (shape == Shape::Sum) return sum + constant;
    if (shape == Shape::Math) return int32_t(std::lround(std::cbrt(element))) + constant;
    int32_t value = constant;
    for (int step = 0; step < chain_length; ++step) value = ((value ^ element) * 5 + step) & 0xffff;
    return value;
  };
  for (size_t i = 0; i < x.size(); ++i)
    if (out[i] != expected(x[i]))
      fail({}, "shape ", int(shape), " with the constant ", constant, " gave ", out[i], " at ", i,
           ", not ", expected(x[i]));
}

Function endless_function() {
  IRBuilder b("endless");
  Value n = b.size_var("n");
  Buffer x = b.input("x", i32, {n}), out = b.output("out", i32, {n});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    Var turns = b.var("turns", i32, 0);
    b.while_loop([&] { return (turns & x[i]) == 0; }, [&] { turns = (turns + 1) & 0xff; });
    out[i] = turns;
  });
  return b.finish();
}

} // namespace heddle::soak
