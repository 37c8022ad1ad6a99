#include "Compiler/Fixture.h"
#include "Runtime/Access.h"
#include "Runtime/Artifact/Format.h"
#include "Runtime/Call/Kernels.h"

#include <cmath>
#include <csignal>
#include <sys/resource.h>

namespace heddle {
namespace {

using Artifacts = InFolder;

/// It has a derived extent, a temporary, a remark, and calls to SLEEF and the C library.
Function waves() {
  IRBuilder b("waves");
  Value n = b.size_var("n"), room = b.scalar("room", i64);
  Buffer x = b.input("x", f64, {n}), out = b.output("out", f64, {2 * n});
  Buffer staged;
  b.at_location("query", 7, [&] { staged = b.allocate("staged", f64, {room}, Scope::Global); });
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { staged[i] = sin(x[i]); });
  b.for_range(0, n, Loop::Unroll, [&](Value i) {
    out[i] = staged[n - 1 - i];
    out[n + i] = fmod(x[i], 2);
  });
  return b.finish();
}

void expect_waves(const Kernel &kernel, const std::string &place = "query:7") {
  std::vector<double> x = {0, 7}, out(4);
  kernel(2, x, out);
  EXPECT_THAT(out, ElementsAre(testing::DoubleEq(std::sin(7)), 0, 0, 1));
  EXPECT_THAT(error_of([&] { kernel(2, x, std::span(out).first(3)); }),
              AllOf(HasSubstr("'out'"), HasSubstr("4")));
  EXPECT_THAT(error_of([&] { kernel(-1, x, out); }),
              testing::StartsWith(place + ": error: cannot allocate 'staged'"));
}

TEST_F(Artifacts, AllOfOneSurvivesAFileOrBytes) {
  Artifact made = compile(waves(), Device::cpu()).artifact();
  made.save(folder / "waves");
  for (const Artifact &opened :
       {made, Artifact::open(folder / "waves"), Artifact::open(made.save())}) {
    Kernel kernel = Kernel::load(opened, Device::cpu());
    expect_waves(kernel);
    EXPECT_THAT(kernel.remarks(), ElementsAre(HasSubstr("unroll")));
    EXPECT_EQ(opened.assembly(), made.assembly());
    EXPECT_EQ(opened.llvm_ir(), made.llvm_ir());
    EXPECT_EQ(kernel.artifact().save(), made.save());
  }
}

TEST_F(Artifacts, ThoseOfFormatVersion1StillOpen) {
  fs::path stored = HEDDLE_STORED "/1";
  expect_waves(compile(parse(read(stored / "waves.ir"), "waves.ir"), Device::cpu()),
               "waves.ir:8:3");
  for (const char *name : {"loops.ir", "threads.ir", "tiles.ir"})
    EXPECT_NO_THROW(parse(read(stored / name), name));
  Artifact cpu = Artifact::open(stored / "waves.x86-64.heddle");
  expect_waves(Kernel::load(cpu, Device::cpu()));
  EXPECT_THAT(cpu.remarks(), ElementsAre(HasSubstr("unroll")));
  EXPECT_THAT(Artifact::open(stored / "plus.sm_90.heddle").assembly(), HasSubstr(".target sm_90"));
}

TEST_F(Artifacts, ThoseOfFormatVersion1KeepTheirTablesAndEffects) {
  fs::path stored = HEDDLE_STORED "/1";
  for (const Kernel &kernel :
       {compile(parse(read(stored / "effects.ir")), Device::cpu()),
        Kernel::load(Artifact::open(stored / "effects.x86-64.heddle"), Device::cpu())}) {
    Ints squares(2);
    testing::internal::CaptureStdout();
    kernel(Ints{3, 2}, squares);
    EXPECT_THAT(error_of([&] { kernel(Ints{4}, std::span(squares).first(1)); }),
                HasSubstr("the table ends at 3"));
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "2 values\n1 values\n");
    EXPECT_THAT(squares, ElementsAre(9, 4));
  }
}

TEST_F(Artifacts, EachLoadedOneRunsItsOwnCode) {
  std::vector<Kernel> kernels;
  for (int k = 0; k < 6; ++k) {
    kernels.push_back(Kernel::load(compile_for(plus(k), Target::host()), Device::cpu()));
    if (k == 3) kernels[1] = kernels[0];
  }
  Ints results;
  for (const Kernel &kernel : kernels) results.push_back(apply(kernel, 10));
  EXPECT_THAT(results, ElementsAre(10, 10, 12, 13, 14, 15));
}

TEST_F(Artifacts, AnyDamageIsAnErrorThatNamesTheFile) {
  fs::path file = folder / "plus";
  compile_for(plus(1), Target::host()).save(file);
  std::string whole = read(file);
  auto refusal = [&](const std::string &bytes) {
    write(file, bytes);
    return error_of([&] { Artifact::open(file); });
  };
  auto is_damaged =
      AllOf(HasSubstr("ArtifactTest.cpp"), HasSubstr(file.string()), HasSubstr("damaged"));
  for (size_t at = 0; at < whole.size(); at += at < 40 ? 1 : 397) {
    std::string flipped = whole;
    flipped[at] ^= 0x10;
    EXPECT_THAT(refusal(flipped), is_damaged) << at;
    EXPECT_THAT(refusal(whole.substr(0, at)), is_damaged) << at;
  }
  EXPECT_THAT(refusal(whole + '\n'), is_damaged);
  EXPECT_THAT(refusal("heddle 1\n"), HasSubstr("not a Heddle artifact"));
  whole[8] = 99;
  EXPECT_THAT(refusal(whole), HasSubstr("format version 99"));
  EXPECT_THAT(error_of([&] { Artifact::open(folder / "none"); }), HasSubstr("No such file"));
  EXPECT_THAT(error_of([&] { Artifact::open(folder); }), HasSubstr("Is a directory"));
  fs::resize_file(file, detail::max_artifact_bytes + 1);
  EXPECT_THAT(error_of([&] { Artifact::open(file); }), HasSubstr("longer than the limit"));
}

