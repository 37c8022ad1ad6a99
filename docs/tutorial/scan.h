// A prefix sum and an argmax: each result depends on all the elements before it.
#pragma once

#include <heddle/heddle.h>

namespace tutorial {
using namespace heddle;

/// The sum of `x` over this lane and those below it, in five steps for 32 lanes.
inline Value sum_up_to_lane(IRBuilder &b, const Value &lane, Value x) {
  for (int reach = 1; reach < 32; reach *= 2)
    x = x + select(lane >= reach, b.shuffle_up(x, reach), 0);
  return x;
}

/// sums[i] = values[0] + ... + values[i], in as many parts as should run at once.
inline Function prefix_sum(int parts) {
  IRBuilder b("prefix_sum");
  Value n = b.size_var("n");
  Buffer values = b.input("values", i32, {n}), sums = b.output("sums", i32, {n});
  auto start = [&](const Value &part) { return min(part * ceildiv(n, parts), n); };

  // Each part needs the sum of all that is before it. So all but the last are read twice.
  Buffer offsets = b.allocate("offsets", i32, {parts}, Scope::Global);
  b.for_range(1, parts, Loop::Parallel, [&](Value part) {
    offsets[part] = b.reduce(Reduce::Sum, start(part - 1), start(part), Loop::Vectorize,
                             [&](Value i) { return values[i]; });
  });
  offsets[0] = 0;
  b.for_range(1, parts, [&](Value part) { offsets[part] += offsets[part - 1]; });

  // A warp walks along each part, 32 values at a time.
  Value part = b.thread_axis(Axis::BlockX, parts), lane = b.thread_axis(Axis::ThreadX, 32);
  Value end = start(part + 1);
  Var before = b.var("before", i32, offsets[part]);
  b.for_range(start(part), end, 32, [&](Value first) {
    Value i = first + lane;
    Value value = b.if_then_else(i < end, [&] { return values[i]; }, [] { return 0; });
    Value sum = sum_up_to_lane(b, lane, value);
    b.if_scope(i < end, [&] { sums[i] = before + sum; });
    before += b.shuffle(sum, 31);
  });
  return b.finish();
}

/// The place of the greatest number, and of several the first. It skips NaNs, where the library's
/// Reducer::argmax would give the first of them.
inline Function argmax() {
  IRBuilder b("argmax");
  // Places of 32 bits fill a vector as the values do. A call with more values is refused.
  Value n = b.size_var("n", INT32_MAX);
  Buffer values = b.input("values", f32, {n}), place = b.output("place", i64, {1});

  // Terms are combined in any order, so a tie must be decided by the places themselves.
  auto better = [](const Values &x, const Values &y) {
    Value takes = any(y[0] > x[0], all(y[0] == x[0], y[1] < x[1]));
    return Values{select(takes, y[0], x[0]), select(takes, y[1], x[1])};
  };
  Reducer best{{lowest(f32), highest(i32)}, better};
  Values winner = b.reduce(best, 0, n, Loop::Parallel | Loop::Vectorize,
                           [&](Value i) { return Values{values[i], cast(i32, i)}; });
  place[0] = cast(i64, winner[1]);
  return b.finish();
}

} // namespace tutorial
