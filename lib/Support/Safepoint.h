// A safepoint is a place in a compile at which the thread holds no lock and is initialising no
// static. There the compile can be stopped, or can pause so that another thread may fork. The walks
// over the IR, the prover and LLVM's pass managers all pass one often.
#pragma once

#include "heddle/Support/Export.h"

#include <stop_token>

namespace heddle::detail {

/// What a thread does at each safepoint.
struct SafepointActions {
  std::stop_token stop = {};
  void (*pause)() = nullptr;
};

/// Sets this thread's actions until the end of the scope. Outside any scope it has none.
class HEDDLE_API SafepointScope {
public:
  explicit SafepointScope(SafepointActions);
  SafepointScope(const SafepointScope &) = delete;
  ~SafepointScope();

  static SafepointActions current();

private:
  SafepointActions own_;
  const SafepointActions *outer_;
};

/// Throws Cancelled if the compile has been asked to stop.
HEDDLE_API void safepoint();
/// The same, for a caller that must not throw: gives true where `safepoint` would throw.
HEDDLE_API bool stops_at_safepoint();

} // namespace heddle::detail

namespace heddle {
using detail::safepoint;
} // namespace heddle
