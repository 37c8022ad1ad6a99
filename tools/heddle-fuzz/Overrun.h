// The report of an access out of bounds, taken apart.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace heddle::fuzz {

/// Whether an Error's text tells of an access out of bounds, in a call or in `compile`.
bool is_about_bounds(std::string_view message);

struct Overrun {
  std::string report;
  std::string location, buffer;

  /// Nothing if the message is about something else. Throws an Error if it is worded otherwise than
  /// `check` words it, or if its index is inside its shape.
  static std::optional<Overrun> parse(std::string_view message);

  /// True if the interpreter met the access itself, and false if a check in the code caught it.
  bool is_unchecked() const;
  /// Of an unchecked one: whether it happened in an independent loop or a launch.
  bool is_unordered() const;
};

} // namespace heddle::fuzz
