// The host's side of a kernel's log. A GPU's runtime reads the log when the call ends; the
// interpreter reads it after each launch.
#pragma once

#include "Interpreter/Array.h"

namespace heddle::interpreter {

/// The value of each kernel's `first_site` and `ticket`. In the log, 0 stands for none.
inline constexpr int64_t first_log_number = 1;

void clear_log(Array &words);
/// Prints the lines that a launch wrote, and throws its failure if it had one.
void report_log(const Array &words, const ir::KernelLog &);

} // namespace heddle::interpreter
