#include "Compiler/Cache.h"
#include "Compiler/Fixture.h"
#include "Target/Chip.h"

#include <atomic>
#include <pmmintrin.h>
#include <thread>

namespace heddle {
namespace {

class Cache : public InFolder {
protected:
  void TearDown() override {
    for (const char *name : {"HEDDLE_CACHE_DIR", "HEDDLE_CACHE_BYTES", "HEDDLE_MEMORY_CACHE_BYTES"})
      unsetenv(name);
    InFolder::TearDown();
  }

  static void bound_memory(const char *bytes) { setenv("HEDDLE_MEMORY_CACHE_BYTES", bytes, true); }
  Kernel cached(const Function &function, CompileOptions options = {}) const {
    options.cache_dir = folder;
    return compile(function, Device::cpu(), options);
  }

  /// Whether the value had to be made.
  bool misses(int number, size_t bytes = 100, const fs::path &in = {}) const {
    std::string key = std::to_string(number), value(bytes, 'v');
    key.insert(0, 64 - key.size(), '0');
    bool is_made = false;
    EXPECT_EQ(detail::cached(key, in, [&] { return is_made = true, value; }), value);
    return is_made;
  }
};

TEST_F(Cache, MemoryKeepsWhatWasUsedLast) {
  bound_memory("300");
  for (int key : {1, 2, 3}) EXPECT_TRUE(misses(key));
  EXPECT_FALSE(misses(1));
  EXPECT_TRUE(misses(4));
  EXPECT_TRUE(misses(5, 301));
  for (int key : {1, 3, 4}) EXPECT_FALSE(misses(key));
  EXPECT_TRUE(misses(2));
}

TEST_F(Cache, ThreadsThatWantOneKeyMakeItOnce) {
  std::atomic<int> made = 0;
  auto make = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (made++ == 0) throw Error("the first fails");
    return std::string("value");
  };
  std::vector<std::jthread> threads(8);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] { error_of([&] { detail::cached("shared", {}, make); }); });
  threads.clear();
  EXPECT_EQ(made, 2);
}

TEST_F(Cache, ACompileIsFoundInMemoryAndThenOnDisk) {
  EXPECT_EQ(apply(cached(plus(1)), 10), 11);
  fs::path entry = files().at(0);
  fs::rename(entry, folder / "aside");
  EXPECT_EQ(apply(cached(plus(1)), 10), 11);
  EXPECT_FALSE(fs::exists(entry));

  bound_memory("0");
  fs::create_hard_link(folder / "aside", entry);
  Kernel found = cached(plus(1));
  EXPECT_EQ(apply(found, 10), 11);
  EXPECT_TRUE(fs::equivalent(entry, folder / "aside"));
  EXPECT_EQ(apply(Kernel::load(Artifact::open(found.artifact().save()), Device::cpu()), 10), 11);
}

TEST_F(Cache, TheKeyHasAllThatAffectsTheCode) {
  setenv("HEDDLE_CACHE_DIR", folder.c_str(), true);
  size_t count = 0;
  auto is_new = [&](const Function &function, const char *target, const CompileOptions &options) {
    compile_for(function, Target::parse(target), options);
    size_t before = std::exchange(count, files().size());
    return count > before;
  };
  EXPECT_TRUE(is_new(plus(1), "cpu", {}));
  EXPECT_FALSE(is_new(plus(1), "cpu", {}));
  EXPECT_TRUE(is_new(plus(2), "cpu", {}));
  for (const char *target : {"cpu:x86-64-v3", "cpu:haswell", "cuda:sm_80", "cuda:sm_90"})
    EXPECT_TRUE(is_new(plus(1), target, {})) << target;
  for (const CompileOptions &options : std::vector<CompileOptions>{{.contract = false},
                                                                   {.fast_math = true},
                                                                   {.insert_barriers = false},
                                                                   {.bounds_checks = false},
                                                                   {.cpu_warp_size = 64}})
    EXPECT_TRUE(is_new(plus(1), "cpu", options));
}

// The host's chip has no name, so only its figures tell two machines apart.
TEST_F(Cache, TheKeyHasTheChipsTimingsAndForcedChoices) {
  // A chip must outlive what the back end keeps for it.
  static auto &chips = *new std::vector<Chip>(4, Chip::of(Target::host()));
  chips[1].costs.timings.gather += 1;
  chips[2].costs.forced.add(Choice::ScalarTail);
  for (const Chip &chip : chips) compile_for(plus(1), chip.target(), {.cache_dir = folder});
  EXPECT_EQ(files().size(), 3);
}

