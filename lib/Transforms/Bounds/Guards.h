// The bounds checks that a test before their loop can make needless.
#pragma once

#include "IR/Nodes.h"

#include <unordered_set>

namespace heddle::ir {

/// The guarded checks in a statement whose conditions are known before it.
class InvariantGuards {
public:
  /// The statement must outlive this.
  explicit InvariantGuards(const Stmt &nest);

  size_t count() const { return checks_.size(); }
  /// If all of these hold, none of the checks can fail.
  const Exprs &conditions() const { return conditions_; }
  /// The statement for when they all hold, and that for when some does not. Both bind the
  /// original's variables.
  Stmt without_checks() const;
  Stmt with_checks() const;

private:
  const Stmt &nest_;
  std::unordered_set<const Stmt *> checks_;
  Exprs conditions_;
};

} // namespace heddle::ir
