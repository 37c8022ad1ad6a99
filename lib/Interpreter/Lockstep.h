// The control flow of a launch.
#pragma once

#include "Interpreter/Thread.h"

namespace heddle::interpreter {

/// Runs the blocks one after another. In each, all active threads take a step before any takes the
/// next. That also holds with `lockstep` off, which changes only what counts as a bug.
void run_launch(Thread &host, const Step &launch);

} // namespace heddle::interpreter
