// An access out of bounds fails the call, and touches nothing.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"
#include "Support/Text.h"

#include <algorithm>
#include <array>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Bounds);

using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::StartsWith;

constexpr int64_t vast = int64_t(1) << 40;

/// The first line of the error, after its location. `check` goes on with more lines.
template <class Action> std::string cause_of(Action action) {
  std::string error = error_of(action);
  error = error.substr(0, error.find('\n'));
  size_t start = error.find("error: ");
  return start == std::string::npos ? error : error.substr(start + 7);
}

std::string overrun(std::string_view access, int64_t index, std::string_view array,
                    int64_t extent) {
  return concat("the ", access, " element [", index, "] of '", array,
                "' is out of bounds: the shape is {", extent, "}, so ",
                extent == 0 ? "there are no elements"
                            : concat("the index must be from 0 to ", extent - 1));
}

TEST_P(Bounds, ABadKeyIsReportedAndItsNeighbourIsIntact) {
  IRBuilder b("group");
  Value n = b.size_var("n"), groups = b.size_var("groups");
  Buffer key = b.input("key", i32, {n}), count = b.output("count", i32, {groups});
  b.for_range(0, n, [&](Value i) { b.at_location("query.sql", 3, [&] { count[key[i]] += 1; }); });
  Staged kernel = compiled(b);
  Ints memory(5);
  std::span counts = std::span(memory).first(4);
  EXPECT_THAT(error_of([&] { kernel(Ints{0, 4, 1}, counts); }),
              StartsWith("query.sql:3: error: " + overrun("read of", 4, "count", 4)));
  EXPECT_EQ(memory[4], 0);
  EXPECT_EQ(cause_of([&] { kernel(Ints{0}, counts.first(0)); }), overrun("read of", 0, "count", 0));

  std::ranges::fill(memory, 0);
  kernel(Ints{0, 3, 3}, counts);
  EXPECT_THAT(memory, ElementsAre(1, 0, 0, 2, 0));
}

template <class Index>
void expect_gathers_checked(const Device &device, Index bad, int64_t extent) {
  for (Loop kind : {Loop::Serial, Loop::Parallel | Loop::Vectorize}) {
    IRBuilder b("gather");
    Value n = b.size_var("n"), m = b.size_var("m");
    Buffer at = b.input("at", dtype_of<Index>, {n}), A = b.input("A", i32, {m}),
           out = b.output("out", i32, {n});
    b.for_range(0, n, kind, [&](Value i) { out[i] = A[at[i]]; });
    Staged kernel(b.finish(), device);
    Guarded<int32_t> source(Ints(extent, 7));
    Ints got(203);
    for (size_t place : {0, 37, 202}) {
      std::vector<Index> indices(got.size(), Index(extent - 1));
      indices[place] = bad;
      EXPECT_EQ(cause_of([&] { kernel(indices, source.span(), got); }),
                overrun("read of", int64_t(bad), "A", extent));
    }
    kernel(std::vector<Index>(got.size(), Index(extent - 1)), source.span(), got);
    EXPECT_THAT(got, Each(7));
  }
}

TEST_P(Bounds, AGatherReportsABadIndexOfAnyType) {
  expect_gathers_checked<int64_t>(device(), vast, 10);
  expect_gathers_checked<uint64_t>(device(), UINT64_MAX, 10);
  expect_gathers_checked<int32_t>(device(), 10, 10);
  expect_gathers_checked<uint32_t>(device(), UINT32_MAX, 10);
  expect_gathers_checked<int16_t>(device(), -1, 32768);
  expect_gathers_checked<int8_t>(device(), -128, 128);
  expect_gathers_checked<uint8_t>(device(), 255, 255);
}

