// Compiling for chips that this machine need not have, and HEDDLE_DUMP.
#include "Errors.h"
#include "Target/Chip.h"
#include "heddle/heddle.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <map>

namespace heddle {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Key;
using testing::MatchesRegex;
using testing::StartsWith;
namespace fs = std::filesystem;

Function warp_sums(std::string_view name = "warp_sums") {
  IRBuilder b(name);
  Buffer A = b.output("A", f32, {128});
  Value t = b.thread_axis(Axis::ThreadX, 128);
  A[t] = b.warp_reduce(Reduce::Sum, A[t]);
  return b.finish();
}

TEST(CompileFor, EveryGpuGetsCodeOfItsOwn) {
  for (const Chip *chip : Chip::all())
    if (chip->is_gpu()) {
      EXPECT_THAT(compile_for(warp_sums(), chip->target()).assembly(),
                  HasSubstr(chip->name.empty() ? "__kernel" : chip->name));
    }
}

TEST(CompileFor, AnUnknownChipIsAQuietErrorThatSpoilsNothing) {
  testing::internal::CaptureStderr();
  for (std::string chip : {"cuda:sm_999", "hip:gfx9999"})
    EXPECT_THAT(error_of([&] { compile_for(warp_sums(), Target::parse(chip)); }),
                HasSubstr(chip.substr(chip.find(':') + 1)));
  EXPECT_THAT(compile_for(warp_sums(), Target::parse("cuda:sm_90")).assembly(), HasSubstr("shfl"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(CompileFor, AWarpHasTheChipsLanes) {
  for (auto [name, lanes] :
       {std::pair("cpu", 32), {"cuda:sm_90", 32}, {"hip:gfx942", 64}, {"hip:gfx1100", 32}})
    EXPECT_EQ(Target::parse(name).warp_size(), lanes) << name;
}

/// lld has global state, and resets LLVM's.
TEST(CompileFor, ThreadsLinkAndCompileAtOnce) {
  std::vector<std::future<std::string>> results;
  for (const char *name : {"hip:gfx942", "cpu", "hip:gfx942", "cuda:sm_90", "hip:gfx942"})
    results.push_back(std::async(std::launch::async, [name] {
      for (int i = 0; i < 4; ++i) compile_for(warp_sums(), Target::parse(name));
      return compile_for(warp_sums(), Target::parse(name)).assembly();
    }));
  std::string first = results[0].get();
  EXPECT_EQ(results[2].get(), first);
  EXPECT_EQ(results[4].get(), first);
  EXPECT_THAT(results[1].get(), HasSubstr("heddle_entry"));
  EXPECT_THAT(results[3].get(), HasSubstr("shfl.sync"));
}

TEST(CompileFor, ALaunchWithTooManyParametersIsRefused) {
  IRBuilder b("wide");
  Buffer A = b.output("A", i32, {1});
  std::vector<Value> scalars;
  while (scalars.size() < 600)
    scalars.push_back(b.scalar("k" + std::to_string(scalars.size()), i32));
  Value t = b.thread_axis(Axis::ThreadX, 1);
  for (const Value &scalar : scalars) A[t] += scalar;
  Function function = b.finish();
  EXPECT_THAT(error_of([&] { compile_for(function, Target::parse("cuda:sm_90")); }),
              AllOf(HasSubstr("CompileForTest.cpp"), HasSubstr("over the limit of 512")));
}

class DumpTest : public testing::Test {
protected:
  void SetUp() override { setenv("HEDDLE_DUMP", folder.c_str(), true); }
  void TearDown() override {
    unsetenv("HEDDLE_DUMP");
    fs::remove_all(folder);
  }

  /// By what follows the stem.
  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> contents;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
      std::string name = entry.path().filename();
      std::ifstream file(entry.path(), std::ios::binary);
      contents[name.substr(name.find('.') + 1)].assign(std::istreambuf_iterator(file), {});
    }
    return contents;
  }

  fs::path folder = testing::TempDir() + "heddle-dump-" + std::to_string(getpid());
};

TEST_F(DumpTest, HoldsEachFormOfAGpuKernel) {
  Artifact artifact = compile_for(warp_sums(), Target::parse("hip:gfx1100"));
  auto dumped = files();
  EXPECT_THAT(dumped, Contains(Key(MatchesRegex("[0-9][0-9]-lower-warps.ir"))));
  EXPECT_EQ(to_string(parse(dumped["00-input.ir"])), to_string(warp_sums()));
  EXPECT_EQ(dumped["device.ll"], artifact.llvm_ir());
  EXPECT_EQ(dumped["device.s"], artifact.assembly());
  EXPECT_THAT(dumped["s"], HasSubstr("heddle_entry"));
  // An ELF shared object.
  ASSERT_THAT(dumped["image"], StartsWith("\177ELF"));
  EXPECT_EQ(dumped["image"].at(16), 3);
}

TEST_F(DumpTest, HoldsOnlyTheFormsThatAreAskedFor) {
  setenv("HEDDLE_DUMP_FORMS", "ll,image", true);
  compile_for(warp_sums(), Target::parse("cuda:sm_90"));
  unsetenv("HEDDLE_DUMP_FORMS");
  EXPECT_THAT(files(), testing::ElementsAre(Key("device.ll"), Key("image"), Key("ll")));
}

TEST_F(DumpTest, ANameCannotLeaveTheFolder) {
  Kernel kernel = compile(warp_sums("../a\nb"), Device::cpu());
  EXPECT_EQ(files()["ll"], kernel.artifact().llvm_ir());
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    EXPECT_THAT(entry.path().filename().string(), StartsWith("___a_b-"));
}

TEST_F(DumpTest, AFolderThatCannotBeMadeIsAnError) {
  std::ofstream(folder) << "a file";
  EXPECT_THAT(error_of([] { compile(warp_sums(), Device::cpu()); }),
              AllOf(HasSubstr("HEDDLE_DUMP"), HasSubstr(folder.string())));
}

} // namespace
} // namespace heddle
