// Running out of memory, LLVM's fatal errors, and the limits that keep both rare.
#include "Backends/Backend.h"
#include "Compiler/Fixture.h"
#include "IR/Text/Parse.h"
#include "Support/Limits.h"

#include <llvm/Support/ErrorHandling.h>

#include <atomic>
#include <future>
#include <sys/prctl.h>
#include <sys/resource.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SKIP_UNDER_SANITIZERS() GTEST_SKIP() << "a sanitizer owns the heap, and these failures leak"
#else
#define SKIP_UNDER_SANITIZERS() (void)0

namespace {
/// Counts down to the allocation that fails, or that makes a request of `to_stop` if there is one.
std::atomic<int64_t> allocations_left = INT64_MAX;
std::stop_source *to_stop = nullptr;
} // namespace

void *operator new(size_t bytes) {
  bool fails = --allocations_left == 0 && !(to_stop && to_stop->request_stop());
  void *block = fails ? nullptr : std::malloc(bytes); // NOLINT
  return block ? block : throw std::bad_alloc();
}
void operator delete(void *block) noexcept { std::free(block); }         // NOLINT
void operator delete(void *block, size_t) noexcept { std::free(block); } // NOLINT

TEST(Failures, AnyAllocationOfACompileMayFail) {
  using namespace heddle;
  Device cpu = Device::cpu();
  compile(plus(0), cpu);
  int refused = 0, k = 0;
  for (int64_t count = 1, left = 0; left <= 0; count += 1 + count / 40) {
    Function function = plus(++k);
    std::optional<Kernel> kernel;
    allocations_left = count;
    try {
      kernel = compile(function, cpu);
    } catch (const Error &error) {
      refused += std::string_view(error.what()) == "error: out of memory";
    }
    left = allocations_left.exchange(INT64_MAX);
    ASSERT_EQ(apply(kernel ? *kernel : compile(function, cpu), 1), 1 + k) << count;
  }
  EXPECT_GT(refused, k * 9 / 10);
}

using StopAtAnAllocation = heddle::InFolder;

TEST_F(StopAtAnAllocation, LeavesNothingInTheCache) {
  using namespace heddle;
  Function function = plus(1);
  Target target = Target::parse("cuda:sm_90");
  // Each compile but the last is stopped. Had one left its code in memory, the next would hit, and
  // write no file.
  int stopped = 0;
  for (int64_t count = 1;; count += 1 + count / 4, ++stopped) {
    ASSERT_THAT(files(), testing::IsEmpty());
    std::stop_source source;
    CompileOptions options{.cache_dir = folder, .stop = source.get_token()};
    to_stop = &source;
    allocations_left = count;
    std::string message = error_of([&] { compile_for(function, target, options); });
    allocations_left = INT64_MAX;
    to_stop = nullptr;
    if (message == "no error") break;
    ASSERT_EQ(message, "error: the compile was cancelled");
  }
  EXPECT_GT(stopped, 30);
  EXPECT_EQ(files().size(), 1);
}
#endif

