// The statements that the public view leaves out, and the making of any statement.
#pragma once

#include "heddle/IR/Function.h"

#include <array>
#include <optional>

namespace heddle::ir {

using detail::ExprNode;
using detail::MemoryNode;
using detail::Reduction;
using detail::StmtKind;

template <class Node>
inline Stmt::Stmt(Node node, Location location)
    : header_(std::make_shared<const Held<Node>>(
          Held<Node>{{Node::stmt_kind, std::move(location)}, std::move(node)})) {}

/// Names a value, which keeps expressions shallow.
struct Let {
  static constexpr StmtKind stmt_kind = StmtKind::Let;
  Expr variable;
  Expr value;
};

/// Reads an element. Indices and mask are as for Store; where the mask is false, the result is 0.
/// For both, memory whose elements are vectors takes scalar indices and no mask.
struct Load {
  static constexpr StmtKind stmt_kind = StmtKind::Load;
  Expr variable;
  Memory memory;
  Exprs indices;
  Expr mask;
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

/// An array that a kernel takes from the host.
struct KernelArray {
  /// In elements, one a dimension. One that is absent is passed at run time.
  using Strides = std::vector<std::optional<int64_t>>;

  Memory memory;
  Strides strides;
  bool is_read_only = false;
  /// While a thread runs, it sees no other thread's write to the array.
  bool is_no_alias = false;
};

/// What a kernel reports through, in place of Require and print. The host provides all three
/// symbols, and reads the log after the launch. Support/DeviceLog.h has the layout of the words.
struct KernelLog {
  struct Site {
    Location location;
    std::string text; ///< A requirement's message, or a format.
  };

  Memory words;    ///< Of i64 and rank 1. Threads may race on it.
  Expr first_site; ///< The number in the log of `sites[0]`. The others follow it.
  Expr ticket;     ///< The number in the log of this launch.
  /// True if this kernel or an earlier one can fail, so the host must look before it reads a
  /// result.
  bool may_stop = false;
  std::vector<Site> sites;
};

/// Closes a launch. The body of a kernel uses nothing from outside but what is listed here, and the
/// function's tables. A parameter is the same Expr or Memory on both sides of the launch.
struct KernelSignature {
  std::array<int64_t, 6> bounds{}; ///< For each Axis, the greatest extent that it may have.
  Exprs scalars;                   ///< Variables. Thread extents that vary are among them.
  std::vector<KernelArray> arrays;
  /// The size of a block's shared memory, which the host evaluates. Set by place-shared.
  Expr shared_bytes;
  bool is_shared_dynamic = false; ///< If false, that size is a constant and is part of the kernel.
  /// In bytes, for each shared allocation of the body in order. Each is a constant or a scalar.
  Exprs shared_offsets;
  std::optional<KernelLog> log; ///< Set by lower-log.
};

/// Runs the body once for each thread of each block. Shared memory behaves as if a block's threads
/// ran each statement in lockstep. An axis that the author left out has extent 1.
struct Launch {
  static constexpr StmtKind stmt_kind = StmtKind::Launch;
  std::array<Expr, 6> variables; ///< An i64 for each Axis.
  std::array<Expr, 6> extents;   ///< Evaluated before the launch.
  Expr thread;                   ///< The thread's number in its block, with x counting fastest.
  Block body;
  std::optional<KernelSignature> kernel; ///< Set by outline-kernels.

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

/// Reads and updates an element in one step. Indices and mask are as for Store, and lanes act in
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
  /// True if it guards an access. Then it may stand anywhere, and the message and the values are
  /// those of `out_of_bounds_message`. In vector code, the first lane that fails is reported.
  bool is_bounds_check = false;
  /// True if a GPU's thread only logs the failure and goes on, to stop later with its block.
  bool is_deferred = false;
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
  std::vector<Reduction> reductions; ///< Further cells, as for a For.
};

/// Hands scalars to the world outside the kernel, once for each thread or iteration that gets here.
struct CallOut {
  static constexpr StmtKind stmt_kind = StmtKind::CallOut;
  Expr variable; ///< The result, if there is one.
  Exprs values;
  /// Which of the application's functions to call. Without one, it prints a line, or if it has a
  /// result, polls a GPU's stop flag.
  std::optional<size_t> function;
  std::string format; ///< That line, with a "{}" for each value.
};

/// Loads or stores several neighbouring elements along the last dimension, and means the same as
/// one access for each. It stands only in a kernel.
struct WideAccess {
  static constexpr StmtKind stmt_kind = StmtKind::WideAccess;
  Memory memory;
  Exprs indices;   ///< Of the first element.
  Exprs variables; ///< What a load binds. Empty for a store.
  Exprs values;    ///< What a store writes. Empty for a load.

  bool is_store() const { return !values.empty(); }
  size_t count() const { return variables.size() + values.size(); }
};

/// Ends the thread. It stands only in a kernel that has a log.
struct Exit {
  static constexpr StmtKind stmt_kind = StmtKind::Exit;
};

} // namespace heddle::ir
