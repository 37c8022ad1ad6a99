// Loops whose iterations take different paths, against plain C++.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"

#include <numeric>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Divergence);

// The parameters of the two sides of `expect_loop`.
#define KERNEL                                                                                     \
  [&]([[maybe_unused]] IRBuilder & b, const Buffer &X, const Buffer &out, const Value &i)
#define PLAIN [&](std::span<const int> x, std::span<int> out, int64_t i)

TEST_P(Divergence, ALaneThatIsOffDoesNotDivideByZero) {
  for (DType type : {i8, i32, i64}) {
    IRBuilder b("divide");
    Value n = b.size_var("n");
    Buffer out = b.output("out", i64, {n});
    b.for_range(0, n, Loop::Vectorize, [&](Value i) {
      Value d = cast(type, 5 - i);
      b.if_scope(d > 0, [&] { out[i] = 12 / d; }).else_scope([&] { out[i] = -1; });
    });
    Staged kernel = compiled(b);
    for (const Longs &want : {Longs{2, 3, 4, 6, 12, -1, -1}, Longs{2, 3, 4, 6, 12}}) {
      Guarded got(Longs(want.size()));
      kernel(got.span());
      EXPECT_EQ(got.to_vector(), want);
    }
  }
}

TEST_P(Divergence, NestedBranchesEachChangeTheirOwnLanes) {
  expect_loop(
      KERNEL {
        Var v = b.var("v", i32, X[i]);
        b.if_scope(v < 50, [&] {
           v += 40; // The else arm must not see this.
           b.if_scope(hint_likely(v % 3 != 0), [&] { v *= 2; }).else_scope([&] { out[i] = v; });
         }).else_scope([&] { b.if_scope(X[0] > 30, [&] { v = -v; }); });
        b.if_scope(v % 3 != 0, [&] { out[i] = v; });
      },
      PLAIN {
        int v = x[i];
        if (v < 50) {
          v += 40;
          if (v % 3 == 0) out[i] = v;
          if (v % 3 != 0) v *= 2;
        } else if (x[0] > 30) {
          v = -v;
        }
        if (v % 3 != 0) out[i] = v;
      });
}

TEST_P(Divergence, ContinueEndsOneIteration) {
  expect_loop(
      KERNEL {
        b.if_scope(X[i] < 30, [&] { b.continue_loop(); });
        out[i] = 1;
        b.scope([&] {
          b.if_scope(i % 2 == 0, [&] { b.if_scope(X[i] > 60, [&] { b.continue_loop(); }); });
        });
        out[i] += X[i];
      },
      PLAIN {
        if (x[i] >= 30) out[i] = i % 2 == 0 && x[i] > 60 ? 1 : 1 + x[i];
      });
}

