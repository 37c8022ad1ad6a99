// What make-grids does that generated kernels seldom call for. Each result is held to the
// interpreter's for the function as written.
#include "Passes.h"

#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Target/Chip.h"

#include <gmock/gmock.h>
#include <numeric>

namespace heddle::ir {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr Family tiny_family = {.prefix = "test", .is_gpu = true};
/// So few blocks that small loops take several waves, and the threads of a bounded grid loop.
constexpr Chip tiny_chip = {
    .family = &tiny_family, .name = "tiny", .limits = {{2, 2, 2, 1024, 1024, 64}}};

/// A kernel of the scalars `n` and `m`, an input `A` and an output `out`.
class Subject {
public:
  static constexpr int64_t length = 8192;

  explicit Subject(const std::string &lines)
      : function_(parse(concat("heddle 1\nfunction f { scalar n: i64\nscalar m: i64\ninput A: i64[",
                               length, "]\noutput out: i64[", length, "]\n", lines, "\n}"))) {
    std::vector targets = {Target::parse("cuda:sm_90"), Target::parse("hip:gfx942")};
    if (!any_stmt(function_.body(), is_launch)) targets.push_back(tiny_chip.target());
    for (const Target &target : targets) {
      PassContext context{.target = target, .warp_size = Chip::of(target).warp_size};
      lowered_.push_back(run_pipeline(function_, parse_pipeline("make-grids,split-host"), context));
      remarks = context.remarks;
    }
  }

  void expect_same(std::initializer_list<std::pair<int64_t, int64_t>> calls) const {
    for (auto [n, m] : calls) {
      Ints expected = run(function_, n, m);
      for (const Function &lowered : lowered_)
        EXPECT_TRUE(run(lowered, n, m) == expected) << n << ", " << m << '\n' << to_string(lowered);
    }
  }

  std::string error(int64_t n, int64_t m) const {
    return error_of([&] { run(lowered_[0], n, m); });
  }

  bool has(StmtKind kind) const {
    return any_stmt(lowered_[0].body(), [&](const Stmt &stmt) { return stmt.kind() == kind; });
  }

  std::vector<std::string> remarks;

private:
  /// Only barriers order the threads.
  static Ints run(const Function &function, int64_t n, int64_t m) {
    Ints in(length), out(length);
    for (int64_t i = 0; i < length; ++i) in[i] = i * 7919 % 101;
    std::iota(out.begin(), out.end(), 5);
    Slots slots = {uint64_t(n), uint64_t(m), address(in.data()), 1, address(out.data()), 1};
    make_interpreter(function, {.lockstep = false})->run(slots.data());
    return out;
  }

  Function function_;
  std::vector<Function> lowered_;
};

TEST(Grids, ALoopHasAnyBeginAndStep) {
  Subject(R"(
    for i in n..4000 step m parallel {
      if eq(rem(i, 5), 0) { continue }
      atomic add out[i], i
    })")
      .expect_same({{0, 1}, {7, 3}, {8000, -3}, {4000, 1}, {0, 0}, {0, -1}, {3, INT64_MAX}});
}

TEST(Grids, ADeepNestRunsEachIterationOnce) {
  Subject(R"(
    for i in 0..n parallel {
      load a = A[i]
      for j in 3..0 step -1 parallel { for k in 0..m parallel {
        for l in 0..2 parallel { for p in 0..m vectorize {
          atomic add out[add(mul(add(mul(add(mul(add(mul(i, 3), sub(j, 1)), m), k), 2), l), m), p)], a
    } } } } })")
      .expect_same({{0, 3}, {3, 0}, {1, 1}, {900, 1}, {37, 5}, {2, 19}});
}

TEST(Grids, AVastNestOfNothingEndsAtOnce) {
  Subject subject("for i in 0..n parallel { for j in 0..m parallel { store out[j] = i } }");
  EXPECT_EQ(subject.error(INT64_MAX, 0), "no error");
  EXPECT_EQ(subject.error(0, INT64_MAX), "no error");
}

TEST(Grids, ANestReducesIntoSeveralCells) {
  Subject(R"(
    local sum: i64
    local top: i64
    store sum = 1000
    store top = -5
    for i in 0..n parallel reduce(add sum, max top) {
      for j in 0..m vectorize reduce(add sum, max top) {
        load a = A[add(mul(i, m), j)]
        if eq(a, 100) { continue }
        load s = sum
        store sum = add(s, a)
        load t = top
        store top = max(t, a)
    } }
    load s = sum
    load t = top
    for i in 0..3 parallel { store out[i] = add(mul(s, i), t) })")
      .expect_same({{0, 0}, {1, 1}, {2000, 3}, {3, 2000}, {70, 70}});
}

TEST(Grids, ATeamUpdatesItsRowInPlace) {
  Subject subject(R"(
    local total: i64
    store total = 0
    for i in 0..n parallel reduce(add total) {
      local least: i64
      if lt(i, 3) { store least = 90 } else { store least = 1000000 }
      load before = total
      store total = add(before, 1)
      atomic add out[8191], 1
      for j in 0..m vectorize reduce(min least) {
        load a = out[add(mul(i, m), j)]
        load l = least
        store least = min(l, a)
      }
      load low = least
      load shift = A[low]
      for j in sub(m, 1)..-1 step -1 vectorize reduce(add total) {
        load a = out[add(mul(i, m), j)]
        store out[add(mul(i, m), j)] = sub(a, shift)
        load t = total
        store total = add(t, a)
      }
      if eq(i, 1) { continue }
      load first = out[mul(i, m)]
      store out[mul(i, m)] = mul(first, 3)
    }
    load t = total
    store out[8190] = t)");
  EXPECT_TRUE(subject.has(StmtKind::Warp));
  subject.expect_same({{0, 1}, {600, 1}, {101, 7}, {33, 130}, {9, 300}, {7, 600}, {3, 2100}});
}

TEST(Grids, ATeamSharesRowsOfDifferentLengths) {
  Subject subject(R"(
    for i in 0..n parallel {
      load begin = A[i]
      load end = A[add(i, 1)]
      local sum: i64
      store sum = i
      for k in begin..mul(end, m) vectorize reduce(add sum) {
        load a = A[k]
        load s = sum
        store sum = add(s, a)
      }
      load s = sum
      store out[i] = s
    })");
  EXPECT_TRUE(subject.has(StmtKind::Warp));
  subject.expect_same({{1, 1}, {43, 2}});
}

TEST(Grids, AGlobalOfRankZeroIsNoCell) {
  Subject(R"(
    for i in 0..n parallel {
      global count: i64
      store count = 0
      for j in 0..m vectorize {
        load a = A[add(mul(i, m), j)]
        atomic add count, a
      }
      load c = count
      store out[i] = c
    })")
      .expect_same({{3, 40}});
}

/// Fills `T`, of `k` by 2 elements, and sums it backwards into `out[i]`.
const std::string use_of_t = R"(
    for p in 0..k parallel { for q in 0..2 { store T[p, q] = add(mul(p, i), q) } }
    for p in sub(k, 1)..-1 step -1 { load t = T[p, 1]
      atomic add out[i], t }
  })";