namespace heddle {
namespace {

TEST(Failures, AFatalErrorInLlvmIsAnError) {
  SKIP_UNDER_SANITIZERS();
  codegen::Request request{run_passes(plus(1), "lower-intrin,outline,vectorize", Target::host()),
                           Target::host()};
  auto fail = [](std::string_view, const auto &) { llvm::report_fatal_error("cannot select"); };
  EXPECT_EQ(error_of([&] { codegen::generate(request, fail); }),
            "error: LLVM failed: cannot select");
  auto run_out = [](std::string_view, const auto &) { llvm::report_bad_alloc_error("none"); };
  EXPECT_THROW(codegen::generate(request, run_out), std::bad_alloc);
  EXPECT_EQ(apply(compile(plus(1), Device::cpu()), 1), 2);
}

/// LLVM is told of a chip that lacks the instructions which the emitter uses, so the error comes
/// from deep in instruction selection.
TEST(Failures, AFatalErrorInLlvmLeavesOtherThreadsAndForksWorking) {
  SKIP_UNDER_SANITIZERS();
  // A chip must outlive what the back end keeps for it.
  static Chip &chip = *new Chip(Chip::of(Target::parse("cpu:x86-64-v4")));
  static constexpr std::string_view lacking[] = {"-avx512f"};
  chip.extensions = lacking;
  IRBuilder b("bytes");
  Value n = b.size_var("n");
  Buffer x = b.input("x", u8, {n}), out = b.output("out", i32, {1});
  out[0] = b.reduce(Reduce::Sum, 0, n, Loop::Vectorize, [&](Value i) { return cast(i32, x[i]); });
  Function doomed = b.finish();

  auto works = [](int k) {
    compile_for(plus(k), Target::parse("hip:gfx942"));
    return apply(Kernel::load(compile(plus(k), Device::cpu()).artifact(), Device::cpu()), 0) == k;
  };
  for (int round = 0; round < 2; ++round) {
    std::future<bool> meanwhile = std::async(std::launch::async, works, 500 + round);
    EXPECT_THAT(error_of([&] { compile_for(doomed, chip.target()); }),
                testing::StartsWith("error: LLVM failed: "));
    EXPECT_TRUE(meanwhile.get());
    EXPECT_TRUE(std::async(std::launch::async, works, 510 + round).get());
    EXPECT_TRUE(works(520 + round));
    EXPECT_TRUE(Child([&] { return works(530); }).succeeds());
  }
}

TEST(Failures, AThreadThatCannotStartIsAnError) {
  SKIP_UNDER_SANITIZERS();
  auto without_threads = [] {
    // The limit does not bind root.
    constexpr uid_t nobody = 65534;
    if (geteuid() == 0 && (setuid(nobody) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0)) return false;
    rlimit usual{};
    getrlimit(RLIMIT_NPROC, &usual);
    rlimit none{0, usual.rlim_max};
    setrlimit(RLIMIT_NPROC, &none);
    Kernel small = compile(plus(540), Device::cpu());
    auto is_refused = [](const std::function<void()> &action) {
      return error_of(action).find("thread") != std::string::npos;
    };
    bool are_refused = is_refused([] { compile_for(chain(602), Target::parse("cuda:sm_90")); }) &&
                       is_refused([] { compile_for(plus(540), Target::parse("hip:gfx942")); }) &&
                       is_refused([&] { small.artifact().save(); });
    setrlimit(RLIMIT_NPROC, &usual);
    return are_refused && apply(Kernel::load(small.artifact(), Device::cpu()), 1) == 541;
  };
  EXPECT_TRUE(Child(without_threads).succeeds());
}

/// In a process that may have only so much more memory, the action is refused with these words,
/// and then a small kernel still compiles.
bool is_refused(int64_t room_bytes, std::string_view words, const std::function<void()> &action) {
  return Child([&] {
           rlim_t pages = 0;
           std::ifstream("/proc/self/statm") >> pages;
           rlimit cap{pages * getpagesize() + room_bytes, RLIM_INFINITY};
           setrlimit(RLIMIT_AS, &cap);
           std::string message = error_of(action);
           cap.rlim_cur = RLIM_INFINITY;
           setrlimit(RLIMIT_AS, &cap);
           if (message.find(words) == std::string::npos) std::cerr << message << '\n';
           return message.find(words) != std::string::npos &&
                  apply(compile(plus(1), Device::cpu()), 1) == 2;
         })
      .succeeds();
}

constexpr int64_t under_a_gibibyte = 768 << 20;

TEST(Failures, ACompileThatRunsOutOfMemoryIsAnError) {
  SKIP_UNDER_SANITIZERS();
  Function function = chain(30'000);
  for (int64_t mib : {1, 40})
    EXPECT_TRUE(is_refused(mib << 20, "out of memory", [&] { compile(function, Device::cpu()); }));
}

TEST(Failures, LlvmAndLldDoNotStartWithoutRoomToFinish) {
  SKIP_UNDER_SANITIZERS();
  for (int64_t mib : {2, 9})
    EXPECT_TRUE(is_refused(mib << 20, "out of memory", [] { compile(plus(7), Device::cpu()); }));
  Artifact artifact = compile_for(plus(8), Target::host());
  EXPECT_TRUE(is_refused(9 << 20, "out of memory", [&] { artifact.save(); }));
}

TEST(Failures, AKernelThatRunsOutOfMemoryIsAnError) {
  SKIP_UNDER_SANITIZERS();
  IRBuilder b("greedy");
  Buffer out = b.output("out", i64, {1});
  Value n = b.scalar("n", i64);
  Buffer all = b.allocate("all", i64, {n}, Scope::Global);
  b.for_range(0, n, [&](Value i) { all[i] = i; });
  out[0] = all[out[0]];
  Kernel kernel = compile(b.finish(), Device::cpu());
  std::vector<int64_t> got(1);
  EXPECT_TRUE(is_refused(under_a_gibibyte, "cannot allocate 'all'", [&] { kernel(got, 1 << 28); }));
}

TEST(Limits, EachIsRefusedWithinAGibibyte) {
  SKIP_UNDER_SANITIZERS();
  auto refuses = [](std::string_view words, const std::function<void(IRBuilder &)> &build) {
    return is_refused(under_a_gibibyte, words, [&] {
      IRBuilder b("vast");
      build(b);
    });
  };
  EXPECT_TRUE(refuses("only 1000000 statements", [](IRBuilder &b) {
    for (Var x = b.var("x", i64, 0);;) x += 1;
  }));
  std::function<void(IRBuilder &)> nest = [&](IRBuilder &b) { b.scope([&] { nest(b); }); };
  EXPECT_TRUE(refuses("only 200 deep", nest));
  EXPECT_TRUE(refuses("16", [](IRBuilder &b) { b.output("A", i8, Values(17, constant(i64, 1))); }));
  EXPECT_TRUE(
      refuses("1073741824", [](IRBuilder &b) { b.allocate("T", f64, {1 << 30}, Scope::Local); }));

  auto refuses_text = [](std::string_view words, std::string_view line, int64_t count) {
    return is_refused(under_a_gibibyte, words, [&] {
      std::string text = "heddle 1\nfunction vast {\n";
      text.reserve(text.size() + line.size() * count);
      while (count-- > 0) text += line;
      parse(text);
    });
  };
  EXPECT_TRUE(refuses_text("only 1000000 statements", "scope {}\n", max_statements + 1));
  EXPECT_TRUE(refuses_text("640", "scope {\n", 100'000));
  EXPECT_TRUE(
      refuses_text("longer than the limit", std::string(1 << 20, ' '), ir::max_text_bytes >> 20));
}

TEST(Limits, ALoopTooLongToUnrollStaysALoop) {
  IRBuilder b("nest");
  Buffer out = b.output("out", i32, {1});
  b.for_range(0, 1000, Loop::Unroll, [&](Value) {
    b.for_range(0, 1000, Loop::Unroll, [&](Value j) { out[0] += cast(i32, j & 1); });
  });
  Kernel kernel = compile(b.finish(), Device::cpu());
  Ints got(1);
  kernel(got);
  EXPECT_EQ(got[0], 500'000);
  EXPECT_THAT(kernel.remarks(), testing::Contains(HasSubstr("unroll")));
}

TEST(Extents, OneInTextThatAlwaysOverflowsDoesNotCompile) {
  Function function = parse("heddle 1\nfunction f {\n"
                            "output x: u8[cast<i64>(mul(i32(65537), i32(65536)))]\n}");
  EXPECT_THAT(error_of([&] { compile(function, Device::cpu()); }),
              AllOf(HasSubstr("<text>:3"), HasSubstr("an extent of 'x' overflows")));
}

TEST(Extents, AreCheckedAlsoInAFunctionThatIsAlreadyLowered) {
  IRBuilder b("lowered");
  Value rows = b.scalar("rows", i32), cols = b.scalar("cols", i32);
  b.output("x", i32, {floordiv(rows * cols, 3) + cast(i64, log(cast(f32, rows)))});
  Function lowered = parse(to_string(run_passes(b.finish(), "lower-intrin", Target::host())));
  Kernel kernel = compile(lowered, Device::cpu());
  Ints x(11);
  EXPECT_EQ(error_of([&] { kernel(4, 8, x); }), "no error");
  EXPECT_THAT(error_of([&] { kernel(4, (1 << 30) + 8, x); }), HasSubstr("overflows"));
}

} // namespace
} // namespace heddle
