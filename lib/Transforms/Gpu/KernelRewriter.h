// The base of the passes that make or change kernels.
#pragma once

#include "IR/Kernels.h"
#include "IR/Rewrite.h"
#include "Target/Chip.h"
#include "Transforms/Pass.h"

namespace heddle::ir {

/// Hands each launch to `rewrite_kernel`, and keeps the host code around it.
class KernelRewriter : public Rewriter {
public:
  explicit KernelRewriter(const PassContext &context) : chip_(Chip::of(context.target)) {}

protected:
  /// Gives the launch that takes this one's place. What it emits is host code before the launch.
  /// It is an Error if the result has more parameters than the chip takes.
  virtual Launch rewrite_kernel(const Launch &) = 0;
  /// `value` if it is a constant. Otherwise a variable for it, which the kernel takes as a scalar.
  Expr pass_scalar(KernelSignature &, const std::string &name, const Expr &value);

  using Rewriter::visit;
  void visit(const Stmt &) override;

  const Chip &chip_;
};

} // namespace heddle::ir