TEST_P(Bounds, ANarrowIndexMayBeAnyValueOfItsTypeInALongArray) {
  IRBuilder b("look_up");
  Value n = b.size_var("n"), m = b.size_var("m");
  Buffer at = b.input("at", u8, {n}), A = b.input("A", i32, {m}), out = b.output("out", i32, {n});
  b.for_range(0, n, Loop::Vectorize, [&](Value i) { out[i] = A[at[i]]; });
  Staged kernel = compiled(b);
  Ints got(100);
  for (int extent : {256, 257, 1000}) {
    kernel(std::vector<uint8_t>(100, 255), Ints(extent, extent), got);
    EXPECT_THAT(got, Each(extent));
  }
}

TEST_P(Bounds, AShiftedStoreFailsBeforeAnythingIsWritten) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("shift");
    Value n = b.size_var("n");
    Buffer A = b.input("A", i32, {n}), B = b.output("B", i32, {n});
    b.for_range(0, n, kind, [&](Value i) { B[i + 1] = A[i]; });
    Staged kernel = compiled(b);
    Guarded<int32_t> got(Ints(100, -1));
    EXPECT_EQ(cause_of([&] { kernel(Ints(100, 5), got.span()); }),
              overrun("write to", 100, "B", 100));
    if (!on_check()) {
      EXPECT_THAT(got.to_vector(), Each(-1));
    }
    Ints none;
    kernel(Ints(), none);
  }
}

TEST_P(Bounds, AnAccessThatFailsInEveryCallDoesNotCompile) {
  IRBuilder b("past_four");
  Buffer four = b.output("four", i32, {4});
  b.at_location("user.dsl", 2, [&] { four[4] = 1; });
  EXPECT_EQ(error_of([&] { compiled(b); }),
            "user.dsl:2: error: the write to element [4] of 'four' is out of bounds: the shape is "
            "{4}, so every call would fail");

  IRBuilder c("one_too_many");
  Value n = c.size_var("n");
  Buffer A = c.output("A", i32, {n});
  c.for_range(0, n + 1, Loop::Vectorize, [&](Value i) { A[i] = 0; });
  EXPECT_THAT(
      error_of([&] { compiled(c); }),
      EndsWith("element [n] of 'A' is out of bounds: the shape is {n}, so every call would fail"));
}

TEST_P(Bounds, AnAccessThatIsNeverReachedIsNoError) {
  IRBuilder b("unreached");
  Value taken = b.scalar("taken", boolean), rounds = b.scalar("rounds", i64);
  Buffer flag = b.input("flag", i32, {1}), four = b.output("four", i32, {4});
  b.if_scope(taken, [&] { four[4] = 1; });
  b.if_scope(flag[0] != 0, [&] { four[5] = 1; });
  b.for_range(0, rounds, [&](Value) { four[6] = 1; });
  b.for_range(0, 0, [&](Value) { four[7] = 1; });
  b.for_range(0, 100, [&](Value i) {
    b.if_scope(i == 4 + flag[0], [&] { b.break_loop(); });
    four[i] = 2;
  });
  Staged kernel = compiled(b);
  Ints got(4);
  kernel(false, 0, Ints{0}, got);
  EXPECT_THAT(got, Each(2));
  EXPECT_EQ(cause_of([&] { kernel(true, 0, Ints{0}, got); }), overrun("write to", 4, "four", 4));
  EXPECT_EQ(cause_of([&] { kernel(false, 0, Ints{1}, got); }), overrun("write to", 5, "four", 4));
  EXPECT_EQ(cause_of([&] { kernel(false, 1, Ints{0}, got); }), overrun("write to", 6, "four", 4));
}

TEST_P(Bounds, AScanThatFindsNoDelimiterEnds) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("line_ends");
    Value n = b.size_var("n"), lines = b.size_var("lines");
    Buffer text = b.input("text", u8, {n}), ends = b.output("ends", i64, {lines});
    b.for_range(0, lines, kind, [&](Value line) {
      Var at = b.var("at", i64, line);
      b.while_loop([&] { return text[at] != 10; }, [&] { at += 1; });
      ends[line] = at;
    });
    Staged kernel = compiled(b);
    Guarded<uint8_t> bytes(std::vector<uint8_t>(50, 'x'));
    Longs got(20);
    EXPECT_EQ(cause_of([&] { kernel(bytes.span(), got); }), overrun("read of", 50, "text", 50));
    bytes.span().back() = 10;
    kernel(bytes.span(), got);
    EXPECT_THAT(got, Each(49));
  }
}

