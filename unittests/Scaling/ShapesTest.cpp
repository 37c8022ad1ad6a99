// LLVM takes time in proportion to its input if each function is short. So these tests bound the
// length of the code and of its functions, which unlike time is the same on every run.
#include "Scaling/Fixture.h"

#include <gmock/gmock.h>

#include <sstream>

namespace heddle {
namespace {

using bench::Setting;
using bench::Shape;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

struct Listing {
  explicit Listing(const Artifact &artifact) : text(artifact.llvm_ir()) {
    std::istringstream in(text);
    int length = 0;
    for (std::string line; std::getline(in, line); ++lines) {
      if (line.starts_with("define ")) length = 0;
      if (line.starts_with("  ")) longest_function = std::max(longest_function, ++length);
    }
  }

  int count(std::string_view word) const {
    int found = 0;
    for (size_t at = 0; (at = text.find(word, at)) != std::string::npos; at += word.size()) ++found;
    return found;
  }

  std::string text;
  int lines = 0, longest_function = 0;
};

class Shapes : public OnEachDevice {
protected:
  Listing expect_right(const Shape &shape, int size, Setting setting,
                       const CompileOptions &options = {}) const {
    Function function = shape.build(size, setting);
    Staged kernel(function, device_, options);
    ShapeData got(size);
    kernel.call(got.args());
    EXPECT_TRUE(got == interpreted(function, size)) << shape.name << ", " << name_of(setting);
    return Listing(kernel.artifact());
  }
};
INSTANTIATE_TEST_SUITE_P(, Shapes, OnEachDevice::devices(), OnEachDevice::suffix);

TEST(Shape, EachGivesTheInterpretersResult) {
  for (const Shape &shape : bench::all_shapes()) {
    Setting setting = shape.suits(Setting::Vector) ? Setting::Vector : Setting::Threads;
    int size = std::min(shape.size, 17);
    Function function = shape.build(size, setting);
    ShapeData got(size);
    compile(function, Device::cpu()).call(got.args());
    EXPECT_TRUE(got == interpreted(function, size)) << shape.name;
  }
}

TEST_P(Shapes, ALongBodyIsCutIntoShortFunctions) {
  std::vector<std::tuple<const char *, int, Setting>> cases = {
      {"requirements", 400, Setting::Threads}, {"nested branches", 150, Setting::Serial}};
  cases.emplace_back("live values", 1100, Setting::Vector);
  if (!on_gpu())
    cases.insert(cases.end(), {{"CASE arms", 300, Setting::Vector},
                               {"inner loops", 150, Setting::Vector},
                               {"if_then_elses", 250, Setting::Serial}});
  for (auto [name, size, setting] : cases) {
    Listing code = expect_right(shape_named(name), size, setting);
    EXPECT_GT(code.count("@heddle_piece"), 2) << name;
    EXPECT_LT(code.longest_function, 2500) << name;
  }
}

TEST_P(Shapes, TheJoinsOfADeepNestShareFunctions) {
  EXPECT_LT(expect_right(shape_named("nested branches"), 150, Setting::Serial, {.debug_info = true})
                .count("\ndefine "),
            60);
}

TEST_P(Shapes, DeadArraysGiveUpTheirSlots) {
  // Together they would overflow the stack, and so need memory from the runtime.
  constexpr int count = 300;
  Function function = shape_named("local arrays").build(count, Setting::Threads);
  Staged kernel(function, device_);
  EXPECT_THAT(kernel.artifact().remarks(), Not(Contains(HasSubstr("does not fit"))));
  ShapeData got(count);
  kernel.call(got.args());
  EXPECT_TRUE(got == interpreted(function, count));
}

TEST(Shape, ALoadThatWaitsForItsGroupKeepsItsArraysSlot) {
  // Only one of the arrays fits the frame. Outside a branch, both would be allocated first.
  std::string text = R"(heddle 1
    function pairs {
      scalar at: i64
      output out: i32[8]
      $1 = and(at, 1023)
      if le(0, at) {
        local A: i32[4000]
        for k in 0..4000 { store A[k] = cast<i32>(k) }
        load even: i32x8 = A[ramp<i64x8>($1, 2)]
        load odd: i32x8 = A[ramp<i64x8>(add($1, 1), 2)]
        local B: i32[4000]
        store B[$1] = i32(-2)
        store B[and(at, 15)] = i32(-1)
        load other: i32 = B[$1]
        store out[ramp<i64x8>(0, 1)] = add(add(even, odd), broadcast<i32x8>(other))
      }
    })";
  std::vector<int32_t> got(8);
  compile(parse(text), Device::cpu())(0, got);
  EXPECT_EQ(got, (std::vector{0, 4, 8, 12, 16, 20, 24, 28}));
}

/// SSE has no gather instruction, so each of these is made by scalar loads.
TEST(Shape, ManyGathersOfEachTypeCallOneFunction) {
  constexpr int rows = 37, steps = 34;
  for (DType type : {u8, i16, f32}) {
    IRBuilder b("gathers");
    Buffer X = b.output("X", i32, {rows}), T = b.allocate("T", type, {256, 3}, Scope::Global);
    Buffer flat = b.allocate("flat", type, {768}, Scope::Global);
    b.for_range(0, 768, [&](const Value &k) {
      T(k / 3, k % 3) = cast(type, k * 7 % 101);
      flat[k] = cast(type, k * 5 % 103);
    });
    b.for_range(0, rows, Loop::Vectorize, [&](const Value &i) {
      Var x = b.var("x", i32, cast(i32, i));
      for (int k = 0; k < steps; ++k) {
        x += cast(i32, T(x & 255, 1));
        b.if_scope((x & 1) == 0, [&] { x += cast(i32, flat[x & 511]); });
      }
      X[i] = x;
    });
    Function function = b.finish();
    std::vector<int32_t> got(rows), want(rows);
    Kernel kernel = compile(function, Device::open("cpu:x86-64-v2"));
    kernel(got);
    compile(function, Device::open("check"))(want);
    EXPECT_EQ(got, want) << to_string(type);
    EXPECT_GT(Listing(kernel.artifact()).count("heddle_gather"), 2 * steps) << to_string(type);
  }
}

TEST_P(Shapes, ALongSumIsHiddenFromStrengthReduction) {
  auto freezes = [&](int loops) {
    return expect_right(shape_named("dependent loops"), loops, Setting::Serial)
        .count(" freeze i32 ");
  };
  EXPECT_EQ(freezes(4), 0);
  EXPECT_GE(freezes(20), 2);
}

TEST_P(Shapes, ALongBlockIsScheduledInRegionsForAmd) {
  if (!GetParam().starts_with("hip")) GTEST_SKIP() << "only that back end has such barriers";
  EXPECT_EQ(expect_right(shape_named("steps"), 300, Setting::Threads).count("sched.barrier"), 0);
  EXPECT_GT(expect_right(shape_named("steps"), 1000, Setting::Threads).count("sched.barrier"), 3);
}

TEST(Shape, ALongLaunchIsNotCopiedForOneCheck) {
  Function function = shape_named("requirements").build(400, Setting::Threads);
  std::string text =
      to_string(run_passes(function, "lower-intrin,check-bounds,version-loops", Target::host()));
  EXPECT_THAT(text, HasSubstr("if not(likely("));
  EXPECT_EQ(text.find("launch"), text.rfind("launch"));
}

TEST_P(Shapes, ACutFunctionKeepsItsMemory) {
  if (on_gpu()) GTEST_SKIP() << "these are too short for a GPU's kernels to be cut";
  for (auto [name, size] : {std::pair("heap arrays", 40), std::pair("local arrays", 200),
                            std::pair("variables", 300), std::pair("live values", 800)})
    EXPECT_GT(expect_right(shape_named(name), size, Setting::Serial, {.debug_info = true})
                  .count("@heddle_piece"),
              2)
        << name;
}

TEST_P(Shapes, ThreadsMeetAgainAfterALoopThatWasCut) {
  constexpr int steps = 300;
  IRBuilder b("meet");
  Buffer X = b.output("X", u32, {64});
  Value t = b.thread_axis(Axis::ThreadX, 64);
  Buffer S = b.allocate("S", u32, {64}, Scope::Shared);
  Var x = b.var("x", u32, X[t]);
  b.for_range(0, 2, [&](const Value &) {
    b.for_range(0, t % 5, [&](const Value &) {
      for (int k = 0; k < steps; ++k) {
        x = (x ^ k) * 3;
        b.if_scope((x & 2047) == 5, [&] { b.break_loop(); });
      }
    });
    S[t] = x;
    x = b.shuffle_xor(x, 1) * 5 + S[63 - t];
  });
  X[t] = x;
  Function function = b.finish();

  std::vector<uint32_t> got = ShapeData(steps).X, want = got;
  Staged kernel(function, device_);
  kernel(got);
  int lanes = on_gpu() ? Chip::of(device_.target()).warp_size : 32;
  compile(function, Device::open("check"), {.cpu_warp_size = lanes})(want);
  EXPECT_EQ(got, want);
  EXPECT_GT(Listing(kernel.artifact()).count("@heddle_piece"), 2);
}

TEST_P(Shapes, CodeDoesNotMultiplyWithNesting) {
  if (on_gpu()) GTEST_SKIP() << "only a CPU's code has masks, and copies for each width";
  for (auto [name, size] : {std::pair("nested reducers", 3), std::pair("nested sums", 2),
                            std::pair("nested branches", 30), std::pair("stored fields", 16),
                            std::pair("shared expression", 40)}) {
    int few = expect_right(shape_named(name), size, Setting::Vector).lines;
    EXPECT_LT(expect_right(shape_named(name), 3 * size, Setting::Vector).lines, 4.5 * few) << name;
  }
}

TEST(Shape, AValueCrossesABarrierAndIsNotComputedAgain) {
  auto length = [](int size) {
    Function function = shape_named("tile operations").build(size, Setting::Threads);
    return to_string(run_passes(function, "lower-launch", Target::host())).size();
  };
  EXPECT_LT(length(80), 12 * length(8));
}

TEST_P(Shapes, ALongTermOfAReducerIsEmittedOnce) {
  IRBuilder b("long_term");
  Value n = b.size_var("n");
  Buffer X = b.input("X", u32, {n}), out = b.output("out", u32, {2});
  // The identity would win if it met itself.
  Reducer counted{{constant(u32, 0), constant(u32, 0)}, [](const Values &p, const Values &q) {
                    return Values{max(p[0], q[0]), select((p[1] | q[1]) == 0, 1000U, p[1] + q[1])};
                  }};
  auto scramble = [](auto x) {
    for (uint32_t k = 0; k < 400; ++k) x = (x ^ k) * 3;
    return x;
  };
  Values total = b.reduce(counted, 0, n, Loop::Parallel | Loop::Vectorize, [&](const Value &i) {
    return Values{scramble(Value(X[i])) + 0x1234567, constant(u32, 1)};
  });
  out[0] = total[0];
  out[1] = total[1];
  Staged kernel(b.finish(), device_);
  EXPECT_LE(Listing(kernel.artifact()).count("19088743"), 1);

  for (uint32_t count : {0, 1, 2, 7, 16, 17, 513, 1025, 4099}) {
    std::vector<uint32_t> terms(count), got(2);
    std::ranges::generate(terms, std::minstd_rand(count + 1));
    uint32_t greatest = 0;
    for (uint32_t term : terms) greatest = std::max(greatest, scramble(term) + 0x1234567);
    kernel(terms, got);
    EXPECT_EQ(got, (std::vector{greatest, count}));
  }
}

/// Numbering the terms adds a few operations, which may be what makes the term a long one.
TEST(Shape, AnArgmaxOfANearlyLongTermComputesEachTermOnce) {
  for (uint32_t operations = 578; operations <= 590; ++operations) {
    auto scramble = [&](auto x) {
      for (uint32_t k = 0; k < operations; ++k) x = k % 2 ? x * 3 : x ^ (k + 1);
      return x;
    };
    IRBuilder b("argmax");
    Value count = b.size_var("count");
    Buffer X = b.input("X", u32, {count}), out = b.output("out", i64, {2});
    out[0] = b.reduce(Reducer::argmax(u32), 0, count, Loop::Vectorize, [&](const Value &i) {
      b.atomic_add(out[1], 1);
      return Values{scramble(Value(X[i])), i};
    })[1];
    Kernel kernel = compile(b.finish(), Device::cpu());
    for (int64_t length : {1, 3, 64}) {
      std::vector<int64_t> got = {-1, 0};
      kernel(std::vector<uint32_t>(length, 7), got);
      EXPECT_EQ(got, (std::vector<int64_t>{0, length})) << operations << " operations";
    }
  }
}

TEST_P(Shapes, AGpuEmitsAMathFunctionWithManyCallsOnce) {
  if (!on_gpu()) GTEST_SKIP() << "a CPU's vector code has no vendor's library";
  const Shape &calls = shape_named("math calls");
  int few = expect_right(calls, 50, Setting::Vector).lines;
  EXPECT_LT(expect_right(calls, 100, Setting::Vector).lines, few + 50 * 10);
}

TEST_P(Shapes, AGpusLargeTableIsData) {
  if (!on_gpu()) GTEST_SKIP() << "a CPU's code is never text";
  constexpr int kilobytes = 256;
  Function function = shape_named("table kilobytes").build(kilobytes, Setting::Vector);
  Artifact artifact = compile_for(function, device_.target());
  EXPECT_LT(artifact.assembly().size(), 30'000);
  std::vector<std::byte> saved = artifact.save();
  EXPECT_LT(saved.size(), (kilobytes + 100) << 10);

  ShapeData got(kilobytes);
  fuzz::call_staged(Kernel::load(Artifact::open(saved), device_), device_, got.args());
  EXPECT_TRUE(got == interpreted(function, kilobytes));
}

} // namespace
} // namespace heddle
