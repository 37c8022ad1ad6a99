// A fault of LLVM's AMDGPU back end that needs values which all lanes share. The fuzzer has the
// others. Only a real chip can show it, since the stand-ins do not run machine code.
#include "Conformance/Suite.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(AmdgpuFaults);

TEST_P(AmdgpuFaults, ASelectAndABranchShareAComparison) {
  IRBuilder b("shared");
  Buffer X = b.input("X", i64, {8}), Y = b.output("Y", i64, {64}), Z = b.output("Z", i32, {64});
  Value t = b.thread_axis(Axis::ThreadX, 64);
  Value bound = X[4], less = X[1] < bound;
  Z[t] = select(less, constant(i32, 5), 77);
  b.if_scope(!less, [&] { Y[t] = bound; });
  Staged kernel = compiled(b);
  for (int64_t first : {2, 9}) {
    Longs x = {0, first, 0, 0, 4, 0, 0, 0}, y(64);
    Ints z(64);
    kernel(x, y, z);
    EXPECT_EQ(y, Longs(64, first < 4 ? 0 : 4));
    EXPECT_EQ(z, Ints(64, first < 4 ? 5 : 77));
  }
}

} // namespace
} // namespace heddle