TEST_P(Bounds, ALoopThatTestsOneEndIsCheckedAtTheOther) {
  for (DType type : {i32, i64}) {
    IRBuilder b("walks");
    Value n = b.size_var("n"), head = b.scalar("head", i32), start = b.scalar("start", i32);
    Buffer next = b.input("next", i32, {n}), ends = b.output("ends", i64, {2});
    Var node = b.var("node", type, head), at = b.var("at", type, start);
    b.while_loop([&] { return node >= 0; }, [&] { node = next[node]; });
    auto goes_on = [&] {
      return b.if_then_else(
          at < n, [&] { return next[at] != 9; }, [] { return constant(boolean, false); });
    };
    b.while_loop(goes_on, [&] { at += 1; });
    ends[0] = node;
    ends[1] = at;
    Staged kernel = compiled(b);
    Guarded<int32_t> links(Ints{2, -5, 1, 4});
    Longs got(2);
    EXPECT_EQ(cause_of([&] { kernel(3, 0, links.span(), got); }), overrun("read of", 4, "next", 4));
    EXPECT_EQ(cause_of([&] { kernel(0, -1, links.span(), got); }),
              overrun("read of", -1, "next", 4));
    kernel(0, 1, links.span(), got);
    EXPECT_THAT(got, ElementsAre(-5, 4));
  }
}

TEST_P(Bounds, AShortCircuitConditionBoundsOnlyWhatItTests) {
  IRBuilder b("field");
  Value n = b.size_var("n");
  Buffer text = b.input("text", i32, {n}), out = b.output("out", i32, {n});
  Var at = b.var("at", i64, 0);
  auto goes_on = [&] {
    return b.if_then_else(
        at < n, [&] { return text[at] != 0; }, [] { return constant(boolean, false); });
  };
  b.while_loop(goes_on, [&] {
    out[at + 1] = text[at];
    at += 1;
  });
  Staged kernel = compiled(b);
  Guarded<int32_t> three(Ints(3));
  EXPECT_EQ(cause_of([&] { kernel(Ints{1, 2, 3}, three.span()); }),
            overrun("write to", 3, "out", 3));
  Ints got(3);
  kernel(Ints{1, 2, 0}, got);
  EXPECT_THAT(got, ElementsAre(0, 1, 2));
}

TEST_P(Bounds, ACopyStopsAtTheEndOfEitherArray) {
  IRBuilder b("copy");
  Value n = b.size_var("n"), m = b.size_var("m");
  Buffer text = b.input("text", i32, {n}), out = b.output("out", i32, {m});
  Var from = b.var("from", i64, 0), to = b.var("to", i64, 1);
  b.while_loop([&] { return text[from] != 0; },
               [&] {
                 out[to] = text[from];
                 to += 2;
                 from += 1;
               });
  Staged kernel = compiled(b);
  Guarded<int32_t> words(Ints{1, 2, 3, 4, 5, 6, 0}), tight(Ints(11)), roomy(Ints(12));
  EXPECT_EQ(cause_of([&] { kernel(words.span(), tight.span()); }),
            overrun("write to", 11, "out", 11));
  EXPECT_EQ(cause_of([&] { kernel(words.span().first(5), roomy.span()); }),
            overrun("read of", 5, "text", 5));
  Ints got(12);
  kernel(words.span(), got);
  EXPECT_THAT(got, ElementsAre(0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6));
}

