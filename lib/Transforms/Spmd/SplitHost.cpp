// split-host: does on the host what a launch needs done before it starts.
//
// It puts checks of the chip's limits before each launch, or at the top of the function if the
// arguments decide them. A launch then takes the host's cells by value.
//
//   store A[0] = 1                     require le(n, 1024) else "the extent of ThreadX..." [n]
//   launch threads(t in n) {     =>    store A[0] = 1
//     load v = cell                    load c = cell
//     ...                              launch threads(t in n) { let v = c; ... }
#include "IR/Fold.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"
#include "Transforms/Spmd/HoistChecks.h"
#include "Transforms/Spmd/LaunchChecks.h"
#include "Transforms/Spmd/RehearseChecks.h"

namespace heddle::ir {
namespace {

class HostSplitter final : public Rewriter {
public:
  HostSplitter(const Function &function, const Target &target)
      : target_(target), ranges_(function) {}

  std::unordered_set<const Require *> checks;

private:
  Block build(const Body &emit_body) override {
    ScopedMap<Memory, bool>::Scope scope(initialised_);
    return Rewriter::build(emit_body);
  }

  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return visit_launch(stmt);
    if (const auto *allocate = stmt.as<Allocate>(); allocate && is_cell(*allocate))
      initialised_.set(allocate->memory, false);
    if (const auto *store = stmt.as<Store>();
        store && !store->mask && initialised_.find(store->memory))
      initialised_.set(store->memory, true);
    const auto *load = stmt.as<Load>();
    auto captured = load ? captures_.find(load->memory) : captures_.end();
    if (captured == captures_.end()) return Rewriter::visit(stmt);
    const Expr &value = captured->second;
    emit(Let{load->variable,
             load->mask ? select(load->mask, value, int_constant(value.type(), 0)) : value});
  }

  void visit_launch(const Stmt &stmt) {
    LaunchChecks needed = checks_for(stmt.get<Launch>(), location(), target_, ranges_);
    emit_checks(needed.signs);
    auto emit_launch = [&] {
      emit_checks(needed.limits);
      capture_cells(stmt.get<Launch>());
      Rewriter::visit(stmt);
      captures_.clear();
    };
    if (needed.limits.empty() || constant_int(needed.has_threads) == 1) return emit_launch();
    emit(If{needed.has_threads, build(emit_launch)});
  }

  void emit_checks(const Block &block) {
    for (const Stmt &stmt : block) {
      if (stmt.as<Require>()) checks.insert(stmt.as<Require>());
      emit(stmt);
    }
  }

  /// Loads the host's cells before the launch. A cell that may be uninitialised is left to the
  /// threads, since they may never read it.
  void capture_cells(const Launch &launch) {
    for (const Memory &memory : free_symbols(launch.body).memories)
      if (const bool *known = initialised_.find(memory); known && *known)
        captures_[memory] = emit_load(memory);
  }

  Target target_;
  Ranges ranges_;
  ScopedMap<Memory, bool> initialised_; ///< For each cell, whether every path has stored to it.
  std::unordered_map<Memory, Expr> captures_;
};

} // namespace

Function split_host(const Function &function, PassContext &context) {
  HostSplitter splitter(function, context.target);
  Function checked = splitter.rewrite(function);
  return rehearse_checks(hoist_checks(checked, splitter.checks), splitter.checks);
}

} // namespace heddle::ir
