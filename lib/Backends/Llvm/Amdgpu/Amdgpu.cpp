// AMD's GPUs.
#include "Backends/Llvm/Emit/Gpu.h"
#include "Backends/Llvm/Toolchain/Embed.h"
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

class Amdgpu final : public Gpu {
  const char *register_back_end() const override {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    return "amdgcn-amd-amdhsa";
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

  llvm::Value *quick_exp2(llvm::IRBuilderBase &b, llvm::Value *x) const override {
    return b.CreateIntrinsic(x->getType(), intrinsic::amdgcn_exp2, x);
  }

  MathLibrary math_library() const override {
    return {heddle_ocml(), "__ocml_", "ocml, which comes with ROCm or as rocm-device-libs"};
  }

  std::string math_symbol(std::string_view c_name, DType type) const override {
    return concat("__ocml_", c_name, '_', type);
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

const Gpu &amdgpu() {
  static constexpr Amdgpu gpu;
  return gpu;
}

} // namespace heddle::codegen
