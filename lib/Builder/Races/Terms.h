// Symbolic values in a normal form, so that values which must be equal compare equal.
//
// Sums of i32s and i64s are taken not to overflow, and are collected as linear forms. Any other
// operation is folded if its operands are constants, and is otherwise hash-consed.
#pragma once

#include "IR/Evaluate.h"
#include "Support/Scalars.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace heddle::races {

struct Node;

/// What a symbolic value depends on.
struct Uses {
  uint64_t counters = 0; ///< A bit for each depth of loop.
  uint64_t sizes = 0;    ///< A bit for each of the outline's sizes.
  bool scalars = false;
  bool inputs = false;
  bool unknowns = false; ///< Values that the kernel computes, but the analysis cannot.

  /// Positions past the last bit share it.
  static uint64_t bit(size_t position) { return uint64_t(1) << std::min<size_t>(position, 63); }
  bool counter_at(size_t depth) const { return (counters & bit(depth)) != 0; }
  bool counters_from(size_t depth) const { return counters >= bit(depth); }
  bool only_sizes() const { return counters == 0 && !scalars && !inputs && !unknowns; }
  Uses &operator|=(const Uses &);
};

/// `base + offset`. With no base it is a constant, of any type.
struct Term {
  const Node *base = nullptr;
  Bits offset = 0;

  static Term constant(Bits bits) { return {nullptr, bits}; }
  bool is_constant() const { return base == nullptr; }
  bool is(Bits bits) const { return *this == constant(bits); }
  Uses uses() const;
  /// `*this - other`, if that is a constant.
  std::optional<int64_t> minus(const Term &other) const;

  auto operator<=>(const Term &) const = default;
};

struct Node {
  enum class Kind { Symbol, Sum, Operation };

  Kind kind;
  Uses uses;
  /// Those of a Sum each hold a node that is no Sum, with its coefficient in place of the offset.
  std::vector<Term> operands = {};
  ir::Op op = {};
  ir::OpTypes types = {};
  /// The values that a caller can give a Symbol, if its type has others too.
  std::optional<std::pair<int64_t, int64_t>> range = {};
  size_t id = 0; ///< Greater than those of its operands.
};

/// The multiples of nodes that make up the term's base, as a Sum holds them.
std::vector<Term> summands(const Term &);

/// Makes terms, and owns their nodes.
class Terms {
public:
  Term apply(ir::Op, ir::OpTypes, std::span<const Term> operands);
  /// An uninterpreted function, which `name` identifies, applied to `arguments`.
  Term symbol(const void *name, std::vector<Term> arguments, DType, Uses,
              std::optional<std::pair<int64_t, int64_t>> range = {});
  /// A value that equals no other, and may depend on anything.
  Term fresh(DType);

private:
  std::optional<Term> simplify(ir::Op, ir::OpTypes, std::span<const Term> operands);
  /// `a + factor * b`.
  Term add_multiple(const Term &a, Bits factor, const Term &b);
  const Node *intern(const void *name, Node);

  std::deque<Node> nodes_;
  std::map<std::vector<uint64_t>, const Node *> interned_;
};

} // namespace heddle::races
