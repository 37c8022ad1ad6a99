// Life in a process that has threads, forks, and runs for months.
#include "Compiler/Fixture.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

namespace heddle {
namespace {

using Process = InFolder;

TEST_F(Process, SixteenThreadsBuildCompileCallAndDrop) {
  Device device = Device::cpu();
  Kernel common = compile(plus(100), device);
  std::atomic<int> wrong = 0;
  auto work = [&](int thread) {
    for (int round = 0; round < 6; ++round) {
      int k = round % 2 ? round : 10 * thread + round;
      Kernel kernel = compile(plus(k), device, {.cache_dir = round < 3 ? folder : ""});
      if (round == thread % 6)
        kernel = Kernel::load(Artifact::open(kernel.artifact().save()), device);
      if (round == 0 && thread % 4 == 0)
        compile_for(plus(k), Target::parse(thread % 8 ? "hip:gfx942" : "cuda:sm_90"));
      wrong += apply(kernel, 1) != 1 + k || apply(common, k) != 100 + k;
    }
  };
  std::vector<std::jthread> threads(16);
  for (int i = 0; i < 16; ++i) threads[i] = std::jthread(work, i);
  threads.clear();
  EXPECT_EQ(wrong, 0);
}

struct Footprint {
  int64_t resident_kib = 0, mappings = 0, descriptors = 0;

