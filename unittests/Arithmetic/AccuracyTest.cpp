// Holds each inexact row of the op table to its bounds, and each device to one answer for an input.
#include "Arithmetic/Truth.h"
#include "EdgeValues.h"
#include "IR/Fold.h"
#include "IR/OpTable.h"
#include "MathBounds.h"
#include "Staged.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

#include <iostream>

namespace heddle::ir {
namespace {

constexpr DType floats[] = {f16, bf16, f32, f64};
constexpr int vectorised = 0; ///< In place of a number of lanes.

std::vector<Op> inexact_ops() {
  std::vector<Op> ops;
  for (const OpInfo &row : all_ops())
    if (!row.is_exact()) ops.push_back(row.op);
  return ops;
}

/// Z = op(X, Y), over n elements.
Function mapping(Op op, DType type, int lanes) {
  std::string array = concat(": ", type, "[n]\n");
  std::string loop = lanes == vectorised ? "vectorize" : concat("step ", lanes);
  std::string at = lanes > 1 ? concat("[ramp<i64x", lanes, ">(i, 1)]") : "[i]";
  return parse(concat("heddle 1\nfunction f {\nsize n\ninput X", array, "input Y", array,
                      "output Z", array, "for i in 0..n ", loop, " {\nload x = X", at,
                      "\nload y = Y", at, "\nstore Z", at, " = ", info(op).name,
                      info(op).arity == 2 ? "(x, y)" : "(x)", "\n}\n}\n"));
}

std::vector<Bits> results_of(Op op, const Samples &samples, const Device &device,
                             const CompileOptions &options = {}, int lanes = vectorised) {
  return with_type(samples.type, [&]<class T>(T) {
    std::vector<Bits> results;
    if constexpr (is_float(dtype_of<T>)) {
      std::vector<T> x(samples.x.size()), y = x, z = x;
      std::ranges::transform(samples.x, x.begin(), from_bits<T>);
      std::ranges::transform(samples.y, y.begin(), from_bits<T>);
      Staged(mapping(op, samples.type, lanes), device, options)(x, y, z);
      std::ranges::transform(z, std::back_inserter(results), to_bits<T>);
    }
    return results;
  });
}

/// The bound that docs/math.md states for a huge f64 that is very near a multiple of pi / 2, or 0.
double ocml_exception(Op op, const Samples &samples, size_t index) {
  if (samples.type != f64 || (op != Op::Sin && op != Op::Cos && op != Op::Tan)) return 0;
  bool is_huge = std::abs(from_bits<double>(samples.x[index])) >= 0x1p30;
  return is_huge && std::abs(std::ilogb(samples.truths[index].value)) > 50 ? 1024 : 0;
}

/// A function, and a GPU or "host" for `check` and each CPU level that this machine has. They share
/// a test because MPFR takes most of its time.
class Accuracy : public testing::TestWithParam<std::tuple<std::string, Op>> {
protected:
  Accuracy() {
    const std::string &name = std::get<0>(GetParam());
    devices.push_back(Device::open(name == "host" ? "check" : name));
    for (const char *level : {"cpu:x86-64", "cpu:x86-64-v2", "cpu:x86-64-v3", "cpu:x86-64-v4"})
      if (name == "host" && Chip::of(Target::parse(level)).runs_on(Chip::of(Target::host())))
        devices.push_back(Device::open(level));
  }

  std::string describe(const Samples &samples, size_t index, Bits result) const {
    auto text = [&](Bits value) { return number_text(samples.type, value); };
    return concat(row.name, " of ", samples.type, ' ', text(samples.x[index]),
                  row.arity == 2 ? " and " + text(samples.y[index]) : "", " gives ", text(result));
  }