TEST_P(Divergence, AWhileLoopKeepsWhatEachLaneLeftItWith) {
  expect_loop(
      KERNEL {
        Var a = b.var("a", i64, X[i]), count = b.var("count", u8, 0), last = b.var("last", f32, 0);
        Var odd = b.var("odd", boolean, false);
        b.while_loop([&] { return a > 2; },
                     [&] {
                       count += 1;
                       odd = !odd;
                       b.if_scope(a % 7 == 0, [&] {
                         a -= 3;
                         b.continue_loop();
                       });
                       last = a;
                       b.if_scope(a % 11 == 0, [&] { b.break_loop(); });
                       a = a * 2 / 3;
                     });
        out[i] = cast(i32, a * 100'000 + last * 100 + count) * select(odd, -1, 1);
      },
      PLAIN {
        int a = x[i], count = 0, last = 0;
        while (a > 2) {
          ++count;
          if (a % 7 == 0) {
            a -= 3;
            continue;
          }
          last = a;
          if (a % 11 == 0) break;
          a = a * 2 / 3;
        }
        out[i] = (a * 100'000 + last * 100 + count) * (count % 2 ? -1 : 1);
      });
}

TEST_P(Divergence, ALoopThatNoLaneEntersDoesNotSpin) {
  expect_loop(
      KERNEL {
        // The second loop would never end for a lane that is off, or past the end.
        b.if_scope(X[i] < 0, [&] { b.while_loop([] { return true; }, [] {}); });
        b.if_scope(X[i] % 4 == 1, [&] {
          Var v = b.var("v", i32, X[i]);
          b.while_loop([&] { return v != 1; }, [&] { v -= 4; });
          out[i] = v;
        });
      },
      PLAIN {
        if (x[i] % 4 == 1) out[i] = 1;
      });
}

TEST_P(Divergence, InnerBoundsAndStepsDifferByLane) {
  expect_loop(
      KERNEL {
        Value v = X[i];
        Var sum = b.var("sum", i64, 0);
        b.for_range(v % 7, v % 13 - 3, v % 5 - 2, [&](Value j) { sum = sum * 3 + j; });
        out[i] = cast(i32, sum);
      },
      PLAIN {
        int end = x[i] % 13 - 3, step = x[i] % 5 - 2, sum = 0;
        for (int j = x[i] % 7; step > 0 ? j < end : step < 0 && j > end; j += step)
          sum = sum * 3 + j;
        out[i] = sum;
      });
}

TEST_P(Divergence, LanesLeaveAUniformLoopAtDifferentTimes) {
  for (Loop inner : {Loop::Serial, Loop::Unroll}) {
    expect_loop(
        KERNEL {
          // These start alike in all lanes, and are only ever given values that are.
          Var last = b.var("last", i64, -1), count = b.var("count", i32, 0);
          b.for_range(0, 3, inner, [&](Value j) {
            b.for_range(0, 4, inner, [&](Value k) {
              b.if_scope(X[i] % 5 == k, [&] { b.continue_loop(); });
              b.if_scope(X[i] < 20 * k, [&] { b.break_loop(); });
              count += 1;
            });
            b.if_scope(X[i] % 4 == j, [&] { b.break_loop(); });
            last = j;
          });
          out[i] = cast(i32, last) * 100 + count;
        },
        PLAIN {
          int last = -1, count = 0;
          for (int j = 0; j < 3; ++j) {
            for (int k = 0; k < 4; ++k) {
              if (x[i] % 5 == k) continue;
              if (x[i] < 20 * k) break;
              ++count;
            }
            if (x[i] % 4 == j) break;
            last = j;
          }
          out[i] = last * 100 + count;
        });
  }
}

TEST_P(Divergence, OnlyTheChosenArmIsEvaluated) {
  expect_loop(
      KERNEL {
        auto at = [&](const Value &j) {
          return b.if_then_else(
              all(j >= 0, j < X.shape()[0]), [&] { return X[j]; }, [] { return 7; });
        };
        out[i] = at(i - 1) + 2 * at(i + 2) + at(constant(i64, 40)) + at(X[i] - 10);
      },
      PLAIN {
        auto at = [&](int64_t j) { return j >= 0 && j < std::ssize(x) ? x[j] : 7; };
        out[i] = at(i - 1) + 2 * at(i + 2) + at(40) + at(x[i] - 10);
      });
}

TEST_P(Divergence, AnIterationHasItsOwnArrays) {
  for (Scope scope : {Scope::Local, Scope::Global}) {
    expect_loop(
        KERNEL {
          b.if_scope(X[i] > 20, [&] {
            Value rows = scope == Scope::Local ? constant(i32, 4) : X[i] % 4 + 1;
            Buffer T = b.allocate("T", i16, {rows, 3}, scope);
            b.for_range(0, rows * 3, [&](Value k) { T(k / 3, k % 3) = cast(i16, X[i] + k); });
            b.if_scope(X[i] % 2 == 0, [&] { T(X[i] % 4, X[i] % 3) = -5; });
            out[i] = T(X[i] % 4, i % 3) + T(0, 2);
          });
        },
        PLAIN {
          if (x[i] <= 20) return;
          std::array<int, 12> t;
          std::iota(t.begin(), t.end(), x[i]);
          if (x[i] % 2 == 0) t[x[i] % 4 * 3 + x[i] % 3] = -5;
          out[i] = t[x[i] % 4 * 3 + i % 3] + t[2];
        });
  }
}

TEST_P(Divergence, AnyLoopMayStandInAnother) {
  for (Loop inner : loop_kinds) {
    expect_loop(
        KERNEL {
          Buffer T = b.allocate("T", i32, {10}, Scope::Local);
          Value count = X[i] % 11;
          b.for_range(0, count, inner, [&](Value j) { T[j] = X[i] * cast(i32, j); });
          out[i] = b.reduce(Reduce::Sum, 0, count, inner, [&](Value j) { return T[j]; });
        },
        PLAIN {
          int count = x[i] % 11;
          out[i] = x[i] * count * (count - 1) / 2;
        });
  }
}

TEST_P(Divergence, AGatherFollowsAChain) {
  expect_loop(
      KERNEL {
        Var at = b.var("at", i64, i);
        b.for_range(0, X[i] % 4, [&](Value) { at = (at * 3 + X[at]) % X.shape()[0]; });
        out[i] = X[at];
      },
      PLAIN {
        int64_t at = i;
        for (int k = 0; k < x[i] % 4; ++k) at = (at * 3 + x[at]) % std::ssize(x);
        out[i] = x[at];
      });
}

TEST_P(Divergence, AStoreToOnePlaceHappensOnlyIfSomeLaneMakesIt) {
  expect_loop(
      KERNEL {
        b.if_scope(X[i] > 90, [&] { out[0] = 1; });
        b.if_scope(i == 5, [&] { out[1] += X[i]; });
        b.if_scope(i == X.shape()[0], [&] { out[0] = X[i]; });
      },
      PLAIN {
        if (x[i] > 90) out[0] = 1;
        if (i == 5) out[1] += x[i];
      });
}

TEST_P(Divergence, APrefetchChangesNothingWhereverItPoints) {
  expect_loop(
      KERNEL {
        b.prefetch(X.tile({i + 64}, {16}));
        b.if_scope(X[i] > 50, [&] { b.prefetch(out.tile({X[i] * -1'000'000}, {X[i] - 60})); });
        out[i] = X[i];
      },
      PLAIN { out[i] = x[i]; });
}

} // namespace
} // namespace heddle
