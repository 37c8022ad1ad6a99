// Loops that a CPU peels, jams, or keeps a recurrence or the lanes of, at the lengths where the
// pieces meet.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(LoopShapes);

TEST_P(LoopShapes, APeriodicIndexWrapsEvenIfTheEdgesOverlap) {
  expect_loop(
      [](IRBuilder &b, const Buffer &X, const Buffer &out, const Value &i) {
        Value n = X.shape()[0];
        out[i] = X[(i + 3) % n] + 100 * X[(i + n - 1) % n];
        b.if_scope(any(i < 2, i == n - 1), [&] { out[i] += 50'000; });
      },
      [](auto x, auto out, int64_t i) {
        int64_t n = std::ssize(x);
        out[i] = x[(i + 3) % n] + 100 * x[(i + n - 1) % n] + (i < 2 || i == n - 1 ? 50'000 : 0);
      });
}

TEST_P(LoopShapes, ARecurrenceThatDoesNotRunReadsNothing) {
  IRBuilder b("recurrences");
  Value n = b.size_var("n");
  Buffer Y = b.output("Y", i32, {n});
  b.for_range(1, n, [&](Value k) { Y[k] += Y[k - 1]; });
  b.for_range(n - 2, -1, -1, Loop::Serial, [&](Value k) { Y[k] ^= Y[k + 1]; });
  Staged kernel = compiled(b);
  for (int size : {0, 1, 2, 40})
    for (Edge edge : {Edge::End, Edge::Start}) {
      Ints want = random_ints(size, 0, 99);
      Guarded got(want, edge);
      for (int k = 1; k < size; ++k) want[k] += want[k - 1];
      for (int k = size - 2; k >= 0; --k) want[k] ^= want[k + 1];
      kernel(got.span());
      ASSERT_EQ(got.to_vector(), want) << size;
    }
}

TEST_P(LoopShapes, JammedRowsUpdateAnElementInTheirOrder) {
  IRBuilder b("rows");
  Value m = b.size_var("m"), n = b.size_var("n");
  Buffer A = b.input("A", i32, {m, n});
  Buffer hashes = b.output("hashes", i32, {n}), T = b.output("T", i32, {n, m});
  b.for_range(0, m, [&](Value i) {
    b.for_range(0, n, Loop::Vectorize, [&](Value j) { hashes[j] = hashes[j] * 2 + A(i, j); });
  });
  b.for_range(0, m, [&](Value i) {
    b.for_range(0, n, Loop::Vectorize, [&](Value j) { T(j, i) = A(i, j); });
  });
  Staged kernel = compiled(b);
  for (int64_t rows : {1, 3, 4, 7, 8, 9, 19})
    for (int64_t cols : {1, 16, 67}) {
      Ints a = random_ints(rows * cols, 0, 99), want_hashes(cols), want_turned(a.size());
      Guarded in(a), got_hashes(want_hashes), got_turned(want_turned);
      for (int64_t at = 0; at < rows * cols; ++at) {
        want_hashes[at % cols] = want_hashes[at % cols] * 2 + a[at];
        want_turned[at % cols * rows + at / cols] = a[at];
      }
      std::span source = in.span(), turned = got_turned.span();
      kernel(TensorView::wrap(source, {rows, cols}), got_hashes.span(),
             TensorView::wrap(turned, {cols, rows}));
      ASSERT_EQ(got_hashes.to_vector(), want_hashes) << rows << " by " << cols;
      ASSERT_EQ(got_turned.to_vector(), want_turned) << rows << " by " << cols;
    }
}

TEST_P(LoopShapes, TheTotalsOfRowsJoinATotalOfAll) {
  IRBuilder b("totals");
  Value m = b.size_var("m"), n = b.size_var("n");
  Buffer A = b.input("A", i32, {m, n}), totals = b.output("totals", i32, {2});
  Buffer running = b.output("running", i32, {m});
  auto of_row = [&](Reduce how, const Value &i) {
    return b.reduce(how, 0, n, Loop::Vectorize, [&](Value j) { return A(i, j); });
  };
  Var sum = b.var("sum", i32, 5), most = b.var("most", i32, -50), so_far = b.var("so_far", i32, 0);
  b.for_range(0, m, [&](Value i) {
    sum += of_row(Reduce::Sum, i);
    most = max(most, of_row(Reduce::Max, i));
    running[i] = so_far;
    so_far += of_row(Reduce::Sum, i);
  });
  totals[0] = sum;
  totals[1] = most;
  Staged kernel = compiled(b);
  for (int64_t rows : {0, 1, 5})
    for (int64_t cols : {0, 3, 8, 47, 133}) {
      Ints a = random_ints(rows * cols, -99, 99), want = {5, -50}, want_running(rows);
      Guarded in(a), got(Ints(2)), got_running(want_running);
      for (int64_t at = 0; at < rows * cols; ++at) {
        if (at % cols == 0) want_running[at / cols] = want[0] - 5;
        want = {want[0] + a[at], std::max(want[1], a[at])};
      }
      std::span source = in.span();
      kernel(TensorView::wrap(source, {rows, cols}), got.span(), got_running.span());
      ASSERT_EQ(got.to_vector(), want) << rows << " by " << cols;
      ASSERT_EQ(got_running.to_vector(), want_running) << rows << " by " << cols;
    }
}

} // namespace
} // namespace heddle