TEST_P(Bounds, ADecoderMayOutrunItsInputOnlyIfARoundReadsNothing) {
  for (bool stalls : {false, true}) {
    IRBuilder b("decode");
    Value n = b.size_var("n"), m = b.size_var("m");
    Buffer text = b.input("text", i32, {n}), out = b.output("out", i32, {m});
    Var read = b.var("read", i64, 0), written = b.var("written", i64, 0);
    b.while_loop([&] { return read < n; },
                 [&] {
                   out[written] = text[read];
                   written += 1;
                   b.if_scope(any(written != 2, constant(boolean, !stalls)), [&] { read += 1; });
                 });
    Staged kernel = compiled(b);
    Ints input{1, 2, 3, 4}, want = stalls ? Ints{1, 2, 2, 3, 4} : input, got(want.size());
    int64_t too_few = std::ssize(want) - 1;
    Guarded<int32_t> tight((Ints(too_few)));
    EXPECT_EQ(cause_of([&] { kernel(input, tight.span()); }),
              overrun("write to", too_few, "out", too_few));
    kernel(input, got);
    EXPECT_EQ(got, want);
  }
}

TEST_P(Bounds, ACursorStaysWhereItIsInASkippedIteration) {
  IRBuilder b("skip");
  Value n = b.size_var("n");
  Buffer out = b.output("out", i32, {n});
  Var at = b.var("at", i64, -1);
  b.for_range(0, n + 1, [&](Value i) {
    b.if_scope(i == 0, [&] { b.continue_loop(); });
    out[at] = 1;
    at += 1;
  });
  Staged kernel = compiled(b);
  Guarded<int32_t> three(Ints(3));
  EXPECT_EQ(cause_of([&] { kernel(three.span()); }), overrun("write to", -1, "out", 3));
}

TEST_P(Bounds, RunsShareOneCursor) {
  IRBuilder b("runs");
  Value r = b.size_var("r"), m = b.size_var("m"), step = b.scalar("step", i64);
  Buffer lengths = b.input("lengths", i32, {r}), out = b.output("out", i32, {m});
  Var at = b.var("at", i64, 1);
  b.for_range(0, r, [&](Value run) {
    b.for_range(lengths[run], 0, -1, [&](Value left) {
      out[at] = cast(i32, left);
      at += step;
    });
  });
  Staged kernel = compiled(b);
  Ints runs{2, -1, 3}, got(6);
  Guarded<int32_t> six(Ints(6));
  EXPECT_EQ(cause_of([&] { kernel(2, runs, six.span()); }), overrun("write to", 7, "out", 6));
  EXPECT_EQ(cause_of([&] { kernel(-1, runs, six.span()); }), overrun("write to", -1, "out", 6));
  kernel(1, runs, got);
  EXPECT_THAT(got, ElementsAre(0, 2, 1, 3, 2, 1));
}

TEST_P(Bounds, AMaskConfinesAProbeOnlyIfItFitsTheTable) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("probe");
    Value n = b.size_var("n"), slots = b.size_var("slots"), mask = b.scalar("mask", i64);
    Value step = b.scalar("step", i64);
    Buffer table = b.input("table", u8, {slots}), found = b.output("found", i64, {n});
    b.for_range(0, n, kind, [&](Value i) {
      Var slot = b.var("slot", i64, i + 4);
      b.while_loop([&] { return table[slot] != 0; }, [&] { slot = (slot + step) & mask; });
      found[i] = slot;
    });
    Staged kernel = compiled(b);
    Guarded<uint8_t> full(std::vector<uint8_t>(16, 1));
    Longs got(10);
    auto probe = [&](int64_t by, int64_t under) { kernel(under, by, full.span(), got); };
    EXPECT_EQ(cause_of([&] { probe(1, 31); }), overrun("read of", 16, "table", 16));
    EXPECT_EQ(cause_of([&] { probe(1, -1); }), overrun("read of", 16, "table", 16));
    EXPECT_EQ(cause_of([&] { probe(-1, -1); }), overrun("read of", -1, "table", 16));
    EXPECT_EQ(cause_of([&] { probe(-1, INT64_MIN + 15); }),
              overrun("read of", INT64_MIN + 15, "table", 16));
    full.span()[2] = 0;
    for (auto [by, under] : {std::pair{1, 15}, {-1, -1}}) {
      got.assign(10, 0);
      probe(by, under);
      EXPECT_THAT(got, Each(2));
    }
  }
}

