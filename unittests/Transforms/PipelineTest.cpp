#include "Errors.h"
#include "Transforms/PassRunner.h"

#include <gmock/gmock.h>

namespace heddle::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Function with_body(const std::string &lines) {
  return parse("heddle 1\nfunction f { size n\n output out: f32[n]\n" + lines + "\n}");
}

const std::string squares = R"(
  for i in 0..n parallel vectorize { store out[i] = mul(cast<f32>(i), cast<f32>(i)) })";

std::vector<std::string> passes_run(std::string_view passes, const Function &function,
                                    PassContext context = {}) {
  std::vector<std::string> names;
  run_pipeline(function, parse_pipeline(passes), context,
               [&](const Pass &pass, const Function &, double) { names.emplace_back(pass.name); });
  return names;
}

Function add_a_stray_break(const Function &function, PassContext &) {
  return {function.interface(), {Stmt(Break(), {})}};
}

Function reversal() {
  return with_body(R"(launch threads(t in n) {
    shared S: f32[64]
    store S[t] = cast<f32>(t)
    load x = S[sub(63, t)]
    store out[t] = x })");
}

TEST(Pipeline, BlamesThePassThatMadeAnInvalidFunction) {
  Pass pass{"planted", "", add_a_stray_break};
  PassContext context;
  EXPECT_THAT(error_of([&] { run_pipeline(with_body(""), {&pass}, context); }),
              HasSubstr("the pass planted made an invalid function: "));
}

TEST(Pipeline, RunsWhatAPassNeedsFirst) {
  EXPECT_THAT(passes_run("lower-launch", reversal()),
              ElementsAre("lower-intrin", "split-host", "storage-sync", "lower-launch"));
  EXPECT_THAT(passes_run("vectorize", with_body(squares)),
              ElementsAre("lower-intrin", "vectorize"));
}

TEST(Pipeline, MeetsANeedOnce) {
  EXPECT_THAT(
      passes_run("storage-sync,lower-intrin,split-host,simplify,lower-launch", reversal()),
      ElementsAre("storage-sync", "lower-intrin", "split-host", "simplify", "lower-launch"));
}

TEST(Pipeline, MeetsANeedAgainOnceItIsBroken) {
  EXPECT_THAT(passes_run("split-host,storage-sync,make-grids,lower-launch", with_body(squares)),
              ElementsAre("split-host", "storage-sync", "lower-intrin", "make-grids", "split-host",
                          "lower-launch"));
}

TEST(Pipeline, APassWithNoWorkNeedsNothing) {
  EXPECT_THAT(passes_run("unroll,lower-launch", with_body(squares)),
              ElementsAre("unroll", "lower-launch"));
}

TEST(Pipeline, AddsNoBarriersIfTheyAreTurnedOff) {
  EXPECT_THAT(passes_run("lower-launch", reversal(), {.insert_barriers = false}),
              ElementsAre("lower-intrin", "split-host", "lower-launch"));
}

TEST(Pipeline, RefusesANeedThatNoPassMeetsAndNamesItsCause) {
  EXPECT_THAT(error_of([] { passes_run("vectorize,simplify,make-grids", with_body(squares)); }),
              HasSubstr("the pass make-grids cannot follow vectorize: vector types cannot run"));
}

TEST(Pipeline, TheStandardPipelinesMeetTheirOwnNeeds) {
  for (const auto &[name, wanted] :
       {std::pair("cpu", cpu_pipeline()), {"cuda:sm_90", gpu_pipeline()}}) {
    PassContext context{.target = Target::parse(name)};
    Pipeline got;
    run_pipeline(reversal(), wanted, context,
                 [&](const Pass &pass, const Function &, double) { got.push_back(&pass); });
    EXPECT_EQ(got, wanted) << name;
  }
}

} // namespace
} // namespace heddle::ir
