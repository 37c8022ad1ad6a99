// A function as the interpreter runs it: the same tree of statements, with registers in place of
// expressions and numbers in place of memories. It is immutable, so calls can share it.
#pragma once

#include "Interpreter/Computation.h"
#include "heddle/IR/Function.h"

namespace heddle::interpreter {

struct Operand {
  Register first = 0;
  uint32_t stride = 0; ///< 0 for a scalar, which serves all lanes.

  Bits read(const Bits *registers, uint32_t lane = 0) const {
    return registers[first + lane * stride];
  }
};

struct Step {
  ir::StmtKind kind;
  uint32_t site; ///< An index into Program::sites.
  /// What to compute first: each operation stands before the first step that needs it, in the
  /// outermost block that sees all its variables.
  std::vector<Computation> computations;
  /// The indices of an access, the extents of an Allocate, the condition of an If, the begin, end
  /// and step of a For, or the count of a Task.
  std::vector<Operand> operands;
  /// What a Store writes, or what a Load or a For binds. A Task binds two registers in a row.
  Operand value;

  uint32_t array = 0; ///< An index into Program::arrays.
  uint32_t lanes = 1; ///< How many elements an access touches.
  Operand mask;
  bool may_race = false; ///< True if the iterations of a loop around this access share the array.

  Loop loop = Loop::Serial;
  std::vector<uint32_t> reduction_cells;
  std::vector<Step> body, else_body;
};

struct Declaration {
  ir::Memory memory;
  Location location;
  int loop_depth; ///< How many loops stand around it.
};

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

  explicit Program(const Function &);

  std::vector<Bits> registers; ///< As a call finds them: the constants are in place.
  std::vector<Location> sites;
  std::vector<Declaration> arrays;

  std::vector<Input> inputs;         ///< The sizes and the scalars.
  std::vector<Computation> prologue; ///< Computes the tensors' extents from those.
  std::vector<Operand> derived_extents;
  std::vector<Tensor> tensors;
  std::vector<Step> body;
};

} // namespace heddle::interpreter