TEST_P(Bounds, EachIndexKeepsToItsOwnDimension) {
  IRBuilder b("rows");
  Value rows = b.size_var("rows"), cols = b.size_var("cols"), shift = b.scalar("shift", i64);
  Buffer A = b.output("a {} b", i32, {rows, cols});
  b.for_range(0, rows - 1, Loop::Parallel, [&](Value i) {
    b.if_scope(i == 1, [&] {
      b.for_range(0, cols, Loop::Vectorize, [&](Value j) { A(i, j + shift) = 1; });
    });
  });
  Staged kernel = compiled(b);
  Tensor matrix = Tensor::zeros(i32, {3, 40}, device());
  EXPECT_EQ(
      cause_of([&] { kernel(1, matrix); }),
      "the write to element [1, 40] of 'a {} b' is out of bounds: the shape is {3, 40}, so the "
      "index in dimension 1 must be from 0 to 39");
}

TEST_P(Bounds, ATestBeforeTheLoopIsNotFooledByWrapping) {
  for (DType type : {i64, i32, u8}) {
    IRBuilder b("strided");
    Value n = b.size_var("n"), stride = b.scalar("stride", i64);
    Buffer A = b.input("A", i32, {n}), out = b.output("out", i32, {5});
    b.for_range(0, 5, Loop::Vectorize,
                [&](Value i) { out[i] = A[cast(type, i) * cast(type, stride)]; });
    Staged kernel = compiled(b);
    Guarded<int32_t> source(Ints{1, 2, 3, 4, 5});
    Ints got(5);
    // The first index and the last are both 0.
    int64_t quarter = int64_t(1) << (bits(type) - 2);
    EXPECT_THAT(cause_of([&] { kernel(quarter, source.span(), got); }),
                HasSubstr("of 'A' is out of bounds"));
    // A stride that wraps to 1 is right.
    kernel(type == i64 ? 1 : 4 * quarter + 1, source.span(), got);
    EXPECT_EQ(got, source.to_vector());
  }
}

TEST_P(Bounds, NeighbouringIndicesAreCheckedInAnyOrderEvenIfOneWraps) {
  std::array taps{-1, 0, 1};
  do {
    IRBuilder b("taps");
    Value n = b.size_var("n"), at = b.scalar("at", i64);
    Buffer A = b.input("A", i32, {n}), out = b.output("out", i32, {4});
    b.for_range(0, 4, Loop::Parallel, [&](Value i) {
      Var sum = b.var("sum", i32, 0);
      for (int tap : taps) sum += A[at + tap];
      out[i] = sum;
    });
    Staged kernel = compiled(b);
    Guarded<int32_t> source(Ints{1, 2, 4});
    Ints got(4);
    for (int64_t bad : {INT64_MAX, INT64_MIN, int64_t(0), int64_t(2)})
      EXPECT_THAT(cause_of([&] { kernel(bad, source.span(), got); }),
                  HasSubstr("of 'A' is out of bounds"));
    kernel(1, source.span(), got);
    EXPECT_THAT(got, Each(7));
  } while (std::ranges::next_permutation(taps).found);
}

