#pragma once

#include "heddle/IR/Stmt.h"

namespace heddle {

namespace ir {
struct Interface;
} // namespace ir

/// A finished kernel. It is immutable, cheap to copy, and may be shared between threads.
class Function {
public:
  /// Only Heddle makes functions, so this is not exported.
  Function(std::shared_ptr<const ir::Interface>, ir::Block body);

  const std::vector<ir::Stmt> &body() const { return *body_; }

  /// The name and the parameters. The type is private to Heddle.
  const std::shared_ptr<const ir::Interface> &interface() const { return interface_; }

private:
  std::shared_ptr<const ir::Interface> interface_;
  std::shared_ptr<const ir::Block> body_;
};

/// The text form, which `parse` reads back. Locations are not part of it.
HEDDLE_API std::string to_string(const Function &);

/// Builds exactly what the text says, and verifies it. An Error gives the line and the column.
HEDDLE_API Function parse(std::string_view text, std::string_view file_name = "<text>");

} // namespace heddle
