// Statements: structured control flow, and everything that touches memory. What a statement binds
// or allocates is visible to the end of its block.
#pragma once

#include "heddle/IR/Expr.h"
#include "heddle/Support/Location.h"

#include <array>
#include <optional>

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

namespace ir {

/// A handle to the identity of an array. Its extents stand where it is declared. A `Var` is a
/// Local one of rank 0, called a cell.
class Memory {
public:
  struct Node {
    std::string name;
    Type type;
    int rank;
  };

  Memory() = default;
  explicit Memory(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  const std::string &name() const { return node_->name; }
  Type type() const { return node_->type; } ///< Of one element.
  int rank() const { return node_->rank; }

  const Node *get() const { return node_.get(); }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Memory &) const = default;

private:
  std::shared_ptr<const Node> node_;
};

enum class StmtKind : uint8_t {
  Let,
  Load,
  Store,
  Allocate,
  Prefetch,
  If,
  For,
  While,
  Break,
  Continue,
  Scoped,
  Task,
  Launch,
  Barrier,
  Atomic,
  Warp,
  Require,
  ForEach,
  Accumulate,
  CallOut,
};

/// A handle to an immutable statement. Two handles are equal if they hold the same node.
class Stmt {
public:
  template <class Node>
  Stmt(Node node, Location location)
      : header_(std::make_shared<const Held<Node>>(
            Held<Node>{{Node::stmt_kind, std::move(location)}, std::move(node)})) {}

  StmtKind kind() const { return header_->kind; }
  const Location &location() const { return header_->location; }

  /// The node, or null if it is of another kind.
  template <class Node> const Node *as() const {
    return kind() == Node::stmt_kind ? &get<Node>() : nullptr;
  }
  /// The node, which must be of this kind.
  template <class Node> const Node &get() const {
    return static_cast<const Held<Node> &>(*header_).node;
  }

  bool operator==(const Stmt &) const = default;

private:
  struct Header {
    StmtKind kind;
    Location location;
  };
  template <class Node> struct Held : Header {
    Node node;
  };
  std::shared_ptr<const Header> header_;
};

using Block = std::vector<Stmt>;

/// Names a value, which keeps expressions shallow.
struct Let {
  static constexpr StmtKind stmt_kind = StmtKind::Let;
  Expr variable;
  Expr value;
};

/// Reads an element. There is one i64 index a dimension.
///
/// In vector code each lane reads an element, and a scalar index serves all lanes. The optional
/// mask has the variable's lanes; where it is false, no memory is touched and the result is 0.
/// Memory whose elements are vectors takes scalar indices and no mask.
struct Load {
  static constexpr StmtKind stmt_kind = StmtKind::Load;
  Expr variable;
  Memory memory;
  Exprs indices;
  Expr mask;
};

/// Writes an element. Indices and mask are as for Load, and lanes write in rising order.
struct Store {
  static constexpr StmtKind stmt_kind = StmtKind::Store;
  Memory memory;
  Exprs indices;
  Expr value;
  Expr mask;
};

/// Makes dense, uninitialised memory, anew each time it runs. Shared memory stands directly in a
/// launch's body, and is made once a block.
struct Allocate {
  static constexpr StmtKind stmt_kind = StmtKind::Allocate;
  Memory memory;
  Scope scope;
  Exprs extents;
};

/// A hint that a box of elements will be read soon. It may lie out of bounds. In vector code the
/// origin may have lanes.
struct Prefetch {
  static constexpr StmtKind stmt_kind = StmtKind::Prefetch;
  Memory memory;
  Exprs origin;
  Exprs shape;
};

struct If {
  static constexpr StmtKind stmt_kind = StmtKind::If;
  Expr condition;
  Block then_body;
  Block else_body;
};

/// A cell from outside a loop that the body only ever combines a term into, with `op`: Add, Mul,
/// Min, Max, And or Or. Lanes and threads may each keep a part, and join them when the loop ends.
struct Reduction {
  Op op;
  Memory cell;
};

/// Counts from `begin` towards `end`, which it never reaches or passes. A step of 0 runs nothing.
struct For {
  static constexpr StmtKind stmt_kind = StmtKind::For;
  Expr variable;
  Expr begin;
  Expr end;
  Expr step;
  Loop kind;
  std::vector<Reduction> reductions;
  Block body;
};

/// Repeats until a Break. The author's condition is an `if` and a Break at the top of the body.
struct While {
  static constexpr StmtKind stmt_kind = StmtKind::While;
  Block body;
};

/// Leaves the innermost For or While.
struct Break {
  static constexpr StmtKind stmt_kind = StmtKind::Break;
};

/// Ends this iteration of the innermost For or While.
struct Continue {
  static constexpr StmtKind stmt_kind = StmtKind::Continue;
};

/// Bounds the life of what its body allocates.
struct Scoped {
  static constexpr StmtKind stmt_kind = StmtKind::Scoped;
  Block body;
};

/// An outlined parallel loop. The body runs once for each of some non-empty ranges [first, last)
/// that partition [0, count), on any threads. A range of at most `grain` is not worth splitting.
struct Task {
  static constexpr StmtKind stmt_kind = StmtKind::Task;
  Expr first;
  Expr last;
  Expr count;
  Expr grain;
  Block body;
};

/// Runs the body once for each thread of each block. Shared memory behaves as if a block's threads
/// ran each statement in lockstep. An axis that the author left out has extent 1.
struct Launch {
  static constexpr StmtKind stmt_kind = StmtKind::Launch;
  std::array<Expr, 6> variables; ///< An i64 for each Axis.
  std::array<Expr, 6> extents;   ///< Evaluated before the launch.
  Expr thread;                   ///< The thread's number in its block, with x counting fastest.
  Block body;