TEST_P(Bounds, ARowWhoseEndsComeFromDataIsChecked) {
  for (auto [outer, inner] : {std::pair(Loop::Serial, Loop::Serial),
                              {Loop::Vectorize, Loop::Serial},
                              {Loop::Parallel, Loop::Vectorize}}) {
    IRBuilder b("row_sums");
    Value rows = b.size_var("rows"), n = b.size_var("n");
    Buffer starts = b.input("starts", i32, {rows + 1}), values = b.input("values", i32, {n});
    Buffer sums = b.output("sums", i32, {rows});
    b.for_range(0, rows, outer, [&](Value row) {
      sums[row] = b.reduce(Reduce::Sum, starts[row], starts[row + 1], inner,
                           [&](Value j) { return values[j]; });
    });
    Staged kernel = compiled(b);
    Guarded<int32_t> ones(Ints(40, 1));
    Ints got(2);
    EXPECT_EQ(cause_of([&] { kernel(Ints{0, 3, 41}, ones.span(), got); }),
              overrun("read of", 40, "values", 40));
    EXPECT_EQ(cause_of([&] { kernel(Ints{-1, 3, 40}, ones.span(), got); }),
              overrun("read of", -1, "values", 40));
    // A row that is empty may lie anywhere.
    kernel(Ints{99, 3, 40}, ones.span(), got);
    EXPECT_THAT(got, ElementsAre(0, 37));
  }
}

TEST_P(Bounds, AnAccessBeforeAnEmptyInnerLoopIsReached) {
  IRBuilder b("spread");
  Value n = b.size_var("n"), m = b.size_var("m"), copies = b.scalar("copies", i64);
  Buffer at = b.input("at", i32, {n}), A = b.input("A", i32, {m}),
         out = b.output("out", i32, {n * copies});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    Value x = A[at[i]];
    b.for_range(0, copies, Loop::Vectorize, [&](Value k) { out[i * copies + k] = x; });
  });
  Staged kernel = compiled(b);
  Ints none;
  kernel(0, Ints{0, 1}, Ints{5, 6}, none);
  EXPECT_EQ(cause_of([&] { kernel(0, Ints{0, 2}, Ints{5, 6}, none); }),
            overrun("read of", 2, "A", 2));
}

TEST_P(Bounds, TheEarlyCheckOfALaunchKeepsToTheRequiresThatGuardItsIndices) {
  IRBuilder b("planned");
  Value k = b.scalar("k", i64);
  Buffer most = b.input("most", i64, {1}), out = b.output("out", i32, {1024});
  Buffer widths = b.allocate("widths", i64, {4}, Scope::Local);
  b.for_range(0, 4, [&](Value i) { widths[i] = i + 1; });
  b.require(all(k >= 0, k < most[0], most[0] <= 4), "no such width");
  out[b.thread_axis(Axis::ThreadX, widths[k])] = 1;
  Staged kernel = compiled(b);
  Ints got(1024);
  EXPECT_EQ(cause_of([&] { kernel(vast, Longs{4}, got); }), "no such width");
  kernel(1, Longs{4}, got);
  EXPECT_THAT(std::span(got).first(3), ElementsAre(1, 1, 0));
}

TEST_P(Bounds, AnOverrunAtTheEndOfAVastNestIsFoundAtOnce) {
  if (on_check()) GTEST_SKIP() << "check runs the iterations in order";
  IRBuilder b("correlate");
  Value n = b.size_var("n"), rows = b.scalar("rows", i64), cols = b.scalar("cols", i64);
  Buffer X = b.input("X", u8, {n}), out = b.output("out", u8, {1});
  b.for_range(0, rows,
              [&](Value i) { b.for_range(0, cols, [&](Value j) { out[0] ^= X[i + j]; }); });
  Staged kernel = compiled(b);
  constexpr int64_t side = 1 << 22;
  std::vector<uint8_t> got(1);
  EXPECT_EQ(cause_of([&] { kernel(side, side, std::vector<uint8_t>(2 * side - 2), got); }),
            overrun("read of", 2 * side - 2, "X", 2 * side - 2));
}

TEST_P(Bounds, AnAccumulatorThatIsOutOfBoundsIsNotReadAhead) {
  IRBuilder b("total");
  Value n = b.size_var("n"), m = b.size_var("m"), row = b.scalar("row", i64);
  Buffer at = b.input("at", i32, {n}), X = b.input("X", i32, {m}),
         sums = b.output("sums", i32, {2});
  Value place = at[0] + row;
  b.for_range(0, n, [&](Value i) { sums[place] += X[at[i]]; });
  Staged kernel = compiled(b);
  Ints got(2);
  kernel(1, Ints{0, 1, 1}, Ints{3, 4}, got);
  EXPECT_THAT(got, ElementsAre(0, 11));
  EXPECT_EQ(cause_of([&] { kernel(vast, Ints{0}, Ints{3}, got); }),
            overrun("read of", vast, "sums", 2));
}

