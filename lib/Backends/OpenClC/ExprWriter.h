#pragma once

#include "Analysis/Ranges.h"
#include "Backends/OpenClC/Helpers.h"
#include "Support/ScopedMap.h"

namespace heddle::codegen::clc {

/// Writes one kernel's expressions. A node that is shared or long is first declared as a constant,
/// on a line of its own. Where ranges show that C's operator has Heddle's meaning, that is used.
class ExprWriter {
public:
  /// What is declared while this lives is forgotten afterwards.
  struct Scope {
    explicit Scope(ExprWriter &writer) : scope(writer.known_) {}
    ScopedMap<ir::Expr, Code>::Scope scope;
  };

  ExprWriter(Lines &lines, Names &names, Helpers &helpers, ir::Ranges &ranges)
      : lines_(lines), names_(names), helpers_(helpers), ranges_(ranges) {}

  /// Notes one use. All uses of an expression must be noted before it is written.
  void count(const ir::Expr &);

  Code code(const ir::Expr &);
  /// A literal or a name, which costs nothing to repeat.
  Code atom(const ir::Expr &);

  /// Declares a constant that stands for `e` from here on.
  Code declare(const ir::Expr &e, const Code &value);
  void bind(const ir::Expr &e, const Code &atom) { known_.set(e, atom); }

private:
  Code compute(const ir::Expr &);
  bool means_the_same_in_c(const ir::Expr &);
  Code bounded(const ir::Expr &extreme, size_t constant_side);

  Lines &lines_;
  Names &names_;
  Helpers &helpers_;
  ir::Ranges &ranges_;
  std::unordered_map<ir::Expr, int> uses_;
  ScopedMap<ir::Expr, Code> known_;
};

} // namespace heddle::codegen::clc
