#include "Support/Safepoint.h"

#include "heddle/Support/Error.h"

#include <utility>

namespace heddle::detail {
namespace {

thread_local const SafepointActions *safepoint_actions = nullptr;

} // namespace

SafepointScope::SafepointScope(SafepointActions actions)
    : own_(std::move(actions)), outer_(std::exchange(safepoint_actions, &own_)) {}

SafepointScope::~SafepointScope() { safepoint_actions = outer_; }

SafepointActions SafepointScope::current() {
  return safepoint_actions ? *safepoint_actions : SafepointActions();
}

bool stops_at_safepoint() {
  const SafepointActions *actions = safepoint_actions;
  if (!actions) return false;
  if (actions->pause) actions->pause();
  return actions->stop.stop_requested();
}

void safepoint() {
  if (stops_at_safepoint()) throw Cancelled({}, "the compile was cancelled");
}

} // namespace heddle::detail