TEST_P(Bounds, EveryKindOfMemoryIsChecked) {
  for (Scope scope :
       {Scope::Global, Scope::Local, Scope::Shared, Scope::SharedDyn, Scope::Fragment}) {
    IRBuilder b("staged");
    Buffer at = b.input("at", i32, {128}), out = b.output("out", i32, {64});
    Value t = b.thread_axis(Axis::ThreadX, 64);
    Buffer T = b.allocate("T", i32, {64}, scope);
    T[at[t]] = 3;
    b.barrier();
    out[t] = T[at[64 + t]];
    Staged kernel = compiled(b);
    Ints got(64);
    auto run = [&](size_t place, int index) {
      Ints indices(128);
      for (int i = 0; i < 128; ++i) indices[i] = i % 64;
      indices[place] = index;
      return cause_of([&] { kernel(indices, got); });
    };
    EXPECT_EQ(run(50, 64), overrun("write to", 64, "T", 64));
    EXPECT_EQ(run(64 + 50, -1), overrun("read of", -1, "T", 64));
    EXPECT_EQ(run(0, 0), "no error");
    EXPECT_THAT(got, Each(3));
  }
}

TEST_P(Bounds, TablesAndAtomicsAreChecked) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("bins");
    Value n = b.size_var("n"), bins = b.size_var("bins");
    Buffer X = b.input("X", i32, {n}), counts = b.output("counts", i32, {bins});
    Buffer bin_of = b.table("bin_of", Ints{0, 1, 1, 5});
    b.for_range(0, n, kind, [&](Value i) { b.atomic_add(counts[bin_of[X[i]]], 1); });
    Staged kernel = compiled(b);
    Guarded<int32_t> got(Ints(2));
    Ints values(3000, 1);
    values[2345] = 4;
    EXPECT_EQ(cause_of([&] { kernel(values, got.span()); }), overrun("read of", 4, "bin_of", 4));
    values[2345] = 3;
    EXPECT_EQ(cause_of([&] { kernel(values, got.span()); }),
              overrun("atomic update of", 5, "counts", 2));
  }
}

TEST_P(Bounds, ATileMayOverhangOnlyGlobalMemory) {
  for (Scope scope : {Scope::Shared, Scope::Fragment}) {
    for (bool is_required : {false, true}) {
      IRBuilder b("window");
      Value n = b.size_var("n"), width = b.scalar("width", i64);
      Buffer X = b.input("X", i32, {n}), out = b.output("out", i32, {32});
      b.thread_axis(Axis::ThreadX, 32);
      Buffer T = b.allocate("T", i32, {32}, scope);
      b.copy(X.tile({0}, {32}), T, {.pad = 9});
      b.for_each({width}, [&](Value i) {
        if (is_required) b.require(X[0] == 1, "never");
        T[i] += 1;
      });
      b.copy(T, out);
      Staged kernel = compiled(b);
      Ints got(32), wanted(32, 10);
      wanted[0] = 2;
      kernel(32, Ints{1}, got);
      EXPECT_EQ(got, wanted);
      EXPECT_EQ(cause_of([&] { kernel(33, Ints{1}, got); }), overrun("read of", 32, "T", 32));
    }
  }
}

TEST_P(Bounds, AThreadThatFailsLeavesNoOtherWaiting) {
  IRBuilder b("rounds");
  Value n = b.size_var("n");
  Buffer next = b.input("next", i32, {n}), out = b.output("out", i32, {128});
  Value t = b.thread_axis(Axis::ThreadX, 128);
  Var node = b.var("node", i32, cast(i32, t));
  b.for_range(0, 3, [&](Value) {
    b.while_loop([&] { return next[node] > node; }, [&] { node = next[node]; });
    out[t] = b.warp_reduce(Reduce::Max, node);
    b.barrier();
  });
  Staged kernel = compiled(b);
  Ints links(128), got(128);
  links[100] = 500;
  EXPECT_EQ(cause_of([&] { kernel(links, got); }), overrun("read of", 500, "next", 128));
  links[100] = 0;
  kernel(links, got);
  EXPECT_EQ(got.back(), 127);
}

