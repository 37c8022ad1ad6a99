// A read-only view of statements. There are more kinds than it shows; the text form has them all.
// What a statement binds or allocates is visible to the end of its block.
#pragma once

#include "heddle/IR/Expr.h"
#include "heddle/Support/Error.h"

namespace heddle {

/// How a loop's iterations may run. Parallel and Vectorize are the author's promise that no
/// iteration touches what another writes.
enum class Loop : unsigned { Serial = 0, Parallel = 1, Vectorize = 2, Unroll = 4 };

constexpr Loop operator|(Loop a, Loop b) { return Loop(unsigned(a) | unsigned(b)); }

/// Where an allocation lives.
enum class Scope {
  Global,    ///< On the heap; its size may be known only at run time.
  Shared,    ///< Of constant size, and seen by the threads of one block.
  SharedDyn, ///< The same, but of a size that is known only before the launch.
  Local,     ///< Of constant size, and private to the thread or iteration that makes it.
  Fragment,  ///< Means what Shared means, but is kept in the threads' registers where it can be.
};

/// The dimensions of a launch: a grid of blocks, each a box of threads.
enum class Axis { BlockX, BlockY, BlockZ, ThreadX, ThreadY, ThreadZ };

namespace detail {

enum class StmtKind : uint8_t {
#define HEDDLE_STMT(Node) Node,
#include "heddle/IR/Stmts.def"
};

struct MemoryNode {
  std::string name;
  ir::Type type;
  int rank;
};

} // namespace detail

namespace ir {

/// A handle to the identity of an array. Its extents stand where it is declared. A `Var` is a
/// Local one of rank 0, called a cell.
class Memory {
public:
  Memory() = default;
  explicit Memory(std::shared_ptr<const detail::MemoryNode> node) : node_(std::move(node)) {}

  const std::string &name() const { return node_->name; }
  Type type() const { return node_->type; } ///< Of one element.
  int rank() const { return node_->rank; }

  const detail::MemoryNode *get() const { return node_.get(); }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Memory &) const = default;

private:
  std::shared_ptr<const detail::MemoryNode> node_;
};

/// A handle to an immutable statement. Two handles are equal if they hold the same node.
class Stmt {
public:
  /// Only Heddle makes statements, so only it has the definition.
  template <class Node> inline Stmt(Node, Location);

  detail::StmtKind kind() const { return header_->kind; }
  const Location &location() const { return header_->location; }

  /// The node, or null if it is of another kind.
  template <class Node> const Node *as() const {
    return kind() == Node::stmt_kind ? &get<Node>() : nullptr;
  }
  /// The node. It is an Error if that is of another kind.
  template <class Node> const Node &get() const {
    if (kind() != Node::stmt_kind) refuse_kind();
    return static_cast<const Held<Node> &>(*header_).node;
  }

  bool operator==(const Stmt &) const = default;

private:
  struct Header {
    detail::StmtKind kind;
    Location location;
  };
  template <class Node> struct Held : Header {
    Node node;
  };

  [[noreturn, gnu::cold, gnu::noinline]] void refuse_kind() const {
    throw Error(location(), "Stmt::get was asked for another kind of node than this statement's");
  }

  std::shared_ptr<const Header> header_;
};

using Block = std::vector<Stmt>;

/// Writes an element. There is one i64 index a dimension.
///
/// In vector code each lane writes an element, in rising order, and a scalar index serves all
/// lanes. The optional mask has the value's lanes; where it is false, no memory is touched.
struct Store {
  static constexpr detail::StmtKind stmt_kind = detail::StmtKind::Store;
  Memory memory;
  Exprs indices;
  Expr value;
  Expr mask;
};

/// Makes dense, uninitialised memory, anew each time it runs. Shared memory stands directly in a
/// launch's body, and is made once a block.
struct Allocate {
  static constexpr detail::StmtKind stmt_kind = detail::StmtKind::Allocate;
  Memory memory;
  Scope scope;
  Exprs extents;
};

/// A hint that a box of elements will be read soon. It may lie out of bounds. In vector code the
/// origin may have lanes.
struct Prefetch {
  static constexpr detail::StmtKind stmt_kind = detail::StmtKind::Prefetch;
  Memory memory;
  Exprs origin;
  Exprs shape;
};

struct If {
  static constexpr detail::StmtKind stmt_kind = detail::StmtKind::If;
  Expr condition;
  Block then_body;
  Block else_body;
};

} // namespace ir

namespace detail {
/// A cell from outside a loop that the body only ever combines a term into, with `op`: Add, Mul,
/// Min, Max, And or Or. Lanes and threads may each keep a part, and join them when the loop ends.
struct Reduction {
  ir::Op op;
  ir::Memory cell;
};
} // namespace detail

namespace ir {

/// Counts from `begin` towards `end`, which it never reaches or passes. A step of 0 runs nothing.
struct For {
  static constexpr detail::StmtKind stmt_kind = detail::StmtKind::For;
  Expr variable;
  Expr begin;
  Expr end;
  Expr step;
  Loop kind;
  std::vector<detail::Reduction> reductions;
  Block body;
};

/// Repeats until it breaks. The author's condition is an `if` and a break at the top of the body.
struct While {
  static constexpr detail::StmtKind stmt_kind = detail::StmtKind::While;
  Block body;
};

} // namespace ir
} // namespace heddle

template <> struct std::hash<heddle::ir::Memory> {
  size_t operator()(const heddle::ir::Memory &memory) const noexcept {
    return std::hash<const void *>()(memory.get());
  }
};
