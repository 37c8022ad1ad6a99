// make-grids must keep the meaning of a kernel, and leave it in the form that a GPU takes.
#include "Generator/Generate.h"
#include "Transcript.h"
#include "Trial.h"

#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Walk.h"
#include "Interpreter/Interpreter.h"
#include "Support/Fail.h"
#include "Target/Chip.h"
#include "Transforms/PassRunner.h"

#include <gmock/gmock.h>

namespace heddle::fuzz {
namespace {

using namespace ir;

constexpr Family tiny_family = {.prefix = "test", .is_gpu = true};
/// So few blocks that small loops take several waves, and the threads of a bounded grid loop.
constexpr Chip tiny_chip = {.family = &tiny_family,
                            .name = "tiny",
                            .has = {.barrier_votes = true},
                            .limits = {{2, 2, 1, 1024, 1024, 64}}};

/// Throws an Error if the host does what only the device can, or the other way round.
class Form {
public:
  explicit Form(const Function &function) {
    for (const Parameter &parameter : function.interface()->parameters)
      on_device_.insert(parameter.memory);
    for (const Table &table : function.interface()->tables) on_device_.insert(table.memory);
    check_host(function.body());
  }

private:
  void check_host(const Block &block) {
    for (const Stmt &stmt : block) {
      if (const auto *launch = stmt.as<Launch>()) {
        for (const Memory &memory : free_symbols(launch->body).memories)
          if (!on_device_.contains(memory) && memory.rank() > 0)
            fail({}, "a launch uses the host's ", memory.name());
        continue;
      }
      if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope == Scope::Global)
        on_device_.insert(allocate->memory);
      for_each_access(stmt, [&](const Access &access) {
        if (access.mode != AccessMode::Read && on_device_.contains(access.memory))
          fail({}, "the host touches ", access.memory.name());
      });
      if (stmt.as<For>() && is_independent(stmt.get<For>().kind)) fail({}, "a loop is no grid");
      for_each_block(stmt, [&](const Block &inner) { check_host(inner); });
    }
  }

  std::unordered_set<Memory> on_device_;
};

/// Throws an Error at the first difference. split-host fails a grid that is past the limits.
void compare_on(const Chip &chip, const Case &test) {
  PassContext context{
      .target = chip.target(), .contract = test.contract, .warp_size = chip.warp_size};
  Function before = lower_intrin(test.function, context);
  Function after = run_pipeline(before, parse_pipeline("make-grids,split-host"), context);
  Form form(after);
  InterpreterOptions options{.lockstep = test.insert_barriers, .warp_size = chip.warp_size};
  auto reference = make_interpreter(before, options);
  // The barriers that a grid needs must be there already.
  options.lockstep &= any_stmt(before.body(), [](const Stmt &stmt) { return stmt.as<Launch>(); });
  auto subject = make_interpreter(parse(to_string(after)), options);
  for (const Call &call : test.calls) {
    if (call.is_long) continue;
    Trial trial(test.function, call, test.risky_accesses);
    trial.run(*reference);
    trial.accept();
    trial.run(*subject);
    Coverage unused;
    trial.verify(Reporter::Interpreter, unused);
  }
}

const Chip &chip_of(const char *target) { return Chip::of(Target::parse(target)); }

Case generated(uint64_t seed, Kernels kernels) {
  Coverage unused;
  Script script{seed};
  Case test = generate(script, kernels, unused);
  test.function = without_host_calls(test.function);
  return test;
}

TEST(Grids, LoopKernelsKeepTheirMeaning) {
  const Chip *chips[] = {&chip_of("cuda:sm_90"), &chip_of("hip:gfx942"), &tiny_chip};
  for (uint64_t seed = 1; seed <= 150; ++seed)
    ASSERT_NO_THROW(compare_on(*chips[seed % 3], generated(seed, Kernels::Loops))) << seed;
}

TEST(Grids, ThreadKernelsKeepTheirMeaning) {
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    Case test = generated(seed, Kernels::Threads);
    const Chip &chip = chip_of(test.warp_size == 32 ? "hip:gfx1100" : "hip:gfx942");
    ASSERT_NO_THROW(compare_on(chip, test)) << seed;
  }
}

} // namespace
} // namespace heddle::fuzz
