// A GPU thread's stack and registers.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstdint>

namespace stand_in {

/// Boost's own `fiber` unwinds one that is dropped half way, which generated code cannot stand.
class Fiber {
public:
  /// Costs only addresses until it is used. Unoptimised code has a slot for every value.
  static constexpr uint64_t stack_bytes = 4 << 20;

  Fiber();
  Fiber(const Fiber &) = delete;
  ~Fiber();

  /// Forgets what it was doing. `body` must not return, nor be dropped with anything to destroy.
  void reset(void (*body)());
  /// Runs it until it suspends.
  void resume() { self_ = boost::context::detail::jump_fcontext(self_, this).fctx; }
  void suspend() { caller_ = boost::context::detail::jump_fcontext(caller_, nullptr).fctx; }

  bool stack_holds(uint64_t address) const {
    return address - reinterpret_cast<uint64_t>(stack_) < stack_bytes;
  }

private:
  char *stack_;
  void (*body_)() = nullptr;
  boost::context::detail::fcontext_t self_ = nullptr, caller_ = nullptr;
};

} // namespace stand_in
