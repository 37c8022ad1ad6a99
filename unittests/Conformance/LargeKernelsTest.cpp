// Kernels that would take forever, or overflow the stack, if a step were not linear and flat.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"
#include "SmallStack.h"

#include <cmath>

namespace heddle {
namespace {

CONFORMANCE_SUITE(LargeKernels);

TEST_P(LargeKernels, ASharedExpressionIsVisitedOnce) {
  for (Loop kind : {Loop::Serial, Loop::Parallel | Loop::Vectorize}) {
    IRBuilder b("squares");
    Buffer X = b.input("X", f32, {4}), out = b.output("out", f32, {4});
    Buffer bits = b.output("bits", i32, {4});
    b.for_range(0, 4, kind, [&](Value i) {
      Value e = clamp(X[i], -2, 2), index = i;
      for (int round = 0; round < 500; ++round) {
        e = e * e;
        index = (index + index * index) % 3;
      }
      out[i] += e;
      bits[i] = cast(i32, X[index]);
    });
    std::string text = to_string(b.finish());
    EXPECT_LT(text.size(), 500 * 200);
    std::vector<float> got(4, 10);
    Ints picked(4);
    Staged(parse(text), device())(std::vector<float>{1, -1, 0.5, 3}, got, picked);
    EXPECT_EQ(got, (std::vector<float>{11, 11, 10, INFINITY}));
    EXPECT_EQ(picked, Ints(4, 1));
  }
}

TEST_P(LargeKernels, ALongChainNeedsNoLargeStack) {
  on_small_stack([&] {
    IRBuilder b("chain");
    Value e = b.scalar("x", u32);
    for (int k = 0; k < 100'000; ++k) e = (e ^ k) * 3;
    b.output("out", u32, {1})[0] = e;
    std::vector<uint32_t> got(1);
    Staged(parse(to_string(b.finish())), device())(1, got);
    EXPECT_EQ(got[0], 3213359841);
  });
}

TEST_P(LargeKernels, ALongChainInALoopNeedsNoLargeStack) {
  constexpr uint32_t rounds = 8000;
  on_small_stack([&] {
    IRBuilder b("chain");
    Value n = b.size_var("n");
    Buffer out = b.output("out", u32, {n});
    b.for_range(0, n, [&](Value i) {
      Value e = out[i];
      for (uint32_t k = 0; k < rounds; ++k) e = (e ^ k) * 3;
      out[i] = e;
    });
    std::vector<uint32_t> got = {1, 2}, want = got;
    for (uint32_t &e : want)
      for (uint32_t k = 0; k < rounds; ++k) e = (e ^ k) * 3;
    compiled(b)(got);
    EXPECT_EQ(got, want);
  });
}

TEST_P(LargeKernels, TheDeepestNestAroundABarrierNeedsNoLargeStack) {
  on_small_stack([&] {
    IRBuilder b("nest");
    Buffer out = b.output("out", i64, {256});
    Value t = b.thread_axis(Axis::ThreadX, 256);
    Buffer S = b.allocate("S", i64, {256}, Scope::Shared);
    S[t] = t;
    std::function<void(int)> nest = [&](int depth) {
      if (depth == 198) return void(S[t] = S[(t + 1) % 256]);
      b.if_scope(S[t] != depth, [&] { nest(depth + 1); });
    };
    nest(0);
    out[t] = S[t];
    Longs got(256);
    compiled(b)(got);
    for (int i = 0; i < 256; ++i) EXPECT_EQ(got[i], i < 198 ? i : (i + 1) % 256);
  });
}

TEST_P(LargeKernels, TheDeepestNestNeedsNoLargeStack) {
  on_small_stack([&] {
    IRBuilder b("nest");
    Buffer X = b.output("X", i32, {19});
    std::function<void(Var &, int)> nest = [&](Var &v, int depth) {
      if (depth < 199) b.if_scope(v > depth * 2, [&] { v += 1, nest(v, depth + 1); });
    };
    b.for_range(0, 19, Loop::Vectorize, [&](Value i) {
      Var v = b.var("v", i32, X[i]);
      nest(v, 0);
      X[i] = v;
    });
    Ints got = random_ints(19, 0, 300), want = got;
    for (int &v : want) v += std::min(v, 199);
    compiled(b)(got);
    EXPECT_EQ(got, want);
  });
}

TEST_P(LargeKernels, CodeDoesNotGrowWithAConstantSize) {
  std::vector<size_t> lengths;
  for (int side : {20, 70}) {
    IRBuilder b("square");
    Buffer out = b.output("out", i32, {4});
    b.for_range(0, 4, Loop::Parallel, [&](Value p) {
      Buffer D = b.allocate("D", i32, {side, side}, Scope::Local);
      auto each = [&](const std::function<void(Value, Value)> &body) {
        b.for_range(0, side, [&](Value i) { b.for_range(0, side, [&](Value j) { body(i, j); }); });
      };
      each([&](Value i, Value j) { D(i, j) = cast(i32, i + j + p); });
      each([&](Value i, Value j) { out[p] += D(i, j); });
    });
    Staged kernel = compiled(b);
    Ints got(4);
    kernel(got);
    for (int p = 0; p < 4; ++p) EXPECT_EQ(got[p], side == 20 ? 7600 + 400 * p : 338100 + 4900 * p);
    if (on_check()) continue;
    Artifact artifact = kernel.artifact();
    lengths.push_back((on_opencl() ? artifact.assembly() : artifact.llvm_ir()).size());
  }
  if (!on_check()) {
    EXPECT_LT(lengths[1], lengths[0] * 2);
  }
}

TEST_P(LargeKernels, AnOutputThatOutgrowsTheCacheIsWrittenAtAnyAlignment) {
  if (on_check() || on_gpu()) GTEST_SKIP() << "only a CPU's code stores past the cache";
  auto fill = [&]<class T>(T) {
    IRBuilder b("fill");
    Value rows = b.size_var("rows"), cols = b.size_var("cols");
    Buffer out = b.output("out", dtype_of<T>, {rows, cols});
    b.for_range(0, rows, Loop::Parallel, [&](Value r) {
      b.for_range(0, cols, Loop::Vectorize,
                  [&](Value c) { out(r, c) = cast(dtype_of<T>, (r * cols + c) % 101); });
    });
    // The rows are of an odd length, so they start at every alignment.
    constexpr int64_t length = 50'001, count = (33 << 20) / sizeof(T) / length;
    Guarded<T> got(std::vector<T>(count * length, 111));
    compiled(b)(TensorView::wrap(got.span().data(), dtype_of<T>, {count, length}, Device::cpu()));
    int64_t place = 0;
    EXPECT_TRUE(std::ranges::all_of(got.span(), [&](T value) { return value == T(place++ % 101); }))
        << "element " << place - 1;
  };
  fill(uint8_t());
  fill(float());
  fill(int64_t());
}

} // namespace
} // namespace heddle
