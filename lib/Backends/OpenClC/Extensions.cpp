#include "Backends/OpenClC/Extensions.h"

#include "IR/Kernels.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Target/Families.h"

#include <set>
#include <utility>

namespace heddle::codegen::clc {

using namespace ir;

std::vector<std::string> extensions_needed(const Function &function, const Target &target) {
  std::set<std::string> needed;
  bool has_doubles = false;
  ExprWalker exprs([&](const Expr &e) { has_doubles |= e.dtype() == f64; });
  // Atomics on a thread's own arrays are plain accesses, and those on the log take 32 bits.
  std::unordered_set<Memory> exempt;

  auto visit = [&](const Stmt &stmt) {
    auto need = [&](std::string_view extension, const char *what) {
      if (!Chip::of(target).has_extension(extension))
        fail(stmt.location(), what, " needs ", extension, ", which this OpenCL device lacks");
      needed.emplace(extension);
    };
    for_each_use(stmt, [&](const Expr &e) { exprs.visit(e); });
    for_each_binding(stmt, [&](const Expr &e) { exprs.visit(e); });
    if (const auto *allocate = stmt.as<Allocate>()) {
      has_doubles |= allocate->memory.type().element == f64;
      if (allocate->scope == Scope::Local) exempt.insert(allocate->memory);
    }
    if (std::exchange(has_doubles, false)) need(OpenClExtension::doubles, "f64");
    if (const auto *atomic = stmt.as<Atomic>();
        atomic && bits(atomic->memory.type().element) == 64 && !exempt.contains(atomic->memory))
      need(OpenClExtension::long_atomics, "an atomic on 64 bits");
    // A chip without it gets the straight form.
    if (stmt.as<Barrier>() && Chip::of(target).has_extension(OpenClExtension::free_barriers))
      needed.emplace(OpenClExtension::free_barriers);
    if (is_warp_operation(stmt))
      need(OpenClExtension::sub_groups, "a warp operation that is not emulated");
  };
  for (const Stmt *kernel : kernels_of(function)) {
    const auto &launch = kernel->get<Launch>();
    if (const auto &log = signature_of(launch).log) exempt.insert(log->words);
    walk(launch.body, visit);
  }
  return {needed.begin(), needed.end()};
}

} // namespace heddle::codegen::clc
