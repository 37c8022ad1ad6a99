// require, print and call_host.
#include "Conformance/Suite.h"

#include <atomic>
#include <numeric>
#include <sstream>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Effects);

using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::UnorderedElementsAreArray;
using Lines = std::vector<std::string>;

constexpr int far_away = 1 << 30;

Lines printed_by(const std::function<void()> &action) {
  testing::internal::CaptureStdout();
  std::string error = error_of(action);
  std::istringstream text(testing::internal::GetCapturedStdout());
  Lines lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  if (error != "no error") lines.push_back(error.substr(error.find("error: ")));
  return lines;
}

Ints counting(int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST_P(Effects, AnIterationThatFailsDoesNothingFurther) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("look_up");
    Value n = b.size_var("n");
    Buffer at = b.input("at", i32, {n}), out = b.output("out", i32, {n});
    b.for_range(0, n, kind, [&](Value i) {
      b.at_location("query.sql", 7, [&] { b.require(at[i] < n, "no row {}"); });
      out[i] = at[at[i]];
    });
    Staged kernel = compiled(b);
    Ints rows = counting(1000), got(1000, -1);
    rows[777] = far_away;
    EXPECT_EQ(error_of([&] { kernel(rows, got); }), "query.sql:7: error: no row {}");
    EXPECT_EQ(got[777], -1);
    if (kind == Loop::Serial) {
      EXPECT_THAT(std::span(got).subspan(776, 3), ElementsAre(776, -1, -1));
    }
    rows[777] = 777;
    kernel(rows, got);
    EXPECT_EQ(got, rows) << to_string(kind);
  }
}

TEST_P(Effects, TheAtomicsBeforeAFailureAreDone) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("count");
    Value n = b.size_var("n");
    Buffer keys = b.input("keys", i32, {n});
    Buffer seen = b.output("seen", i32, {2}), counts = b.output("counts", i32, {4});
    b.for_range(0, n, kind, [&](Value i) {
      b.atomic_add(seen[cast(i32, keys[i] >= 4)], 1);
      b.require(keys[i] < 4, "bad key");
      b.atomic_add(counts[keys[i]], 1);
    });
    Staged kernel = compiled(b);
    Ints all(1000, 3), got_seen(2), got_counts(4);
    kernel(all, got_seen, got_counts);
    EXPECT_THAT(got_counts, ElementsAre(0, 0, 0, 1000));
    all[777] = far_away;
    EXPECT_THAT(error_of([&] { kernel(all, got_seen, got_counts); }), EndsWith("bad key"));
    EXPECT_EQ(got_seen[1], 1) << to_string(kind);
  }
}

TEST_P(Effects, InactiveLanesRequireNothing) {
  expect_loop(
      [](IRBuilder &b, const Buffer &X, const Buffer &out, const Value &i) {
        b.require(X[i] + 1 > X[i] / 2, "past the end");
        b.if_scope(X[i] > 200, [&] { b.require(X[0] < 0, "no lane is here"); });
        b.for_range(0, X[i], [&](Value k) { b.require(k * k < X[i] * X[i], "has left the loop"); });
        out[i] = X[i];
      },
      [](auto x, auto out, int64_t i) { out[i] = x[i]; });
}

TEST_P(Effects, NoThreadUsesWhatAFailedOneShouldHaveWritten) {
  IRBuilder b("exchange");
  Buffer at = b.input("at", i32, {288}), out = b.output("out", i32, {288});
  Value first = 96 * b.thread_axis(Axis::BlockX, 3), t = b.thread_axis(Axis::ThreadX, 96);
  Buffer S = b.allocate("S", i32, {96}, Scope::Shared);
  S[t] = far_away;
  b.for_range(0, t % 3 + 1, [&](Value k) {
    b.require(at[first + t] + k >= 0, "too low");
    b.if_scope(t > 40, [&] { b.require(at[first + t] < 96, "too high"); });
  });
  S[t] = at[first + t];
  b.if_scope(t % 2 == 0, [&] {
    b.require(S[95 - t] != 13, "unlucky");
    out[first + t] = at[first + b.shuffle_xor(S[95 - t], 2)];
  });
  Staged kernel = compiled(b);

  for (auto [value, message] :
       {std::pair(-far_away, "too low"), {far_away, "too high"}, {13, "unlucky"}}) {
    Ints rows(288, 5), got(rows.size());
    rows[96 + 51] = value;
    EXPECT_THAT(error_of([&] { kernel(rows, got); }), EndsWith(message));
    EXPECT_EQ(got[96 + 44], 0);
    rows[96 + 51] = 5;
    kernel(rows, got);
    EXPECT_EQ(got[96 + 44], 5);
  }
}

