// Runs text on the interpreter with no pass in between.
#pragma once

#include "Errors.h"
#include "Interpreter/Interpreter.h"

#include <vector>

namespace heddle {

using Slots = std::vector<uint64_t>;
using Ints = std::vector<int64_t>;

inline uint64_t address(const void *data) { return reinterpret_cast<uintptr_t>(data); }

/// `lines` is what stands between the function's braces. It starts on line 2 of the file "k".
inline std::shared_ptr<detail::Executable> interpret(const std::string &lines) {
  return ir::make_interpreter(parse("heddle 1\nfunction f {" + lines + "\n}", "k"));
}

/// What `lines` leaves in `out`, an i64 output of `count` zeros, which it must not declare.
inline Ints output_of(size_t count, const std::string &lines) {
  Ints out(count);
  Slots slots = {address(out.data()), 1};
  interpret("output out: i64[" + std::to_string(count) + "]\n" + lines)->run(slots.data());
  return out;
}

} // namespace heddle