TEST_F(Cache, AKernelThatIsFoundBlamesItsOwnLines) {
  auto staging = [](const char *file, int line) {
    IRBuilder b("staging");
    Buffer out = b.output("out", i32, {1});
    Value n = b.scalar("n", i64);
    b.at_location(file, line, [&] {
      Buffer staged = b.allocate("staged", i32, {n}, Scope::Global);
      b.for_range(0, n, Loop::Unroll, [&](Value i) { staged[i] = 1; });
      out[0] = staged[0];
    });
    return b.finish();
  };
  for (auto [file, line] : {std::pair("first", 3), {"second", 9}, {"third", 1}}) {
    std::string place = file + (':' + std::to_string(line) + ':');
    Kernel kernel = cached(staging(file, line));
    Ints out(1);
    EXPECT_THAT(error_of([&] { kernel(out, -1); }), testing::StartsWith(place));
    EXPECT_THAT(kernel.remarks(), ElementsAre(testing::StartsWith(place)));
    if (line == 9) bound_memory("0");
  }
  EXPECT_EQ(files().size(), 1);
}

TEST_F(Cache, ADamagedEntryCostsOnlyACompile) {
  bound_memory("0");
  cached(plus(5));
  std::string other = read(files().at(0));
  fs::remove(files().at(0));
  cached(plus(3));
  fs::path entry = files().at(0);
  std::string whole = read(entry), flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string &bytes :
       {std::string(), whole.substr(0, whole.size() / 2), flipped, other}) {
    write(entry, bytes);
    EXPECT_TRUE(Child([&] { return apply(cached(plus(3)), 1) == 4; }).succeeds());
    EXPECT_EQ(read(entry), whole);
  }
}

TEST_F(Cache, AFolderThatCannotBeWrittenCostsOnlyACompile) {
  write(folder / "file", "");
  EXPECT_EQ(apply(compile(plus(3), Device::cpu(), {.cache_dir = folder / "file" / "under"}), 1), 4);
}

TEST_F(Cache, ProcessesShareAFolder) {
  auto compile_all = [&] {
    bool are_right = true;
    for (int k = 0; k < 8; ++k) are_right &= apply(cached(plus(k)), 10) == 10 + k;
    return are_right;
  };
  std::vector<Child> children;
  children.reserve(8);
  for (int i = 0; i < 8; ++i) children.emplace_back(compile_all);
  for (const Child &child : children) EXPECT_TRUE(child.succeeds());
  EXPECT_TRUE(Child(compile_all).succeeds());
  EXPECT_EQ(files().size(), 8);
}

TEST_F(Cache, TheFolderKeepsToItsBoundAndSparesOtherFiles) {
  bound_memory("0");
  setenv("HEDDLE_CACHE_BYTES", "32768", true);
  write(folder / "notes.kernel", "mine");
  for (int key = 0; key < 30; ++key) {
    for (const fs::path &file : files())
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::seconds(1));
    EXPECT_EQ(misses(100, 100, folder), key == 0);
    EXPECT_TRUE(misses(key, 100, folder));
    EXPECT_LE(files().size(), 1 + 8);
  }
  EXPECT_EQ(read(folder / "notes.kernel"), "mine");
}

TEST_F(Cache, AHostThatFlushesSubnormalsSpoilsNoKernel) {
  auto third_of = [&](const char *number) {
    std::string text = "heddle 1\nfunction f {\noutput x: f32[1]\nstore x[0] = div(f32(";
    unsigned usual = _mm_getcsr();
    _mm_setcsr(usual | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON | _MM_ROUND_DOWN);
    Kernel kernel = cached(parse(text + number + "), f32(3))\n}"));
    EXPECT_NE(_mm_getcsr(), usual);
    _mm_setcsr(usual);
    std::vector<float> x(1);
    kernel(x);
    return x[0];
  };
  EXPECT_EQ(third_of("1e-40"), 1e-40f / 3);
  EXPECT_EQ(third_of("3e-40"), 3e-40f / 3);
  EXPECT_EQ(third_of("1"), 1.0f / 3);
}

TEST_F(Cache, ABoundMustBeANumber) {
  bound_memory("1G");
  EXPECT_THAT(error_of([&] { cached(plus(1)); }), HasSubstr("HEDDLE_MEMORY_CACHE_BYTES must be"));
}

} // namespace
} // namespace heddle
