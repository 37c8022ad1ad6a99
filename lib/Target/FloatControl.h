// The host CPU's floating-point control registers, for the guards in Support/FloatModes.h.
//
// A bound call reads one of them inline. So this is the one header of this layer that Support may
// include, and it includes nothing of Heddle's.
#pragma once

#include <cstdint>

namespace heddle::detail {

/// The modes that govern `float` and `double`. On x86 they are in MXCSR.
struct FloatControl {
  using Word = uint32_t;
  static constexpr Word standard = 0x1f80, sticky_flags = 0x3f;

  /// This takes several nanoseconds on AMD's chips.
  static Word read() {
    Word word = 0;
    asm volatile("stmxcsr %0" : "=m"(word) : : "memory");
    return word & ~sticky_flags;
  }
  static void write(Word modes) { asm volatile("ldmxcsr %0" : : "m"(modes) : "memory"); }
};

/// The modes that govern `long double`, and that `fegetround` reads: the x87's control word.
struct LongDoubleControl {
  using Word = uint16_t;
  static constexpr Word standard = 0x37f;

  static Word read() {
    Word word = 0;
    asm volatile("fnstcw %0" : "=m"(word) : : "memory");
    return word;
  }
  /// The flags are cleared first, because the x87 traps on an old flag once it is unmasked.
  static void write(Word modes) { asm volatile("fnclex; fldcw %0" : : "m"(modes) : "memory"); }
};

} // namespace heddle::detail
