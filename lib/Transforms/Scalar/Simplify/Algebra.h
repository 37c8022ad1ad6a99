// Simplifying expressions, whatever statement they stand in.
#pragma once

#include "Analysis/Ranges.h"

#include <memory_resource>
#include <unordered_map>

namespace heddle::ir {

/// Numbers values: expressions that are written alike simplify to one node.
class Algebra {
public:
  Algebra(const Interface &, bool fast_math);

  /// It descends only as far as the nodes that it has given out before.
  Expr simplify(const Expr &);
  /// A simplified index in linear normal form. The terms that are known first are added first, so
  /// that what a loop or the lanes leave unchanged is one subexpression.
  Expr normalize_index(const Expr &);

  /// Learns the variables that a statement of the output binds.
  void declare(const Stmt &);
  Ranges &ranges() { return ranges_; }

  /// Simplified nodes are numbered from 0 as they are first met.
  int number_of(const Expr &simplified) const { return values_.at(simplified).number; }
  int next_number() const { return count_; }

private:
  struct Value {
    Expr simplest;
    int number;
    int last_variable; ///< The greatest number of a variable in it.
  };

  /// These look at one node, and know its operands by identity.
  struct Hash {
    size_t operator()(const Expr &) const;
  };
  struct Alike {
    bool operator()(const Expr &, const Expr &) const;
  };

  const Value &value_of(const Expr &);
  Value new_value(const Expr &);
  /// One rewrite at the root, or the operation itself.
  Expr step(const Expr &operation);

  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Expr, Value, Hash, Alike> values_{&arena_};
  Ranges ranges_;
  bool fast_math_;
  int count_ = 0;
  int open_rewrites_ = 0;
};

} // namespace heddle::ir