TEST_P(Bounds, AnEarlierRequireOrPrintComesFirstAndALaterOneSeesNothing) {
  IRBuilder b("ordered");
  Value n = b.size_var("n"), count = b.scalar("count", i64);
  Buffer A = b.input("A", i32, {n});
  b.for_range(0, count, [&](Value i) {
    b.print("{}", {A[i]});
    b.require(A[i] != 0, "a zero");
  });
  Staged kernel = compiled(b);
  testing::internal::CaptureStdout();
  EXPECT_EQ(cause_of([&] { kernel(9, Ints{4, 0, 6}); }), "a zero");
  EXPECT_EQ(cause_of([&] { kernel(9, Ints{7, 8}); }), overrun("read of", 2, "A", 2));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "4\n0\n7\n8\n");
}

TEST_P(Bounds, AnElementThatIsWrittenAfterItsTestIsCheckedAgain) {
  IRBuilder b("retested");
  Value n = b.size_var("n"), place = b.scalar("place", i64);
  Buffer at = b.output("at", i32, {2}), out = b.output("out", i32, {n});
  b.if_scope(all(at[0] >= 0, at[0] < n), [&] {
    at[place] = 1000;
    out[at[0]] = 1;
  });
  Staged kernel = compiled(b);
  Ints indices(2), got(4);
  kernel(1, indices, got);
  EXPECT_EQ(cause_of([&] { kernel(0, indices, got); }), overrun("write to", 1000, "out", 4));
}

TEST_P(Bounds, ACombinerIsCheckedToo) {
  IRBuilder b("best");
  Value n = b.size_var("n"), m = b.size_var("m");
  Buffer ids = b.input("ids", i32, {n}), rank = b.input("rank", i32, {m}),
         out = b.output("out", i32, {1});
  Reducer by_rank{{constant(i32, 0)}, [&](const Values &x, const Values &y) {
                    return Values{select(rank[x[0]] > rank[y[0]], x[0], y[0])};
                  }};
  out[0] = b.reduce(by_rank, 0, n, Loop::Parallel | Loop::Vectorize,
                    [&](Value i) { return Values{ids[i]}; })[0];
  Staged kernel = compiled(b);
  Ints chosen(300, 1), got(1);
  chosen[200] = 2;
  kernel(chosen, Ints{0, 5, 9}, got);
  EXPECT_EQ(got[0], 2);
  EXPECT_EQ(cause_of([&] { kernel(chosen, Ints{0, 5}, got); }), overrun("read of", 2, "rank", 2));
}

TEST_P(Bounds, AStreamReportsTheIndexOfItsOwnLaunch) {
  IRBuilder b("gather");
  Value n = b.size_var("n");
  Buffer at = b.input("at", i32, {n}), out = b.output("out", i32, {n});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    b.require(at[i] != 77, "unlucky");
    out[i] = at[at[i]];
  });
  Kernel kernel = compile(b.finish(), device());
  Stream stream = device().create_stream();
  auto launch = [&](int index) {
    return cause_of([&] {
      kernel.launch(stream, Tensor::from(Ints{0, index}, device()),
                    Tensor::zeros(i32, {2}, device()));
      stream.synchronize();
    });
  };
  EXPECT_EQ(launch(5), overrun("read of", 5, "at", 2));
  EXPECT_EQ(launch(77), "unlucky");
  EXPECT_EQ(launch(-3), overrun("read of", -3, "at", 2));
  EXPECT_EQ(launch(1), "no error");
}

} // namespace
} // namespace heddle
