// A function as the interpreter runs it: the same tree of statements, with registers in place of
// expressions and numbers in place of memories. It is immutable, so calls can share it.
#pragma once

#include "IR/Interface.h"
#include "Interpreter/Computation.h"
#include "Interpreter/Interpreter.h"

namespace heddle::interpreter {

struct Operand {
  Register first = 0;
  uint32_t stride = 0; ///< 0 for a scalar, which serves all lanes.

  Bits read(const Bits *registers, uint32_t lane = 0) const {
    return registers[first + lane * stride];
  }
};

/// What an access does to an element.
enum class Touch : uint8_t { Read, Write, AtomicRead, AtomicWrite };

struct Step {
  ir::StmtKind kind;
  uint32_t site; ///< An index into Program::sites.
  /// What to compute first: each operation stands before the first step that needs it, in the
  /// outermost block that sees all its variables.
  std::vector<Computation> computations;
  /// The indices of an access, the extents of an Allocate, the condition of an If, the begin, end
  /// and step of a For, the count of a Task, the extents of a Launch, a Barrier's vote, a
  /// shuffle's operand, the condition and values of a Require, or those of a CallOut.
  std::vector<Operand> operands;
  Operand value; ///< What a Store, an Atomic or a Warp is given.
  /// An Allocate's offset in shared memory, or the size of a Launch's.
  std::optional<Operand> shared_bytes;
  /// What the step binds. A Task binds two registers in a row, and a Launch seven.
  Register result = 0;
  std::vector<Register> captures; ///< The earlier registers that a Launch's body reads.
  Register register_end =
      0; ///< Of a Launch. Those that its threads write run from `result` up to this.
  std::shared_ptr<const ir::KernelSignature> kernel; ///< Of a Launch that is outlined.

  uint32_t array = 0; ///< An index into Program::arrays. That of a Launch is its log.
  bool has_narrow_indices = false;
  uint32_t lanes = 1; ///< How many elements an access touches, or a Require tests.
  Operand mask;
  bool may_race = false; ///< True if the iterations of a loop around this access share the array.
  Touch touch = Touch::Read;

  ir::AtomicOp atomic_op = ir::AtomicOp::Load;
  Operand expected;
  bool result_is_used = false; ///< Of an Atomic or a CallOut.

  ir::WarpOp warp_op = ir::WarpOp::Ballot;
  ir::Op combiner = ir::Op::Add; ///< Of an Atomic or a Warp.
  DType element = boolean;       ///< What a Warp works on, or a CallOut gives.

  std::string message; ///< Of a Require, or the format of a CallOut.
  bool is_bounds_check = false;
  std::optional<detail::HostFunction> function;
  std::vector<DType> types; ///< Of a CallOut's operands.

  Loop loop = Loop::Serial;
  std::vector<uint32_t> reduction_cells;
  std::vector<Step> body, else_body;

  const ir::KernelLog *log() const { return kernel && kernel->log ? &*kernel->log : nullptr; }
};

/// Who has a separate instance of an array.
enum class Owner { Host, Block, Thread };

struct Declaration {
  ir::Memory memory;
  Location location;
  Owner owner;
  int loop_depth; ///< How many loops stand around it.
};

inline uint64_t trip_count(int64_t begin, int64_t end, int64_t step) {
  if (step > 0 && begin < end) return (uint64_t(end) - uint64_t(begin) - 1) / uint64_t(step) + 1;
  if (step < 0 && begin > end) return (uint64_t(begin) - uint64_t(end) - 1) / -uint64_t(step) + 1;
  return 0;
}

struct Program {
  struct Input {
    uint32_t slot;
    Register to;
  };
  struct Tensor {
    uint32_t slot;
    uint32_t array;
    std::vector<Operand> extents;
  };

  Program(const Function &, const ir::InterpreterOptions &);

  ir::InterpreterOptions options;
  std::vector<Bits> registers; ///< As a call finds them: the constants are in place.
  std::vector<Location> sites;
  std::vector<Declaration> arrays;

  std::vector<Input> inputs;         ///< The sizes and the scalars.
  std::vector<Computation> prologue; ///< Computes the tensors' extents from those.
  std::vector<Operand> derived_extents;
  std::vector<Tensor> tensors;
  std::vector<std::pair<uint32_t, ir::Table>> tables; ///< Each with its array.
  std::vector<Step> body;
};

} // namespace heddle::interpreter
