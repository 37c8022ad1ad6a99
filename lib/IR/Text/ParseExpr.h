// Reads the parts of a line: types, names and expressions.
#pragma once

#include "IR/Text/Scanner.h"
#include "Support/ScopedMap.h"

#include <functional>
#include <variant>

namespace heddle::ir {

class ExprParser {
public:
  struct Name {
    std::string text;
    std::string spelling; ///< With its suffix, so that it tells namesakes apart.
    Location location;
  };

  struct Symbol {
    std::variant<Expr, Memory> meaning;
    int line;
  };
  using Symbols = ScopedMap<std::string, Symbol>;

  explicit ExprParser(Scanner &in) : in_(in) {}

  Type type();
  Bits literal(DType);
  Op op();
  Expr expr() { return expr(1); }
  /// "[a, b]", or nothing at all.
  Exprs subscript();
  /// Calls `item` for each entry of a list that may break after its opening mark and its commas.
  void list(std::string_view open, std::string_view close, const std::function<void()> &item);

  Name name();
  /// Reads the name of a visible memory.
  Memory memory();
  Expr declare_variable(const Name &, Type);
  Memory declare_memory(const Name &, Type, int rank);
  /// Reads "A: f32[n, m]", and declares the memory.
  std::pair<Memory, Exprs> array();
  /// What is declared while the result lives is visible only so long.
  Symbols::Scope open_scope() { return Symbols::Scope(symbols_); }
  /// Reads "$x = ...".
  void define_abbreviation();

private:
  Expr expr(int depth);
  Expr operation(int depth);
  Expr typed_constant(Type);
  Expr leaf();
  void declare(const Name &, std::variant<Expr, Memory>);
  template <class Meaning> Meaning use(std::string_view complaint);

  Scanner &in_;
  Symbols symbols_;
  std::unordered_map<std::string_view, Expr> abbreviations_;
};

} // namespace heddle::ir
