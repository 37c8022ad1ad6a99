// Lanes and threads that wait for each other. A fault here is a hang.
#include "Conformance/Suite.h"

#include <functional>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Locks);

/// `L` starts as zeros, and `me` counts the 64 siblings.
struct Sibling {
  IRBuilder &b;
  Buffer L, total;
  Value me;

  /// Loses updates unless the siblings take turns.
  void count() const { b.atomic_exchange(total[0], b.atomic_load(total[0]) + 1); }
  void wait_while(const std::function<Value()> &is_busy) const {
    b.at_location("spin", 7, [&] { b.while_loop(is_busy, [] {}); });
  }
};
using Protocol = std::function<void(const Sibling &)>;

/// With no loop kind, the siblings are a block's threads.
Function siblings(std::optional<Loop> kind, const Protocol &protocol) {
  IRBuilder b("siblings");
  Buffer L = b.output("L", i64, {65}), total = b.output("total", i64, {1});
  if (kind)
    b.for_range(0, 64, *kind, [&](Value i) { protocol({b, L, total, i}); });
  else
    protocol({b, L, total, b.thread_axis(Axis::ThreadX, 64)});
  return b.finish();
}

int64_t total_of(const Function &function, const Device &device) {
  Longs locks(65), total(1);
  Staged(function, device)(locks, total);
  return total[0];
}

void spin_lock(const Sibling &s) {
  s.wait_while([&] { return s.b.atomic_cas(s.L[0], 0, 1) != 0; });
  s.count();
  s.b.atomic_exchange(s.L[0], 0);
}

TEST_P(Locks, IterationsThatSpinOnALockTakeTurns) {
  for (Loop kind : loop_kinds) EXPECT_EQ(total_of(siblings(kind, spin_lock), device()), 64);
}

TEST_P(Locks, ThreadsThatWaitForALaterWriteAreRefused) {
  const Protocol protocols[] = {
      spin_lock,
      [](const Sibling &s) { // test-and-set through a flag, on one of a few locks, with a backoff
        Var held = s.b.var("held", boolean, false), pause = s.b.var("pause", i64, 1);
        s.b.at_location("spin", 7, [&] {
          s.b.while_loop([&] { return !held; },
                         [&] {
                           s.b.for_range(0, pause, [&](Value) { s.b.atomic_load(s.total[0]); });
                           pause = pause * 2;
                           held = s.b.atomic_exchange(s.L[s.me % 4], 1) == 0;
                         });
        });
        s.b.atomic_and(s.L[s.me % 4], 0);
      },
      [](const Sibling &s) { // a ticket lock
        Value ticket = s.b.atomic_add(s.L[0], 1);
        s.wait_while([&] { return s.b.atomic_load(s.L[1]) != ticket; });
        s.b.atomic_add(s.L[1], 1);
      },
      [](const Sibling &s) { // a chain
        s.b.if_scope(s.me > 0,
                     [&] { s.wait_while([&] { return s.b.atomic_load(s.L[s.me]) == 0; }); });
        s.b.atomic_exchange(s.L[s.me + 1], 1);
      },
      [](const Sibling &s) { // a lock bit, taken by the leader of each group of lanes
        s.b.if_scope(s.me % 8 == 0, [&] {
          s.wait_while([&] {
            Value word = s.b.atomic_load(s.L[0]) & ~1;
            return s.b.atomic_cas(s.L[0], word, word | 1) != word;
          });
          s.b.atomic_xor(s.L[0], 1);
        });
      }};
  for (const Protocol &protocol : protocols)
    EXPECT_THAT(error_of([&] { compile(siblings({}, protocol), device()); }),
                AllOf(testing::StartsWith("spin:7: error: this loop may never end"),
                      HasSubstr("try-and-retry")))
        << &protocol - protocols;
}

TEST_P(Locks, TheTryAndRetryFormEnds) {
  auto retry = [](const Sibling &s) {
    Var done = s.b.var("done", boolean, false);
    s.b.while_loop([&] { return !done; },
                   [&] {
                     s.b.if_scope(s.b.atomic_cas(s.L[0], 0, 1) == 0, [&] {
                       s.count();
                       s.b.atomic_exchange(s.L[0], 0);
                       done = true;
                     });
                   });
  };
  auto twice = [&](const Sibling &s) { retry(s), retry(s); };
  for (std::optional<Loop> kind : {std::optional<Loop>(), std::optional(Loop::Vectorize)})
    EXPECT_EQ(total_of(siblings(kind, twice), device()), 128);
}

TEST_P(Locks, LoopsThatWaitForNoSiblingAreLeftAlone) {
  auto harmless = [](const Sibling &s) {
    s.b.if_scope(s.me == 5, [&] { spin_lock(s); });
    s.b.barrier();
    // A lock of its own.
    s.wait_while([&] { return s.b.atomic_cas(s.L[s.me + 1], 0, 1) != 0; });
    s.b.atomic_exchange(s.L[s.me + 1], 0);
    // A lock-free retry.
    s.wait_while([&] {
      Value old = s.b.atomic_load(s.total[0]);
      return s.b.atomic_cas(s.total[0], old, old + 1) != old;
    });
    s.b.atomic_add(s.total[0], 1);
    // A limited number of tries.
    Var tries = s.b.var("tries", i32, 0);
    s.b.while_loop([&] { return (s.b.atomic_cas(s.L[0], 0, 1) != 0) & (tries < 3); },
                   [&] { tries += 1; });
    s.b.atomic_exchange(s.L[0], 0);
  };
  EXPECT_EQ(total_of(siblings({}, harmless), device()), 1 + 2 * 64);
}

} // namespace
} // namespace heddle
