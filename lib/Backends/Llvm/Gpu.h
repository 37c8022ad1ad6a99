// The back ends that compile GPU kernels with LLVM, and what the emitter asks of each.
#pragma once

#include "Backends/Llvm/LlvmBackend.h"
#include "IR/Nodes.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
class IRBuilderBase;
class Module;
class Type;
class Value;
} // namespace llvm

namespace heddle::codegen {

class PartBuilder;

/// Both families number these alike.
inline constexpr unsigned global_space = 1, shared_space = 3;

/// What is known of a kernel's blocks when it is compiled.
struct BlockBounds {
  int64_t max_threads;
  std::optional<std::array<int64_t, 3>> shape;
};

/// A vendor's math functions, as bitcode.
struct MathLibrary {
  llvm::StringRef bitcode; ///< Empty if the build did not find it.
  const char *prefix;      ///< Of its symbols.
  const char *origin;      ///< For a message that says what to install.
};

class Gpu : public LlvmBackend {
public:
  /// The chip must be one whose kernels LLVM compiles.
  static const Gpu &of(const Chip &);

  ir::Pipeline pipeline() const override;
  std::string compile_kernels(const Request &, const Observer &) const override;
  std::string listing(const Request &, Listing) const override;
  void optimize(llvm::Module &, llvm::TargetMachine &, const Chip &) const override;
  PassNames slow_passes(const llvm::Module &) const override;

  virtual void mark_kernel(llvm::Function &, const BlockBounds &) const = 0;
  /// Whose atomics must agree: those of a block, or of the whole device.
  virtual const char *sync_scope(bool is_shared) const = 0;
  /// True if the f32 atomic addition on global memory flushes subnormals, and LLVM uses it anyway.
  virtual bool atomic_add_flushes() const = 0;

  /// An i32.
  virtual llvm::Value *coordinate(llvm::IRBuilderBase &, Axis) const = 0;
  /// If there is a vote, gives whether any thread's was true.
  virtual llvm::Value *barrier(llvm::IRBuilderBase &, llvm::Value *vote) const = 0;
  // All lanes of a warp reach these two together. `members` is an i32 with a bit for each.
  virtual llvm::Value *ballot(llvm::IRBuilderBase &, llvm::Value *condition, llvm::Value *members,
                              int warp_size) const = 0;
  /// The i32 `word` of another lane. `pattern`, if not null, is that lane's xor with this one.
  virtual llvm::Value *shuffle(llvm::IRBuilderBase &, llvm::Value *word, llvm::Value *lane,
                               llvm::Value *pattern, llvm::Value *members) const = 0;

  /// The constraint by which inline assembly gives back its operand, an f32 or f64, in place.
  virtual const char *identity_constraint(llvm::Type *) const = 0;
  /// An inexact function, or `fmod`, of f32 or f64 operands.
  virtual llvm::Value *math(PartBuilder &, ir::Op, llvm::ArrayRef<llvm::Value *>) const = 0;
  virtual MathLibrary math_library() const = 0;
  /// Sets what the back end, and any math functions that were linked, read from the module.
  virtual void configure(llvm::Module &, const Chip &) const = 0;

protected:
  ~Gpu() = default;
};

} // namespace heddle::codegen
