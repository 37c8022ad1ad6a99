// The fuzzer must find each way in which bounds checks can be wrong.
#include "Campaign.h"
#include "Generator/Generate.h"
#include "GuardedTensor.h"
#include "Overrun.h"

#include "IR/Make.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/PassRunner.h"
#include "heddle/Builder/IRBuilder.h"

#include <gmock/gmock.h>
#include <sstream>

namespace heddle::fuzz {
namespace {

using testing::HasSubstr;

/// Runs check-bounds, and then gives each `require` in a while loop this condition.
template <bool holds> Function settle_checks(const Function &function, ir::PassContext &context) {
  class Settler final : public ir::Rewriter {
    using Rewriter::visit;
    void visit(const ir::Stmt &stmt) override {
      if (stmt.as<ir::Require>() && depth_ > 0) {
        ir::Require check = stmt.get<ir::Require>();
        check.condition = ir::make_constant(boolean, holds);
        return emit(std::move(check));
      }
      int is_while = stmt.as<ir::While>() != nullptr;
      depth_ += is_while;
      Rewriter::visit(stmt);
      depth_ -= is_while;
    }
    int depth_ = 0;
  };
  return Settler().rewrite(ir::run_pipeline(function, ir::parse_pipeline(bounds_pass), context));
}

Function add_no_checks(const Function &function, ir::PassContext &) { return function; }

Function refuse_everything(const Function &, ir::PassContext &) {
  throw Error("error: the read of 'A' is out of bounds");
}

Campaign with_checks_by(const ir::Pass &pass) {
  return {{.device = "check",
           .pipeline_for = [&](const Target &) { return ir::Pipeline{&pass}; },
           .bad_indices = BadIndices::All}};
}

/// Looks for a 0, and overruns unless the text has one.
std::string scan_log(Function (*checks)(const Function &, ir::PassContext &),
                     std::string_view values) {
  IRBuilder b("scan");
  Buffer text = b.input("text", u8, {b.size_var("n")}), end = b.output("end", i64, {1});
  Var at = b.var("at", i64, 0);
  b.while_loop([&] { return text[at] != 0; }, [&] { at += 1; });
  end[0] = at;
  std::string file = to_string(b.finish()) + "// risky_accesses: 1\n// call:\n" +
                     "//   text: shape 2 strides 1 values " + std::string(values) +
                     "\n//   end: shape 1 strides 1 values 0\n";
  ir::Pass pass{bounds_pass, "", checks};
  std::ostringstream log;
  with_checks_by(pass).replay(parse_case(file, "scan"), log);
  return log.str();
}

TEST(Overruns, WrongProofShrinksToATestThatFailsUntilItIsMended) {
  ir::Pass pass{bounds_pass, "", settle_checks<true>};
  Campaign campaign = with_checks_by(pass);
  std::ostringstream printed, log;
  ASSERT_FALSE(campaign.run(printed, log));
  EXPECT_THAT(printed.str(), HasSubstr("--kernels loops --bad-indices"));
  EXPECT_THAT(printed.str(), HasSubstr("no check precedes an overrun"));

  Case test = parse_case(printed.str(), "shrunk");
  int statements = 0;
  walk(test.function.body(), [&](const ir::Stmt &) { ++statements; });
  EXPECT_LE(statements, 30) << printed.str();
  EXPECT_FALSE(campaign.replay(test, log));
  campaign.setup.pipeline_for = codegen::pipeline_for;
  EXPECT_TRUE(campaign.replay(test, log)) << log.str();
}

TEST(Overruns, MissingCheckIsFoundOnlyByACallThatOverruns) {
  EXPECT_THAT(scan_log(add_no_checks, "7 7"), HasSubstr("no check precedes an overrun"));
  EXPECT_EQ(scan_log(add_no_checks, "7 0"), "");
}

TEST(Overruns, CheckThatFailsInBoundsIsAFault) {
  EXPECT_THAT(scan_log(settle_checks<false>, "7 0"), HasSubstr("contradicts itself"));
}

TEST(Overruns, RefusalIsAFaultIfACallGetsBy) {
  EXPECT_THAT(scan_log(refuse_everything, "7 0"), HasSubstr("but the kernel is refused"));
  EXPECT_EQ(scan_log(refuse_everything, "7 7"), "");
}

TEST(Overruns, ReportMustBeTrue) {
  auto parse = [](const std::string &index, const std::string &advice) {
    return Overrun::parse("a.cpp:3: error: the write to element [" + index +
                          "] of 'A' is out of bounds: the shape is {2, 4}, so " + advice);
  };
  std::string about_columns = "the index in dimension 1 must be from 0 to 3";
  Overrun overrun = parse("1, -1", about_columns).value_or(Overrun());
  EXPECT_EQ(overrun.buffer, "A");
  EXPECT_EQ(overrun.location, "a.cpp:3: ");
  EXPECT_THROW(parse("1, 3", about_columns), Error);
  EXPECT_THROW(parse("2, 3", about_columns), Error);
  EXPECT_THROW(Overrun::parse("error: something is out of bounds"), Error);
  EXPECT_FALSE(Overrun::parse("error: out of memory"));
}

TEST(Overruns, FailedCallMayChangeOnlyElements) {
  GuardedTensor tensor(i32, {{2}, {2}, {0}}, true);
  GuardedTensor::Image initial = tensor.save();
  auto *numbers = static_cast<int32_t *>(tensor.data());
  numbers[2] = 1;
  EXPECT_EQ(tensor.stray_write(initial), std::nullopt);
  numbers[1] = 1;
  EXPECT_EQ(tensor.stray_write(initial),
            " was written outside its elements, 4 bytes from the first");
}

TEST(Overruns, RiskyCasesReadBackAsTheyPrint) {
  Coverage coverage;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Script script{seed};
    std::string text = to_string(generate(script, Kernels(seed % 3), coverage, BadIndices::All));
    ASSERT_EQ(to_string(parse_case(text, "case")), text);
  }
}

} // namespace
} // namespace heddle::fuzz
