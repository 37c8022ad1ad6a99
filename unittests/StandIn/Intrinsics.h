// Host functions that play the GPUs' intrinsics.
#pragma once

#include <string_view>

namespace stand_in {

struct Intrinsic {
  std::string_view name; ///< After "llvm.", or the text of some inline assembly.
  /// It takes the intrinsic's operands. Of a boolean, only the lowest bit is defined.
  void *function;
  bool yields = false;
};

/// Null if there is none.
const Intrinsic *find_intrinsic(std::string_view name);

/// The part of that which only computes.
const Intrinsic *find_math_intrinsic(std::string_view name);

template <class Function> Intrinsic plain(std::string_view name, Function *function) {
  return {name, reinterpret_cast<void *>(function)};
}

} // namespace stand_in
