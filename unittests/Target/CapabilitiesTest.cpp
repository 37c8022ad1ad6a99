// Each capability is obeyed on its own, in combinations that no x86 chip has.
//
// The chips here are x86-64-v3 with other capabilities. LLVM expands whatever that level lacks, so
// the LLVM IR shows what Heddle chose, and the code still runs.
#include "Target/Chip.h"
#include "heddle/heddle.h"

#include <gmock/gmock.h>

#include <deque>

namespace heddle {
namespace {

using detail::Capabilities;
using testing::ContainsRegex;

constexpr const char *uses_everything = R"(heddle 1
function uses_everything {
  scalar gap: u8
  input X: f32[256]
  input K: i64[256]
  output F: f32[7, 256]
  output H: f16[256]
  output B: u8[256]
  for i in 0..256 vectorize {
    load x = X[i]
    load k = K[i]
    store F[0, i] = fma(x, x, x)
    store F[1, i] = max(floor(x), neg(x))
    store F[2, i] = cast<f32>(k)
    store H[i] = cast<f16>(x)
  }
  for i in 0..256 vectorize {
    load x = X[i]
    load k = K[i]
    if lt(f32(0), x) {
      load y = X[k]
      store F[3, i] = y
      store F[4, k] = x
      store B[i] = cast<u8>(k)
    }
  }
  for i in 0..256 vectorize {
    load x = X[xor(i, cast<i64>(gap))]
    store F[5, i] = x
    if lt(f32(0), x) {
      store F[6, xor(i, cast<i64>(gap))] = x
    }
  }
})";

struct Capability {
  const char *name;
  bool Capabilities::*flag;
  const char *use; ///< A pattern that LLVM IR matches if it uses the capability.
};

constexpr Capability capabilities[] = {
    {"fma", &Capabilities::fma, "llvm.fma.v"},
    {"rounding", &Capabilities::rounding, "llvm.floor.v"},
    {"ieee_min_max", &Capabilities::ieee_min_max, "llvm.maximum.v"},
    {"f16", &Capabilities::f16, " x half>"},
    {"gathers", &Capabilities::gathers, "llvm.masked.gather[^;\n]* x i1> %"},
    {"scatters", &Capabilities::scatters, "llvm.masked.scatter[^;\n]* x i1> %"},
    {"permutes", &Capabilities::permutes, "llvm.x86.avx2.perm"},
    {"masked_moves", &Capabilities::masked_moves, "llvm.masked.store.v[0-9]+f32"},
    {"narrow_masked_moves", &Capabilities::narrow_masked_moves, "llvm.masked.store.v[0-9]+i8"},
};

const Chip &base() { return Chip::of(Target::parse("cpu:x86-64-v3")); }

/// A chip must outlive what the back end keeps for it.
Target keep(const Chip &chip) {
  static auto &kept = *new std::deque<Chip>;
  return kept.emplace_back(chip).target();
}

/// Runs `uses_everything`, and gives its outputs as floats.
std::vector<float> outputs_of(const Kernel &kernel) {
  std::vector<float> x(256), floats(size_t(7) * 256);
  std::vector<int64_t> k(256);
  for (int i = 0; i < 256; ++i) {
    x[i] = float(i * 37 % 101 - 30) / 7;
    k[i] = i * 77 % 256;
  }
  std::vector<float16> halves(256);
  std::vector<uint8_t> bytes(256);
  kernel(uint8_t(5), x, k, TensorView::wrap(floats, {7, 256}), halves, bytes);
  floats.insert(floats.end(), halves.begin(), halves.end());
  floats.insert(floats.end(), bytes.begin(), bytes.end());
  return floats;
}

void expect_obeyed(Chip chip) {
  // The planner passes over a slow instruction. Here a gather beats scalar moves, but not a
  // permute.
  Timings &time = chip.costs.timings;
  time.gather = time.scatter = time.masked_store = time.permute = 1;
  time.gather_lane = time.scatter_lane = 3;
  Function function = parse(uses_everything);
  Artifact artifact = compile_for(function, keep(chip));
  std::string code = artifact.llvm_ir();
  for (const auto &[name, flag, use] : capabilities)
    EXPECT_EQ(testing::Value(code, ContainsRegex(use)), chip.has.*flag) << name;

  if (!chip.runs_on(Chip::of(Target::host()))) GTEST_SKIP() << "this CPU cannot run the code";
  EXPECT_EQ(outputs_of(Kernel::load(artifact, Device::cpu())),
            outputs_of(compile(function, Device::open("check"))));
}

class WithoutOne : public testing::TestWithParam<size_t> {};

TEST_P(WithoutOne, TheCodeUsesAllTheOthers) {
  Chip chip = base();
  for (const Capability &each : capabilities) chip.has.*each.flag = true;
  chip.has.*capabilities[GetParam()].flag = false;
  expect_obeyed(chip);
}

INSTANTIATE_TEST_SUITE_P(Capabilities, WithoutOne,
                         testing::Range(size_t(0), std::size(capabilities)),
                         [](const auto &info) { return capabilities[info.param].name; });

Chip like_neon() {
  Chip chip = base();
  chip.vector_bits = 128;
  chip.vector_registers = 32;
  chip.has = {
      .fma = true, .rounding = true, .ieee_min_max = true, .f16 = true, .i64_to_float = true};
  return chip;
}

TEST(Capabilities, ThoseOfNeonFit) { expect_obeyed(like_neon()); }

TEST(Capabilities, AMathFunctionTakesTheVectorsThatTheChipHas) {
  Function sine = parse(R"(heddle 1
function sine {
  output X: f32[64]
  for i in 0..64 vectorize {
    load x = X[i]
    store X[i] = sin(x)
  }
})");
  EXPECT_THAT(compile_for(sine, keep(like_neon())).llvm_ir(),
              ContainsRegex("<4 x float> @Sleef_[a-z]+_sinf4_"));
}

TEST(Capabilities, VnniSumsTheProductsOfAnyBytes) {
  Function dot = parse(R"(heddle 1
function dot {
  input X: i8[256]
  output out: i32[]
  local sum: i32
  store sum = i32(0)
  for i in 0..256 vectorize reduce(add sum) {
    load x = X[i]
    load s = sum
    store sum = add(s, mul(cast<i32>(x), cast<i32>(x)))
  }
  load total = sum
  store out = total
})");
  static constexpr std::string_view vnni[] = {"avx512vnni"};
  Chip chip = Chip::of(Target::parse("cpu:x86-64-v4"));
  EXPECT_THAT(compile_for(dot, keep(chip)).assembly(), testing::Not(ContainsRegex("vpdp")));
  chip.extensions = vnni;
  EXPECT_THAT(compile_for(dot, keep(chip)).assembly(), ContainsRegex("vpdpbusd"));
}

} // namespace
} // namespace heddle
