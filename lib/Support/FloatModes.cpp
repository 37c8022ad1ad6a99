#include "Support/FloatModes.h"

namespace heddle::detail {

DefaultFloats::DefaultFloats()
    : floats_(FloatControl::read()), long_doubles_(LongDoubleControl::read()) {
  if (floats_ != FloatControl::standard) FloatControl::write(FloatControl::standard);
  if (long_doubles_ != LongDoubleControl::standard)
    LongDoubleControl::write(LongDoubleControl::standard);
}

DefaultFloats::~DefaultFloats() {
  if (FloatControl::read() != floats_) FloatControl::write(floats_);
  if (LongDoubleControl::read() != long_doubles_) LongDoubleControl::write(long_doubles_);
}

} // namespace heddle::detail
