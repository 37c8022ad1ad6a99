// The wording of what the interpreter finds. Each function throws an Error.
#pragma once

#include "Interpreter/Array.h"

namespace heddle::interpreter {

/// A step that went wrong, at the present moment of `timeline`.
struct Fault {
  const Program &program;
  const Timeline &timeline;
  const Step &step;
  const Array &array;
  std::vector<int64_t> operands; ///< The indices of an access, or the extents of an Allocate.
  uint32_t lane;
};

[[noreturn]] void report_out_of_bounds(const Fault &, size_t dimension);
[[noreturn]] void report_uninitialised(const Fault &);
[[noreturn]] void report_race(const Fault &, const Race &);
[[noreturn]] void report_failed_allocation(const Fault &);

} // namespace heddle::interpreter
