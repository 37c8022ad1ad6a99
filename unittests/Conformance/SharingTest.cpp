// Calls whose arguments lie in one array: interleaved, or as both an input and an output.
#include "Conformance/Suite.h"

#include <functional>
#include <numeric>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Sharing);

constexpr Loop anywhere = Loop::Parallel | Loop::Vectorize;

TEST_P(Sharing, TwoOutputsMayBeTheHalvesOrTheAlternateCellsOfAMatrix) {
  constexpr int64_t rows = 3, half = 768;
  for (Layout layout : {Layout::Rows, Layout::Strided}) {
    IRBuilder b("both");
    Value m = b.size_var("m"), n = b.size_var("n");
    Buffer L = b.output("L", u8, {m, n}, layout), R = b.output("R", u8, {m, n}, layout);
    b.for_range(0, m, Loop::Parallel, [&](Value i) {
      b.for_range(0, n, Loop::Vectorize, [&](Value j) { L(i, j) += 1, R(i, j) += 2; });
    });
    Kernel kernel = compile(b.finish(), device());

    bool alternates = layout == Layout::Strided;
    Tensor matrix = Tensor::zeros(u8, {rows, 2 * half}, device());
    TensorView all = matrix.view();
    if (alternates)
      kernel(all.sliced(1, 0, 2 * half, 2), all.sliced(1, 1, 2 * half, 2));
    else
      kernel(all.sliced(1, 0, half), all.sliced(1, half, 2 * half));
    std::vector<uint8_t> want(rows * 2 * half);
    for (size_t k = 0; k < want.size(); ++k) want[k] = 1 + (alternates ? k : k / half) % 2;
    EXPECT_EQ(matrix.to_vector<uint8_t>(), want);
    EXPECT_THAT(
        error_of([&] { kernel(all.sliced(1, 0, half), all.sliced(1, half - 1, 2 * half - 1)); }),
        HasSubstr("share an element"));
  }
}

/// Compares a call on one array with a call on a copy of it.
void expect_in_place(const Kernel &kernel, const Device &device, const Longs &shape) {
  Ints values = random_ints(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()), 1, 99);
  Tensor apart = Tensor::from(values, shape, device), both = apart.to(device);
  kernel(both, apart);
  kernel(both, both);
  ASSERT_NE(apart.to_vector<int>(), values);
  ASSERT_EQ(both.to_vector<int>(), apart.to_vector<int>()) << values.size() << " elements";
}

Function doubling() {
  IRBuilder b("twice");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), Y = b.output("Y", i32, {n});
  b.for_range(0, n, anywhere, [&](Value i) { Y[i] = 2 * X[i]; });
  return b.finish();
}

TEST_P(Sharing, AnElementwiseLoopWorksInPlace) {
  Kernel kernel = compile(doubling(), device());
  for (int64_t n : extents(anywhere))
    if (n > 0) expect_in_place(kernel, device(), {n});

  Tensor array = Tensor::from(Ints{1, 2, 3}, device());
  Stream stream = device().create_stream();
  BoundKernel step = kernel.bind(array, array);
  step.launch(stream);
  step.launch(stream);
  EXPECT_EQ(array.to_vector<int>(), (Ints{4, 8, 12}));
  EXPECT_THAT(error_of([&] { kernel(array.view().sliced(0, 0, 2), array.view().sliced(0, 1, 3)); }),
              HasSubstr("share an element"));
}

TEST_P(Sharing, ASavedKernelStillWorksInPlace) {
  if (on_check()) GTEST_SKIP() << "check has no artifacts";
  Artifact saved = Artifact::open(compile_for(doubling(), device().target()).save());
  expect_in_place(Kernel::load(Artifact::open(saved.save()), device()), device(), {77});
}

// An overlapped tail would double the last few elements of each row twice.
TEST_P(Sharing, RowsThatAreReadAndThenWrittenWorkInPlace) {
  IRBuilder b("centred");
  Value m = b.size_var("m"), n = b.size_var("n");
  Buffer X = b.input("X", i32, {m, n}), Y = b.output("Y", i32, {m, n});
  b.for_range(0, m, Loop::Parallel, [&](Value i) {
    Value peak = b.reduce(Reduce::Max, 0, n, Loop::Vectorize, [&](Value j) { return X(i, j); });
    b.for_range(0, n, Loop::Vectorize, [&](Value j) { Y(i, j) = 2 * X(i, j) - 3 * peak; });
  });
  Kernel kernel = compile(b.finish(), device());
  for (int64_t cols : {1, 5, 17, 43, 100}) expect_in_place(kernel, device(), {3, cols});
}

TEST_P(Sharing, ThreadsAndTilesWorkInPlace) {
  IRBuilder b("threads");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), Y = b.output("Y", i32, {n});
  Value block = b.thread_axis(Axis::BlockX, 3), t = b.thread_axis(Axis::ThreadX, 64);
  b.for_range(block * 64 + t, n, 3 * 64, [&](Value i) { Y[i] = 2 * X[i]; });
  expect_in_place(compile(b.finish(), device()), device(), {500});

  IRBuilder c("tiles");
  Buffer A = c.input("A", i32, {3, 128}), B = c.output("B", i32, {3, 128});
  Value row = c.thread_axis(Axis::BlockX, 3);
  c.thread_axis(Axis::ThreadX, 64);
  Buffer S = c.allocate("S", i32, {128}, Scope::Shared);
  c.copy(A.tile({row, 0}, {1, 128}), S);
  c.for_each({128}, [&](Value j) { B(row, j) = S[127 - j] + A(row, j); });
  expect_in_place(compile(c.finish(), device()), device(), {3, 128});
}

TEST_P(Sharing, ACallChoosesWhichInputsAreWhichOutputs) {
  IRBuilder b("butterfly");
  Value n = b.size_var("n");
  Buffer A = b.input("A", i32, {n}), B = b.input("B", i32, {n});
  Buffer S = b.output("S", i32, {n}), D = b.output("D", i32, {n});
  b.for_range(0, n, anywhere, [&](Value i) {
    Value x = A[i], y = B[i];
    S[i] = x + y;
    D[i] = x - 3 * y;
  });
  Kernel kernel = compile(b.finish(), device());

  // The arrays 2 and 3 are the outputs, and each input is any of the four.
  for (int choice = 0; choice < 16; ++choice) {
    std::vector<Tensor> arrays;
    arrays.reserve(4);
    for (int k = 0; k < 4; ++k) arrays.push_back(Tensor::from(Ints(37, 1 << 4 * k), device()));
    kernel(arrays[choice / 4], arrays[choice % 4], arrays[2], arrays[3]);
    int x = 1 << 4 * (choice / 4), y = 1 << 4 * (choice % 4);
    EXPECT_EQ(arrays[2].to_vector<int>(), Ints(37, x + y)) << choice;
    EXPECT_EQ(arrays[3].to_vector<int>(), Ints(37, x - 3 * y)) << choice;
  }
}

} // namespace
} // namespace heddle
