// What a fork waits for, what waits for a fork, and which locks a child may inherit.
#include "Runtime/Forks.h"
#include "Backends/Backend.h"
#include "Compiler/Cache.h"
#include "Compiler/Fixture.h"

#include <llvm/Support/CommandLine.h>

#include <atomic>
#include <dlfcn.h>
#include <future>
#include <latch>
#include <link.h>
#include <thread>
#include <utility>

namespace heddle {
namespace {

/// Runs when this thread holds the guard of a function's `static`, before it initialises that.
thread_local void (*on_static_initialisation)() = nullptr;

} // namespace
} // namespace heddle

#if !defined(__SANITIZE_THREAD__)
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __cxa_guard_acquire(int64_t *guard) {
  int is_first = reinterpret_cast<int (*)(int64_t *)>(dlsym(RTLD_NEXT, __func__))(guard);
  if (is_first && heddle::on_static_initialisation) heddle::on_static_initialisation();
  return is_first;
}
#endif

namespace heddle {
namespace {

using Forks = InFolder;

/// A thread that is held up inside something until this object ends.
class Stuck {
public:
  /// `action` calls its argument at the place where it is to stick.
  explicit Stuck(const std::function<void(const std::function<void()> &)> &action)
      : thread_([this, action] {
          bool is_first = true;
          action([&] {
            if (std::exchange(is_first, false)) has_stuck_.count_down();
            may_go_on_.wait();
          });
        }) {
    has_stuck_.wait();
  }
  Stuck(const Stuck &) = delete;
  ~Stuck() { may_go_on_.count_down(); }

private:
  std::latch has_stuck_{1}, may_go_on_{1};
  std::jthread thread_;
};

bool compiles_and_loads(int k) {
  return apply(Kernel::load(compile(plus(k), Device::cpu()).artifact(), Device::cpu()), 0) == k;
}

/// Runs `test` in a new process, in which Heddle has done nothing yet.
void expect_in_new_process(bool (*test)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(_exit(test() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST_F(Forks, NoThreadWaitsForASlowCompileThoughAForkDoes) {
  std::optional<Kernel> earlier = compile(plus(1), Device::cpu());
  std::future<bool> forked;
  {
    Stuck in_llvm([](const auto &stick) {
      detail::CompileGuard guard;
      codegen::generate(
          {run_passes(plus(2), "lower-intrin,outline,vectorize", Target::host()), Target::host()},
          [&](auto &&...) { stick(); });
    });
    int before = detail::postponed_forks();
    forked = std::async(std::launch::async,
                        [] { return Child([] { return compiles_and_loads(3); }).succeeds(); });
    while (detail::postponed_forks() == before) std::this_thread::yield();

    EXPECT_EQ(apply(compile(plus(1), Device::cpu()), 1), 2);
    EXPECT_TRUE(compiles_and_loads(4));
    earlier->artifact().save(folder / "saved");
    EXPECT_EQ(apply(Kernel::load(Artifact::open(folder / "saved"), Device::cpu()), 1), 2);
    compile_for(plus(5), Target::parse("hip:gfx942"));
    Stream stream = Device::cpu().create_stream();
    Ints x = {1}, out = {0};
    earlier->bind(x, out).launch(stream);
    stream.synchronize();
    EXPECT_EQ(out[0], 2);
    earlier.reset();
    EXPECT_EQ(forked.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  }
  EXPECT_TRUE(forked.get());
}

TEST_F(Forks, ALinkLeavesLlvmsOptionsAlone) {
  llvm::cl::opt<int> option("heddle-test-option", llvm::cl::init(1));
  option = 2;
  compile_for(plus(6), Target::host()).save();
  EXPECT_EQ(option, 2);
  option.removeArgument();
}

TEST_F(Forks, OneGoesAheadThoughCompilesNeverEnd) {
  Function function = plus(1);
  std::latch have_begun(4);
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread([&](const std::stop_token &stop) {
      detail::CompileGuard guard;
      have_begun.count_down();
      while (!stop.stop_requested()) run_passes(function, "simplify", Target::host());
    });
  have_begun.wait();
  EXPECT_TRUE(Child([] { return compiles_and_loads(7); }).succeeds());
}

TEST_F(Forks, OneGoesAheadDuringOnPass) {
  Stuck in_on_pass([](const auto &stick) {
    compile(plus(1), Device::cpu(), {.on_pass = [&](auto &&...) { stick(); }});
  });
  EXPECT_TRUE(Child([] { return compiles_and_loads(1); }).succeeds());
}

TEST_F(Forks, AChildDoesNotWaitForACompileThatItsParentBegan) {
  Stuck making([&](const auto &stick) {
    detail::cached(folder, {}, [&] { return stick(), "the parent's"; });
  });
  EXPECT_TRUE(
      Child([&] { return detail::cached(folder, {}, [] { return "own"; }) == "own"; }).succeeds());
}

/// glibc resets the loader's other locks in a child, but not the one that `dl_iterate_phdr` and
/// `dlopen` share.
TEST_F(Forks, AChildNeedsNoLockOnTheListOfLibraries) {
  expect_in_new_process([] {
    Stuck profiler([](std::function<void()> stick) {
      dl_iterate_phdr(
          [](dl_phdr_info *, size_t, void *action) {
            return (*static_cast<std::function<void()> *>(action))(), 1;
          },
          &stick);
    });
    return Child([] { return compiles_and_loads(1); }).succeeds();
  });
}

bool uses_much_of_heddle() {
  IRBuilder b("odd");
  Buffer x = b.input("x", i32, {64}), out = b.output("out", i32, {64});
  b.compact(0, 64, Loop::Vectorize, out, [&](Value i) { return (x[i] & 1) == 1; });
  Function function = parse(to_string(b.finish()));
  Ints values(64, 1), rows(64);
  for (const char *device : {"cpu", "check"}) compile(function, Device::open(device))(values, rows);
  for (const char *target : {"cuda:sm_90", "hip:gfx942"})
    compile_for(plus(1), Target::parse(target)).save();
  Tensor::from_dlpack(Tensor::from(values, Device::cpu()).to_dlpack());
  Device::cpu().create_stream().synchronize();
  return rows[63] == 63 && Device::cpu().threads() > 0 &&
         Device::cpu({.threads = 2}).threads() > 0 && compiles_and_loads(1);
}

/// A child that is forked while a static is initialised finds its guard held for good. So this
/// forks during each initialisation that a fork would not wait for.
TEST_F(Forks, AChildFindsNoStaticHalfInitialised) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizer owns the guards of statics";
#endif
  expect_in_new_process([] {
    static constinit int seen = 0;
    on_static_initialisation = [] {
      ++seen;
      if (detail::holds_fork_guard()) return;
      std::jthread([] {
        if (!std::unique_lock(detail::fork_safe_mutex(), std::try_to_lock)) return;
        if (!Child(uses_much_of_heddle).succeeds()) _exit(1);
      }).join();
    };
    return uses_much_of_heddle() && seen > 0;
  });
}

} // namespace
} // namespace heddle
