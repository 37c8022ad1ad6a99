#include "Backends/Llvm/Amdgpu/Amdgpu.h"

#include "Backends/Llvm/Emit/VendorMath.h"
#include "Backends/Llvm/Gpu.h"
#include "Backends/Llvm/Toolchain/Embed.h"
#include "Backends/Llvm/Toolchain/Lld.h"
#include "Support/Fail.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/TargetParser.h>

HEDDLE_EMBED(heddle_ocml, HEDDLE_OCML)

namespace heddle::codegen {
namespace {

namespace intrinsic = llvm::Intrinsic;

/// Version 6 would need ROCm 6.3.
constexpr int code_object_version = 500;

/// LLVM schedules a region in time that grows with the square of its length, or faster. A
/// scheduling barrier ends a region, and emits no instruction.
void cut_long_regions(llvm::BasicBlock &block) {
  constexpr size_t max_whole_block = 1500, region = 300;
  if (block.size() <= max_whole_block) return;
  size_t length = 0;
  for (llvm::Instruction &each : make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end()))
    if (++length % region == 0) {
      llvm::IRBuilder<> b(&each);
      b.CreateIntrinsic(intrinsic::amdgcn_sched_barrier, b.getInt32(0));
    }
}

class Amdgpu final : public Gpu {
  /// The driver loads a code object, which is a shared object.
  std::string compile_kernels(const Request &request, const Observer &observe) const override {
    return link_shared_object(Gpu::compile_kernels(request, observe));
  }

  const char *register_target() const override {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    return "amdgcn-amd-amdhsa";
  }

  std::span<const Workaround> workarounds() const override { return amdgpu_workarounds(); }

  void optimize(llvm::Module &module, llvm::TargetMachine &machine,
                const Chip &chip) const override {
    Gpu::optimize(module, machine, chip);
    for (llvm::Function &function : module) llvm::for_each(function, cut_long_regions);
  }

  void mark_kernel(llvm::Function &kernel, const BlockBounds &bounds) const override {
    kernel.setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
    kernel.setVisibility(llvm::GlobalValue::ProtectedVisibility);
    kernel.addFnAttr("amdgpu-flat-work-group-size", concat("1,", bounds.max_threads));
    kernel.addFnAttr("uniform-work-group-size", "true");
    // Each of these would take registers, or work from the driver at each launch.
    for (const char *unused :
         {"completion-action", "default-queue", "dispatch-id", "dispatch-ptr", "heap-ptr",
          "hostcall-ptr", "implicitarg-ptr", "lds-kernel-id", "multigrid-sync-arg", "queue-ptr"})
      kernel.addFnAttr(concat("amdgpu-no-", unused));
  }

  const char *sync_scope(bool is_shared) const override {
    return is_shared ? "workgroup" : "agent";
  }
  bool atomic_add_flushes() const override { return false; }

  llvm::Value *coordinate(llvm::IRBuilderBase &b, Axis axis) const override {
    constexpr intrinsic::ID registers[] = {
        intrinsic::amdgcn_workgroup_id_x, intrinsic::amdgcn_workgroup_id_y,
        intrinsic::amdgcn_workgroup_id_z, intrinsic::amdgcn_workitem_id_x,
        intrinsic::amdgcn_workitem_id_y,  intrinsic::amdgcn_workitem_id_z};
    return b.CreateIntrinsic(registers[int(axis)], {});
  }

  llvm::Value *barrier(llvm::IRBuilderBase &b, llvm::Value *vote) const override {
    if (vote) internal_error("a vote has not been lowered");
    llvm::SyncScope::ID block = b.getContext().getOrInsertSyncScopeID(sync_scope(true));
    b.CreateFence(llvm::AtomicOrdering::Release, block);
    b.CreateIntrinsic(intrinsic::amdgcn_s_barrier, {});
    return b.CreateFence(llvm::AtomicOrdering::Acquire, block);
  }

  llvm::Value *ballot(llvm::IRBuilderBase &b, llvm::Value *condition, llvm::Value *,
                      int warp_size) const override {
    return b.CreateIntrinsic(b.getIntNTy(warp_size), intrinsic::amdgcn_ballot, condition);
  }

  llvm::Value *shuffle(llvm::IRBuilderBase &b, llvm::Value *word, llvm::Value *lane, llvm::Value *,
                       llvm::Value *) const override {
    return b.CreateIntrinsic(intrinsic::amdgcn_ds_bpermute, {b.CreateShl(lane, 2), word});
  }

  const char *identity_constraint(llvm::Type *) const override { return "=v,0"; }

  llvm::Value *math(PartBuilder &b, ir::Op op, Operands operands) const override {
    llvm::Value *x = operands[0];
    bool is_f32 = x->getType()->isFloatTy();
    // lower-intrin leaves this one only under fast_math. It flushes a subnormal result.
    if (op == ir::Op::Exp2 && is_f32)
      return b.CreateIntrinsic(x->getType(), intrinsic::amdgcn_exp2, x);
    llvm::Value *result = call_library(b, op, operands, is_f32 ? "_f32" : "_f64");
    // ocml's expm1 and log1p give +0 for -0.
    return op == ir::Op::Expm1 || op == ir::Op::Log1p ? b.CreateCopySign(result, x) : result;
  }

  MathLibrary math_library() const override {
    return {heddle_ocml(), "__ocml_", "ocml, which comes with ROCm or as rocm-device-libs"};
  }

  void configure(llvm::Module &module, const Chip &chip) const override {
    module.setModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", code_object_version);
    llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(chip.name);
    const std::pair<const char *, unsigned> options[] = {
        {"__oclc_ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping},
        {"__oclc_ABI_version", code_object_version},
        {"__oclc_correctly_rounded_sqrt32", true},
        {"__oclc_daz_opt", false},
        {"__oclc_finite_only_opt", false},
        {"__oclc_unsafe_math_opt", false},
        {"__oclc_wavefrontsize64", chip.warp_size == 64}};
    for (auto [name, value] : options)
      if (llvm::GlobalVariable *option = module.getNamedGlobal(name)) {
        option->setInitializer(llvm::ConstantInt::get(option->getValueType(), value));
        option->setConstant(true);
        option->setLinkage(llvm::GlobalValue::InternalLinkage);
      }
    // ocml leaves it to the back end to fuse, and ours is told to fuse nothing.
    for (llvm::Function &function : llvm::make_early_inc_range(module))
      if (function.getIntrinsicID() == intrinsic::fmuladd)
        function.replaceAllUsesWith(
            intrinsic::getOrInsertDeclaration(&module, intrinsic::fma, function.getReturnType()));
  }
};

} // namespace

const LlvmBackend &amdgpu_backend() {
  static constexpr Amdgpu gpu;
  return gpu;
}

} // namespace heddle::codegen
