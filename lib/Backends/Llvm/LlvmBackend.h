// What the back ends that use LLVM share, and what each of them supplies.
#pragma once

#include "Backends/Backend.h"
#include "Backends/Llvm/Toolchain/Workarounds.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace heddle::codegen {

/// A function's frame has turned out larger than its attribute "warn-stack-size" allows.
class FrameTooLarge : public Error {
public:
  FrameTooLarge() : Error({}, "the kernel needs more stack than a call may take") {}
};

class LlvmBackend : public Backend {
public:
  using PassNames = std::vector<std::string_view>;

  /// Registers LLVM's target, and gives its triple. It is called once, on first use.
  virtual const char *register_target() const = 0;
  /// The chip as LLVM's -mcpu and -mattr name it.
  virtual std::string_view processor(const Chip &chip) const { return chip.name; }
  virtual std::vector<std::string_view> features(const Chip &) const { return {}; }
  virtual std::span<const Workaround> workarounds() const = 0;

  /// Takes the module from the emitter's output to the input of LLVM's code generator.
  virtual void optimize(llvm::Module &, llvm::TargetMachine &, const Chip &) const = 0;
  /// A pass to run on the finished machine code, or null. The caller takes it over.
  virtual llvm::Pass *make_last_pass(const Chip &) const { return nullptr; }

  // Passes of the code generator to leave out, named as for `llc -stop-after`. A test checks that
  // each would otherwise run.

  /// Those that never pay for their time.
  virtual PassNames unneeded_passes() const { return {}; }
  /// Those that take quadratic time, if this module is too large for them. They only tune
  /// addresses.
  virtual PassNames slow_passes(const llvm::Module &) const;

  /// True if the code generator keeps nothing of one module, and so can be kept for the next.
  virtual bool can_reuse_code_generator() const { return false; }
  /// True if `compile` is to give assembly and not an object file.
  virtual bool compiles_to_assembly() const { return false; }

protected:
  ~LlvmBackend() = default;

  using Emit = llvm::function_ref<void(llvm::Module &)>;
  /// Both call `emit` to fill a new module, and then optimise the module.
  std::string compile(const Request &, Emit emit, const Observer &) const;
  std::string list(const Request &, Emit emit, Listing) const;
};

} // namespace heddle::codegen
