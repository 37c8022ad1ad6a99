#include "Backends/Llvm/Gpu.h"

#include "Backends/Llvm/Emit/Module.h"
#include "Backends/Llvm/Emit/SplitFunction.h"
#include "Backends/Llvm/Emit/VendorMath.h"
#include "Backends/Llvm/Toolchain/Optimize.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace heddle::codegen {
namespace {

/// The frame of a split kernel is in slow memory, so even a long unrolled loop is left whole. What
/// takes LLVM longest is to make many branches fit for threads that diverge.
constexpr PieceLimits kernel_limits = {
    .block = 30, .whole_function = 12000, .whole_loop = 12000, .piece = 3000};
/// For a kernel that is only the calls of many pieces. A branch around a call is slower still.
constexpr PieceLimits caller_limits = {
    .block = 30, .whole_function = 2000, .whole_loop = 2000, .piece = 2000};

/// A kernel with more live values than this spills whatever is done, and LLVM may take minutes to
/// allocate its registers.
constexpr int max_live_values = 350;
constexpr PieceLimits crowded_limits = {
    .block = 30, .whole_function = 0, .whole_loop = 600, .piece = 600};

/// An estimate from the order of the instructions. A stack slot is live from its first use.
int most_live_values(const llvm::Function &kernel) {
  llvm::DenseMap<const llvm::Value *, std::pair<size_t, size_t>> spans;
  size_t position = 0;
  for (const llvm::Instruction &each : instructions(kernel)) {
    for (const llvm::Value *operand : each.operands())
      if (llvm::isa<llvm::Instruction>(operand))
        spans.try_emplace(operand, position, position).first->second.second = position;
    if (!llvm::isa<llvm::AllocaInst>(each)) spans.try_emplace(&each, position, position);
    ++position;
  }
  std::vector<int> changes(position);
  for (auto [first, last] : llvm::make_second_range(spans)) {
    ++changes[first];
    --changes[last];
  }
  int live = 0, most = 0;
  for (int change : changes) most = std::max(most, live += change);
  return most;
}

bool split_if_long(llvm::Function &kernel, const PieceLimits &limits) {
  if (!is_too_long(kernel, limits)) return false;
  Pieces pieces(kernel, limits);
  llvm::IRBuilder<> b(llvm::BasicBlock::Create(kernel.getContext(), "entry", &kernel));
  llvm::AllocaInst *frame =
      b.CreateAlloca(llvm::ArrayType::get(b.getInt8Ty(), pieces.frame_bytes()));
  frame->setAlignment(llvm::Align(Pieces::frame_alignment));
  pieces.emit_calls(b, frame);
  b.CreateRetVoid();
  return true;
}

} // namespace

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
  for (llvm::Function &kernel : module) {
    if (!kernel.hasKernelCallingConv()) continue;
    bool is_crowded = most_live_values(kernel) > max_live_values;
    if (split_if_long(kernel, is_crowded ? crowded_limits : kernel_limits))
      split_if_long(kernel, caller_limits);
  }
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