TEST_P(Effects, WhatAllThreadsDoAlikeWaitsForTheirRequirement) {
  IRBuilder b("alike");
  Value k = b.scalar("k", i32);
  Buffer X = b.input("X", i32, {4}), out = b.output("out", i32, {1});
  Value t = b.thread_axis(Axis::ThreadX, 64);
  b.require(k + t < 67, "past the end");
  out[0] = X[k];
  Staged kernel = compiled(b);
  Ints got = {-1};
  EXPECT_THAT(error_of([&] { kernel(far_away, counting(4), got); }), EndsWith("past the end"));
  EXPECT_EQ(got[0], -1);
  kernel(3, counting(4), got);
  EXPECT_EQ(got[0], 3);
}

TEST_P(Effects, NothingRunsAfterALoopThatHasFailed) {
  IRBuilder b("stages");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), out = b.output("out", i32, {n});
  Value most = b.reduce(Reduce::Max, 0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    b.require(X[i] < n, "too large");
    return X[i];
  });
  b.for_range(0, n, Loop::Parallel, [&](Value i) { out[i] = X[X[i]]; });
  // On a GPU, the host reads these bounds.
  b.for_range(most, X[X[5]], -1, Loop::Parallel, [&](Value i) { out[i] += 1; });
  Staged kernel = compiled(b);
  Ints x = counting(600), got(600, -1);
  x[5] = far_away;
  EXPECT_THAT(error_of([&] { kernel(x, got); }), EndsWith("too large"));
  EXPECT_THAT(got, Each(-1));
  kernel(counting(600), got);
  EXPECT_THAT(std::span(got).subspan(4, 3), ElementsAre(4, 5, 7));
}

TEST_P(Effects, NoTileOperationStartsAfterARequirementHasFailed) {
  using Guard = std::function<void(IRBuilder &, const Value &thread, const Body &)>;
  const Guard guards[] = {
      [](IRBuilder &b, const Value &, const Body &body) {
        b.for_each({1}, [&](Value) { body(); });
      },
      [](IRBuilder &b, const Value &t, const Body &body) { b.if_scope(t == 70, body); }};
  for (const Guard &guard : guards) {
    for (bool over_back_edge : {false, true}) {
      IRBuilder b("guarded");
      Buffer at = b.input("at", i32, {2}), out = b.output("out", i32, {2, 128});
      Value t = b.thread_axis(Axis::ThreadX, 128);
      b.for_range(0, b.scalar("rounds", i64), [&](Value k) {
        auto check = [&] {
          guard(b, t, [&] { b.require(at[min(k + int{over_back_edge}, 1)] < 2, "no"); });
        };
        if (!over_back_edge) check();
        b.for_each({128}, [&](Value i) { out(k, i) = at[at[k]]; });
        if (over_back_edge) check();
      });
      Ints got(256, -1);
      auto view = TensorView::wrap(got.data(), i32, {2, 128}, Device::cpu());
      EXPECT_THAT(error_of([&] { compiled(b)(Ints{0, far_away}, view, 2); }), EndsWith("no"));
      EXPECT_THAT(std::span(got).first(128), Each(0));
      EXPECT_THAT(std::span(got).last(128), Each(-1));
    }
  }
}

TEST_P(Effects, TileOperationsPrintInTheirOrder) {
  IRBuilder b("order");
  b.thread_axis(Axis::ThreadX, 128);
  for (int place : {127, 0, 64})
    b.for_each({128}, [&](Value i) { b.if_scope(i == place, [&] { b.print("{}", {i}); }); });
  EXPECT_THAT(printed_by([&] { compiled(b)(); }), ElementsAre("127", "0", "64"));
}

