// A call takes the views that its layouts allow. One that it refuses writes nothing.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(Calls);

TEST_P(Calls, AStreamRunsKernelsInOrderAndOutlivesAFailure) {
  IRBuilder b("step");
  Value n = b.size_var("n"), room = b.scalar("room", i64);
  Buffer X = b.output("X", i64, {n}), scratch = b.allocate("scratch", i64, {room}, Scope::Global);
  b.for_range(0, room, [&](Value k) { scratch[k] = k; });
  b.for_range(0, n, Loop::Parallel, [&](Value i) { X[i] = X[i] * 10 + scratch[room - 1]; });
  Staged step = compiled(b);

  Stream stream = device().create_stream();
  Tensor digits = Tensor::zeros(i64, {50'000}, device());
  for (int size : {2, -1, 3, 4}) step.launch(stream, size, digits);
  EXPECT_THAT(error_of([&] { stream.synchronize(); }), HasSubstr("negative extent"));
  step.launch(stream, 5, digits);
  stream.synchronize();
  EXPECT_THAT(digits.to_vector<int64_t>(), testing::Each(1234));
}

TEST_P(Calls, ATransposedViewNeedsAStridedParameter) {
  for (Layout layout : {Layout::Dense, Layout::Rows, Layout::Strided}) {
    IRBuilder b("copy");
    Value m = b.size_var("m"), n = b.size_var("n");
    Buffer A = b.input("A", i32, {m, n}, layout), out = b.output("out", i32, {m, n});
    b.for_range(0, m, [&](Value i) {
      b.for_range(0, n, Loop::Vectorize, [&](Value j) { out(i, j) = A(i, j); });
    });
    Staged kernel = compiled(b);
    Tensor a = Tensor::from(Ints{1, 2, 3, 4, 5, 6}, {2, 3}, device());
    Tensor got = Tensor::zeros(i32, {3, 2}, device());
    std::string message = error_of([&] { kernel(a.view().transposed(0, 1), got); });
    if (layout == Layout::Strided) {
      EXPECT_EQ(got.to_vector<int>(), (Ints{1, 4, 2, 5, 3, 6})) << message;
    } else {
      EXPECT_THAT(message, AllOf(HasSubstr("'A'"), HasSubstr("strides {1, 3}")));
      EXPECT_EQ(got.to_vector<int>(), Ints(6));
    }
  }
}

TEST_P(Calls, ABroadcastViewServesOnlyAsAStridedInput) {
  for (Layout layout : {Layout::Dense, Layout::Rows, Layout::Strided}) {
    IRBuilder b("twice");
    Value n = b.size_var("n");
    Buffer X = b.input("X", f32, {n}, layout), Y = b.output("Y", f32, {n}, Layout::Strided);
    b.for_range(0, n, Loop::Vectorize, [&](Value i) { Y[i] = 2 * X[i]; });
    Staged kernel = compiled(b);
    Guarded cell(std::vector{3.0f});
    TensorView broadcast = TensorView::wrap(cell.span().data(), f32, {1000}, Device::cpu(), {0});
    std::vector<float> y(1000);
    std::string message = error_of([&] { kernel(broadcast, y); });
    EXPECT_EQ(y, std::vector<float>(1000, layout == Layout::Strided ? 6 : 0)) << message;
    if (layout != Layout::Strided) {
      EXPECT_THAT(message, AllOf(HasSubstr("'X'"), HasSubstr("strides {0}")));
    }
    EXPECT_THAT(error_of([&] { kernel(y, broadcast); }), HasSubstr("argument 'Y'"));
    EXPECT_EQ(cell.span()[0], 3);
  }
}

TEST_P(Calls, AnOutputSharesNoElementWithAnotherView) {
  IRBuilder b("add");
  Buffer A = b.input("A", i32, {4}, Layout::Strided), B = b.input("B", i32, {4}, Layout::Strided);
  Buffer C = b.output("C", i32, {4}, Layout::Strided);
  b.for_range(0, 4, Loop::Vectorize, [&](Value i) { C[i] = A[i] + B[i]; });
  Staged kernel = compiled(b);

  const Ints before = {1, 2, 3, 4, 5, 6, 7, 8};
  Tensor memory = Tensor::from(before, device());
  TensorView M = memory.view(), low = M.sliced(0, 0, 4);
  const std::pair<TensorView, TensorView> overlapping[] = {
      {low, M.sliced(0, 3, 7)},
      {M.sliced(0, 0, 8, 2), M.sliced(0, 3, 7)},
      {low, M.sliced(0, 3, -1, -1)},
      {low, M.sliced(0, 6, 2, -1)}};
  for (const auto &views : overlapping) {
    EXPECT_THAT(error_of([&] { kernel(views.first, views.first, views.second); }),
                AllOf(HasSubstr("argument 'C'"), HasSubstr("'A'")));
    EXPECT_THAT(error_of([&] { kernel(Ints(4), views.first, views.second); }),
                AllOf(HasSubstr("argument 'C'"), HasSubstr("'B'")));
    EXPECT_EQ(memory.to_vector<int>(), before);
  }
  kernel(low, low, M.sliced(0, 4, 8));
  EXPECT_EQ(memory.to_vector<int>(), (Ints{1, 2, 3, 4, 2, 4, 6, 8}));
}

TEST_P(Calls, AnExtentThatIsAnExpressionIsChecked) {
  IRBuilder b("bitmap");
  Value n = b.size_var("n"), spare = b.scalar("spare", u8);
  Buffer words = b.input("words", u64, {ceildiv(n, 64) + spare}), out = b.output("out", i32, {n});
  b.for_range(0, n, Loop::Vectorize,
              [&](Value i) { out[i] = cast(i32, words[i / 64] >> i % 64 & 1); });
  Staged kernel = compiled(b);
  Ints got(65), want(65);
  EXPECT_THAT(error_of([&] { kernel(1, std::vector<uint64_t>{2, 1}, got); }), HasSubstr("'words'"));
  EXPECT_EQ(got, want);
  kernel(0, std::vector<uint64_t>{2, 1}, got);
  want[1] = want[64] = 1;
  EXPECT_EQ(got, want);
}

} // namespace
} // namespace heddle
