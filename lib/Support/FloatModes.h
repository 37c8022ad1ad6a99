// Heddle computes with IEEE 754's default modes, whatever the application has set: rounding to
// nearest, subnormals kept, and no traps. A guard sets them for its lifetime, and then puts back
// the thread's own. Writing a control register is slow, so it is written only if it differs. The
// sticky exception flags are not preserved.
#pragma once

#include "Target/FloatControl.h"
#include "heddle/Support/Export.h"

namespace heddle::detail {

/// Covers `long double` too. It also undoes any change that was made during its lifetime, so it is
/// the guard to put around a call to the application's code.
class HEDDLE_API DefaultFloats {
public:
  DefaultFloats();
  DefaultFloats(const DefaultFloats &) = delete;
  ~DefaultFloats();

private:
  FloatControl::Word floats_;
  LongDoubleControl::Word long_doubles_;
};

/// Generated code neither uses `long double` nor changes a mode, so it needs no guard if this
/// holds. The test reads one control register, where a guard makes four reads.
inline bool has_default_modes() { return FloatControl::read() == FloatControl::standard; }

/// For use under a guard, after each of many calls to the application's code. A change to the modes
/// of `long double` alone cannot reach generated code, and is left for the guard to undo.
inline void return_to_default_modes() {
  if (has_default_modes()) return;
  FloatControl::write(FloatControl::standard);
  LongDoubleControl::write(LongDoubleControl::standard);
}

} // namespace heddle::detail
