// What a run does beside writing its outputs.
#pragma once

#include "Overrun.h"
#include "Support/Lines.h"
#include "Support/Scalars.h"
#include "heddle/IR/Function.h"

#include <functional>

namespace heddle::fuzz {

/// The message of every generated requirement, since any of them may be the first to fail.
inline constexpr const char *requirement = "a generated requirement has failed";

/// The only host function that a case may call. It prints its value, and gives it back.
template <Scalar T> T echo(void *, T value) {
  const uint64_t words[] = {uint64_t(dtype_of<T>), to_bits(value)};
  detail::write_lines(detail::printed_line("echo {}", words));
  return value;
}

/// For a function that was read from text: each call_host gets the `echo` of its type.
Function with_echoes(const Function &);
/// The same work for a GPU, with a print for each call_host.
Function without_host_calls(const Function &);

struct Transcript {
  bool has_failed = false;        ///< A requirement. Then how much else was done is left open.
  std::optional<Overrun> overrun; ///< The same holds after this.
  std::vector<std::string> lines; ///< Sorted, since their order is open too.

  /// It lets any other Error through.
  static Transcript of(const std::function<void()> &run, bool may_print);
};

} // namespace heddle::fuzz
