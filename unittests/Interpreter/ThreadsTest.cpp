#include "Interpreter/Run.h"

#include "Support/Text.h"

#include <gtest/gtest.h>
#include <random>

namespace heddle {
namespace {

constexpr ir::InterpreterOptions barriers_alone{.lockstep = false};

/// A launch that gives `body` its block `b`, its thread `t`, and a shared `S` of 8.
std::string launch(int blocks, int threads, const std::string &body) {
  return concat("launch blocks(b in ", blocks, ") threads(t in ", threads,
                ") {\nshared S: i64[8]\n", body, "\n}");
}

TEST(Lockstep, AxesCountWithXFastest) {
  EXPECT_EQ(output_of(12, R"(
    launch blocks(p in 1, q in 2) threads(x in 3, y in 1, z in 2) number id {
      store out[add(mul(q, 6), id)] = add(add(mul(q, 100), mul(z, 10)), x)
    })"),
            (Ints{0, 1, 2, 10, 11, 12, 100, 101, 102, 110, 111, 112}));
}

TEST(Lockstep, AllThreadsFinishAStatementBeforeTheNext) {
  EXPECT_EQ(output_of(4, launch(1, 4, R"(
    store S[t] = t
    load v = S[sub(3, t)]
    store S[t] = add(v, 10)
    load w = S[xor(t, 1)]
    store out[t] = w)")),
            (Ints{12, 13, 10, 11}));
}

TEST(Lockstep, TheIfArmRunsFirst) {
  EXPECT_EQ(output_of(2, launch(1, 2, R"(
    if eq(t, 1) { store S[0] = 5 } else { load v = S[0]
      store S[0] = mul(v, 2) }
    load w = S[0]
    store out[t] = w)")),
            (Ints{10, 10}));
}

TEST(Lockstep, ThreadsThatLeaveALoopWaitAfterIt) {
  // Each visit appends the thread's number, from 1, as a decimal digit.
  EXPECT_EQ(output_of(3, launch(1, 3, R"(
    store S[0] = 0
    for i in 0..add(t, 2) {
      if and(eq(t, 0), eq(i, 0)) { continue }
      if and(eq(t, 2), eq(i, 2)) { break }
      for u in 0..3 {
        if ne(u, t) { continue }
        load v = S[0]
        store S[0] = add(mul(v, 10), add(t, 1))
      }
    }
    load w = S[0]
    store out[t] = w)")),
            (Ints{231232, 231232, 231232}));
}

TEST(Lockstep, AVoteTellsEveryThread) {
  EXPECT_EQ(output_of(3, launch(1, 3, R"(
    local n: i64
    store n = 0
    loop {
      load v = n
      barrier more = any lt(v, mul(t, 2))
      if not(more) { break }
      store n = add(v, 1)
    }
    load w = n
    store out[t] = w)"),
                      barriers_alone),
            (Ints{4, 4, 4}));
}

TEST(Lockstep, ShapesAtTheLimits) {
  EXPECT_EQ(headline(launch(0, 4, "store out[9] = 1")), "no error");
  EXPECT_EQ(headline(launch(1, 1024, "store out[0] = 1")), "no error");
  EXPECT_EQ(headline(launch(1, 1025, "")), "the launch has more than 1024 threads a block");
  EXPECT_EQ(headline(launch(-1, 0, "")), "an extent of the launch is negative");
}

TEST(Lockstep, RequireFillsInItsMessage) {
  EXPECT_EQ(headline(R"(require lt(1, 2) else "never")"), "no error");
  EXPECT_EQ(headline(R"(require lt(2, 1) else "{} is past {}" [-7, 3])"), "-7 is past 3");
}

/// What threads 0, 1, 2, 31, 32 and 34 of 35 get. Thread 2 is masked off, and 33 takes a branch.
Ints warp_results(const std::string &operation, int warp_size = 32) {
  std::string body = concat("if ne(t, 33) {\n warp x = ", operation,
                            " mask ne(t, 2)\n store out[t] = cast<i64>(x) }");
  Ints out = output_of(35, "warp_size w\n" + launch(1, 35, body), {.warp_size = warp_size});
  return {out[0], out[1], out[2], out[31], out[32], out[34]};
}

TEST(Warps, CoverTheLanesThatTakePart) {
  EXPECT_EQ(warp_results("reduce add t"), (Ints{494, 494, 0, 494, 66, 66}));
  EXPECT_EQ(warp_results("reduce add t", 64), (Ints{560, 560, 0, 560, 560, 560}));
  EXPECT_EQ(warp_results("reduce max sub(-5, t)"), (Ints{-5, -5, 0, -5, -37, -37}));
  EXPECT_EQ(warp_results("ballot lt(and(t, 31), 3)"), (Ints{3, 3, 0, 3, 5, 5}));
  EXPECT_EQ(warp_results("ballot lt(33, t)", 64)[0], int64_t(1) << 34);
  EXPECT_EQ(warp_results("shuffle t, 1"), (Ints{1, 1, 0, 1, 32, 34}));
  EXPECT_EQ(warp_results("shuffle t, w"), (Ints{0, 1, 0, 31, 32, 34}));
  EXPECT_EQ(warp_results("shuffle_up t, 2"), (Ints{0, 1, 0, 29, 32, 32}));
  EXPECT_EQ(warp_results("shuffle_down t, 1"), (Ints{1, 1, 0, 31, 32, 34}));
  EXPECT_EQ(warp_results("shuffle_down t, 1", 64), (Ints{1, 1, 0, 32, 32, 34}));
  EXPECT_EQ(warp_results("shuffle_xor t, 1"), (Ints{1, 0, 0, 30, 32, 34}));
}

TEST(Warps, ASumOfNegativeZerosIsPositive) {
  std::string body = "warp x = reduce add f64(-0)\n store out[0] = bitcast<i64>(x)";
  EXPECT_EQ(output_of(1, "warp_size 32\n" + launch(1, 32, body)), Ints{0});
}

TEST(Warps, AFunctionsOwnSizeWins) {
  EXPECT_EQ(
      output_of(1, "warp_size 64\n" + launch(1, 64, "warp x = reduce add 1\n store out[0] = x")),
      Ints{64});
}

TEST(Atomics, GiveTheOldValue) {
  auto after = [](const std::string &atomic) {
    return output_of(2, "store out[0] = 12\n atomic old = " + atomic + "\n store out[1] = old");
  };
  EXPECT_EQ(after("load out[0]"), (Ints{12, 12}));
  EXPECT_EQ(after("exchange out[0], 5"), (Ints{5, 12}));
  EXPECT_EQ(after("compare_exchange out[0], 5 expected 12"), (Ints{5, 12}));
  EXPECT_EQ(after("compare_exchange out[0], 5 expected 11"), (Ints{12, 12}));
  EXPECT_EQ(after("add out[0], 5"), (Ints{17, 12}));
  EXPECT_EQ(after("min out[0], -5"), (Ints{-5, 12}));
  EXPECT_EQ(after("max out[0], -5"), (Ints{12, 12}));
  EXPECT_EQ(after("and out[0], 5"), (Ints{4, 12}));
  EXPECT_EQ(after("or out[0], 5"), (Ints{13, 12}));
  EXPECT_EQ(after("xor out[0], 5"), (Ints{9, 12}));
}

TEST(Atomics, LanesActInRisingOrder) {
  EXPECT_EQ(output_of(5, R"(
    let k = ramp<i64x4>(1, 1)
    atomic old = add out[0], k mask ne(k, broadcast<i64x4>(3))
    store out[k] = old)"),
            (Ints{7, 0, 1, 0, 3}));
}

TEST(Atomics, RaceOnlyWithPlainAccesses) {
  auto in_loop = [](const char *first, const char *second) {
    return headline(concat("for i in 0..2 parallel { if eq(i, 0) {\n", first, "\n} else {\n",
                           second, "\n} }"))
        .starts_with("two iterations of the Parallel loop");
  };
  const char *add = "atomic add out[0], 1", *peek = "atomic a = load out[0]";
  const char *load = "load v = out[0]", *store = "store out[0] = 1";
  EXPECT_FALSE(in_loop(add, add));
  for (const char *other : {peek, load, store}) {
    EXPECT_EQ(in_loop(add, other), other != peek) << other;
    EXPECT_EQ(in_loop(other, add), other != peek) << other;
    EXPECT_EQ(in_loop(peek, other), other == store) << other;
    EXPECT_EQ(in_loop(other, peek), other == store) << other;
  }
}

TEST(ThreadReports, EqualStoresRaceOnlyIfComputedFromThePlace) {
  const char *race = "two threads race on element [0] of 'S'";
  auto verdict = [](const std::string &body) {
    return headline(launch(2, 4, "store S[t] = 1\n local c: i64\n load v = S[0]\n" + body));
  };
  EXPECT_EQ(verdict("store S[0] = t"), race);
  EXPECT_EQ(verdict("store S[0] = 7"), "no error");
  EXPECT_EQ(verdict("store S[0] = add(v, 1)"), race);
  EXPECT_EQ(verdict("store S[1] = add(v, 1)"), "no error");
  EXPECT_EQ(verdict("if eq(t, 2) { store S[0] = add(v, 1) }"), "no error");
  EXPECT_EQ(verdict("store c = mul(v, 3)\n load w = c\n store S[0] = w"), race);
  EXPECT_EQ(verdict("store c = v\n store c = 4\n load w = c\n store S[0] = w"), "no error");
  EXPECT_EQ(verdict("atomic w = load S[0]\n store S[0] = add(w, 1)"), race);
  EXPECT_EQ(verdict("atomic w = max S[0], 0\n store S[0] = add(w, 1)"), race);
  EXPECT_EQ(verdict("atomic w = load S[1]\n store S[0] = add(w, 1)"), "no error");
}

TEST(ThreadReports, AdviseABarrierOnlyWhereItWouldHelp) {
  auto advice = [](const std::string &body, const ir::InterpreterOptions &options = {}) {
    std::string report = error_of([&] { output_of(8, launch(1, 4, body), options); });
    return report.substr(report.rfind(": ") + 2);
  };
  EXPECT_EQ(advice("load v = out[0]\n store out[0] = add(v, 1)"), "use an atomic");
  EXPECT_EQ(advice("load v = out[0]\n store out[0] = add(v, t)"),
            "give each thread its own element, let only one store, or use an atomic");
  EXPECT_EQ(
      advice("store S[0] = 0\n barrier\n load v = S[0]\n store S[0] = add(v, 1)", barriers_alone),
      "use an atomic");
  EXPECT_EQ(advice("load v = out[0]\n store out[t] = add(v, 1)"),
            "put a b.barrier() between the two");
}

TEST(ThreadReports, SharedMemoryStartsUninitialisedInEachBlock) {
  EXPECT_EQ(
      error_of([] { output_of(1, launch(2, 4, "if eq(b, 0) { store S[1] = 1 }\nload v = S[1]")); }),
      R"(k:6:1: error: element [1] of 'S' is read while it is uninitialised
  in thread 0 of block 1 of the launch at k:3:1
  'S' is declared at k:4:1, and starts uninitialised in each block)");
  EXPECT_EQ(headline(launch(1, 4, "atomic add S[0], 1")),
            "element [0] of 'S' is read while it is uninitialised");
  EXPECT_EQ(headline(launch(1, 4, "atomic unused = exchange S[0], 1\n load v = S[0]")), "no error");
}

TEST(ThreadReports, LoopsAreCheckedWithinEachThread) {
  EXPECT_EQ(headline(launch(2, 4, "for i in 0..2 parallel { store S[t] = i }")),
            "two iterations of the Parallel loop at k:5:1 race on element [0] of 'S'");
  EXPECT_EQ(headline(launch(2, 4, "for i in 0..2 parallel { store S[xor(t, i)] = i }")),
            "no error");
}

TEST(ThreadReports, ARaceNamesBothAccesses) {
  EXPECT_EQ(error_of([] {
              output_of(1, R"(for round in 3..4 {
    launch blocks(b in 2) threads(x in 2, y in 2) number t {
      shared S: i64[4]
      store S[t] = 0
      for i in 0..2 {
        store S[t] = i
        barrier
        load v = S[sub(3, t)]
      } } })",
                        barriers_alone);
            }),
            R"(k:8:9: error: two threads race on element [0] of 'S'
  thread (1, 1) of block 0 reads it at k:10:9
    in the iteration with index 0 of the loop at k:7:7
  thread (0, 0) of block 0 writes it at k:8:9
    in the iteration with index 1 of the loop at k:7:7
  both are in the launch at k:4:5
  in the iteration with index 3 of the loop at k:3:1
  'S' is declared at k:5:7
  with insert_barriers off, only your barriers order shared memory: put a b.barrier() between the two)");
}

TEST(ThreadReports, DivergentBarriers) {
  std::string half =
      launch(1, 4, "store out[t] = t\nif lt(t, 2) {\nbarrier\n}\nload v = out[sub(3, t)]");
  EXPECT_EQ(headline(half), "no error");
  EXPECT_EQ(error_of([&] { output_of(4, half, barriers_alone); }),
            R"(k:7:1: error: the barrier is divergent: only 2 of the block's 4 threads reach it
  thread 0 of block 0 waits at k:7:1
  thread 2 of block 0 went the other way at the branch at k:6:1
  both are in the launch at k:3:1
  with insert_barriers off, all threads of a block must reach a barrier together)");

  auto report = [](const char *body) {
    return error_of([&] { output_of(1, launch(2, 4, body), barriers_alone); });
  };
  auto says = [&](const char *body, const char *words) {
    return report(body).find(words) != std::string::npos;
  };
  EXPECT_TRUE(says("for i in 0..t { barrier }", "thread 0 of block 0 has no iterations left"));
  EXPECT_TRUE(says("loop { if eq(t, 3) {\n break }\n barrier }",
                   "thread 3 of block 0 left the loop at k:6:2"));
  EXPECT_TRUE(says("for i in 0..2 { if eq(t, i) { continue }\n barrier }", "skipped the rest"));
  EXPECT_EQ(report("if eq(b, 1) { barrier }"), "no error");
}

/// One access by one thread, or a barrier of one block.
struct Action {
  enum Kind { Load, Store, AtomicLoad, AtomicExchange, Barrier } kind;
  int block, thread, value;
};

/// Compares every pair, where the interpreter keeps only a few accesses.
bool has_race(const std::vector<Action> &actions, bool is_shared) {
  for (size_t i = 0; i < actions.size(); ++i) {
    bool is_ordered = false;
    for (size_t j = i + 1; j < actions.size(); ++j) {
      const Action &a = actions[i], &b = actions[j];
      is_ordered |= b.kind == Action::Barrier && b.block == a.block;
      if (a.kind == Action::Barrier || b.kind == Action::Barrier) continue;
      if (a.block == b.block ? is_ordered || a.thread == b.thread : is_shared) continue;
      auto writes = [](const Action &x) {
        return x.kind == Action::Store || x.kind == Action::AtomicExchange;
      };
      if (a.kind >= Action::AtomicLoad && b.kind >= Action::AtomicLoad) continue;
      if (a.kind == Action::Store && b.kind == Action::Store && a.value == b.value) continue;
      if (writes(a) || writes(b)) return true;
    }
  }
  return false;
}

TEST(ThreadReports, AgreeWithComparingEveryPair) {
  std::mt19937 random(1);
  auto below = [&](int bound) { return int(random() % bound); };
  int races = 0;
  constexpr int trials = 4000;
  for (int trial = 0; trial < trials; ++trial) {
    bool is_shared = trial % 2;
    const char *place = is_shared ? "S[0]" : "out[0]";
    std::vector<Action> actions(2 + below(6));
    std::string body = "store S[0] = 0\n barrier\n";
    for (Action &action : actions) {
      action = {Action::Kind(below(2) ? below(2) : below(5)), below(8) == 0,
                below(3) ? 0 : below(3), below(2)};
      std::array statements = {
          concat("load v = ", place), concat("store ", place, " = ", action.value),
          concat("atomic v = load ", place), concat("atomic exchange ", place, ", ", action.value)};
      body += concat("if eq(b, ", action.block, ") { ",
                     action.kind == Action::Barrier ? "barrier"
                                                    : concat("if eq(t, ", action.thread, ") { ",
                                                             statements[action.kind], " }"),
                     " }\n");
    }
    bool expected = has_race(actions, is_shared);
    races += expected;
    std::string verdict = headline(launch(2, 3, body), {.lockstep = !is_shared});
    ASSERT_TRUE(verdict.starts_with(expected ? "two " : "no error")) << verdict << '\n' << body;
  }
  EXPECT_GT(races, trials / 5);
  EXPECT_LT(races, trials * 4 / 5);
}

} // namespace
} // namespace heddle