TEST(Grids, AGlobalOfOneSizeIsSliced) {
  Subject subject("for i in 0..n parallel { let k = m\n global T: i64[k, 2]" + use_of_t);
  EXPECT_THAT(subject.remarks, testing::IsEmpty());
  subject.expect_same({{0, -1}, {0, INT64_MAX}, {1, 0}, {700, 3}});
  EXPECT_THAT(subject.error(3, -1), HasSubstr("negative extent"));
  EXPECT_THAT(subject.error(3, INT64_MAX), HasSubstr("cannot allocate 'T'"));
}

TEST(Grids, AGlobalOfManySizesIsMeasured) {
  Subject subject(R"(for i in 0..n parallel {
    load a = A[i]
    if eq(a, 0) { continue }
    let k = add(rem(a, 5), m)
    global T: i64[k, 2])" +
                  use_of_t);
  EXPECT_THAT(subject.remarks, Contains(HasSubstr("waits for the stream")));
  subject.expect_same({{0, -9}, {1, -9}, {1, INT64_MAX}, {600, 0}});
  EXPECT_THAT(subject.error(2, -9), HasSubstr("cannot allocate 'T': it has a negative extent, -8"));
  EXPECT_THAT(subject.error(2, INT64_MAX - 5), HasSubstr("cannot allocate 'T'"));
}

TEST(Grids, AGlobalThatCannotBeMeasuredMakesItsLoopSerial) {
  Subject subject("for i in 0..n parallel { load k = out[i]\n global T: i64[k, 2]" + use_of_t);
  EXPECT_THAT(subject.remarks, Contains(HasSubstr("this loop runs serially")));
  subject.expect_same({{5, 0}});
}

TEST(Grids, FewThreadsShareTheWorkIfSlicesAreLarge) {
  // 80 MB each, of which only the ends are touched.
  Subject(R"(
    local sum: i64
    store sum = 0
    for i in 0..n parallel reduce(add sum) { for j in 0..m parallel reduce(add sum) {
      local T: i64[10000000]
      store T[9999999] = add(i, j)
      load t = T[9999999]
      load s = sum
      store sum = add(s, t)
    } }
    load s = sum
    store out[0] = s)")
      .expect_same({{5, 3}});
}

TEST(Grids, TheBlocksOfALaunchTakeTurnsAtLargeLocals) {
  Subject subject(R"(
    launch blocks(x in n, y in m) threads(t in 3) {
      local T: i64[4000000]
      shared S: i64[3]
      let i = add(mul(add(mul(y, n), x), 3), t)
      store T[t] = i
      store S[t] = i
      barrier
      load own = T[t]
      load other = S[sub(2, t)]
      atomic add out[i], mul(own, other)
    })");
  subject.expect_same({{0, 2}, {1, 1}, {3, 5}});
  EXPECT_THAT(subject.error(-1, 1), HasSubstr("BlockX is -1"));
  EXPECT_THAT(subject.error(1, 65536), HasSubstr("BlockY is 65536"));
}

TEST(Grids, TheHostFollowsWhatTheDeviceComputes) {
  Subject(R"(
    local left: i64
    local table: i64[4]
    store left = n
    for i in 0..4 { store table[i] = mul(i, m) }
    loop {
      load l = left
      if le(l, 0) { break }
      atomic ticket = add out[0], 1
      load last = out[1]
      for i in 1..ticket parallel {
        load t = table[and(i, 3)]
        store out[i] = add(add(t, last), l)
      }
      load a = A[l]
      store left = sub(l, add(and(a, 1), 1))
    })")
      .expect_same({{0, 1}, {9, 2}});
}

} // namespace
} // namespace heddle::ir
