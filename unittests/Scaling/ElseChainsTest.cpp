// A chain of else-ifs is not nesting.
#include "Errors.h"
#include "Scaling/Fixture.h"

#include <numeric>

namespace heddle {
namespace {

using testing::HasSubstr;

constexpr int arms = 230;

using ElseChains = OnEachDevice;
INSTANTIATE_TEST_SUITE_P(, ElseChains, OnEachDevice::devices(), OnEachDevice::suffix);

/// What the kernel makes of the numbers from 0, on the device and on `check`, which must agree.
template <class T> std::vector<T> mapped(const Function &function, const Device &device) {
  std::vector<T> got(arms + 5);
  std::iota(got.begin(), got.end(), T(0));
  std::vector<T> checked = got;
  Staged(function, device)(got);
  compile(parse(to_string(function)), Device::open("check"))(checked);
  EXPECT_EQ(got, checked);
  return got;
}

TEST_P(ElseChains, RunOnlyTheFirstArmThatMatchesAndKeepItsJumps) {
  IRBuilder b("jumps");
  Value n = b.size_var("n");
  Buffer X = b.output("X", i32, {n});
  b.for_range(0, n, Loop::Vectorize, [&](const Value &i) {
    Var total = b.var("total", i32, 0);
    b.for_range(0, 3, [&](const Value &) {
      // Each test uses a value from the else arm before it.
      std::function<void(int, const Value &)> from = [&](int k, const Value &left) {
        if (k == arms) return void(total += 1000);
        b.if_scope(left <= 0, [&] {
           total += k;
           if (k % 7 == 1) b.break_loop();
           if (k % 7 == 2) b.if_scope(total > k, [&] { b.continue_loop(); });
         }).else_scope([&] { from(k + 1, b.var("left", i32, left - 1)); });
      };
      from(0, X[i]);
      total += 100'000;
    });
    X[i] = total;
  });

  std::vector<int32_t> want(arms + 5, 303'000);
  for (int k = 0; k < arms; ++k)
    want[k] = k % 7 == 1 ? k : 3 * k + (k % 7 == 2 ? 100'000 : 300'000);
  EXPECT_EQ(mapped<int32_t>(b.finish(), device_), want);
}

TEST_P(ElseChains, ConvertTheValueOfAnArmAtEachStepOut) {
  IRBuilder b("types");
  Value n = b.size_var("n");
  Buffer X = b.output("X", f64, {n});
  b.for_range(0, n, Loop::Parallel, [&](const Value &i) {
    Value x = cast(i32, X[i]);
    // The last arms are rounded to f32 on their way to f64.
    std::function<Value(int)> from = [&](int k) -> Value {
      if (k == arms) return -x;
      DType type = k < 50 ? f64 : k < 100 ? f32 : i32;
      return b.if_then_else(
          x == k, [&] { return cast(type, x + 0x1000001); }, [&] { return from(k + 1); });
    };
    X[i] = from(0);
  });

  std::vector<double> want(arms + 5);
  for (int k = 0; k < arms + 5; ++k)
    want[k] = k >= arms ? -k : k < 50 ? double(k + 0x1000001) : float(k + 0x1000001);
  EXPECT_EQ(mapped<double>(b.finish(), device_), want);
}

TEST_P(ElseChains, MayLaunchInTheirArms) {
  IRBuilder b("launches");
  Buffer X = b.output("X", i32, {arms + 5});
  Value chosen = X[220];
  std::function<void(int)> from = [&](int k) {
    if (k == arms) return;
    b.if_scope(chosen == k, [&] {
       if (k % 110 == 0) X[b.thread_axis(Axis::ThreadX, 2)] = k;
     }).else_scope([&] { from(k + 1); });
  };
  from(0);
  std::vector<int32_t> got = mapped<int32_t>(b.finish(), device_);
  got.resize(3);
  EXPECT_EQ(got, (std::vector{220, 220, 2}));
}

TEST(ElseChain, WithWorkAfterEachBranchIsNesting) {
  IRBuilder b("nest");
  Buffer X = b.output("X", i32, {1});
  std::function<void(int)> from = [&](int left) {
    if (left == 0) return;
    b.if_scope(X[0] == left, [] {}).else_scope([&] {
      from(left - 1);
      X[0] += 1;
    });
  };
  EXPECT_THAT(error_of([&] { from(201); }), HasSubstr("may nest only 200 deep"));
  from(200);
  std::vector<int32_t> got = {0};
  compile(b.finish(), Device::open("check"))(got);
  EXPECT_GE(got[0], 200);
}

} // namespace
} // namespace heddle
