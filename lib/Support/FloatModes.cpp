#include "Support/FloatModes.h"

namespace heddle::detail {

DefaultFloats::DefaultFloats() : sse_(SseModes::read()), x87_(X87Modes::read()) {
  if (sse_ != SseModes::standard) SseModes::write(SseModes::standard);
  if (x87_ != X87Modes::standard) X87Modes::write(X87Modes::standard);
}

DefaultFloats::~DefaultFloats() {
  if (SseModes::read() != sse_) SseModes::write(sse_);
  if (X87Modes::read() != x87_) X87Modes::write(x87_);
}

} // namespace heddle::detail
