// Heddle computes with IEEE 754's default modes, whatever the application has set: rounding to
// nearest, subnormals kept, and no traps. A guard sets them for its lifetime, and then puts back
// the thread's own. Writing a control register is slow, so it is written only if it differs. The
// sticky exception flags are not preserved.
#pragma once

#include "heddle/Support/Export.h"

#include <cstdint>

namespace heddle::detail {

/// MXCSR, which governs `float` and `double`.
struct SseModes {
  static constexpr uint32_t standard = 0x1f80, sticky_flags = 0x3f;

  static uint32_t read() {
    uint32_t word = 0;
    asm volatile("stmxcsr %0" : "=m"(word) : : "memory");
    return word & ~sticky_flags;
  }
  static void write(uint32_t modes) { asm volatile("ldmxcsr %0" : : "m"(modes) : "memory"); }
};

/// The x87's control word, which governs `long double`, and which `fegetround` reads.
struct X87Modes {
  static constexpr uint16_t standard = 0x37f;

  static uint16_t read() {
    uint16_t word = 0;
    asm volatile("fnstcw %0" : "=m"(word) : : "memory");
    return word;
  }
  /// The flags are cleared first, because the x87 traps on an old flag once it is unmasked.
  static void write(uint16_t modes) { asm volatile("fnclex; fldcw %0" : : "m"(modes) : "memory"); }
};

/// Covers both units. It also undoes what was changed meanwhile, so it is the guard to put around a
/// call to the application's code.
class HEDDLE_API DefaultFloats {
public:
  DefaultFloats();
  DefaultFloats(const DefaultFloats &) = delete;
  ~DefaultFloats();

private:
  uint32_t sse_;
  uint16_t x87_;
};

/// Generated code neither uses the x87 nor changes a mode, so it needs no guard if this holds. That
/// saves three of four reads, which take several nanoseconds each on AMD's chips.
inline bool has_default_sse_modes() { return SseModes::read() == SseModes::standard; }

/// For use under a guard, after each of many calls to the application's code. A change to the x87
/// alone cannot reach generated code, and is left for the guard to undo.
inline void return_to_default_modes() {
  if (has_default_sse_modes()) return;
  SseModes::write(SseModes::standard);
  X87Modes::write(X87Modes::standard);
}

} // namespace heddle::detail
