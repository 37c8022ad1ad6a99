// What the emitter must ask of a family of GPUs.
#pragma once

#include "IR/Nodes.h"
#include "Support/Fail.h"
#include "Target/Families.h"

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
class IRBuilderBase;
class Module;
class Value;
} // namespace llvm

namespace heddle::codegen {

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

class Gpu {
public:
  static const Gpu &of(const Chip &);

  /// Gives its triple.
  virtual const char *register_back_end() const = 0;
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

  /// The instruction for an f32, which flushes a subnormal result.
  virtual llvm::Value *quick_exp2(llvm::IRBuilderBase &, llvm::Value *) const = 0;
  virtual MathLibrary math_library() const = 0;
  virtual std::string math_symbol(std::string_view c_name, DType) const = 0;
  /// Sets what the back end, and any math functions that were linked, read from the module.
  virtual void configure(llvm::Module &, const Chip &) const = 0;

protected:
  ~Gpu() = default;
};

const Gpu &nvptx();
const Gpu &amdgpu();

inline const Gpu &Gpu::of(const Chip &chip) {
  if (chip.family == &nvidia_family) return nvptx();
  if (chip.family == &amd_family) return amdgpu();
  internal_error("LLVM has no GPU back end for ", chip.target().name());
}

} // namespace heddle::codegen
