// What the command lines of heddle-opt and heddle-run have in common. A mistake is an Error.
#pragma once

#include "heddle/Compiler/Compile.h"

#include <optional>

namespace heddle::tools {

/// The arguments that are yet to be read. Each function takes the first, if it is of its kind.
class CommandLine {
public:
  explicit CommandLine(std::span<const char *const> rest) : rest_(rest) {}

  bool empty() const { return rest_.empty(); }

  bool flag(std::string_view name);
  /// "--name=value" or "--name value".
  std::optional<std::string_view> value(std::string_view name);
  /// Any option that sets a member of `options`.
  bool compile_option(CompileOptions &options);
  /// Try it last: to it, every option is unknown.
  std::string_view operand();

private:
  std::string_view take();

  std::span<const char *const> rest_;
};

} // namespace heddle::tools