  Footprint() {
    std::ifstream maps("/proc/self/maps"), pages("/proc/self/statm");
    mappings = std::count(std::istreambuf_iterator(maps), {}, '\n');
    pages >> resident_kib >> resident_kib;
    descriptors = std::distance(fs::directory_iterator("/proc/self/fd"), {});
    resident_kib *= getpagesize() / 1024;
  }
};

void expect_flat(int warm_up, int cycles, const std::function<Kernel(int)> &make) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer holds on to freed memory";
#endif
  std::optional<Footprint> before;
  for (int k = 0; k < cycles; ++k) {
    if (k == warm_up) before.emplace();
    Ints out(1);
    make(k)(2, out);
    ASSERT_EQ(out[0], 2 * k);
  }
  Footprint after;
  EXPECT_LE(after.mappings, before.value().mappings + 4);
  EXPECT_LE(after.resident_kib, before.value().resident_kib + 1024);
}

Function times(int k) {
  IRBuilder b("times");
  Value x = b.scalar("x", i32);
  b.output("out", i32, {1})[0] = x * k;
  return b.finish();
}

TEST_F(Process, TenThousandKernelsLeaveMemoryAndMappingsFlat) {
  expect_flat(2000, 10'000, [](int k) { return compile(times(k), Device::cpu()); });
}

TEST_F(Process, LoadedKernelsAreUnmapped) {
  expect_flat(20, 100, [](int k) {
    return Kernel::load(compile_for(times(k), Target::host()), Device::cpu());
  });
}

/// The kibibytes of generated code that are in memory. None of it may be writable.
int64_t resident_code_kib() {
  std::ifstream maps("/proc/self/smaps");
  int64_t kib = 0;
  bool is_code = false;
  for (std::string line; std::getline(maps, line);) {
    EXPECT_THAT(line, testing::Not(HasSubstr(" rwx")));
    if (line.starts_with("Rss:") && std::exchange(is_code, false))
      kib += std::stoll(line.substr(line.find(':') + 1));
    is_code |= line.ends_with(" r-xp 00000000 00:00 0 ");
  }
  return kib;
}

void expect_to_share_mappings(const std::function<Kernel()> &make) {
  constexpr int count = 3000;
  make();
  Footprint before;
  int64_t code_before = resident_code_kib();
  std::vector<std::optional<Kernel>> kernels(count);
  for (std::optional<Kernel> &kernel : kernels) kernel = make();
  int64_t code = resident_code_kib() - code_before;
  EXPECT_GE(code, count);

  // Holes must not split the mappings either.
  for (int i = 0; i < count; i += 2) kernels[i].reset();
  Footprint after;
  EXPECT_LT(after.mappings, before.mappings + count / 20);
  EXPECT_EQ(after.descriptors, before.descriptors);
  EXPECT_LE(resident_code_kib(), code_before + code / 2 + 64);
  for (int i = 1; i < count; i += 2) ASSERT_EQ(apply(kernels[i].value(), i), i + 9);
  kernels.clear();
  EXPECT_LE(resident_code_kib(), code_before + 64);
}

TEST_F(Process, LiveKernelsShareMappingsAndGiveTheirMemoryBack) {
  Function function = plus(9);
  Device cpu = Device::cpu();
  expect_to_share_mappings([&] { return compile(function, cpu); });
  Artifact artifact = Artifact::open(compile_for(function, Target::host()).save());
  expect_to_share_mappings([&] { return Kernel::load(artifact, cpu); });
}

TEST_F(Process, AChildsKernelsLeaveItsParentsCodeAlone) {
  std::optional<Kernel> kernel = compile(plus(1), Device::cpu());
  EXPECT_TRUE(Child([&] {
                kernel.reset(); // The next takes its pages.
                return apply(compile(plus(2), Device::cpu()), 0) == 2;
              }).succeeds());
  EXPECT_EQ(apply(kernel.value(), 0), 1);
}

TEST_F(Process, AForkedChildRunsAParallelKernel) {
  Kernel kernel = compile(plus(1), Device::cpu());
  auto is_right = [&] {
    Ints x(1 << 20, 4), out(1 << 20);
    kernel(x, out);
    return out == Ints(1 << 20, 5);
  };
  EXPECT_TRUE(is_right());
  EXPECT_TRUE(Child(is_right).succeeds());
  EXPECT_TRUE(is_right());
}

TEST_F(Process, ACompileAloneCostsAChildNoThreads) {
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // A new process, in which no loop has run.
  auto fork_after_compile = [] {
    compile(plus(1), Device::cpu());
    int threads = Device::cpu().threads();
    _exit(Child([&] { return Device::cpu().threads() == threads; }).succeeds() ? 0 : 1);
  };
  EXPECT_EXIT(fork_after_compile(), testing::ExitedWithCode(0), "");
}

TEST_F(Process, AChildCompilesThoughOtherThreadsWereCompiling) {
  std::atomic<int> next = 0;
  auto busy = [&](const std::stop_token &stop) {
    while (!stop.stop_requested())
      Kernel::load(compile(plus(++next), Device::cpu()).artifact(), Device::cpu());
  };
  std::jthread first(busy), second(busy);
  for (int round = 0; round < 20; ++round)
    EXPECT_TRUE(
        Child([&] {
          int k = next;
          return apply(Kernel::load(compile(plus(k), Device::cpu()).artifact(), Device::cpu()),
                       0) == k;
        }).succeeds());
}

TEST_F(Process, ParallelLoopsRunOnTheApplicationsPool) {
  std::atomic<int> loops = 0, tasks = 0;
  auto on_two_threads = [&](int64_t count, const std::function<void(int64_t)> &task) {
    if (++loops > 1) throw std::runtime_error("the pool is closed");
    auto take = [&](int64_t first) {
      for (int64_t i = first; i < count; i += 2, ++tasks) task(i);
    };
    std::jthread even(take, 0), odd(take, 1);
  };
  IRBuilder b("nested");
  Value n = b.size_var("n");
  Buffer out = b.output("out", i32, {8, n});
  b.for_range(0, 8, Loop::Parallel, [&](Value i) {
    b.for_range(0, n, Loop::Parallel, [&](Value j) { out(i, j) += 1; });
  });
  Kernel kernel = compile(b.finish(), Device::cpu({.threads = 2, .parallel_for = on_two_threads}));
  Ints got(8 << 18);
  kernel(TensorView::wrap(got, {8, 1 << 18}));
  EXPECT_TRUE(got == Ints(8 << 18, 1));
  EXPECT_EQ(loops, 1);
  EXPECT_EQ(tasks, 8);
  EXPECT_THAT(error_of([&] { kernel(TensorView::wrap(got, {8, 1 << 18})); }),
              HasSubstr("the pool is closed"));
}

} // namespace
} // namespace heddle
