// The runtime blames its caller's line for an error, but this tool's lines mean nothing to a user.
#pragma once

#include <source_location>
#include <string_view>

namespace heddle::run {

inline constexpr std::source_location nowhere;

/// An Error's message, less what `nowhere` put before it.
inline std::string_view without_nowhere(std::string_view message) {
  constexpr std::string_view prefix = ":0: ";
  return message.substr(message.starts_with(prefix) ? prefix.size() : 0);
}

} // namespace heddle::run
