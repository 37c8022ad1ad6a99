// Integer arithmetic at the edges of the range in which a rewrite or an instruction holds.
#include "Conformance/Formula.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(Integers);

constexpr DType signed_types[] = {i8, i16, i32, i64};
constexpr DType integer_types[] = {i8, i16, i32, i64, u8, u16, u32, u64};

Values all_divisions(const Values &v) {
  return {v[0] / v[1], floordiv(v[0], v[1]), ceildiv(v[0], v[1]), v[0] % v[1],
          floormod(v[0], v[1])};
}

TEST_P(Integers, TruncatingDivisionIsNotRewrittenAsFlooring) {
  auto formula = [](const Values &v) -> Values {
    Value sum = 10 * v[0] + 5;
    return {sum / 10, floordiv(sum, 10), sum % 10, floormod(sum, 10), (4 * v[0] + 1) / 4};
  };
  for (DType t : signed_types)
    expect_formula(device(), formula, {column(t, {-3, -1, 0, 2})},
                   {column(t, {-2, 0, 0, 2}), column(t, {-3, -1, 0, 2}), column(t, {-5, -5, 5, 5}),
                    column(t, {5, 5, 5, 5}), column(t, {-2, 0, 0, 2})});
}

TEST_P(Integers, EachCompoundAssignmentAppliesItsOperator) {
  IRBuilder b("compound");
  Value y = b.scalar("y", i32);
  Buffer A = b.output("A", i32, {10}), B = b.output("B", i32, {10});
  std::vector<Var> v(10, b.var("v", i32, 29));
  auto update = [&](auto &&x) {
    x[0] += y, x[1] -= y, x[2] *= y, x[3] /= y, x[4] %= y;
    x[5] &= y, x[6] |= y, x[7] ^= y, x[8] <<= y, x[9] >>= y;
  };
  update(A);
  update(v);
  for (int k = 0; k < 10; ++k) B[k] = v[k];
  Ints elements(10, 29), variables(10), want = {32, 26, 87, 9, 2, 1, 31, 30, 232, 3};
  compiled(b)(3, elements, variables);
  EXPECT_EQ(elements, want);
  EXPECT_EQ(variables, want);
}

TEST_P(Integers, RewritesAllowForWrapping) {
  auto formula = [](const Values &v) -> Values {
    return {v[0] * 2 / 2, v[0] + 1 > v[0], max(v[0] + 1, v[0]), abs(v[0] + 1) >= 0};
  };
  for (DType t : signed_types) {
    auto top = int64_t(highest_bits(t));
    expect_formula(device(), formula, {column(t, {top, 3})},
                   {column(t, {-1, 3}), column(boolean, {0, 1}), column(t, {top, 4}),
                    column(boolean, {0, 1})});
  }
}

TEST_P(Integers, EachDivisionRoundsItsOwnWayForEverySign) {
  for (DType t : signed_types)
    expect_formula(device(), all_divisions,
                   {column(t, {7, -7, 7, -7, -8}), column(t, {3, 4, -4, -3, 2})},
                   {column(t, {2, -1, -1, 2, -4}), column(t, {2, -2, -2, 2, -4}),
                    column(t, {3, -1, -1, 3, -4}), column(t, {1, -3, 3, -1, 0}),
                    column(t, {1, 1, -1, -1, 0})});
}

TEST_P(Integers, DivisionByZeroGivesZeroWhateverStandsBesideIt) {
  auto remainder = [](const Values &v) -> Values { return {v[0] % v[1]}; };
  for (DType t : integer_types) {
    Column a = column(t, {7, -7, 0}), zeros = column(t, {0, 0, 0});
    expect_formula(device(), remainder, {a, zeros}, {zeros});
    expect_formula(device(), all_divisions, {a, zeros}, std::vector(5, zeros));
  }
}

TEST_P(Integers, TheLeastOverMinusOneWraps) {
  for (DType t : signed_types) {
    auto least = int64_t(lowest_bits(t));
    Column quotient = column(t, {least, -7}), zeros = column(t, {0, 0});
    expect_formula(device(), all_divisions, {column(t, {least, 7}), column(t, {-1, -1})},
                   {quotient, quotient, quotient, zeros, zeros});
  }
}

TEST_P(Integers, ARightShiftCopiesOnlyASignBit) {
  auto formula = [](const Values &v) -> Values { return {v[0] >> v[1], (v[0] | 1) << v[1]}; };
  for (DType t : integer_types) {
    int64_t width = bits(t), top = INT64_MIN >> (64 - width), sixteenth = -(top >> 4);
    // In a type as narrow as the value, the last count would be 1.
    Column counts = column(i64, {4, width - 1, width, -1, (int64_t(1) << 32) + 1});
    Column right =
        is_signed(t) ? column(t, {-sixteenth, -1, -1, -1, -1}) : column(t, {sixteenth, 1, 0, 0, 0});
    expect_formula(device(), formula, {column(t, Longs(5, top)), counts},
                   {right, column(t, {16, top, 0, 0, 0})});
  }
}

TEST_P(Integers, ANarrowIndexIsWidenedBeforeItIsScaled) {
  // Pages that are never touched cost nothing.
  constexpr int64_t rows = 65537, cols = 65536;
  std::optional<Tensor> pages;
  std::string reason = error_of([&] { pages = Tensor::empty(u8, {rows, cols}, device()); });
  if (!pages) GTEST_SKIP() << reason;
  IRBuilder setter("set");
  Buffer cell = setter.output("cell", u8, {1, 1});
  cell(0, 0) = setter.scalar("value", u8);
  Staged set = compiled(setter);
  for (auto [row, value] : {std::pair(32768, 9), {65536, 11}, {0, 1}})
    set(pages->view().sliced(0, row, row + 1).sliced(1, 5, 6), value);

  for (bool constant_shape : {false, true}) {
    for (Loop kind : {Loop::Serial, Loop::Vectorize}) {
      IRBuilder b("far");
      auto extent = [&](int64_t n) { return constant_shape ? constant(i64, n) : b.size_var("n"); };
      Buffer A = b.input("A", u8, {extent(rows), extent(cols)});
      Buffer R = b.input("rows", i32, {3}), out = b.output("out", u8, {7});
      b.for_range(0, 3, kind, [&](Value i) {
        out[i] = A(R[i], 5);
        out[i + 3] = A(cast(i32, i) * 32768, 5);
      });
      out[6] = A(32768, 5);
      std::vector<uint8_t> got(7);
      compiled(b)(*pages, Ints{32768, 65536, 0}, got);
      EXPECT_EQ(got, (std::vector<uint8_t>{9, 11, 1, 1, 9, 11, 9})) << to_string(kind);
    }
  }
}

} // namespace
} // namespace heddle
