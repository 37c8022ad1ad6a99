// Many of LLVM's passes take time that grows with the square of a function's length, and a long
// function may need any amount of stack. So such a function is cut into pieces of bounded length.
//
// Each piece is a function that takes the address of one frame, and gives the number of the piece
// that comes next. A value or a stack slot that several pieces use lives in that frame.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace llvm {
class BasicBlock;
class Function;
class IRBuilderBase;
class Type;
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

/// Cuts each basic block into runs of at most this many instructions. Gives the new blocks.
std::vector<llvm::BasicBlock *> cut_blocks(llvm::Function &, size_t max_length);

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

  /// The most that the arrays on one piece's own stack may take.
  static constexpr int64_t max_stack_bytes = 1024;

  /// A function that holds the pieces from `first` to `last`. If those are several, it also takes
  /// the number of the one to start at.
  struct Call {
    llvm::Function *function;
    size_t first, last;
    /// If it begins a loop that has been cut, the last piece that jumps back to it; else 0.
    size_t loop_end = 0;
    size_t length = 0;
    int64_t stack_bytes = 0;
    bool is_convergent = false;
  };

  static llvm::Function *declare_piece(llvm::Function &like, llvm::ArrayRef<llvm::Type *>);

  // PieceCalls.cpp
  void merge_short_pieces(const PieceLimits &);
  static llvm::Function *merge(llvm::ArrayRef<Call>);
  /// Runs pieces from the number `next` on, and gives the first number that is not among them.
  static llvm::Value *emit_chain(llvm::IRBuilderBase &, llvm::ArrayRef<Call>, llvm::Value *frame,
                                 llvm::Value *next);

  std::vector<Call> calls_;
  std::vector<std::pair<llvm::Value *, int64_t>> argument_slots_;
  int64_t frame_bytes_ = 0;
};

} // namespace heddle::codegen
