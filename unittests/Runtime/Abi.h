// Compares our declaration of a driver's function with the vendor's.
#pragma once

#include <gtest/gtest.h>

namespace heddle {

/// A type as the calling convention sees it. Pointers and 64-bit integers travel alike, and so do
/// enums and integers of either sign.
template <class T> std::string abi_type() {
  if constexpr (std::is_pointer_v<T>)
    return "i64";
  else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
    return "i" + std::to_string(8 * sizeof(T));
  else
    return (std::is_floating_point_v<T> ? "f" : "struct") + std::to_string(8 * sizeof(T));
}

/// Also what a pointer leads to, unless that is opaque.
template <class T> std::string abi_parameter() {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
  if constexpr (std::is_pointer_v<T> && std::is_scalar_v<Pointee>)
    return abi_type<Pointee>() + "*";
  else
    return abi_type<T>();
}

template <class Function> struct Abi;
template <class Result, class... Parameters> struct Abi<Result (*)(Parameters...)> {
  static std::string text() {
    return (abi_parameter<Result>() + ... + (' ' + abi_parameter<Parameters>()));
  }
};

/// The vendors give some constants as pointers.
template <class T> intptr_t number(T constant) {
  if constexpr (std::is_pointer_v<T>)
    return reinterpret_cast<intptr_t>(constant);
  else
    return intptr_t(constant);
}

#define EXPECT_SAME_ABI(member, symbol)                                                            \
  EXPECT_EQ(Abi<decltype((member).address)>::text(), Abi<decltype(&(symbol))>::text()) << #symbol

/// The symbol that the header links a name to.
#define LINKED_NAME(name) QUOTED_NAME(name)
#define QUOTED_NAME(name) #name

} // namespace heddle