TEST_P(Effects, ADroppedWrapperLeavesNoWorkOnItsLog) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU's stream can be wrapped";
  IRBuilder b("greeting");
  b.print("{}", {b.thread_axis(Axis::ThreadX, 1)});
  Kernel kernel = compile(b.finish(), device());
  auto on_wrapper = [&] {
    Stream wrapper = device().wrap_stream(nullptr);
    kernel.launch(wrapper);
    wrapper.synchronize();
  };
  EXPECT_THAT(printed_by(on_wrapper), ElementsAre("0"));
  EXPECT_THAT(printed_by([&] { kernel(); }), ElementsAre("0"));
}

TEST_P(Effects, AFailureEndsTheLoopAroundItsParallelOne) {
  IRBuilder b("steps");
  Buffer X = b.input("X", i32, {2});
  b.for_range(0, INT64_MAX, [&](Value step) {
    b.for_range(0, 2, Loop::Parallel, [&](Value i) { b.require(X[i] + step < 9, "diverged"); });
  });
  Kernel kernel = compile(b.finish(), device());
  Tensor x = Tensor::from(Ints{1, 2}, device());
  EXPECT_THAT(error_of([&] { kernel(x); }), EndsWith("diverged"));
  Stream stream = device().create_stream();
  kernel.launch(stream, x);
  EXPECT_THAT(error_of([&] { stream.synchronize(); }), EndsWith("diverged"));
}

TEST_P(Effects, TheAuthorsRequirementComesBeforeTheCompilersOwn) {
  IRBuilder b("limit");
  Value n = b.scalar("n", i64);
  Buffer out = b.output("out", i32, {1});
  b.require(all(n >= 0, n <= 100), "my own words");
  b.allocate("scratch", i32, {n}, Scope::Global);
  b.thread_axis(Axis::ThreadX, n);
  out[0] = 1;
  Ints got(1);
  Staged kernel = compiled(b);
  for (int wrong : {5000, -1})
    EXPECT_THAT(error_of([&] { kernel(wrong, got); }), EndsWith("my own words"));
}

TEST_P(Effects, AStreamThrowsOnceAtItsNextSynchronize) {
  IRBuilder b("count_down");
  Buffer X = b.output("X", i32, {1});
  b.require(X[0] > 0, "none left");
  X[0] -= 1;
  Kernel kernel = compile(b.finish(), device());
  Stream stream = device().create_stream();
  Tensor left = Tensor::from(Ints{2}, device()), other = Tensor::from(Ints{9}, device());
  for (int i = 0; i < 3; ++i) kernel.launch(stream, left);
  EXPECT_THAT(error_of([&] { stream.synchronize(); }), EndsWith("none left"));
  kernel.launch(stream, other);
  stream.synchronize();
  EXPECT_EQ(left.to_vector<int32_t>(), Ints{0});
  EXPECT_EQ(other.to_vector<int32_t>(), Ints{8});
}

TEST_P(Effects, PrintShowsEachTypeInTheOrderOfTheProgram) {
  IRBuilder b("show");
  Value k = b.scalar("k", i32);
  Buffer X = b.input("X", f32, {1});
  b.print("100%s \"{\" sure");
  b.print("{} {} {} {}", {k, cast(i8, k), cast(u16, k), cast(u64, k)});
  b.for_range(0, 2, [&](Value i) { b.print("{}: {}", {i, i == 1}); });
  b.print("{} {} {} {}", {X[0], cast(f16, X[0]), cast(bf16, X[0]), cast(f64, k) / 0});
  b.require(k > 0, "stop");
  b.print("not reached");
  Staged kernel = compiled(b);
  EXPECT_THAT(printed_by([&] { kernel(-3, std::vector{0.1f}); }),
              ElementsAre("100%s \"{\" sure", "-3 -3 65533 18446744073709551613", "0: false",
                          "1: true", "0.1 0.1 0.1 -inf", "error: stop"));
}