TEST_F(Artifacts, SavingReplacesAFileWholeOrNotAtAll) {
  Artifact artifact = compile_for(plus(1), Target::host());
  write(folder / "old", "old");
  fs::create_symlink("old", folder / "link");
  EXPECT_TRUE(Child([&] {
                rlimit little{100, 100};
                signal(SIGXFSZ, SIG_IGN);
                artifact.save();
                setrlimit(RLIMIT_FSIZE, &little);
                return error_of([&] { artifact.save(folder / "old"); }).find("cannot write") !=
                       std::string::npos;
              }).succeeds());
  EXPECT_EQ(read(folder / "old"), "old");
  artifact.save(folder / "link");
  EXPECT_EQ(apply(Kernel::load(Artifact::open(folder / "old"), Device::cpu()), 1), 2);
  EXPECT_EQ(files().size(), 2);
}

TEST_F(Artifacts, OneForAnotherChipIsRefused) {
  auto refusal = [](const char *target, const char *device) {
    Artifact artifact = Artifact::open(compile_for(plus(1), Target::parse(target)).save());
    return error_of([&] { Kernel::load(artifact, Device::open(device)); });
  };
  EXPECT_THAT(refusal("hip:gfx942", "cpu"), AllOf(HasSubstr("'plus'"), HasSubstr("hip:gfx942")));
  EXPECT_THAT(refusal("cpu:x86-64-v4", "cpu:x86-64"), HasSubstr("needs AVX-512"));
  EXPECT_THAT(refusal("cpu:x86-64", "check"), HasSubstr("use compile"));
  EXPECT_EQ(refusal("cpu:x86-64", "cpu"), "no error");
}

TEST_F(Artifacts, OneForInstructionsThatTheHostLacksIsRefused) {
  struct FromElsewhere : detail::ArtifactData {
    FromElsewhere() { compiled.requirements = {"cpu", 0, {"avx1024"}}; }
    std::string shared_object() const override { return {}; }
    std::string assembly() const override { return {}; }
    std::string llvm_ir() const override { return {}; }
    std::vector<std::string> remarks() const override { return {}; }
  };
  Artifact artifact =
      Artifact::open(detail::make_artifact(std::make_shared<FromElsewhere>()).save());
  EXPECT_THAT(error_of([&] { Kernel::load(artifact, Device::cpu()); }), HasSubstr("avx1024"));
}

TEST_F(Artifacts, HostCodeThatCannotBeLoadedIsAnError) {
  struct WithCode : detail::ArtifactData {
    std::string code;
    std::string shared_object() const override { return code; }
    std::string assembly() const override { return {}; }
    std::string llvm_ir() const override { return {}; }
    std::vector<std::string> remarks() const override { return {}; }
  };
  Artifact sound = compile_for(waves(), Target::host());
  auto data = std::make_shared<WithCode>();
  data->compiled = detail::RuntimeAccess::data(sound)->compiled;
  std::string whole = detail::RuntimeAccess::data(sound)->shared_object();
  auto refusal = [&](const std::string &code) {
    data->code = code;
    return error_of([&] { Kernel::load(detail::make_artifact(data), Device::cpu()); });
  };
  auto renamed = [&](std::string_view name) {
    return std::string(whole).replace(whole.find(name), 1, "X");
  };
  EXPECT_EQ(refusal(whole), "no error");
  for (size_t length = 0; length < whole.size(); length += 1 + length / 2)
    EXPECT_THAT(refusal(whole.substr(0, length)), HasSubstr("'waves': its host code is damaged"));
  EXPECT_THAT(refusal(renamed("libsleef")), HasSubstr("Xibsleef"));
  EXPECT_THAT(refusal(renamed("Sleef_")), HasSubstr("no library defines 'Xleef_"));
}

TEST_F(Artifacts, AnyNameStaysText) {
  using namespace std::string_literals;
  for (const std::string &name : {"a\"b'\n\tud2"s, "../../out"s, "for"s, "sinf"s, "heddle_entry"s,
                                  ""s, "a\0{}"s, std::string(5000, 'x')}) {
    IRBuilder b(name);
    Buffer out = b.output(name, f32, {1});
    Buffer staged = b.allocate(name, f32, {b.scalar(name, i64)}, Scope::Global);
    b.scope([&] { staged[b.thread_axis(Axis::ThreadX, 1)] = cos(b.var(name, f32, out[0])); });
    out[0] = staged[0];
    Function function = parse(to_string(b.finish()));

    Artifact artifact = compile_for(function, Target::host(), {.cache_dir = folder / "a" / "b"});
    std::vector<float> got = {0};
    Kernel::load(Artifact::open(artifact.save()), Device::cpu())(got, 1);
    EXPECT_EQ(got[0], 1);
    EXPECT_THAT(artifact.assembly(), testing::Not(HasSubstr("ud2")));
    EXPECT_THAT(files(), ElementsAre(folder / "a"));
    for (const char *gpu : {"cuda:sm_90", "hip:gfx942"})
      EXPECT_EQ(compile_for(plus(1, name), Target::parse(gpu)).assembly(),
                compile_for(plus(1), Target::parse(gpu)).assembly());
  }
}

} // namespace
} // namespace heddle
