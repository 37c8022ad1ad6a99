#pragma once

#include "heddle/Support/DType.h"

#include <cstring>
#include <utility>

namespace heddle::detail {

/// A function of the application's that a kernel calls, without its C++ type.
struct HostFunction {
  /// Each argument, and the result, is the low bytes of a word.
  uint64_t (*invoke)(const HostFunction &, const uint64_t *arguments) = nullptr;
  void (*address)() = nullptr;
  void *context = nullptr;
};

template <Scalar T> T from_word(uint64_t word) {
  T value{};
  std::memcpy(static_cast<void *>(&value), &word, sizeof value);
  return value;
}

template <class Result, class... Args>
uint64_t invoke_host(const HostFunction &function, const uint64_t *arguments) {
  auto call = [&]<size_t... position>(std::index_sequence<position...>) {
    return reinterpret_cast<Result (*)(void *, Args...)>(function.address)(
        function.context, from_word<Args>(arguments[position])...);
  };
  uint64_t word = 0;
  if constexpr (std::is_void_v<Result>) {
    call(std::index_sequence_for<Args...>());
  } else {
    Result result = call(std::index_sequence_for<Args...>());
    std::memcpy(&word, &result, sizeof result);
  }
  return word;
}

} // namespace heddle::detail
