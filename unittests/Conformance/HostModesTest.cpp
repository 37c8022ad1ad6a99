// The calling thread's floating-point modes change no result, and raise no trap.
#include "HostModes.h"
#include "Conformance/Suite.h"

#include <cmath>

namespace heddle {
namespace {

CONFORMANCE_SUITE(CallersModes);

using Words = std::vector<uint64_t>;

TEST_P(CallersModes, ChangeNoResultOfACallOrALaunch) {
  const std::vector<double> x = {0x1p-126, 0x1p-140, 0x1p-1022, 0x1p-1070, 0.7, -0.7,     2.5,
                                 -3,       0,        1e38,      1e308,     NAN, HUGE_VAL, 1e-7};
  IRBuilder b("results");
  Value n = b.size_var("n");
  Buffer X = b.input("X", f64, {n}), out = b.output("out", u64, {n * 27});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    int place = 0;
    for (DType type : {f16, f32, f64}) {
      Value v = cast(type, X[i]);
      for (const Value &y : {v * 0.5, 1 / v, sqrt(v), fma(v, v, 0.1), round(v), fmod(v, 0.3),
                             sin(v), exp(v), cast(type, v == 0)})
        out[i * 27 + place++] = cast(u64, bitcast(type == f16 ? u16 : type == f32 ? u32 : u64, y));
    }
  });
  Function function = b.finish();
  Words want(x.size() * 27);
  Staged(function, device())(x, want);
  ASSERT_EQ(want[9], std::bit_cast<uint32_t>(0x1p-127f));

  Staged kernel = under(all_at_once, [&] { return Staged(function, device()); });
  for (const HostModes &modes : odd_modes) {
    auto on_device = [&] {
      Tensor got = Tensor::zeros(u64, {std::ssize(want)}, device());
      return std::pair(kernel.bind(Tensor::from(x, device()), got), got);
    };
    EXPECT_EQ(want, under(modes, [&] {
                Words got(want.size());
                kernel(x, got);
                return got;
              }));
    EXPECT_EQ(want, under(modes, [&] {
                auto [bound, got] = on_device();
                bound();
                return got.to_vector<uint64_t>();
              }));

    // A stream's thread inherits the modes of the thread that made it.
    Stream stream = under(modes, [&] { return device().create_stream(); });
    for (const HostModes &launchers : {HostModes(), modes})
      EXPECT_EQ(want, under(launchers, [&] {
                  auto [bound, got] = on_device();
                  Event start = stream.record();
                  bound.launch(stream);
                  stream.record().seconds_since(start);
                  return got.to_vector<uint64_t>();
                }));
  }
}

TEST_P(CallersModes, ChangeNoScalarArgument) {
  IRBuilder b("scalars");
  Buffer out = b.output("out", f64, {6});
  int place = 0;
  for (DType type : {f32, f32, f32, f64, f64, f16}) out[place++] = b.scalar("x", type);
  Staged kernel = compiled(b);
  for (const HostModes &modes : odd_modes) {
    std::vector<double> got(6);
    under(modes, [&] { kernel(got, 0.7, 0x1p-140, (1 << 24) + 1, 0x1p-140f, 0.7L, 0.1); });
    EXPECT_EQ(got, (std::vector<double>{0.7f, 0x1p-140, 0x1p24, 0x1p-140, 0.7, 0x1.998p-4}));
    auto refused = [&] { kernel(got, 1e39, 0, 0, 0, 0, 0); };
    EXPECT_THAT(under(modes, [&] { return error_of(refused); }),
                HasSubstr("1e+39, which does not fit f32"));
  }
}

TEST_P(CallersModes, ChangeNoExtentOrBranchThatTheHostComputes) {
  IRBuilder b("host");
  Value x = b.scalar("x", f32);
  Value count = cast(i64, (x + 0x1p24) - 0x1p24); // a tie, which goes to 0
  Buffer out = b.output("out", i32, {count + 1});
  b.require(x * 0x1p-140 > 0, "a subnormal was flushed");
  b.require(count == 0, "a sum was rounded up");
  b.require(x < 2, "it is too large");
  out[0] = 7;
  Staged kernel = compiled(b);
  for (const HostModes &modes : odd_modes) {
    Ints got(1);
    EXPECT_EQ(under(modes, [&] { return error_of([&] { kernel(1.0f, got); }); }), "no error");
    EXPECT_EQ(got[0], 7);
    EXPECT_THAT(under(modes, [&] { return error_of([&] { kernel(0.0f, got); }); }),
                HasSubstr("a subnormal was flushed"));
  }
}

TEST_P(CallersModes, ChangeNothingThatIsPrinted) {
  IRBuilder b("printing");
  Value x = b.scalar("x", f32), y = b.scalar("y", f64);
  b.thread_axis(Axis::ThreadX, 1);
  b.print("{} {} {} {}", {x, cast(bf16, x), cast(f16, y), y});
  Staged kernel = compiled(b);
  for (const HostModes &modes : odd_modes) {
    testing::internal::CaptureStdout();
    under(modes, [&] { kernel(1e-39f, 0.7); });
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "1e-39 1e-39 0.7 0.7\n");
  }
}

} // namespace
} // namespace heddle