  void expect_within_bound(const Samples &samples, const Device &device, bool fast_math,
                           const std::vector<Bits> &results) const {
    const Family *family = Chip::of(device.target()).family;
    double bound = error_bound(row, samples.type, family, fast_math);
    for (size_t i = 0; i < results.size(); ++i) {
      double ulps = samples.ulps_off(i, results[i], fast_math);
      if (ulps > bound && ulps > (family == &amd_family ? ocml_exception(row.op, samples, i) : 0))
        FAIL() << describe(samples, i, results[i]) << (fast_math ? " with fast_math" : "")
               << ", off by " << ulps << " ULP";
    }
  }

  void expect_same(const Samples &samples, const std::vector<Bits> &got,
                   const std::vector<Bits> &wanted, const std::string &how) const {
    for (size_t i = 0; i < got.size(); ++i)
      if (got[i] != wanted[i] && !same_value(samples.type, got[i], wanted[i]))
        FAIL() << describe(samples, i, got[i]) << ' ' << how;
  }

  const OpInfo &row = info(std::get<1>(GetParam()));
  std::vector<Device> devices;
};

TEST_P(Accuracy, IsWithinItsBoundAndTheSameAtAnyWidth) {
  for (DType type : floats) {
    Samples samples(row.op, type);
    std::vector<Bits> everywhere;
    if (row.is_inlined(type, false))
      everywhere = results_of(row.op, samples, Device::cpu(), {.contract = false});

    for (const Device &device : devices) {
      SCOPED_TRACE(device.name());
      std::vector<Bits> results = results_of(row.op, samples, device);
      expect_within_bound(samples, device, false, results);
      if (!everywhere.empty()) expect_same(samples, results, everywhere, "on this device only");
      if (row.is_inlined(type, true) || row.stage == OpStage::Lowered)
        expect_within_bound(samples, device, true,
                            results_of(row.op, samples, device, {.fast_math = true}));
      if (!device.name().starts_with("cpu")) continue;
      for (int lanes : {1, 2, max_lanes})
        expect_same(samples, results_of(row.op, samples, device, {}, lanes), results,
                    concat("at ", lanes, " lanes only"));
    }
  }
}

std::string name_of(const testing::TestParamInfo<Accuracy::ParamType> &test) {
  std::string name = concat(std::get<0>(test.param), '_', info(std::get<1>(test.param)).name);
  std::ranges::replace(name, ':', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(, Accuracy,
                         testing::Combine(testing::Values("host"),
                                          testing::ValuesIn(inexact_ops())),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Gpu, Accuracy,
                         testing::Combine(testing::ValuesIn(gpu_names()),
                                          testing::ValuesIn(inexact_ops())),
                         name_of);

TEST(Inexact, IsNeverFolded) {
  for (Op op : inexact_ops())
    for (DType type : floats)
      EXPECT_TRUE(fold(op, Exprs(info(op).arity, float_constant(type, 2))).is(op)) << info(op).name;
}

// It takes some ten minutes; --gtest_also_run_disabled_tests asks for it.
TEST(Inexact, DISABLED_InlineFormsAreWithinTheirBoundsForEveryF32) {
  std::vector<float> x(1 << 16), z = x;
  for (bool fast_math : {false, true})
    for (Op op : inexact_ops()) {
      if (!info(op).is_inlined(f32, fast_math) || info(op).arity != 1) continue;
      Kernel kernel =
          compile(mapping(op, f32, vectorised), Device::cpu(), {.fast_math = fast_math});
      double worst = 0;
      for (uint64_t first = 0; first <= UINT32_MAX; first += x.size()) {
        count_encodings(uint32_t(first), x);
        kernel(x, x, z);
        worst = worst_in_run(op, uint32_t(first), z, fast_math, worst);
      }
      std::cout << info(op).name << (fast_math ? ", fast_math: " : ": ") << worst << " ULP\n"
                << std::flush;
      EXPECT_LE(worst, error_bound(info(op), f32, &x86_family, fast_math)) << info(op).name;
    }
}

} // namespace
} // namespace heddle::ir
