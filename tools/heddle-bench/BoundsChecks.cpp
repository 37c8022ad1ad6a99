#include "BoundsChecks.h"

#include "heddle/Compiler/Compile.h"

#include <algorithm>

namespace heddle::bench {

void enter_kernel(Bench &bench, Race &race, const Function &function, const std::vector<Arg> &args,
                  const std::string &name) {
  // A compile takes far longer than most kernels, so it gets fewer rounds.
  constexpr int max_compile_rounds = 5;
  std::optional<Kernel> checked, unchecked;
  Race compiles(race.title(), [] {}, [] { return true; });
  compiles.enter(name, "", [&] { checked = compile(function, bench.device); });
  compiles.enter(unchecked_twin(name), "",
                 [&] { unchecked = compile(function, bench.device, {.bounds_checks = false}); });
  bench.report.add_compiles(compiles.run(std::min(bench.rounds, max_compile_rounds)));

  race.enter(name, "", checked.value().bind_all(args));
  race.enter(unchecked_twin(name), "", unchecked.value().bind_all(args));
}

} // namespace heddle::bench
