// Kernels that ptxas, or LLVM's NVPTX or X86 back end, gets wrong without a workaround. Only the
// real chip can show that, since the stand-ins do not run machine code.
#include "Conformance/Formula.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(NvptxAndX86Faults);

TEST_P(NvptxAndX86Faults, ExtremeOfThreeKeepsANegation) {
  auto greatest = [](const Values &v) -> Values { return {max(max(v[0], -v[1]), v[2])}; };
  auto least = [](const Values &v) -> Values { return {min(min(v[0], -v[1]), v[2])}; };
  for (DType t : {i8, i16, i32, i64}) {
    std::vector<Column> operands = {column(t, {1, 1}), column(t, {5, -5}), column(t, {2, 2})};
    expect_formula(device(), greatest, operands, {column(t, {2, 5})});
    expect_formula(device(), least, operands, {column(t, {-5, 1})});
  }
}

TEST_P(NvptxAndX86Faults, NegatingTheLowestNumberWraps) {
  auto formula = [](const Values &v) -> Values {
    return {cast(i64, -v[0]), saturating_sub(0, v[0])};
  };
  for (DType t : {i8, i16, i32, i64})
    expect_formula(device(), formula, {{t, {lowest_bits(t)}}},
                   {{i64, {cast_bits(i64, t, lowest_bits(t))}}, {t, {highest_bits(t)}}});
}

TEST_P(NvptxAndX86Faults, CountingDownByTheLowestNumberWraps) {
  IRBuilder b("down");
  Buffer A = b.input("A", i16, {2}), B = b.output("B", i16, {2});
  b.for_range(0, 2, Loop::Parallel, [&](const Value &i) {
    Value step = A[i];
    Var most = b.var("most", i16, 5);
    b.for_range(0, 40, [&](const Value &k) { most = max(most, cast(i16, k) * -step); });
    B[i] = most;
  });
  std::vector<int16_t> in = {INT16_MIN, -1}, out(2);
  compiled(b)(in, out);
  EXPECT_EQ(out, (std::vector<int16_t>{5, 39}));
}

TEST_P(NvptxAndX86Faults, AbsOfTheLowestNumberIsNegative) {
  auto formula = [](const Values &v) -> Values {
    return {cast(i64, abs(v[0])), saturating_add(abs(v[0]), abs(v[0]))};
  };
  for (DType t : {i8, i16, i32, i64})
    expect_formula(device(), formula, {{t, {lowest_bits(t)}}},
                   {{i64, {cast_bits(i64, t, lowest_bits(t))}}, {t, {lowest_bits(t)}}});
}

TEST_P(NvptxAndX86Faults, ShortExtremeIsComparedAsItself) {
  auto formula = [](const Values &v) -> Values { return {ctz(min(v[0], 0)), ctz(max(v[1], 0))}; };
  for (DType t : {i8, i16})
    expect_formula(device(), formula, {column(t, {-2, 4, 0}), column(t, {4, -2, 0})},
                   {column(t, {1, bits(t), bits(t)}), column(t, {2, bits(t), bits(t)})});
}

TEST_P(NvptxAndX86Faults, SelectKeepsTheZeroThatItChose) {
  auto formula = [](const Values &v) -> Values {
    return {select(v[0] < 0, v[0], 0), select(v[0] > -0.0, v[0], -0.0)};
  };
  for (DType t : {f16, bf16, f32, f64})
    expect_formula(device(), formula, {column<double>(t, {-0.0, 0.0})},
                   {column<double>(t, {0.0, 0.0}), column<double>(t, {-0.0, -0.0})});
}

TEST_P(NvptxAndX86Faults, ShiftIntoTheSignWidensAsNegative) {
  IRBuilder b("shift");
  Buffer A = b.input("A", i32, {3}), B = b.output("B", i64, {3});
  b.for_range(0, 3, Loop::Parallel, [&](const Value &i) {
    Value a = A[i];
    b.if_scope(cast(u32, a + 1) < 2, [&] { B[i] = cast(i64, a << 31); });
  });
  Ints in = {-1, 0, 1};
  Longs out(3, 7);
  compiled(b)(in, out);
  EXPECT_EQ(out, (Longs{INT32_MIN, 0, 7}));
}

TEST_P(NvptxAndX86Faults, LoopAddsAHighProductEachTime) {
  IRBuilder b("sum");
  Buffer A = b.input("A", i32, {2}), B = b.output("B", i32, {2});
  b.for_range(0, 2, Loop::Parallel, [&](const Value &i) {
    Value a = A[i];
    Var sum = b.var("sum", i32, a);
    b.for_range(0, 300, [&](const Value &) { sum += mulhi(a, a); });
    B[i] = sum;
  });
  Ints in = {1 << 16, -(1 << 17)}, out(2);
  compiled(b)(in, out);
  EXPECT_EQ(out, (Ints{in[0] + 300, in[1] + 1200}));
}

TEST_P(NvptxAndX86Faults, BranchOnEqualityKeepsBothHalves) {
  IRBuilder b("equal");
  Buffer A = b.input("A", i64, {2}), B = b.output("B", i64, {2});
  b.for_range(0, 2, Loop::Parallel, [&](const Value &i) {
    Value a = A[i];
    b.if_scope(a == -5, [&] { B[i] += popcount(a); });
  });
  Longs in = {-5, 5}, out(2);
  compiled(b)(in, out);
  EXPECT_EQ(out, (Longs{63, 0}));
}

TEST_P(NvptxAndX86Faults, BranchesKeepFloatOneApartFromAllOnes) {
  constexpr int32_t float_one = 0x3f800000;
  IRBuilder b("join");
  Buffer A = b.input("A", i32, {2}), B = b.output("B", i32, {2}), C = b.output("C", i32, {2});
  b.for_range(0, 2, Loop::Parallel, [&](const Value &i) {
    Var word = b.var("word", i32, float_one);
    // The store keeps the branch from becoming a select.
    b.if_scope(A[i] != 42, [&] {
      C[i] = A[i];
      word = -1;
    });
    B[i] = word;
  });
  Ints in = {42, 7}, out(2), other(2);
  compiled(b)(in, out, other);
  EXPECT_EQ(out, (Ints{float_one, -1}));
}

// One whole vector, so that the merge reads its operand from memory.
TEST_P(NvptxAndX86Faults, SelectedLanesMergeTheirBits) {
  IRBuilder b("merge");
  Buffer X = b.input("X", i32, {16}), Y = b.input("Y", i32, {16}), Z = b.output("Z", i32, {16});
  b.for_range(0, 16, Loop::Vectorize, [&](const Value &i) {
    Value x = X[i], y = Y[i];
    Z[i] = select(y < 1, (x & 15) | (y & -16), y);
  });
  Ints x = random_ints(16, -999, 999), y(x.rbegin(), x.rend()), z(16), expected(16);
  for (size_t i = 0; i < 16; ++i) expected[i] = y[i] < 1 ? (x[i] & 15) | (y[i] & -16) : y[i];
  compiled(b)(x, y, z);
  EXPECT_EQ(z, expected);
}

} // namespace
} // namespace heddle
