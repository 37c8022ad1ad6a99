// A back end and a driver that the library does not know, used through the public API alone.
#include "Errors.h"
#include "Skeleton/Backend.h"
#include "Skeleton/Driver.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <heddle/heddle.h>

#include <mutex>

namespace heddle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Skeleton : public testing::Test {
protected:
  static void SetUpTestSuite() {
    static std::once_flag once;
    std::call_once(once, [] { skeleton::register_driver(skeleton::register_backend()); });
  }

  /// `body(A, B, C, i)` runs for each element.
  template <class Body> static Function elementwise(const Body &body) {
    IRBuilder b("elementwise");
    Value n = b.size_var("n");
    Buffer A = b.input("A", f32, {n}), B = b.input("B", f32, {n}), C = b.output("C", f32, {n});
    b.for_range(0, n, Loop::Parallel, [&](const Value &i) { body(A, B, C, i); });
    return b.finish();
  }

  static Function vector_add() {
    return elementwise([](auto &A, auto &B, auto &C, auto &i) { C[i] = A[i] + B[i]; });
  }

  Tensor tensor(const std::vector<float> &values) const { return Tensor::from(values, device); }

  Device device = Device::open("skeleton:0");
};

TEST_F(Skeleton, RunsVectorAdd) {
  Kernel kernel = compile(vector_add(), device);
  // No blocks, a part of one, and several with a part left over.
  for (int n : {0, 3, 700}) {
    std::vector<float> a, b, sums;
    for (int i = 0; i < n; ++i) {
      a.push_back(float(i));
      b.push_back(0.5f - 3 * float(i));
      sums.push_back(a.back() + b.back());
    }
    Tensor c = Tensor::zeros(f32, {n}, device);
    kernel(tensor(a), tensor(b), c);
    EXPECT_EQ(c.to_vector<float>(), sums);
  }
}

TEST_F(Skeleton, AViewBecomesABufferAndAnOffset) {
  Tensor a = tensor({1, 2, 3, 4}), c = tensor({0, 0, 0, 0});
  compile(vector_add(), device)(a.view().sliced(0, 0, 2), a.view().sliced(0, 2, 4),
                                c.view().sliced(0, 1, 3));
  EXPECT_THAT(c.to_vector<float>(), ElementsAre(0, 4, 6, 0));
}

TEST_F(Skeleton, AnArtifactMakesTheRoundTrip) {
  Artifact artifact =
      Artifact::open(compile_for(vector_add(), Target::parse("skeleton:v1")).save());
  EXPECT_THAT(artifact.assembly(), HasSubstr("add.f32"));
  EXPECT_EQ(artifact.llvm_ir(), "");
  Tensor c = tensor({0, 0});
  Kernel::load(artifact, device)(tensor({1, 2}), tensor({10, 20}), c);
  EXPECT_THAT(c.to_vector<float>(), ElementsAre(11, 22));
  EXPECT_THAT(error_of([&] { Kernel::load(artifact, Device::cpu()); }),
              HasSubstr("compiled for skeleton:v1"));
}

TEST_F(Skeleton, RefusesWhatItCannotTranslate) {
  Function quotients = elementwise([](auto &A, auto &B, auto &C, auto &i) { C[i] = A[i] / B[i]; });
  EXPECT_THAT(error_of([&] { compile(quotients, device); }),
              AllOf(HasSubstr("SkeletonTest.cpp:"), HasSubstr("cannot compile div.f32")));

  auto refusal = [&](const std::string &array, const std::string &statement) {
    std::string text = "heddle 1 function f {\n" + array + "\nlaunch {" + statement + "}\n}";
    return error_of([&] { compile(parse(text), device); });
  };
  // Its pipeline also lacks the passes that lower the last two.
  for (const char *statement :
       {"atomic add A[0], f32(1)", "print \"hello\"",
        "shared S: f32[4]\natomic old = add S[0], f32(1)\nstore A[0] = old"})
    EXPECT_THAT(refusal("output A: f32[1]", statement), HasSubstr("cannot compile this statement"));
  EXPECT_THAT(refusal("output A: i32[1]", "store A[0] = i32(1)"),
              HasSubstr("cannot compile an array that is not a dense vector of f32"));
}

} // namespace
} // namespace heddle
