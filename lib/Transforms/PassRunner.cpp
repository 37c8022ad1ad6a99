#include "Transforms/PassRunner.h"

#include "Analysis/TileRules.h"
#include "IR/Kernels.h"
#include "IR/Tiles.h"
#include "IR/Verify/Verify.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Support/Safepoint.h"

#include <chrono>

namespace heddle::ir {
namespace {

/// The input was valid, so a fault here is the pass's. It is not inlined because clang 22 at -O1
/// would then overwrite the exception's address before the handler runs.
[[gnu::noinline]] void verify_output(const Pass &pass, const Function &function) {
  try {
    verify(function);
  } catch (const Cancelled &) {
    throw;
  } catch (const Error &error) {
    internal_error("the pass ", pass.name, " made an invalid function: ", error.what());
  }
}

const Pass *giver_of(Property property) {
  for (const Pass &pass : all_passes())
    if (pass.gives.contains(property)) return &pass;
  return nullptr;
}

} // namespace

PassRunner::PassRunner(Function function, PassContext &context, PassObserver observer)
    : function_(std::move(function)), context_(context), observer_(std::move(observer)) {
  if (any_stmt(function_.body(), needs_tile_lowering)) check_tile_rules(function_.body());
  has_kernels_ = any_stmt(function_.body(), is_kernel);
}

bool PassRunner::has_work(const Pass &pass) const {
  // A pass finishes its job in one run, so it has nothing to do on its own output.
  if (!authors_.empty() && authors_.back() == &pass) return false;
  if (!pass.works_on) return true;
  // Lowering tiles makes loops, launches and warp operations.
  bool gets_tiles_lowered =
      pass.needs.contains(Property::NoTiles) && !established_.contains(Property::NoTiles);
  return any_stmt(function_.body(), [&](const Stmt &stmt) {
    return pass.works_on(stmt) || (gets_tiles_lowered && needs_tile_lowering(stmt));
  });
}

bool PassRunner::meet_a_need(const Pass &pass) {
  for (Property need : pass.needs.list()) {
    if (established_.contains(need)) continue;
    std::optional<Violation> violation = find_violation(need, function_, context_);
    if (!violation) continue;
    if (const Pass *giver = giver_of(need)) {
      run(*giver);
      return true;
    }
    auto breaker = std::find_if(authors_.rbegin(), authors_.rend(),
                                [&](const Pass *author) { return author->breaks.contains(need); });
    std::string cause(violation->cause);
    if (breaker != authors_.rend())
      cause = concat("the pass ", pass.name, " cannot follow ", (*breaker)->name, ": ", cause);
    throw PassRefused(violation->location, cause);
  }
  return false;
}

void PassRunner::refuse_if_undone(const Pass &pass) const {
  for (Property property : pass.gives.list())
    if (is_decidable(property))
      if (std::optional<Violation> violation = find_violation(property, function_, context_))
        throw PassRefused(violation->location,
                          concat(violation->cause, ", and the pass ", pass.name,
                                 " cannot change a function that already has kernels"));
}

void PassRunner::refuse_another_target() const {
  const Interface &interface = *function_.interface();
  std::string target = context_.target.name();
  if (interface.kernels_target == target) {
    // This refuses text in which only the target's name was changed.
    warp_size_of(interface, context_);
    return;
  }
  throw PassRefused(
      interface.location,
      concat("the kernels of ", quote(interface.name), " were lowered for ",
             interface.kernels_target.empty() ? "no named target" : quote(interface.kernels_target),
             ", not for ", quote(target),
             "; start again from the function before outline-kernels"));
}

Function PassRunner::transform(const Pass &pass) {
  try {
    return pass.run(function_, context_);
  } catch (const detail::InternalError &error) {
    internal_error("in the pass ", pass.name, ": ", error.cause);
  }
}

void PassRunner::run(const Pass &pass) {
  safepoint();
  if (has_kernels_) refuse_another_target();
  bool comes_too_late = has_kernels_ && !pass.needs.contains(Property::Outlined);
  if (comes_too_late) refuse_if_undone(pass);
  bool runs = !comes_too_late && has_work(pass);
  // The pass that meets one need may break another, or leave this pass nothing to do.
  while (runs && meet_a_need(pass)) runs = has_work(pass);

  auto start = std::chrono::steady_clock::now();
  Function output = runs ? transform(pass) : function_;
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (&output.body() != &function_.body()) {
    verify_output(pass, output);
    function_ = std::move(output);
    authors_.push_back(&pass);
    established_.remove(pass.breaks);
    has_kernels_ |= pass.gives.contains(Property::Outlined);
  }
  established_.add(pass.gives);
  if (observer_) observer_(pass, function_, elapsed.count());
}

Function run_pipeline(Function function, const Pipeline &pipeline, PassContext &context,
                      const PassObserver &observer) {
  PassRunner runner(std::move(function), context, observer);
  for (const Pass *pass : pipeline) runner.run(*pass);
  return runner.function();
}

} // namespace heddle::ir
