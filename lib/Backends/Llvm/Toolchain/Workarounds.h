// Ways around faults in LLVM and in the vendors' compilers. See docs/internals/workarounds.md.
#pragma once

#include "Target/Chip.h"

#include <vector>

namespace llvm {
class Function;
class MachineFunction;
class Pass;
class TargetLoweringBase;
} // namespace llvm

namespace heddle::codegen {

/// A row of a back end's table. It sets whichever of the members after `name` it needs.
struct Workaround {
  std::string_view name;
  /// Follows the chip's own target features, as in "-dot7-insts,-dot8-insts".
  std::string_view features = {};
  /// A pass of LLVM's code generator to leave out, named as for `llc -stop-after`.
  std::string_view skipped_pass = {};
  /// Changes the tables that guide instruction selection. It may see one table many times.
  void (*adjust_lowering)(llvm::TargetLoweringBase &) = nullptr;
  /// Changes each function as the emitter left it, before it is optimised.
  void (*rewrite_emitted_ir)(llvm::Function &, const Chip &) = nullptr;
  /// The pass of the code generator that the next three go with. If this is empty, `rewrite_ir`
  /// runs before all of them, so that its result shows in listings and the stand-ins run it.
  std::string_view before_pass = {};
  /// Changes each optimised function.
  void (*rewrite_ir)(llvm::Function &, const Chip &) = nullptr;
  void (*rewrite_machine_code)(llvm::MachineFunction &, const Chip &) = nullptr;
  /// Runs after `before_pass`, to undo what only that pass should see.
  void (*restore_machine_code)(llvm::MachineFunction &, const Chip &) = nullptr;
  /// Changes the finished PTX. The other targets' code is never made from text.
  void (*rewrite_assembly)(std::string &, const Chip &) = nullptr;
};

/// Both GPUs' tables have this rewrite, since its fault is in code that their back ends share.
void select_zeros_by_bits(llvm::Function &, const Chip &);

/// The rows of `table`, in order, less those named in `without`. A name that the table lacks is an
/// Error.
std::vector<Workaround> select_workarounds(std::span<const Workaround> table,
                                           std::span<const std::string> without, const Chip &);

/// Passes that run a row's rewrites. A pass manager takes them over.
llvm::Pass *make_pass(void (*rewrite)(llvm::Function &, const Chip &), const Chip &);
llvm::Pass *make_pass(void (*rewrite)(llvm::MachineFunction &, const Chip &), const Chip &);

} // namespace heddle::codegen
