#include "Transforms/Gpu/KernelRewriter.h"

#include "IR/Kernels.h"
#include "IR/Make.h"
#include "Support/Fail.h"

namespace heddle::ir {

Expr KernelRewriter::pass_scalar(KernelSignature &kernel, const std::string &name,
                                 const Expr &value) {
  if (is_constant(value) || std::ranges::count(kernel.scalars, value) != 0) return value;
  return kernel.scalars.emplace_back(is_variable(value) ? value : emit_let(name, value));
}

void KernelRewriter::visit(const Stmt &stmt) {
  if (!stmt.as<Launch>()) return Rewriter::visit(stmt);
  Launch launch = rewrite_kernel(stmt.get<Launch>());
  int64_t count = std::ssize(parameters_of(signature_of(launch)));
  if (int64_t limit = chip_.limits.parameters; count > limit)
    fail(location(), "this launch takes ", count, " addresses, strides and values from the host, ",
         "which is over the limit of ", limit);
  if (int64_t arrays = std::ssize(signature_of(launch).arrays); arrays > chip_.limits.arrays)
    fail(location(), "this launch uses ", arrays,
         " buffers and tables, which is over the limit of ", chip_.limits.arrays);
  emit(std::move(launch));
}

} // namespace heddle::ir
