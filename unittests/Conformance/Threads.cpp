#include "Conformance/Threads.h"

#include "Conformance/Guarded.h"

namespace heddle {

Longs each(int64_t n, const std::function<int64_t(int64_t)> &f) {
  Longs values(n);
  for (int64_t i = 0; i < n; ++i) values[i] = f(i);
  return values;
}

Ints ThreadConformance::warp_sizes() const {
  return on_gpu() ? Ints{Chip::of(device().target()).warp_size} : Ints{32, 64};
}

void ThreadConformance::expect_blocks(const ThreadBody &body, const PlainBlock &plain,
                                      const CompileOptions &options) const {
  constexpr int64_t blocks = 3;
  for (const Longs &counts : {Longs{64}, Longs{37}, Longs{1, 2, 11, 16, 32, 33, 100, 256, 1024}}) {
    bool is_constant = counts.size() == 1;
    IRBuilder b("blocks");
    Value n = is_constant ? constant(i64, counts[0]) : b.scalar("n", i64);
    Buffer out = b.output("out", i64, {blocks * n});
    Value block = b.thread_axis(Axis::BlockX, blocks), t = b.thread_axis(Axis::ThreadX, n);
    Buffer S = b.allocate("S", i64, {n}, is_constant ? Scope::Shared : Scope::SharedDyn);
    S[t] = t;
    Operand result = body({b, t, n, S});
    out[block * n + t] = cast(i64, result);
    Staged kernel = compiled(b, options);

    for (int64_t count : counts) {
      Longs want = plain(each(count, std::identity()), count);
      Guarded got(Longs(blocks * count, -1));
      is_constant ? kernel(got.span()) : kernel(count, got.span());
      ASSERT_EQ(got.to_vector(), each(blocks * count, [&](int64_t i) { return want[i % count]; }))
          << count << (is_constant ? " threads, a constant" : " threads");
    }
  }
}

} // namespace heddle
