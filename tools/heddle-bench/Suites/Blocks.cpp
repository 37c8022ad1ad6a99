// Thread kernels, as a CUDA programmer writes them.
#include "Suite.h"

namespace heddle::bench {
namespace {

/// The sum of each row of 256: shuffles within each warp, then within the first warp.
Call shuffle_sum(IRBuilder &b, Data &data) {
  Value blocks = b.size_var("blocks");
  Buffer X = b.input("X", f32, {blocks, 256}), sums = b.output("sums", f32, {blocks});
  Value block = b.thread_axis(Axis::BlockX, blocks), t = b.thread_axis(Axis::ThreadX, 256);
  Buffer partial = b.allocate("partial", f32, {8}, Scope::Shared);
  auto warp_sum = [&](Var &x) {
    Var d = b.var("d", i64, b.warp_size() / 2);
    b.while_loop([&] { return d > 0; },
                 [&] {
                   x += b.shuffle_down(x, d);
                   d /= 2;
                 });
  };
  Var x = b.var("x", f32, X(block, t));
  warp_sum(x);
  b.if_scope(b.lane() == 0, [&] { partial[t / b.warp_size()] = x; });
  b.barrier();
  b.if_scope(t < b.warp_size(), [&] {
    x = b.if_then_else(t < 256 / b.warp_size(), [&] { return partial[t]; }, [&] { return 0.f; });
    warp_sum(x);
    b.if_scope(t == 0, [&] { sums[block] = x; });
  });
  int count = data.shrunk(256);
  return {std::tuple{data.random(f32, {count, 256}, 0, 1), Data::blank(f32, {count})}, count};
}

/// The inclusive scan of each row of 256, by Hillis and Steele's method in shared memory.
Call shared_scan(IRBuilder &b, Data &data) {
  Value blocks = b.size_var("blocks");
  Buffer X = b.input("X", f32, {blocks, 256}), Y = b.output("Y", f32, {blocks, 256});
  Value block = b.thread_axis(Axis::BlockX, blocks), t = b.thread_axis(Axis::ThreadX, 256);
  Buffer S = b.allocate("S", f32, {256}, Scope::Shared);
  S[t] = X(block, t);
  Var d = b.var("d", i64, 1);
  b.while_loop([&] { return d < 256; },
               [&] {
                 b.if_scope(t >= d, [&] { S[t] += S[t - d]; });
                 d *= 2;
               });
  Y(block, t) = S[t];
  int count = data.shrunk(256);
  return {std::tuple{data.random(f32, {count, 256}, 0, 1), Data::blank(f32, {count, 256})}, count};
}

} // namespace

Suite blocks_suite() {
  return {"blocks",
          "thread kernels with shuffles and shared memory",
          {
              {"shuffle_sum", shuffle_sum},
              {"shared_scan", shared_scan},
          }};
}

} // namespace heddle::bench
