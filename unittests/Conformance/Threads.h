// What the tests of launches share.
#pragma once

#include "Conformance/Suite.h"

namespace heddle {

/// `f(0)` to `f(n - 1)`. Assigning it to an array that `f` reads is one statement in lockstep.
Longs each(int64_t n, const std::function<int64_t(int64_t)> &f);

/// Thread `t` of `n`. `S` is shared memory of `n` i64s, and thread `t` has just stored `t` to it.
struct Thread {
  IRBuilder &b;
  Value t, n;
  Buffer S;
};

class ThreadConformance : public Conformance {
protected:
  /// Those that the device can have.
  Ints warp_sizes() const;

  using ThreadBody = std::function<Operand(const Thread &)>;
  /// Given `S`, it gives each thread's result.
  using PlainBlock = std::function<Longs(Longs s, int64_t n)>;

  /// Compares each thread's result with plain C++, in several blocks. The number of threads is a
  /// constant, and then known only at the call; it lies around the widths of vectors and warps.
  void expect_blocks(const ThreadBody &, const PlainBlock &, const CompileOptions & = {}) const;
};

#define THREAD_SUITE(Name)                                                                         \
  using Name = ThreadConformance; /* NOLINT(bugprone-macro-parentheses) */                         \
  INSTANTIATE_TEST_SUITE_P(, Name, testing::ValuesIn(Conformance::device_names()),                 \
                           Conformance::suffix)

} // namespace heddle
