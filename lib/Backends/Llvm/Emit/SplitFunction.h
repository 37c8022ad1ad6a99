// Many of LLVM's passes take time that grows with the square of a function's length, and a long
// function may need any amount of stack. So such a function is cut into pieces of bounded length.
//
// Each piece is a function that takes the address of one frame, and gives the number of the piece
// that comes next. A value or a stack slot that several pieces use lives in that frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace llvm {
class Function;
class IRBuilderBase;
class Value;
} // namespace llvm

namespace heddle::codegen {

/// A length counts instructions, and `block` more for each basic block.
struct PieceLimits {
  size_t block;
  size_t whole_function; ///< A function of up to this length need not be cut.
  size_t whole_loop;     ///< Nor need a loop of up to this.
  size_t piece;
};

bool is_too_long(const llvm::Function &, const PieceLimits &);

class Pieces {
public:
  /// Moves the function's body into pieces, and leaves it empty. Its result, if it has one, must be
  /// an i32 that is not negative.
  Pieces(llvm::Function &, const PieceLimits &);

  static constexpr int frame_alignment = 64;
  int64_t frame_bytes() const { return frame_bytes_; }

  /// Emits the calls of the pieces in the emptied function, and gives its result. On a GPU, threads
  /// that were together at a barrier or a warp operation still are.
  llvm::Value *emit_calls(llvm::IRBuilderBase &, llvm::Value *frame) const;

private:
  class Splitter;

  struct Call {
    llvm::Function *piece;
    /// If the piece begins a loop that has been cut, the last piece that jumps back to it; else 0.
    size_t loop_end = 0;
  };

  std::vector<Call> calls_;
  std::vector<std::pair<llvm::Value *, int64_t>> argument_slots_;
  int64_t frame_bytes_ = 0;
};

} // namespace heddle::codegen
