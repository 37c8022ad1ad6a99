// Launches, where their memory goes, and warp operations.
#include "Builder/Fixture.h"

namespace heddle {
namespace {

using Launches = BuilderTest;
using Placement = BuilderTest;
using Warps = BuilderTest;

/// Deep enough to be bound to variables on the way.
Value deep(Value x) {
  for (int i = 0; i < 100; ++i) x = (x ^ 5) + 1;
  return x;
}

TEST_F(Launches, AxesComeInAnyOrder) {
  out[0] = 1;
  Value y = b.thread_axis(Axis::ThreadY, 2);
  Value row = y * 2;
  Value z = b.thread_axis(Axis::BlockZ, cast(i32, n));
  b.barrier();
  out[row + z] = 2;
  EXPECT_EQ(body(), R"(
  store out[0] = i32(1)
  require not(lt(2147483647, n)) else "the extent of BlockZ overflows; compute it in a wider type"
  launch blocks(bx in 1, by in 1, bz in cast<i64>(cast<i32>(n))) threads(tx in 1, ty in 2) {
    barrier
    store out[add(mul(ty, 2), bz)] = i32(2)
  }
)");
}

TEST_F(Launches, EachLastsToTheEndOfItsScope) {
  auto launch = [&] { out[b.thread_axis(Axis::ThreadX, n)] = 1; };
  b.scope(launch);
  b.if_scope(flag, launch).else_scope(launch);
  b.for_range(0, 2, [&](Value) { launch(); });
  b.while_loop([&] { return flag; }, launch);
  b.at_location("query", 1, launch);
  out[0] = 2;
  EXPECT_EQ(body(), R"(
  scope {
    launch threads(tx in n) {
      store out[tx] = i32(1)
    }
  }
  if flag {
    launch threads(tx.1 in n) {
      store out[tx.1] = i32(1)
    }
  } else {
    launch threads(tx.2 in n) {
      store out[tx.2] = i32(1)
    }
  }
  for i in 0..2 {
    launch threads(tx.3 in n) {
      store out[tx.3] = i32(1)
    }
  }
  loop {
    if not(flag) {
      break
    }
    launch threads(tx.4 in n) {
      store out[tx.4] = i32(1)
    }
  }
  launch threads(tx.5 in n) {
    store out[tx.5] = i32(1)
    store out[0] = i32(2)
  }
)");
}

TEST_F(Launches, AnOuterVarIsReadBeforehandAndNeverWritten) {
  Var count = b.var("count", i32, 4);
  b.thread_axis(Axis::BlockX, 1);
  Value t = b.thread_axis(Axis::ThreadX, count);
  Var own = count;
  own += 1;
  EXPECT_THAT(refusal([&] { count += own; }), blames("+0", "'count'", "at -5", "launch at -4"));
  EXPECT_REFUSED(b.if_scope(flag, [&] { count = 0; }), "only be read");
  out[t] = own;
  EXPECT_EQ(body(), R"(
  local count: i32
  store count = i32(4)
  load count.1: i32 = count
  load count.2: i32 = count
  launch threads(tx in cast<i64>(count.1)) {
    local count.3: i32
    store count.3 = count.2
    load count.4: i32 = count.3
    store count.3 = add(count.4, i32(1))
    load count.5: i32 = count.3
    store out[tx] = count.5
  }
)");
}

TEST_F(Launches, AVarThatAVectorMovesStaysOutside) {
  std::vector<Var> vars{b.var("v", i32, 0)};
  b.thread_axis(Axis::ThreadX, 2);
  vars.reserve(100);
  EXPECT_REFUSED(vars[0] = 1, "outside the launch");
}

TEST_F(Launches, RefuseABadAxisOrExtent) {
  EXPECT_REFUSED(b.thread_axis(Axis(6), 1), "6 is not an Axis");
  EXPECT_REFUSED(b.thread_axis(Axis::BlockY, -1), "BlockY", "-1");
  EXPECT_REFUSED(b.thread_axis(Axis::BlockY, 1.5), "BlockY", "integer");
  EXPECT_REFUSED(b.barrier(), "barrier must stand in a launch");
  b.thread_axis(Axis::BlockY, 0);
  EXPECT_REFUSED(b.thread_axis(Axis::BlockY, 2), "already has the axis BlockY", "from -1");
}

TEST_F(Launches, NoExtentDependsOnAnAxis) {
  Value block = b.thread_axis(Axis::BlockX, n);
  EXPECT_REFUSED(b.thread_axis(Axis::ThreadX, block + 1), "ThreadX", "the axis BlockX");
  EXPECT_REFUSED(b.thread_axis(Axis::ThreadX, deep(block)), "the axis BlockX");
  EXPECT_REFUSED(b.thread_axis(Axis::ThreadX, b.lane()), "the lane");
  out[b.thread_axis(Axis::ThreadX, deep(n) + b.warp_size())] = 1;
  std::string text = body();
  EXPECT_LT(text.rfind("let "), text.find("launch"));
}

TEST_F(Launches, NoWorkStandsBetweenAxes) {
  auto between = [&](const Body &work) {
    return error_of([&] {
      b.scope([&] {
        b.thread_axis(Axis::BlockX, 2);
        b.at_location("work", 7, work);
        b.thread_axis(Axis::ThreadX, 2);
      });
    });
  };
  auto refused = AllOf(HasSubstr("between the axes"), HasSubstr("work:7"));
  EXPECT_THAT(between([&] { out[0] = 1; }), refused);
  EXPECT_THAT(between([&] { A[0]; }), refused);
  EXPECT_THAT(between([&] { b.var("v", i32, 0); }), refused);
  EXPECT_THAT(between([&] { b.barrier(); }), refused);
  EXPECT_THAT(between([&] { b.ballot(flag); }), refused);
  EXPECT_THAT(between([&] { b.if_scope(flag, [] {}); }), refused);
  for (Scope scope : {Scope::Global, Scope::Shared, Scope::SharedDyn, Scope::Local})
    EXPECT_EQ(between([&] { b.allocate("T", i32, {2}, scope); }), "no error");
  body();
}

TEST_F(Launches, DoNotNest) {
  auto axis = [&] { return b.thread_axis(Axis::ThreadY, 2); };
  auto parallel = [&] { b.for_range(0, n, Loop::Parallel, [&](Value) { axis(); }); };
  EXPECT_THAT(refusal(parallel), blames("-2", "Parallel or Vectorize loop at -1"));
  auto vector = [&] { b.for_range(0, n, Loop::Vectorize, [&](Value) { b.scope(axis); }); };
  EXPECT_THAT(refusal(vector), blames("-4", "Parallel or Vectorize loop at -1"));
  b.thread_axis(Axis::ThreadX, 2);
  EXPECT_THAT(refusal([&] { b.scope(axis); }), blames("-6", "inside the launch at -1"));
}

TEST_F(Launches, CannotOpenWhereAValueIsDue) {
  auto axis = [&] { return b.thread_axis(Axis::ThreadX, 2) > 0; };
  EXPECT_THAT(refusal([&] { b.if_then_else(flag, axis, axis); }), blames("-1", "arm", "b.scope"));
  EXPECT_THAT(refusal([&] { b.while_loop(axis, [] {}); }), blames("-2", "condition"));
  auto reduce = [&] { b.reduce(Reduce::Or, 0, n, Loop::Serial, [&](Value) { return axis(); }); };
  EXPECT_THAT(refusal(reduce), blames("-4", "term"));
  out[0] = b.reduce(Reduce::Sum, 0, n, Loop::Serial, [&](Value i) {
    b.scope(axis);
    return A[i];
  });
  EXPECT_THAT(body(), HasSubstr("launch"));
}

TEST_F(Launches, NoJumpLeavesOne) {
  b.for_range(0, n, [&](Value) {
    b.thread_axis(Axis::ThreadX, 2);
    EXPECT_REFUSED(b.break_loop(), "launch at -1");
    EXPECT_REFUSED(b.if_scope(flag, [&] { b.continue_loop(); }), "launch at -2");
    b.for_range(0, n, [&](Value) { b.break_loop(); });
  });
  EXPECT_THAT(body(), HasSubstr("break"));
}

TEST_F(Launches, NothingReachesIntoOrOutOfOne) {
  Value t;
  b.scope([&] { t = b.thread_axis(Axis::ThreadX, 2); });
  EXPECT_REFUSED(out[t] = 1, "has closed");
  Else rest = b.if_scope(flag, [] {});
  b.thread_axis(Axis::ThreadX, 2);
  EXPECT_REFUSED(std::move(rest).else_scope([] {}), "directly follow");
}

TEST_F(Placement, SharedMemoryGoesToTheTopAndGlobalBeforeTheLaunch) {
  Value t = b.thread_axis(Axis::ThreadX, 4);
  b.for_range(0, t, [&](Value) {
    b.allocate("S", i32, {b.warp_size() * 2}, Scope::Shared)[t] = 1;
    b.allocate("D", i32, {n}, Scope::SharedDyn)[t] = 2;
    b.allocate("G", i32, {n}, Scope::Global)[t] = 3;
    b.allocate("L", i32, {4}, Scope::Local)[t] = 4;
  });
  EXPECT_EQ(body(), R"(
  global G: i32[n]
  launch threads(tx in 4) {
    shared S: i32[mul(lanes, 2)]
    shared_dyn D: i32[n]
    for i in 0..tx {
      store S[tx] = i32(1)
      store D[tx] = i32(2)
      store G[tx] = i32(3)
      local L: i32[4]
      store L[tx] = i32(4)
    }
  }
)");
}

TEST_F(Placement, EachLaunchGetsItsOwnCopyOfOuterSharedMemory) {
  Buffer S = b.allocate("S", i32, {n}, Scope::SharedDyn);
  EXPECT_REFUSED(S[0], "'S'", "made at -1", "only inside a launch");
  EXPECT_REFUSED(b.prefetch(S), "only inside a launch");
  for (const Buffer &buffer : {S, out, S})
    b.scope([&] { buffer[b.thread_axis(Axis::ThreadX, n)] = 1; });
  EXPECT_EQ(body(), R"(
  scope {
    launch threads(tx in n) {
      shared_dyn S: i32[n]
      store S[tx] = i32(1)
    }
  }
  scope {
    launch threads(tx.1 in n) {
      store out[tx.1] = i32(1)
    }
  }
  scope {
    launch threads(tx.2 in n) {
      shared_dyn S.1: i32[n]
      store S.1[tx.2] = i32(1)
    }
  }
)");
}

TEST_F(Placement, ALocalThatALaunchUsesIsGlobal) {
  Buffer used = b.allocate("used", i32, {2}, Scope::Local);
  Buffer single = b.allocate("single", i32, {}, Scope::Local);
  Buffer kept = b.allocate("kept", i32, {2}, Scope::Local);
  Value t = b.thread_axis(Axis::ThreadX, 2);
  single.at({}) = used[t];
  kept[t];
  EXPECT_THAT(body(),
              AllOf(HasSubstr("global used"), HasSubstr("global single"), HasSubstr("local kept")));
}

TEST_F(Placement, ExtentsMustBeKnownBeforeTheLaunch) {
  Value t = b.thread_axis(Axis::ThreadX, 4);
  EXPECT_REFUSED(b.allocate("S", i32, {n}, Scope::Shared), "'S'", "SharedDyn");
  for (Scope scope : {Scope::SharedDyn, Scope::Global}) {
    EXPECT_REFUSED(b.allocate("T", i32, {2, t}, scope), "'T'", "the axis ThreadX");
    EXPECT_REFUSED(b.allocate("T", i32, {deep(A[0])}, scope), "threads read at +0");
    b.for_range(0, n, [&](Value i) {
      EXPECT_REFUSED(b.allocate("T", i32, {i}, scope), "the loop at -1");
      Value half = deep(n);
      b.if_scope(t > 0, [&] { b.allocate("T", i32, {deep(half)}, scope); });
    });
  }
  std::string text = body();
  EXPECT_LT(text.rfind("let "), text.find("launch"));
}

TEST_F(Placement, AScopeThatThrowsLeavesNoMemoryBehind) {
  b.thread_axis(Axis::ThreadX, 4);
  EXPECT_REFUSED(b.scope([&] { b.allocate("S", i8, {4}, Scope::Shared)[0] = 999; }), "999");
  EXPECT_THAT(body(), Not(HasSubstr("shared")));
}

TEST_F(Warps, EachOperationIsOneStatement) {
  Value t = b.thread_axis(Axis::ThreadX, 64);
  Value x = b.shuffle(A[t], b.lane());
  x = b.shuffle_up(x, 1);
  x = b.shuffle_down(x, cast(u8, n));
  x = b.shuffle_xor(x, 2);
  x = b.warp_reduce(Reduce::Max, x);
  b.warp_reduce(Reduce::Sum, x);
  out[b.ballot(x > 0)] = 1;
  EXPECT_EQ(body(), R"(
  launch threads(tx in 64) number thread {
    load A.1: i32 = A[tx]
    warp w: i32 = shuffle A.1, and(thread, sub(lanes, 1))
    warp w.1: i32 = shuffle_up w, 1
    warp w.2: i32 = shuffle_down w.1, cast<i64>(cast<u8>(n))
    warp w.3: i32 = shuffle_xor w.2, 2
    warp w.4: i32 = reduce max w.3
    warp w.5: u64 = ballot lt(i32(0), w.4)
    store out[cast<i64>(w.5)] = i32(1)
  }
)");
}

TEST_F(Warps, NeedALaunch) {
  EXPECT_EQ(b.warp_size().dtype(), i64);
  EXPECT_REFUSED(b.lane(), "lane must stand in a launch");
  EXPECT_REFUSED(b.ballot(flag), "ballot must stand in a launch");
  EXPECT_REFUSED(b.shuffle_up(n, 1), "shuffle_up must stand in a launch");
  EXPECT_REFUSED(b.for_range(0, n, Loop::Vectorize, [&](Value i) { b.warp_reduce({}, i); }),
                 "warp_reduce must stand in a launch");
}

TEST_F(Warps, CheckTheirTypes) {
  b.thread_axis(Axis::ThreadX, 64);
  EXPECT_EQ(b.ballot(true).dtype(), u64);
  EXPECT_EQ(b.shuffle(1.5F, 0).dtype(), f32);
  EXPECT_EQ(b.warp_reduce(Reduce::Or, flag).dtype(), boolean);
  EXPECT_REFUSED(b.ballot(n), "must be a boolean");
  EXPECT_REFUSED(b.shuffle_xor(n, 1.0), "shuffle_xor", "integer");
  EXPECT_REFUSED(b.warp_reduce(Reduce::Sum, flag), "Reduce::Sum does not take");
  EXPECT_REFUSED(b.warp_reduce(Reduce::And, 1.0), "Reduce::And does not take");
}

} // namespace
} // namespace heddle