  const Expr &variable(Axis axis) const { return variables[size_t(axis)]; }
  const Expr &extent(Axis axis) const { return extents[size_t(axis)]; }
};

/// Lowering leaves the last two around a tile operation. Each orders all memory, as any barrier
/// does, but storage-sync drops it if that changes nothing. From a BeginTile to the next of the
/// two, no thread touches what another writes.
enum class BarrierKind { Plain, BeginTile, EndTile };

/// Waits for the block's other threads. Only passes add a vote: then the boolean `variable` tells
/// every thread whether `vote` was true in any.
struct Barrier {
  static constexpr StmtKind stmt_kind = StmtKind::Barrier;
  Expr variable;
  Expr vote;
  BarrierKind kind = BarrierKind::Plain;
};

enum class AtomicOp { Load, Exchange, CompareExchange, Add, Min, Max, And, Or, Xor };

/// Reads and updates an element in one step. Indices and mask are as for Load, and lanes act in
/// rising order. The memory is neither a cell nor one of vectors.
struct Atomic {
  static constexpr StmtKind stmt_kind = StmtKind::Atomic;
  AtomicOp op;
  Expr variable; ///< The old value. It may be absent, unless the op is Load.
  Memory memory;
  Exprs indices;
  Expr value;    ///< Absent for Load.
  Expr expected; ///< Only for CompareExchange, which compares bits.
  Expr mask;
};

enum class WarpOp { Ballot, Shuffle, ShuffleUp, ShuffleDown, ShuffleXor, Reduce };

/// Passes scalars between the threads of a warp that reach it together. One whose optional mask is
/// false takes no part, and gets 0. A ballot takes a boolean and gives a u64.
///
/// The four shuffles read the lane `operand`, `lane - operand`, `lane + operand` or
/// `lane ^ operand`. If that lane does not exist or takes no part, a thread gets its own value.
struct Warp {
  static constexpr StmtKind stmt_kind = StmtKind::Warp;
  WarpOp op;
  Expr variable;
  Expr value;
  Expr operand; ///< An i64, only for a shuffle.
  Op combiner;  ///< Only for Reduce: one that a Reduction may name.
  Expr mask;
};

/// Fails the call, at this statement's location, unless the condition holds. Only passes add i64
/// values, one for each "{}" in the message, and only in code that runs serially.
struct Require {
  static constexpr StmtKind stmt_kind = StmtKind::Require;
  Expr condition;
  std::string message;
  Exprs values;
};

/// A tile operation. The threads of a block reach it together, and between them run the body once
/// for each place in a box, as if a barrier stood on each side. The iterations make Parallel's
/// promise, and use nothing that differs between threads.
struct ForEach {
  static constexpr StmtKind stmt_kind = StmtKind::ForEach;
  Exprs variables; ///< An i64 for each extent, which counts from 0.
  Exprs extents;
  Block body;
};

/// A Parallel or Vectorize loop that reduces with the author's own combiner. The `totals` start as
/// its identity. The body stores to each of the `terms`, and `combine` then reads both and stores
/// the totals, and does nothing else. Lanes and threads may each keep a part, and join them with it
/// too.
struct Accumulate {
  static constexpr StmtKind stmt_kind = StmtKind::Accumulate;
  Expr variable;
  Expr begin;
  Expr end;
  Loop kind;
  std::vector<Memory> totals; ///< Cells from outside.
  std::vector<Memory> terms;  ///< As many, of the same types. They hold nothing afterwards.
  Block body;
  Block combine;
};

/// Hands scalars to the world outside the kernel, once for each thread or iteration that gets here.
struct CallOut {
  static constexpr StmtKind stmt_kind = StmtKind::CallOut;
  Expr variable; ///< The result, if there is one.
  Exprs values;
  /// Which of the application's functions to call. Without one, it prints a line.
  std::optional<size_t> function;
  std::string format; ///< That line, with a "{}" for each value.
};

} // namespace ir
} // namespace heddle

template <> struct std::hash<heddle::ir::Memory> {
  size_t operator()(const heddle::ir::Memory &memory) const noexcept {
    return std::hash<const void *>()(memory.get());
  }
};
