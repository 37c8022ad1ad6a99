#include "Compiler/Fixture.h"

namespace heddle {
namespace {

using Debugging = InFolder;
using testing::IsEmpty;
using testing::Not;
using Names = std::vector<std::string>;

TEST_F(Debugging, OnPassSeesEachPassAlsoOfAKernelThatIsCached) {
  compile(plus(1), Device::cpu());
  Names passes, texts;
  CompileOptions options{.on_pass = [&](std::string_view pass, const Function &output) {
    passes.emplace_back(pass);
    texts.push_back(to_string(output));
  }};
  Kernel kernel = compile(plus(1), Device::cpu(), options);
  ASSERT_GT(passes.size(), 10u);
  EXPECT_EQ(passes.front(), "lower-intrin");
  EXPECT_THAT(texts.front(), HasSubstr("vectorize"));
  EXPECT_THAT(texts.back(), AllOf(HasSubstr("ramp"), Not(HasSubstr("vectorize"))));

  passes.clear();
  kernel.artifact().assembly();
  EXPECT_EQ(apply(kernel, 1), 2);
  compile(plus(1), Device::open("check"), options);
  EXPECT_THAT(passes, ElementsAre("lower-intrin", "split-host"));
  compile_for(plus(1), Target::parse("cuda:sm_90"), options);
  EXPECT_THAT(passes, testing::Contains("make-grids"));
}

TEST_F(Debugging, AStatementIsNotReadAsAnotherKind) {
  Function function = plus(1);
  const ir::Stmt &loop = function.body().back();
  EXPECT_EQ(&loop.get<ir::For>(), loop.as<ir::For>());
  EXPECT_THAT(error_of([&] { loop.get<ir::Store>(); }), HasSubstr("another kind of node"));
}

TEST_F(Debugging, WhatOnPassThrowsReachesTheCaller) {
  CompileOptions options{.on_pass = [](std::string_view, const Function &) { throw 7; }};
  EXPECT_THROW(compile(plus(1), Device::cpu(), options), int);
}

TEST_F(Debugging, TheSameKernelAtOtherLinesGetsThoseLines) {
  auto assembly = [](std::string_view file, int line, bool debug_info) {
    IRBuilder b("lines");
    Buffer out = b.output("out", i32, {1});
    b.at_location(file, line, [&] { out[0] = 1; });
    Artifact artifact = compile_for(b.finish(), Target::host(), {.debug_info = debug_info});
    std::vector<std::byte> bytes = artifact.save();
    std::string saved(reinterpret_cast<const char *>(bytes.data()), bytes.size());
    // The code comes from the cache, and stands before the listings, which do not.
    return std::pair(artifact.assembly(), saved.substr(0, saved.find(artifact.assembly())));
  };
  EXPECT_THAT(assembly("one.sql", 11, false).first, Not(HasSubstr(".loc")));
  EXPECT_THAT(assembly("one.sql", 11, true).first,
              AllOf(HasSubstr("\"one.sql\""), testing::ContainsRegex("\\.loc\t[0-9]+ 11 ")));
  EXPECT_THAT(assembly("two.sql", 11, true).second,
              AllOf(HasSubstr("two.sql"), Not(HasSubstr("one.sql"))));
  EXPECT_THAT(assembly({"\"\n\0", 3}, 0, true).first, HasSubstr("\"\\\"\\n\""));
}

TEST_F(Debugging, PerfFindsTheNameOnOneLine) {
  fs::path map = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  fs::remove(map);
  compile(plus(1, "quiet"), Device::cpu());
  EXPECT_FALSE(fs::exists(map));
  EXPECT_EQ(apply(compile(plus(1, "two\nlines"), Device::cpu(), {.debug_info = true}), 1), 2);
  EXPECT_THAT(read(map), testing::MatchesRegex("([0-9a-f]+ [0-9a-f]+ two\\\\x0alines\n){2}"));
  fs::remove(map);
}

int32_t read_number(void *number) { return *static_cast<int32_t *>(number); }

Function add_from_host(int32_t &number) {
  IRBuilder b("add_from_host");
  Buffer x = b.input("x", i32, {1}), out = b.output("out", i32, {1});
  out[0] = x[0] + b.call_host(read_number, &number, {});
  return b.finish();
}

using HostPointers = InFolder;

TEST_F(HostPointers, NeverReachTheDiskOrAnotherKernel) {
  int32_t one = 1, two = 2;
  Kernel first = compile(add_from_host(one), Device::cpu(), {.cache_dir = folder});
  Kernel second = compile(add_from_host(two), Device::cpu(), {.cache_dir = folder});
  EXPECT_EQ(apply(first, 10), 11);
  EXPECT_EQ(apply(second, 10), 12);
  EXPECT_EQ(apply(Kernel::load(second.artifact(), Device::cpu()), 10), 12);
  EXPECT_THAT(error_of([&] { first.artifact().save(folder / "saved"); }),
              HasSubstr("'add_from_host' cannot be saved: its call_host"));
  EXPECT_THAT(error_of([&] { first.artifact().save(); }), HasSubstr("cannot be saved"));
  EXPECT_THAT(files(), IsEmpty());

  Function parsed = parse(to_string(add_from_host(one)));
  for (const char *device : {"cpu", "check"})
    EXPECT_THAT(error_of([&] { compile(parsed, Device::open(device)); }),
                HasSubstr("was read from text, which holds no addresses"));
}

} // namespace
} // namespace heddle
