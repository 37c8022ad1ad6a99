// compact over many words, and the packing of bits that it rests on.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(Compact);

/// 1 for each index to keep. The density changes every `stretch` indices.
Ints flags(int64_t n, int64_t stretch, const Ints &percents) {
  Ints keep = random_ints(n, 0, 99);
  for (int64_t i = 0; i < n; ++i) keep[i] = keep[i] < percents[i / stretch % percents.size()];
  return keep;
}

template <class T> Function filter(Loop kind) {
  IRBuilder b("filter");
  Value n = b.size_var("n");
  Buffer keep = b.input("keep", i32, {n}), count = b.output("count", i64, {1});
  Buffer rows = b.output("rows", dtype_of<T>, {b.size_var("room")});
  count[0] = b.compact(3, n + 3, kind, rows, [&](Value i) { return keep[i - 3] != 0; });
  return b.finish();
}

template <class T> void expect_indices(const Staged &kernel, const Ints &keep) {
  std::vector<T> want;
  for (size_t i = 0; i < keep.size(); ++i)
    if (keep[i]) want.push_back(T(i + 3));
  Longs kept = {std::ssize(want)};
  for (int64_t spare : {0, 100}) {
    want.resize(kept[0] + spare, 1);
    Guarded got(std::vector<T>(want.size(), 1));
    Longs count(1);
    kernel(keep, count, got.span());
    ASSERT_EQ(count, kept);
    ASSERT_EQ(got.to_vector(), want);
  }
}

TEST_P(Compact, StoresNothingPastTheCountAtAnyDensity) {
  for (Loop kind : loop_kinds) {
    SCOPED_TRACE(to_string(kind));
    Staged wide(filter<int64_t>(kind), device(), {}), narrow(filter<uint16_t>(kind), device(), {});
    for (const Ints &percents : {Ints{1}, {4}, {50}, {100}, {100, 0}, {0, 0, 90, 2}})
      for (auto [n, stretch] : {std::pair(200, 72), {4096, 500}, {12'301, 4000}}) {
        expect_indices<int64_t>(wide, flags(n, stretch, percents));
        expect_indices<uint16_t>(narrow, flags(n, stretch, percents));
      }
  }
}

TEST_P(Compact, ASlowTestMayLoopAndDropItsIndex) {
  for (Loop kind : loop_kinds) {
    SCOPED_TRACE(to_string(kind));
    IRBuilder b("slow");
    Value n = b.size_var("n");
    Buffer keep = b.input("keep", i32, {n}), count = b.output("count", i64, {1});
    Buffer rows = b.output("rows", i32, {b.size_var("room")});
    count[0] = b.compact(3, n + 3, kind, rows, [&](Value i) {
      Var left = b.var("left", i64, i % 5 * 2 + keep[i - 3]);
      b.if_scope(left == 4, [&] { b.continue_loop(); });
      b.while_loop([&] { return left > 1; }, [&] { left -= 2; });
      return left == 1;
    });
    Staged kernel(b.finish(), device(), {});
    for (int percent : {100, 40})
      for (int n_rows : {0, 1, 64, 65, 1000})
        expect_indices<int32_t>(kernel, flags(n_rows, 100, {percent}));
  }
}

// A CPU tests 256 indices before it stores those that it has kept.
TEST_P(Compact, ASerialOneKeepsItsOrderAcrossBatches) {
  Staged kernel(filter<int32_t>(Loop::Serial), device());
  for (int n : {0, 1, 255, 256, 257, 511, 512, 513, 768})
    for (const Ints &percents : {Ints{0}, {50}, {100}, {100, 0}, {0, 100}})
      expect_indices<int32_t>(kernel, flags(n, 256, percents));
}

TEST_P(Compact, ASerialOneFailsAtTheFirstIndexThatHasNoRoom) {
  Staged kernel(filter<int32_t>(Loop::Serial), device());
  for (int room : {0, 1, 255, 256, 257, 512}) {
    Ints keep(600, 0);
    std::fill_n(keep.begin(), room, 1);
    expect_indices<int32_t>(kernel, keep);
    for (int extra : {room, 599}) {
      Ints more = keep;
      more[extra] = 1;
      Guarded got{Ints(room)};
      Longs count(1);
      EXPECT_THAT(error_of([&] { kernel(more, count, got.span()); }),
                  HasSubstr("compact keeps more indices than 'rows' holds"))
          << "room for " << room << ", and one more at " << extra;
    }
  }
}

// The author could do nothing about a remark on the batch's array.
TEST_P(Compact, ASerialOneClearsNoArray) {
  EXPECT_THAT(Staged(filter<int32_t>(Loop::Serial), device()).remarks(),
              testing::Each(testing::Not(HasSubstr("is cleared"))));
}

TEST_P(Compact, ASerialTestMayCarryStateAcrossBatches) {
  IRBuilder b("changes");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), rows = b.output("rows", i32, {n});
  Var previous = b.var("previous", i32, -1);
  b.compact(0, n, Loop::Serial, rows, [&](Value i) {
    Value differs = X[i] != previous;
    previous = X[i];
    return differs;
  });
  Ints x = random_ints(700, 0, 1), got(x.size(), -1), want;
  for (int i = 0; i < std::ssize(x); ++i)
    if (i == 0 || x[i] != x[i - 1]) want.push_back(i);
  want.resize(x.size(), -1);
  compiled(b)(x, got);
  EXPECT_EQ(got, want);
}

TEST_P(Compact, ASerialTestMayChangeWhatIsKept) {
  IRBuilder b("marks");
  Buffer rows = b.output("rows", i32, {4});
  b.compact(0, 4, Loop::Serial, rows, [&](Value i) {
    b.if_scope(i == 2, [&] { rows[0] = 9; });
    return i == 1;
  });
  Ints got(4, -1);
  compiled(b)(got);
  EXPECT_EQ(got, (Ints{9, -1, -1, -1}));
}

TEST_P(Compact, ALoopPacksBitsFromAnyPlace) {
  for (DType type : {u8, i32, u64})
    for (int shift : {0, 5, -3}) {
      IRBuilder b("pack");
      Value n = b.size_var("n");
      Buffer X = b.input("X", i32, {n}), out = b.output("out", i64, {1});
      out[0] = cast(i64, b.reduce(Reduce::Or, 0, n, Loop::Vectorize,
                                  [&](Value i) { return cast(type, X[i] != 0) << (i + shift); }));
      Staged kernel = compiled(b);
      for (int count : {0, 1, 8, 31, 32, 33, 64, 100}) {
        Ints x = random_ints(count, 0, 1);
        uint64_t want = 0;
        for (int i = std::max(-shift, 0); i < count && i + shift < bits(type); ++i)
          want |= uint64_t(x[i]) << (i + shift);
        Longs got(1);
        kernel(x, got);
        ASSERT_EQ(got[0], type == i32 ? int32_t(want) : int64_t(want)) << count << ' ' << shift;
      }
    }
}

} // namespace
} // namespace heddle
