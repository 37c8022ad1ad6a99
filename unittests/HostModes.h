// The floating-point modes that an application may have set.
#pragma once

#include <gtest/gtest.h>

#include <cfenv>
#include <fpu_control.h>
#include <pmmintrin.h>

namespace heddle {

struct HostModes {
  bool flushes = false; ///< Flush-to-zero and denormals-are-zero, as `-ffast-math` sets.
  int rounding = FE_TONEAREST;
  bool traps = false;    ///< On every exception, even an inexact result or a subnormal operand.
  bool is_short = false; ///< The x87 rounds to 24 bits.

  void set() const {
    std::fesetenv(FE_DFL_ENV);
    std::fesetround(rounding);
    fpu_control_t x87 = 0;
    _FPU_GETCW(x87);
    if (is_short) x87 &= ~_FPU_EXTENDED;
    if (traps) x87 &= ~0x3f;
    _FPU_SETCW(x87);
    if (flushes) _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    if (traps) _mm_setcsr(_mm_getcsr() & ~_MM_MASK_MASK);
  }

  /// This thread's, of both units, without the sticky flags.
  static uint32_t current() {
    fpu_control_t x87 = 0;
    _FPU_GETCW(x87);
    return uint32_t(x87) << 16 | (_mm_getcsr() & ~_MM_EXCEPT_MASK);
  }
  static constexpr uint32_t standard = 0x037f'1f80;
};

inline constexpr HostModes all_at_once = {true, FE_UPWARD, true, true};
inline constexpr HostModes odd_modes[] = {{.flushes = true},
                                          {.rounding = FE_UPWARD},
                                          {.rounding = FE_DOWNWARD},
                                          {.rounding = FE_TOWARDZERO},
                                          {.is_short = true},
                                          {.traps = true},
                                          all_at_once};

/// What `action` gives under `modes`, which it must leave as they were, also if it throws.
template <class Action> auto under(const HostModes &modes, const Action &action) {
  struct Restore {
    ~Restore() {
      uint32_t after = HostModes::current();
      HostModes().set();
      EXPECT_EQ(after, before) << "the caller's modes have changed";
    }
    uint32_t before = HostModes::current();
  };
  modes.set();
  Restore restore;
  return action();
}

} // namespace heddle
