// Holds the folder, the interpreter and the generated code to Reference.cpp, for each exact row of
// the op table at each type that it takes.
#include "Arithmetic/Batch.h"
#include "Arithmetic/Column.h"
#include "IR/Fold.h"
#include "IR/OpTable.h"
#include "Staged.h"
#include "Target/Chip.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace heddle::ir {
namespace {

/// Those that the simplifier and LLVM treat each in a way of its own.
std::vector<Bits> constants_of(DType type) {
  std::vector<Bits> constants;
  if (is_float(type)) {
    for (double x : {0.0, -0.0, 1.0, -1.0, 0.25, 3.0, double(INFINITY), double(NAN)})
      constants.push_back(float_constant(type, x).bits());
    return constants;
  }
  std::set<Bits> distinct = {lowest_bits(type), highest_bits(type)};
  for (int x : {0, 1, -1, 4, 7, -8, bits(type)}) distinct.insert(wrap(type, x));
  return {distinct.begin(), distinct.end()};
}

/// Each operation once for each constant in place of the operand `index`.
Exprs with_constants(const Exprs &operations, size_t index) {
  Exprs all;
  for (const Expr &e : operations) {
    if (e.operands().size() < 2) continue;
    // A count converts to the type of its value, so one type of count is enough.
    bool own_count = e[1].dtype() != (is_float(e.dtype()) ? i32 : e.dtype());
    if (info(e.op()).rule == TypeRule::Count && own_count) continue;
    Exprs operands = e.operands();
    for (Bits value : constants_of(e[index].dtype())) {
      operands[index] = make_constant(e[index].dtype(), value);
      all.push_back(make_operation(e.op(), e.type(), operands));
    }
  }
  return all;
}

TEST(Arithmetic, EveryOpIsTested) {
  std::set<Op> tested;
  for (DType type : all_dtypes)
    for (const Expr &e : operations_on(type)) tested.insert(e.op());
  for (const OpInfo &op : all_ops())
    EXPECT_NE(tested.contains(op.op),
              !op.is_exact() || op.rule == TypeRule::Widen || op.rule == TypeRule::Across)
        << op.name;
}

TEST(Arithmetic, FolderMatchesTheReference) {
  for (DType type : all_dtypes) EXPECT_EQ(wrong_foldings(operations_on(type)), "");
}

/// The parameter names a device.
class OnDevice : public testing::TestWithParam<std::tuple<std::string, Lanes>> {
protected:
  void SetUp() override {
    const auto &[name, lanes_asked] = GetParam();
    if (name.starts_with("cpu") && !Chip::of(Target::parse(name)).runs_on(Chip::of(Target::host())))
      GTEST_SKIP() << "this machine cannot run code for " << name;
    device = Device::open(name);
    lanes = lanes_asked;
  }

  Device device = Device::cpu();
  Lanes lanes = Lanes::Scalar;
};

TEST_P(OnDevice, OperandsFromBuffers) {
  for (DType type : all_dtypes) {
    // The widest type in a loop sets the number of lanes, so narrow ops get a loop of their own.
    Exprs narrow, wide;
    for (const Expr &e : operations_on(type)) {
      int width = std::max(bits(e.dtype()), bits(e.operands().back().dtype()));
      (width > bits(type) ? wide : narrow).push_back(e);
    }
    EXPECT_EQ(wrong_results(narrow, device, lanes), "");
    if (!wide.empty()) {
      EXPECT_EQ(wrong_results(wide, device, lanes), "");
    }
  }
}

TEST_P(OnDevice, ConstantOperand) {
  for (DType type : all_dtypes)
    for (size_t index : {0, 1})
      EXPECT_EQ(wrong_results(with_constants(operations_on(type), index), device, lanes), "");
}

TEST_P(OnDevice, LdexpRoundsOnceIntoTheSubnormals) {
  for (auto [type, least_normal] :
       {std::pair(f16, -14), std::pair(bf16, -126), std::pair(f32, -126), std::pair(f64, -1022)}) {
    Exprs operations;
    for (int below = 0; below < 8; ++below)
      operations.push_back(
          fold(Op::Ldexp, {Column{type, 0}.variable(), int_constant(i32, least_normal - below)}));
    EXPECT_EQ(wrong_results(operations, device, lanes), "");
  }
}

class AcrossLanes : public OnDevice {};

TEST_P(AcrossLanes, WidenAndCombine) {
  for (DType type : all_dtypes)
    for (int count : {2, 8, max_lanes}) EXPECT_EQ(wrong_results_across(type, count, device), "");
}

std::string name_of(const testing::TestParamInfo<OnDevice::ParamType> &test) {
  std::string name = std::get<0>(test.param);
  std::ranges::replace_if(name, [](char c) { return c == ':' || c == '-'; }, '_');
  return name + (std::get<1>(test.param) == Lanes::Vector ? "_vector" : "_scalar");
}

const auto devices = testing::Values("check", "cpu", "cpu:x86-64-v3", "cpu:x86-64");

INSTANTIATE_TEST_SUITE_P(Arithmetic, OnDevice,
                         testing::Combine(devices, testing::Values(Lanes::Scalar, Lanes::Vector)),
                         name_of);
INSTANTIATE_TEST_SUITE_P(GpuArithmetic, OnDevice,
                         testing::Combine(testing::ValuesIn(gpu_names()),
                                          testing::Values(Lanes::Scalar)),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Arithmetic, AcrossLanes,
                         testing::Combine(devices, testing::Values(Lanes::Vector)), name_of);

} // namespace
} // namespace heddle::ir
