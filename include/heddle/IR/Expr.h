// Expressions: pure, total, immutable, and shared as a DAG.
#pragma once

#include "heddle/Support/DType.h"

#include <memory>
#include <vector>

namespace heddle::ir {

/// An element type and a number of SIMD lanes. Only passes make types of more than one lane.
struct Type {
  DType element;
  int lanes;

  constexpr Type(DType element = boolean, int lanes = 1) : element(element), lanes(lanes) {}
  constexpr bool is_vector() const { return lanes > 1; }
  bool operator==(const Type &) const = default;
};

enum class Op : uint32_t {
#define HEDDLE_OP(id, ...) id,
#include "heddle/IR/Ops.def"
};

enum class ExprKind : uint8_t { Constant, Variable, Operation };

class Expr;

} // namespace heddle::ir

namespace heddle::detail {
struct ExprNode {
  ir::ExprKind kind;
  ir::Op op;
  ir::Type type;
  int depth;
  uint64_t bits;
  std::string name;
  std::vector<ir::Expr> operands;
};
} // namespace heddle::detail

namespace heddle::ir {

/// A handle to an expression, or to none. Two handles are equal if they hold the same node.
class Expr {
public:
  Expr() = default;
  explicit Expr(std::shared_ptr<const detail::ExprNode> node) : node_(std::move(node)) {}

  ExprKind kind() const { return node_->kind; }
  Type type() const { return node_->type; }
  DType dtype() const { return node_->type.element; }
  int lanes() const { return node_->type.lanes; }
  /// The longest chain of operations below and including this one.
  int depth() const { return node_->depth; }

  /// A constant is a scalar: an integer extended to 64 bits by its sign, or a float's encoding.
  uint64_t bits() const { return node_->bits; }
  /// A variable's name serves only for printing.
  const std::string &name() const { return node_->name; }

  Op op() const { return node_->op; }
  bool is(Op op) const { return kind() == ExprKind::Operation && node_->op == op; }
  const std::vector<Expr> &operands() const { return node_->operands; }
  const Expr &operator[](size_t index) const { return node_->operands[index]; }

  const detail::ExprNode *get() const { return node_.get(); }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Expr &) const = default;

private:
  std::shared_ptr<const detail::ExprNode> node_;
};

using Exprs = std::vector<Expr>;

} // namespace heddle::ir

template <> struct std::hash<heddle::ir::Expr> {
  size_t operator()(const heddle::ir::Expr &expr) const noexcept {
    return std::hash<const void *>()(expr.get());
  }
};
