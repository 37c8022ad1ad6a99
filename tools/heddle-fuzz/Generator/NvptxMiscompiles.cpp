// The shapes that lib/Backends/Llvm/Nvptx/NvptxWorkarounds.cpp protects.
#include "Generator/Miscompiles.h"

namespace heddle::fuzz {
namespace {

void add_signed_shapes(std::vector<Miscompile> &list, DType type) {
  auto add = [&](std::string_view name, const std::vector<std::vector<Bits>> &triggers,
                 const std::function<Value(const Values &)> &make) {
    list.push_back({name, std::vector(triggers[0].size(), type), triggers, make});
  };
  const std::vector<std::vector<Bits>> between = {{1, 5, 2}, {1, Bits(-5), 2}};
  const std::vector<std::vector<Bits>> least = {{lowest_bits(type)}};
  add("negation", between, [](const Values &x) { return max(max(x[0], -x[1]), x[2]); });
  add("negation", between, [](const Values &x) { return min(min(x[0], -x[1]), x[2]); });
  add("negation", least, [](const Values &x) { return cast(i64, -x[0]); });
  add("negation", least, [](const Values &x) { return saturating_sub(0, x[0]); });
  add("abs-of-lowest", least, [](const Values &x) { return cast(i64, abs(x[0])); });
  add("abs-of-lowest", {{1, lowest_bits(type)}},
      [](const Values &x) { return saturating_add(x[0], abs(x[1])); });
}

Value shift_into_sign(IRBuilder &b, const Values &x, const Body &side_effect) {
  int width = bits(x[0].dtype());
  DType wide = integer_type(2 * width, true);
  Var result = b.var("result", wide, 1);
  b.if_scope(cast(integer_type(width, false), x[0] + 1) < 2, [&] {
    side_effect();
    result = cast(wide, x[0] << (width - 1));
  });
  return result;
}

Value sum_high_products(IRBuilder &b, const Values &x, const Body &) {
  Var sum = b.var("sum", x[0].dtype(), x[0]);
  b.for_range(0, 300, [&](const Value &) { sum += mulhi(x[0], x[0]); });
  return sum;
}

Value count_known_bits(IRBuilder &b, const Values &x, const Body &side_effect) {
  Var count = b.var("count", x[0].dtype(), 0);
  b.if_scope(x[0] == -5, [&] {
    side_effect();
    count = x[1] + popcount(x[0]);
  });
  return count;
}

Value one_or_all_ones(IRBuilder &b, const Values &x, const Body &side_effect) {
  Var word = b.var("word", i32, 0x3f800000);
  b.if_scope(x[0] != 42, [&] {
    side_effect();
    word = -1;
  });
  return word;
}

} // namespace

void add_nvptx_miscompiles(std::vector<Miscompile> &list) {
  for (DType type : {i16, i32, i64}) add_signed_shapes(list, type);
  for (DType type : {i8, i16}) {
    const std::vector<std::vector<Bits>> signs = {{Bits(-2)}, {4}};
    list.push_back({"short-extreme", {type}, signs, [](const Values &x) {
                      return ctz(min(x[0], 0)) + ctz(max(x[0], 0));
                    }});
  }
  for (DType type : {f32, f64}) {
    const std::vector<std::vector<Bits>> zeros = {{Bits(1) << (bits(type) - 1)}, {0}};
    list.push_back({"select-of-zeros", {type}, zeros, [](const Values &x) {
                      return select(x[0] < 0, x[0], 0);
                    }});
    list.push_back({"select-of-zeros", {type}, zeros, [](const Values &x) {
                      return select(x[0] > -0.0, x[0], -0.0);
                    }});
  }
  for (DType type : {i16, i32})
    list.push_back({"shift-into-sign", {type}, {{Bits(-1)}, {0}}, {}, shift_into_sign});
  for (DType type : {i32, u32})
    list.push_back({"high-product-sum", {type}, {{1 << 17}}, {}, sum_high_products});
  list.push_back({"known-equal", {i64, i64}, {{Bits(-5), 9}}, {}, count_known_bits});
  list.push_back({"one-or-all-ones", {i32}, {{42}, {7}}, {}, one_or_all_ones});
}

} // namespace heddle::fuzz