TEST_P(Effects, EachActiveIterationPrintsOnce) {
  Lines want;
  for (int i = 0; i < 70; i += 3) want.insert(want.end(), {"row " + std::to_string(i), "same"});
  for (Loop kind : loop_kinds) {
    IRBuilder b("rows");
    b.for_range(0, b.scalar("n", i64), kind, [&](Value i) {
      b.if_scope(i % 3 == 0, [&] {
        b.print("row {}", {i});
        b.print("same");
      });
    });
    EXPECT_THAT(printed_by([&] { compiled(b)(70); }), UnorderedElementsAreArray(want));
  }
}

TEST_P(Effects, EachActiveThreadAndEachPlaceOfATilePrintsOnce) {
  IRBuilder b("threads");
  Value t = b.thread_axis(Axis::ThreadX, 40);
  Buffer S = b.allocate("S", i64, {40}, Scope::Shared);
  Buffer F = b.allocate("F", i64, {2}, Scope::Fragment);
  b.if_scope(t >= 38, [&] {
    S[t] = t;
    b.print("{} sees {}", {t, S[77 - t]});
  });
  b.for_each({2}, [&](Value i) {
    F[i] = i;
    b.print("place {}", {F[i]});
  });
  EXPECT_THAT(printed_by([&] { compiled(b)(); }),
              UnorderedElementsAreArray({"38 sees 39", "39 sees 38", "place 0", "place 1"}));
}

double weigh(void *calls, int8_t x, float16 half, bool twice, uint64_t i) {
  ++*static_cast<std::atomic<int> *>(calls);
  return (x * double(float(half)) + double(i)) * (twice ? 2 : 1);
}

TEST_P(Effects, TheHostIsCalledOnceForEachActiveIterationButNeverByAGpu) {
  for (Loop kind : loop_kinds) {
    std::atomic<int> calls = 0;
    IRBuilder b("ask");
    Value n = b.size_var("n");
    Buffer out = b.output("out", f64, {n});
    b.for_range(0, n, kind, [&](Value i) {
      b.if_scope(i % 3 != 0, [&] {
        out[i] = b.call_host(weigh, &calls, {cast(i8, i), 0.5, i % 2 == 1, cast(u64, i)});
      });
    });
    if (on_gpu()) {
      EXPECT_THAT(error_of([&] { compiled(b); }), HasSubstr("call_host cannot run on a GPU"));
      continue;
    }
    std::vector<double> got(3001);
    compiled(b)(got);
    EXPECT_EQ(calls, 2000) << to_string(kind);
    for (int i = 0; i < 3001; ++i)
      ASSERT_EQ(got[i], i % 3 ? (int8_t(i) * 0.5 + i) * (1 + i % 2) : 0) << i;
  }
}

struct Refusal {
  int64_t row;
};

void refuse(void *row, int64_t i) {
  if (i == *static_cast<int64_t *>(row)) throw Refusal{i};
}

TEST_P(Effects, WhatTheHostThrowsReachesTheCaller) {
  if (on_gpu()) GTEST_SKIP() << "a GPU cannot call the host";
  int64_t row = 0;
  IRBuilder b("ask");
  Buffer out = b.output("out", i32, {64, 64});
  Value block = b.thread_axis(Axis::BlockX, 64), t = b.thread_axis(Axis::ThreadX, 64);
  b.call_host(refuse, &row, {64 * block + t});
  out(block, t) = 1;
  Kernel kernel = compile(b.finish(), device());
  Stream stream = device().create_stream();
  Tensor got = Tensor::zeros(i32, {64, 64}, device());

  row = 3000;
  EXPECT_THAT([&] { kernel(got); }, testing::Throws<Refusal>(testing::Field(&Refusal::row, 3000)));
  kernel.launch(stream, got);
  EXPECT_THROW(stream.synchronize(), Refusal);
  EXPECT_EQ(got.to_vector<int32_t>()[3000], 0);
  row = -1;
  kernel(got);
  EXPECT_THAT(got.to_vector<int32_t>(), Each(1));
}

} // namespace
} // namespace heddle
