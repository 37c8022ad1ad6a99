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
inline std::shared_ptr<detail::Executable> interpret(const std::string &lines,
                                                     const ir::InterpreterOptions &options = {}) {
  return ir::make_interpreter(parse("heddle 1\nfunction f {" + lines + "\n}", "k"), options);
}

/// What `lines` leaves in `out`, an i64 output of `count` zeros, which it must not declare.
inline Ints output_of(size_t count, const std::string &lines,
                      const ir::InterpreterOptions &options = {}) {
  Ints out(count);
  Slots slots = {address(out.data()), 1};
  interpret("output out: i64[" + std::to_string(count) + "]\n" + lines, options)->run(slots.data());
  return out;
}

/// The first line of what is reported. `lines` sees an i64 `out` of 8 zeros.
inline std::string headline(const std::string &lines, const ir::InterpreterOptions &options = {}) {
  std::string report = error_of([&] { output_of(8, lines, options); });
  size_t begin = report.find("error: ");
  return begin == std::string::npos ? report
                                    : report.substr(begin + 7, report.find('\n') - begin - 7);
}

} // namespace heddle
