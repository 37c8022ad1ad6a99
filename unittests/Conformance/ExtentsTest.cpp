// An extent that overflows is refused, and the refusal shows names as they were given.
#include "Conformance/Suite.h"
#include "Support/Scalars.h"

#include <cmath>

namespace heddle {
namespace {

CONFORMANCE_SUITE(ExtentChecks);

using Bytes = std::vector<uint8_t>;
using Extent = std::function<Value(const Value &, const Value &)>;

Arg typed(DType type, Bits value) {
  return with_type(type, [&]<class T>(T) { return Arg(from_bits<T>(value)); });
}

/// Takes two scalars, and an output whose extent is computed from them.
class Sized {
public:
  Sized(const Device &device, DType type, const Extent &extent)
      : type_(type), kernel_(build(type, extent), device) {}

  std::string refusal(Bits x, Bits y, int64_t length) const {
    Bytes out(length);
    return error_of([&] { kernel_.call(std::vector{typed(type_, x), typed(type_, y), Arg(out)}); });
  }

private:
  static Function build(DType type, const Extent &extent) {
    IRBuilder b("sized");
    Value x = b.scalar("x", type), y = b.scalar("y", type);
    b.output("out", u8, {extent(x, y)});
    return b.finish();
  }

  DType type_;
  Staged kernel_;
};

auto overflows() { return AllOf(HasSubstr("argument 'out'"), HasSubstr("which overflows")); }

TEST_P(ExtentChecks, AProductThatWrapsToTheSizeGivenIsRefused) {
  Sized area(device(), i32, [](auto rows, auto cols) { return rows * cols; });
  EXPECT_THAT(area.refusal(65537, 65536, 65536), overflows());
  EXPECT_EQ(area.refusal(256, 256, 65536), "no error");
  EXPECT_THAT(area.refusal(256, 255, 65536), HasSubstr("which is 65280"));
}

TEST_P(ExtentChecks, EachOperatorIsCheckedAtEachWidth) {
  for (DType type : {i8, i16, i32, i64, u8, u16, u32, u64}) {
    SCOPED_TRACE(to_string(type));
    Bits low = lowest_bits(type), high = highest_bits(type), quarter = Bits(1) << (bits(type) - 2);
    // One kernel serves all operators, so this also shows that only the chosen arm counts.
    IRBuilder b("operators");
    Value which = b.scalar("which", i32), x = b.scalar("x", type), y = b.scalar("y", type);
    Values steps = {x + y, x - y, x * y, x << y, -x, abs(x), x / y, floordiv(x, y), ceildiv(x, y)};
    Value chosen = steps[0];
    for (size_t i = 1; i < steps.size(); ++i) chosen = select(which == i, steps[i], chosen);
    b.output("out", u8, {floormod(chosen, 4)});
    Staged kernel = compiled(b);

    auto expect = [&](int step, Bits first, Bits second, Bits wrapped, bool fits) {
      Bytes out(wrapped & 3);
      std::vector args = {Arg(step), typed(type, first), typed(type, second), Arg(out)};
      std::string message = error_of([&] { kernel.call(args); });
      EXPECT_THAT(message, HasSubstr(fits ? "no error" : "which overflows")) << "step " << step;
    };
    expect(0, high - 1, 1, high, true);
    expect(0, high, 1, low, false);
    expect(1, low + 1, 1, low, true);
    expect(1, low, 1, high, false);
    expect(2, high / 3, 3, high / 3 * 3, true);
    expect(2, quarter + 1, 4, 4, false);
    expect(3, quarter / 2, 1, quarter, true);
    expect(3, quarter + 1, 2, 4, false);
    expect(3, 1, bits(type), 0, false);
    expect(4, 0, 0, 0, true);
    expect(4, low + 1, 0, high, is_signed(type));
    expect(5, low + 1, 0, is_signed(type) ? high : 1, true);
    if (!is_signed(type)) continue;
    expect(0, low, -1, high, false);
    expect(1, high, -1, low, false);
    expect(2, -quarter, 2, low, true);
    for (int step : {2, 4, 5, 6, 7, 8}) {
      expect(step, low + 1, -1, high, true);
      expect(step, low, -1, low, false);
    }
  }
}

TEST_P(ExtentChecks, ACastThatLosesTheValueIsRefused) {
  Sized narrowed(device(), i64, [](auto x, auto y) { return cast(i32, x) + cast(u8, y); });
  EXPECT_EQ(narrowed.refusal(-250, 255, 5), "no error");
  EXPECT_THAT(narrowed.refusal((Bits(1) << 32) + 5, 0, 5), overflows());
  EXPECT_THAT(narrowed.refusal(0, -1, 255), overflows());

  Sized scaled(device(), f32, [](auto x, auto y) { return cast(u8, x * y); });
  EXPECT_EQ(scaled.refusal(to_bits(511.f), to_bits(.5f), 255), "no error");
  EXPECT_THAT(scaled.refusal(to_bits(512.f), to_bits(.5f), 255), overflows());
  EXPECT_THAT(scaled.refusal(to_bits(HUGE_VALF), to_bits(0.f), 0), overflows());

  Sized through_floats(device(), u8, [](auto x, auto y) { return cast(i64, x * y * 0.5); });
  EXPECT_THAT(through_floats.refusal(16, 17, 8), overflows());
  Sized clamped(device(), i32, [](auto x, auto) { return saturating_cast(u8, x); });
  EXPECT_EQ(clamped.refusal(1000, 0, 255), "no error");
}

TEST_P(ExtentChecks, ASumMayWrapOnTheWayToAValueThatFits) {
  Sized windows(device(), u32, [](auto width, auto taps) { return width - taps + 1; });
  EXPECT_EQ(windows.refusal(2, 3, 0), "no error");
  EXPECT_THAT(windows.refusal(0xffffffff, 0, 0), overflows());
}

TEST_P(ExtentChecks, OnlyAMaskOfLowBitsMayTakeAValueThatHasWrapped) {
  Sized padding(device(), u32, [](auto length, auto) { return -length & 63; });
  EXPECT_EQ(padding.refusal(60, 0, 4), "no error");
  Sized padded(device(), u32, [](auto length, auto) { return (length + 63) & ~63; });
  EXPECT_EQ(padded.refusal(60, 0, 64), "no error");
  EXPECT_THAT(padded.refusal(0xffffffff, 0, 0), overflows());
}

TEST_P(ExtentChecks, AnAllocationWhoseExtentOverflowsFailsTheCall) {
  enum Place { AtTheTop, InALoop, InALaunch, Shared };
  for (Place place : {AtTheTop, InALoop, InALaunch, Shared}) {
    IRBuilder b("scratch");
    Value rows = b.scalar("rows", i32), cols = b.scalar("cols", i32);
    Buffer out = b.output("out", i32, {1});
    auto work = [&](const Operand & = 0) {
      Buffer t =
          b.allocate("t", i32, {rows * cols}, place == Shared ? Scope::SharedDyn : Scope::Global);
      if (place == InALaunch) b.thread_axis(Axis::BlockX, 1);
      t[3] = 7;
      out[0] = t[3];
    };
    if (place == InALaunch || place == Shared) b.thread_axis(Axis::ThreadX, 1);
    if (place == InALoop)
      b.for_range(0, 1, Loop::Parallel, work);
    else
      work();
    Staged kernel = compiled(b);
    Ints got(1);
    EXPECT_THAT(error_of([&] { kernel((1 << 30) + 1, 4, got); }),
                AllOf(HasSubstr("ExtentsTest.cpp"), HasSubstr("'t': an extent overflows")));
    kernel(2, 2, got);
    EXPECT_EQ(got[0], 7);
  }
}

TEST_P(ExtentChecks, AnUnsignedNegationMayAlign) {
  for (const Extent &aligned :
       std::vector<Extent>{[](auto n, auto a) { return (n + a - 1) & -a; },
                           [](auto n, auto a) { return n + (-n & (a - 1)); },
                           [](auto n, auto a) { return n + -n % a; }}) {
    Sized padded(device(), u32, aligned);
    EXPECT_EQ(padded.refusal(100, 64, 128), "no error");
    EXPECT_THAT(padded.refusal(0xffffffff, 64, 0), overflows());
  }
}

TEST_P(ExtentChecks, ALaunchWhoseExtentOverflowsIsRefused) {
  for (bool comes_first : {true, false}) {
    IRBuilder b("grid");
    Value rows = b.scalar("rows", i32), cols = b.scalar("cols", i32);
    Buffer out = b.output("out", i32, {1});
    if (!comes_first) b.thread_axis(Axis::ThreadX, 1);
    b.thread_axis(Axis::BlockX, rows * cols);
    b.atomic_add(out[0], 1);
    Staged kernel = compiled(b);
    Ints got(1);
    EXPECT_THAT(error_of([&] { kernel((1 << 30) + 1, 4, got); }), HasSubstr("BlockX overflows"));
    kernel(2, 3, got);
    EXPECT_EQ(got[0], 6);
  }
}

TEST_P(ExtentChecks, ARefusalShowsTheNameAsGivenOnOneLine) {
  for (auto [name, shown] : {std::pair("{}", "'{}'"), {"a{}{}\\x7b", "'a{}{}\\\\x7b'"}}) {
    auto refusal = [&, name = name](Scope scope, std::optional<int64_t> constant_extent = {}) {
      IRBuilder b("names");
      Value n = b.scalar("n", i64);
      Buffer out = b.output("out", i32, {2});
      auto work = [&](const Value &i) {
        b.at_location("two\nlines", 3, [&] {
          Buffer t =
              b.allocate(name, i32, {constant_extent ? constant(i64, *constant_extent) : n}, scope);
          t[i] = 1;
          out[i] = t[i];
        });
      };
      if (scope == Scope::Global)
        b.for_range(0, 2, Loop::Parallel, work);
      else
        work(b.thread_axis(Axis::ThreadX, 2));
      Ints got(2);
      return error_of([&] { compiled(b)(scope == Scope::Global ? -5 : 1 << 30, got); });
    };
    auto is_right = AllOf(testing::StartsWith("two\\x0alines:3: error: "), HasSubstr(shown));
    EXPECT_THAT(refusal(Scope::Global), AllOf(is_right, HasSubstr("-5")));
    EXPECT_THAT(refusal(Scope::SharedDyn), AllOf(is_right, HasSubstr("4294967296 bytes")));
    EXPECT_THAT(refusal(Scope::Shared, 1 << 28), AllOf(is_right, HasSubstr("1073741824 bytes")));
  }
}

} // namespace
} // namespace heddle
