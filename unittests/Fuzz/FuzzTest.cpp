// The fuzzer must find what is planted for it.
#include "Campaign.h"
#include "Generator/Generate.h"
#include "Generator/Miscompiles.h"
#include "GuardedTensor.h"
#include "Isolation.h"

#include "IR/Fold.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <gmock/gmock.h>
#include <span>
#include <sstream>

namespace heddle::fuzz {
namespace {

using testing::HasSubstr;

Function confuse_the_shifts(const Function &function, ir::PassContext &) {
  class Confuser final : public ir::Rewriter {
    using Rewriter::visit;
    ir::Expr visit(const ir::Expr &e) override {
      return e.is(ir::Op::Shr) ? rewrite(e[0]) << rewrite(e[1]) : rewrite_operands(e);
    }
  };
  return Confuser().rewrite(function);
}

Function abort_at_while(const Function &function, ir::PassContext &) {
  if (any_stmt(function.body(), [](const ir::Stmt &stmt) { return stmt.as<ir::While>(); }))
    std::abort();
  return function;
}

Function add_no_barriers(const Function &function, ir::PassContext &) { return function; }

Campaign with_pass(const ir::Pass &pass) {
  return {{.device = "check", .pipeline_for = [&](const Target &) { return ir::Pipeline{&pass}; }}};
}

/// The lit test that a run prints.
std::string failure_of(const Campaign &campaign) {
  std::ostringstream test, log;
  EXPECT_FALSE(campaign.run(test, log));
  return test.str();
}

int statements_in(const Case &test) {
  int count = 0;
  walk(test.function.body(), [&](const ir::Stmt &) { ++count; });
  return count;
}

TEST(Fuzz, WrongResultShrinksToATestThatFailsUntilItIsMended) {
  ir::Pass pass{"planted", "", confuse_the_shifts};
  Campaign campaign = with_pass(pass);
  std::string text = failure_of(campaign);
  EXPECT_THAT(text, testing::StartsWith("// RUN: heddle-fuzz --replay %s"));
  EXPECT_THAT(text, HasSubstr("heddle-fuzz --seed "));
  EXPECT_THAT(text, HasSubstr("fault in the pass planted for cpu: "));

  Case test = parse_case(text, "shrunk");
  EXPECT_LE(statements_in(test), 6) << text;
  std::ostringstream log;
  EXPECT_FALSE(campaign.replay(test, log));
  campaign.setup.pipeline_for = codegen::pipeline_for;
  EXPECT_TRUE(campaign.replay(test, log)) << log.str();
}

TEST(Fuzz, CrashShrinksToo) {
  ir::Pass pass{"planted", "", abort_at_while};
  std::string text = failure_of(with_pass(pass));
  EXPECT_THAT(text, HasSubstr("fault in the pass planted for cpu: the process was killed"));
  EXPECT_THAT(text, HasSubstr("loop {"));
  EXPECT_LE(statements_in(parse_case(text, "shrunk")), 10) << text;
}

// The interpreter keeps lockstep, so only the judgement by barriers alone can see this.
TEST(Fuzz, MissingBarrierIsARace) {
  ir::Pass pass{
      .name = "storage-sync", .run = add_no_barriers, .gives = {ir::Property::Synchronized}};
  Campaign campaign = with_pass(pass);
  campaign.setup.kernels = Kernels::Threads;
  std::string text = failure_of(campaign);
  EXPECT_THAT(text, HasSubstr("--count 1 --kernels threads"));
  EXPECT_THAT(text, HasSubstr("fault in the pass storage-sync for cpu: "));
  EXPECT_THAT(text, HasSubstr("two threads race"));

  Case test = parse_case(text, "shrunk");
  EXPECT_LE(statements_in(test), 20) << text;
  std::ostringstream log;
  campaign.setup.pipeline_for = codegen::pipeline_for;
  EXPECT_TRUE(campaign.replay(test, log)) << log.str();
}

TEST(Fuzz, HangIsAFailure) {
  std::optional<Failure> failure = isolated([](Child &child) {
    Child::allow_seconds(1);
    child.begin("spinning");
    for (volatile bool spin = true; spin;) {
    }
  });
  ASSERT_TRUE(failure);
  EXPECT_EQ(failure->kind, Failure::Kind::Hang);
  EXPECT_EQ(failure->stage, "spinning");
}

TEST(Fuzz, CasesReadBackAsTheyPrint) {
  Coverage coverage;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Script script{seed};
    std::string text = to_string(generate(script, Kernels(seed % 2), coverage));
    ASSERT_EQ(to_string(parse_case(text, "case")), text);
  }
}

// The GPU bundle runs this many seeds.
TEST(Fuzz, FirstSeedsGiveEachKnownMiscompileItsTriggers) {
  const std::vector<Miscompile> &known = known_miscompiles();
  auto has_triggers = [](const Miscompile &shape, std::span<const Argument> arguments) {
    for (size_t row = 0; row < shape.triggers.size(); ++row)
      for (size_t k = 0; k < shape.operands.size(); ++k)
        if (k >= arguments.size() || 3 * row >= arguments[k].values.size() ||
            arguments[k].values[3 * row] != wrap(shape.operands[k], shape.triggers[row][k]))
          return false;
    return true;
  };
  std::vector<bool> is_tried(known.size());
  Coverage coverage;
  for (uint64_t seed = 1; seed <= 500; ++seed) {
    Script script{seed};
    Case test = generate(script, Kernels::Loops, coverage);
    for (const Call &call : test.calls)
      for (size_t first = 0; first < call.arguments.size(); ++first)
        for (size_t k = 0; k < known.size(); ++k)
          if (has_triggers(known[k], std::span(call.arguments).subspan(first))) is_tried[k] = true;
  }
  for (size_t k = 0; k < known.size(); ++k) EXPECT_TRUE(is_tried[k]) << known[k].name << ' ' << k;
}

TEST(Fuzz, TensorsLieAgainstAGuard) {
  for (bool before : {false, true}) {
    GuardedTensor tensor(i16, {{3}, {-2}, {7}, before}, true);
    auto faults_at = [&](int offset) {
      auto *element = static_cast<volatile int16_t *>(tensor.data()) + offset;
      return isolated([&](Child &) { *element = 0; }).has_value();
    };
    EXPECT_FALSE(faults_at(0));
    EXPECT_FALSE(faults_at(-4));
    EXPECT_EQ(faults_at(1), !before);
    EXPECT_EQ(faults_at(-5), before);
  }
}

TEST(Fuzz, OnlyNanPayloadsMayDiffer) {
  GuardedTensor tensor(f32, {{2}, {2}, {0x7fc00000, 0}}, true);
  GuardedTensor::Image expected = tensor.save();
  auto *bits = static_cast<uint32_t *>(tensor.data());
  bits[0] = 0xffc00001;
  EXPECT_EQ(tensor.difference(expected), std::nullopt);
  bits[1] = 0;
  EXPECT_EQ(tensor.difference(expected),
            " was written outside its elements, 4 bytes from the first");
  bits[2] = 0x80000000;
  EXPECT_EQ(tensor.difference(expected), "[1] is -0, not 0 (1 of 2 elements differ)");
}

} // namespace
} // namespace heddle::fuzz
