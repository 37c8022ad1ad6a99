// How an OpenCL kernel takes its parameters. The back end and the driver both follow this, and
// saved artifacts depend on it. The arguments are, in order:
//
//   - for each parameter, its buffer if it is an address, and then its word as a `long`. The word
//     of an address is the offset in bytes;
//   - if the words are *packed*, a buffer that holds them all, in place of those `long`s;
//   - the dynamic shared memory, if the kernel has any;
//   - a buffer that holds the stop flag, if the kernel polls.
//
// The driver may cut a grid into several launches. A kernel never reads its global ID, so the
// global offset is free to give the index of a launch's first block.
#pragma once

#include <cstddef>

namespace heddle::detail::cl {

/// True if the arguments might take more than the 1,024 bytes that every device allows.
constexpr bool packs_words(size_t parameters, size_t addresses) {
  return parameters + addresses + 2 > 128;
}

/// The driver defines this macro if it has asked for correctly rounded `/` and `sqrt` of floats.
inline constexpr const char *exact_division_macro = "HEDDLE_EXACT_DIVISION";
/// It defines this one if Clang's own `fma` is exact, and is faster than the library's.
inline constexpr const char *clang_fma_macro = "HEDDLE_CLANG_FMA";
/// It defines this one if its compiler may move an access past a barrier or out of a branch.
inline constexpr const char *moved_accesses_macro = "HEDDLE_MOVED_ACCESSES";

} // namespace heddle::detail::cl
