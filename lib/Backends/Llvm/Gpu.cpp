#include "Backends/Llvm/Gpu.h"

#include "Backends/Llvm/Emit/Module.h"
#include "Backends/Llvm/Emit/VendorMath.h"
#include "Backends/Llvm/Toolchain/Optimize.h"

#include <llvm/IR/Module.h>

namespace heddle::codegen {

const Gpu &Gpu::of(const Chip &chip) {
  return dynamic_cast<const Gpu &>(backend_for(chip.target()));
}

ir::Pipeline Gpu::pipeline() const { return ir::gpu_pipeline(); }

std::string Gpu::compile_kernels(const Request &request, const Observer &observe) const {
  return compile(request, [&](llvm::Module &module) { emit_kernels(request, module); }, observe);
}

std::string Gpu::listing(const Request &request, Listing form) const {
  return list(request, [&](llvm::Module &module) { emit_kernels(request, module); }, form);
}

void Gpu::optimize(llvm::Module &module, llvm::TargetMachine &machine, const Chip &chip) const {
  link_vendor_math(module, math_library());
  configure(module, chip);
  optimize_for_gpu(module, machine);
}

Gpu::PassNames Gpu::slow_passes(const llvm::Module &module) const {
  auto is_long = [](const llvm::Function &f) { return f.getInstructionCount() > 4000; };
  PassNames names = LlvmBackend::slow_passes(module);
  if (llvm::any_of(module, is_long))
    names.insert(names.end(), {"slsr", "nary-reassociate", "load-store-vectorizer"});
  return names;
}

} // namespace heddle::codegen
