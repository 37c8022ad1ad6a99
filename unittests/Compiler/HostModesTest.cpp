// The application's floating-point modes while it builds, on its workers, and in its own code that
// Heddle calls. The conformance suite covers calls and launches.
#include "HostModes.h"
#include "Compiler/Fixture.h"

#include <oneapi/tbb/parallel_for.h>

#include <cmath>
#include <thread>

namespace heddle {
namespace {

using Floats = std::vector<float>;

/// Keeps the C++ compiler from converting a number itself.
template <class T> T at_run_time(T number) {
  volatile T held = number;
  return held;
}

TEST(ApplicationsModes, ChangeNothingThatIsBuilt) {
  auto build = [] {
    IRBuilder b("built");
    Value n = b.size_var("n");
    Buffer out = b.output("out", f64, {n});
    int place = 0;
    for (DType type : {f16, bf16, f32, f64}) {
      Value x = b.scalar("x", type), one = constant(type, 1);
      Value tiny = constant(type, at_run_time(0x1p-130f));
      for (const Value &y :
           {x * at_run_time(0.7), x * at_run_time(0.7L), x + at_run_time(2049), x * 0x1p-1070,
            one / 3, one / 0, tiny, tiny * 0.5, cast(type, tiny > 0), sqrt(one * 2), sqrt(-one),
            round(one * 2.5), fma(one / 3, 3, -1), lowest(type), cast(type, cast(i32, one / 0)),
            cast(type, constant(i64, INT64_MAX) >> 3), saturating_cast(type, 1e300)})
        out[place++] = y;
      out[place++] = *tiny.as_float();
      out[place++] = b.reduce(Reduce::Min, 0, n, Loop::Vectorize, [&](Value) { return x; });
      b.if_scope(log(x - 100) < 0, [&] { out[0] = 1; }); // `finish` tries this on sample values
    }
    out[place++] = b.table("t", std::vector{0x1p-140f})[0];
    return error_of([] { constant(f32, 1e39); }) + to_string(b.finish());
  };
  std::string want = build();
  ASSERT_THAT(want, HasSubstr("f32(0.7)"));
  for (const HostModes &modes : odd_modes) EXPECT_EQ(under(modes, build), want);
}

TEST(ApplicationsModes, ChangeNoShortFloat) {
  auto convert = [] {
    return std::vector<uint32_t>{bfloat16(at_run_time(0x1p-130f)).bits,
                                 bfloat16(at_run_time((int64_t(257) << 54) + 1)).bits,
                                 bfloat16(at_run_time(1 + 0x1p-8L + 0x1p-60L)).bits,
                                 float16(at_run_time(1 + 0x1p-11L - 0x1p-60L)).bits,
                                 float16(at_run_time(1e-4000L)).bits,
                                 float16(at_run_time(std::bit_cast<float>(0x7fa00000))).bits,
                                 std::bit_cast<uint32_t>(float(float16(at_run_time(0x1p-24))))};
  };
  for (const HostModes &modes : odd_modes)
    EXPECT_THAT(under(modes, convert),
                ElementsAre(0x0008, 0x5e81, 0x3f81, 0x3c00, 0, 0x7e00, 0x33800000));
}

TEST(ApplicationsModes, AreItsOwnInABodyAndSpoilNothingFromThere) {
  IRBuilder b("body");
  Buffer out = b.output("out", f32, {1});
  out[0] = b.if_then_else(
      b.scalar("c", boolean), [&] { return out[0]; },
      [&] {
        std::fesetround(FE_UPWARD);
        return 0.7;
      });
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  HostModes().set();
  EXPECT_THAT(to_string(b.finish()), HasSubstr("f32(0.7)"));
}

TEST(ApplicationsModes, ThatOnPassSetsAreUndone) {
  Function function = parse("heddle 1\nfunction f {\noutput x: f32[1]\nlocal c: f32\n"
                            "store c = f32(7)\nload v = c\nstore x[0] = div(v, f32(10))\n}");
  CompileOptions options{.on_pass = [](std::string_view, const Function &) {
    EXPECT_EQ(HostModes::current(), HostModes::standard);
    all_at_once.set();
  }};
  Floats x(1);
  under({.flushes = true}, [&] { compile(function, Device::cpu(), options)(x); });
  EXPECT_EQ(x[0], 0.7f);
}

Function halve() {
  IRBuilder b("halve");
  Value n = b.size_var("n");
  Buffer x = b.input("x", f32, {n}), y = b.output("y", f32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { y[i] = x[i] * 0.5; });
  return b.finish();
}

/// On enough numbers to be worth threads. It does no float arithmetic itself.
bool keeps_subnormals(const Kernel &halving) {
  Floats x(1 << 21, 0x1p-126f), y(x.size()), want(x.size(), 0x1p-127f);
  halving(x, y);
  return std::ranges::equal(std::as_bytes(std::span(y)), std::as_bytes(std::span(want)));
}

TEST(ApplicationsModes, ThatAnArenaWasMadeUnderChangeNoResult) {
  Kernel own_arena = compile(halve(), Device::cpu({.threads = 2}));
  EXPECT_TRUE(under(all_at_once, [&] { return keeps_subnormals(own_arena); }));
  EXPECT_TRUE(keeps_subnormals(own_arena));

  // A new thread gets a new arena, which keeps the modes of its first loop.
  Kernel kernel = compile(halve(), Device::cpu());
  std::jthread fresh([&] {
    auto modes_in_a_loop = [] {
      std::vector<uint32_t> seen(64);
      tbb::parallel_for(0, 64, [&](int i) { seen[i] = HostModes::current(); });
      return seen;
    };
    std::vector<uint32_t> before = under({.flushes = true}, modes_in_a_loop);
    EXPECT_TRUE(under({}, [&] { return keeps_subnormals(kernel); }));
    EXPECT_EQ(modes_in_a_loop(), before);
  });
}

TEST(ApplicationsModes, OnItsOwnPoolChangeNoResultAndAreKept) {
  bool throws = false;
  auto pool = [&](int64_t count, const std::function<void(int64_t)> &task) {
    EXPECT_EQ(HostModes::current(), HostModes::standard);
    std::thread([&] {
      for (int64_t i = 1; i < count; ++i) under(all_at_once, [&] { task(i); });
    }).join();
    HostModes{.flushes = true, .rounding = FE_UPWARD}.set();
    task(0);
    if (throws) throw Error("the pool has stopped");
  };
  IRBuilder b("after");
  Buffer x = b.output("x", f32, {1 << 21});
  b.for_range(0, 1 << 21, Loop::Parallel, [&](Value i) { x[i] = x[i] * 0.5; });
  x[0] = x[0] * 0.5;
  Kernel kernel = compile(b.finish(), Device::cpu({.threads = 2, .parallel_for = pool}));

  Floats got(1 << 21, 0x1p-126f), want(got.size(), 0x1p-127f);
  want[0] = 0x1p-128f;
  under({.rounding = FE_DOWNWARD}, [&] { kernel(got); });
  EXPECT_TRUE(got == want);
  throws = true;
  EXPECT_THAT(under({}, [&] { return error_of([&] { kernel(got); }); }), HasSubstr("has stopped"));
}

bool meddle(void *, bool throws) {
  bool is_standard = HostModes::current() == HostModes::standard;
  HostModes{.flushes = true, .rounding = FE_UPWARD, .is_short = true}.set();
  if (throws) throw Error("it has meddled");
  return is_standard;
}

TEST(ApplicationsModes, ThatAHostFunctionSetsAreUndone) {
  IRBuilder b("meddling");
  Value throws = b.scalar("throws", boolean);
  Buffer x = b.output("x", f32, {3});
  b.for_range(0, 3, [&](Value i) {
    b.require(b.call_host(meddle, nullptr, {throws}), "the function saw other modes");
    x[i] = x[i] * 0.5;
  });
  Function function = b.finish();
  for (const char *device : {"cpu", "check"}) {
    Kernel kernel = compile(function, Device::open(device));
    for (const HostModes &modes : {HostModes(), all_at_once}) {
      Floats got(3, 0x1p-126f);
      auto call = [&](bool fails) { return error_of([&] { kernel(fails, got); }); };
      EXPECT_EQ(under(modes, [&] { return call(false); }), "no error");
      EXPECT_EQ(got, Floats(3, 0x1p-127f));
      EXPECT_EQ(under(modes, [&] { return call(true); }), "it has meddled");
    }
  }
}

TEST(ApplicationsModes, ChangeNoResultOfAnArtifact) {
  EXPECT_TRUE(under(all_at_once, [] {
    std::vector<std::byte> saved = compile_for(halve(), Target::parse("cpu:x86-64")).save();
    return keeps_subnormals(Kernel::load(Artifact::open(saved), Device::cpu()));
  }));

  // One that the first release saved. It gives sin(x), and then fmod(x, 2).
  Artifact stored = Artifact::open(HEDDLE_STORED "/1/waves.x86-64.heddle");
  auto waves = [&] {
    std::vector<double> out(4);
    Kernel::load(stored, Device::cpu())(2, std::vector{0x1p-1070, 0.7}, out);
    return out;
  };
  std::vector<double> want = waves();
  ASSERT_EQ(want[2], 0x1p-1070);
  for (const HostModes &modes : odd_modes) EXPECT_EQ(under(modes, waves), want);
}

} // namespace
} // namespace heddle
