// Devices that lack what the installed one has.
#include "Fixture.h"
#include "Support/Scalars.h"

#include <cmath>
#include <random>

namespace heddle {
namespace {

void drop_extensions(cl::Traits &traits) { traits.extensions.clear(); }

TEST_F(OpenCl, AMissingFeatureIsAnErrorAtItsLineAndOnLoading) {
  Device plain = lesser(drop_extensions);
  for (auto [type, feature] : {std::pair(f64, "cl_khr_fp64"), {i64, "cl_khr_int64_base_atomics"}}) {
    IRBuilder b("needy");
    Buffer out = b.output("out", f32, {2}), wide = b.output("wide", type, {1});
    out[0] = 1;
    int line = __LINE__ + 1;
    out[1] = cast(f32, type == f64 ? Value(wide[0]) : b.atomic_add(wide[0], 1));
    Function function = b.finish();
    EXPECT_THAT(error_of([&] { compile(function, plain); }),
                AllOf(HasSubstr(concat("LesserDevicesTest.cpp:", line, ':')), HasSubstr(feature)));

    Artifact artifact = Artifact::open(compile_for(function, Target::parse("opencl")).save());
    EXPECT_THAT(error_of([&] { Kernel::load(artifact, plain); }),
                HasSubstr(concat("needs ", feature, ", which the device lacks")));
    EXPECT_EQ(error_of([&] { Kernel::load(artifact, device); }), "no error");
  }
}

TEST_F(OpenCl, TheLogAndWarpsNeedNoExtension) {
  IRBuilder b("gather");
  Buffer I = b.input("I", i64, {2}), out = b.output("out", i64, {2});
  Value t = b.thread_axis(Axis::ThreadX, 2);
  b.print("{}", {I[0]});
  out[t] = b.warp_reduce(Reduce::Sum, I[I[t]]);
  Artifact artifact = compile_for(b.finish(), Target::parse("opencl"));
  EXPECT_THAT(artifact.assembly(), testing::Not(HasSubstr("EXTENSION")));

  Device plain = lesser(drop_extensions);
  Kernel kernel = Kernel::load(artifact, plain);
  Tensor sums = Tensor::zeros(i64, {2}, plain);
  testing::internal::CaptureStdout();
  kernel(Tensor::from(std::vector<int64_t>{1, 1}, plain), sums);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "1\n1\n");
  EXPECT_THAT(sums.to_vector<int64_t>(), ElementsAre(2, 2));
  EXPECT_THAT(error_of([&] { kernel(Tensor::from(std::vector<int64_t>{1, 77}, plain), sums); }),
              HasSubstr("77"));
}

TEST_F(OpenCl, GridsFitSmallBlocksAndLaunchesAreHeldToTheLimits) {
  Device small = lesser([](cl::Traits &traits) {
    traits.limits.block_threads = 96;
    traits.limits.shared_bytes = 1024;
  });
  IRBuilder b("total");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), total = b.output("total", i32, {1});
  total[0] = b.reduce(Reduce::Sum, 0, n, Loop::Parallel, [&](Value i) { return X[i]; });
  Kernel kernel = compile(b.finish(), small);
  EXPECT_THAT(kernel.artifact().assembly(),
              AllOf(HasSubstr("size(64, 1, 1)"), testing::Not(HasSubstr("size(256"))));
  Tensor sum = Tensor::zeros(i32, {1}, small);
  kernel(Tensor::from(Ints(100'001, 3), small), sum);
  EXPECT_THAT(sum.to_vector<int32_t>(), ElementsAre(300'003));

  auto launch = [](int threads, int elements) {
    IRBuilder b("launch");
    Buffer out = b.output("out", i32, {threads});
    Value t = b.thread_axis(Axis::ThreadX, threads);
    Buffer S = b.allocate("S", i32, {elements}, Scope::Shared);
    S[t] = out[t];
    out[t] = S[out[0]];
    return b.finish();
  };
  EXPECT_THAT(error_of([&] { compile(launch(97, 97), small); }), HasSubstr("limit of 96 threads"));
  Artifact roomy = compile_for(launch(8, 300), Target::parse("opencl"));
  EXPECT_THAT(error_of([&] { Kernel::load(roomy, small); }), HasSubstr("over the limit of 1024"));
}

TEST_F(OpenCl, ADeviceSaysWhetherItKeepsSubnormals) {
  EXPECT_TRUE(Device::cpu().keeps_subnormals());
  EXPECT_FALSE(
      lesser([](cl::Traits &traits) { traits.keeps_subnormals = false; }).keeps_subnormals());
  IRBuilder b("halve");
  Buffer X = b.output("X", f32, {1});
  X[0] *= 0.5f;
  Tensor x = Tensor::from(std::vector{0x1p-126f}, device);
  compile(b.finish(), device)(x);
  EXPECT_TRUE(x.to_vector<float>()[0] == 0x1p-127f || !device.keeps_subnormals());
}

TEST_F(OpenCl, DivisionAndRootsAreExactWithoutTheDriversHelp) {
  Device loose = lesser([](cl::Traits &traits) { traits.divides_exactly = false; });
  IRBuilder b("exact");
  Value n = b.size_var("n");
  Buffer X = b.input("X", f32, {n}), Y = b.input("Y", f32, {n}), out = b.output("out", f32, {2, n});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    out(0, i) = X[i] / Y[i];
    out(1, i) = sqrt(X[i]);
  });

  // Fractions of few bits, or of nearly all, make ties and near ties.
  std::mt19937 engine(1);
  auto any_float = [&] {
    uint32_t bits = engine(), few = engine() % 8;
    uint32_t fractions[] = {bits, few, ~few, few << 20},
             exponents[] = {bits >> 23, 127, few, 255 - few};
    uint32_t fraction = fractions[engine() % 4] & 0x7fffff,
             exponent = exponents[engine() % 4] & 255;
    return from_bits<float>((bits & 0x80000000) | exponent << 23 | fraction);
  };
  std::vector<float> x(1 << 20), y = x;
  std::ranges::generate(x, any_float);
  std::ranges::generate(y, any_float);
  Tensor results = Tensor::empty(f32, {2, std::ssize(x)}, loose);
  compile(b.finish(), loose)(Tensor::from(x, loose), Tensor::from(y, loose), results);
  std::vector<float> got = results.to_vector<float>();
  auto is_same = [](float a, float b) {
    return to_bits(a) == to_bits(b) || (std::isnan(a) && std::isnan(b));
  };
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_TRUE(is_same(got[i], x[i] / y[i])) << std::hexfloat << x[i] << " / " << y[i];
    ASSERT_TRUE(is_same(got[x.size() + i], std::sqrt(x[i]))) << "sqrt " << std::hexfloat << x[i];
  }
}

} // namespace
} // namespace heddle
