#pragma once

#include "heddle/IR/Stmt.h"

namespace heddle {

namespace ir {
struct Interface;
} // namespace ir

/// A finished kernel. It is immutable, cheap to copy, and may be shared between threads.
class Function {
public:
  Function(std::shared_ptr<const ir::Interface> interface, ir::Block body)
      : interface_(std::move(interface)),
        body_(std::make_shared<const ir::Block>(std::move(body))) {}

  const std::vector<ir::Stmt> &body() const { return *body_; }

  /// The name and the parameters. The type is private to Heddle.
  const std::shared_ptr<const ir::Interface> &interface() const { return interface_; }

private:
  std::shared_ptr<const ir::Interface> interface_;
  std::shared_ptr<const ir::Block> body_;
};

} // namespace heddle
