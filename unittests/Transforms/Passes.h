#pragma once

#include "Interpreter/Run.h"
#include "Transforms/PassRunner.h"

namespace heddle::ir {

/// Each pass's output is verified.
inline Function after(std::string_view passes, const Function &function) {
  PassContext context;
  return run_pipeline(function, parse_pipeline(passes), context);
}

/// A function of an output `out` of `count` i64s, and whatever `lines` declares.
inline Function with_output(size_t count, const std::string &lines) {
  return parse(concat("heddle 1\nfunction f { output out: i64[", count, "]\n", lines, "\n}"));
}

/// What the interpreter leaves in `out`, which starts as `initial`.
inline Ints interpreted(const Function &function, Ints initial) {
  Slots slots = {address(initial.data()), 1};
  make_interpreter(function)->run(slots.data());
  return initial;
}

} // namespace heddle::ir
