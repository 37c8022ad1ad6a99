// NVIDIA's GPUs.
#include "Backends/Llvm/Emit/Gpu.h"
#include "Backends/Llvm/Toolchain/Embed.h"
#include "Support/Text.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>

HEDDLE_EMBED(heddle_libdevice, HEDDLE_LIBDEVICE)

namespace heddle::codegen {
namespace {

namespace intrinsic = llvm::Intrinsic;

/// libdevice counts on PTX, where a shift past the width gives 0. In LLVM it gives poison, which a
/// constant operand of `pow` would bring to light.
void define_wide_shifts(llvm::Function &function) {
  for (llvm::Instruction &shift : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!shift.isLogicalShift() || llvm::isa<llvm::Constant>(shift.getOperand(1))) continue;
    llvm::IRBuilder<> b(&shift);
    llvm::Type *type = shift.getType();
    llvm::Value *fits = b.CreateICmpULT(shift.getOperand(1),
                                        llvm::ConstantInt::get(type, type->getScalarSizeInBits()));
    llvm::Value *shifted = b.Insert(shift.clone());
    shift.replaceAllUsesWith(b.CreateSelect(fits, shifted, llvm::Constant::getNullValue(type)));
    shift.eraseFromParent();
  }
}

class Nvptx final : public Gpu {
  const char *register_back_end() const override {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return "nvptx64-nvidia-cuda";
  }

  void mark_kernel(llvm::Function &kernel, const BlockBounds &bounds) const override {
    kernel.setCallingConv(llvm::CallingConv::PTX_Kernel);
    if (const auto &shape = bounds.shape)
      kernel.addFnAttr("nvvm.reqntid", concat((*shape)[0], ',', (*shape)[1], ',', (*shape)[2]));
    else
      kernel.addFnAttr("nvvm.maxntid", concat(bounds.max_threads));
  }

  const char *sync_scope(bool is_shared) const override { return is_shared ? "block" : "device"; }
  bool atomic_add_flushes() const override { return true; }

  llvm::Value *coordinate(llvm::IRBuilderBase &b, Axis axis) const override {
    constexpr intrinsic::ID registers[] = {
        intrinsic::nvvm_read_ptx_sreg_ctaid_x, intrinsic::nvvm_read_ptx_sreg_ctaid_y,
        intrinsic::nvvm_read_ptx_sreg_ctaid_z, intrinsic::nvvm_read_ptx_sreg_tid_x,
        intrinsic::nvvm_read_ptx_sreg_tid_y,   intrinsic::nvvm_read_ptx_sreg_tid_z};
    return b.CreateIntrinsic(registers[int(axis)], {});
  }

  llvm::Value *barrier(llvm::IRBuilderBase &b, llvm::Value *vote) const override {
    if (!vote)
      return b.CreateIntrinsic(intrinsic::nvvm_barrier_cta_sync_aligned_all, b.getInt32(0));
    return b.CreateIntrinsic(intrinsic::nvvm_barrier_cta_red_or_aligned_all, {b.getInt32(0), vote});
  }

  llvm::Value *ballot(llvm::IRBuilderBase &b, llvm::Value *condition, llvm::Value *members,
                      int) const override {
    return b.CreateIntrinsic(intrinsic::nvvm_vote_ballot_sync, {members, condition});
  }

  llvm::Value *shuffle(llvm::IRBuilderBase &b, llvm::Value *word, llvm::Value *lane,
                       llvm::Value *pattern, llvm::Value *members) const override {
    return b.CreateIntrinsic(pattern ? intrinsic::nvvm_shfl_sync_bfly_i32
                                     : intrinsic::nvvm_shfl_sync_idx_i32,
                             {members, word, pattern ? pattern : lane, b.getInt32(31)});
  }

  llvm::Value *quick_exp2(llvm::IRBuilderBase &b, llvm::Value *x) const override {
    return b.CreateIntrinsic(x->getType(), intrinsic::nvvm_ex2_approx_ftz, x);
  }

  MathLibrary math_library() const override {
    return {heddle_libdevice(), "__nv_", "libdevice, which comes with the CUDA toolkit"};
  }

  std::string math_symbol(std::string_view c_name, DType type) const override {
    return concat("__nv_", c_name, type == f32 ? "f" : "");
  }

  /// libdevice asks by name for the chip, and whether to flush subnormals or round loosely.
  void configure(llvm::Module &module, const Chip &chip) const override {
    for (llvm::Function &function : module)
      if (!function.hasKernelCallingConv()) define_wide_shifts(function);
    llvm::Function *reflect = module.getFunction("__nvvm_reflect");
    if (!reflect) return;
    int architecture = 10 * std::stoi(std::string(chip.name.substr(std::strlen("sm_"))));
    for (llvm::User *user : llvm::make_early_inc_range(reflect->users())) {
      auto *call = llvm::cast<llvm::CallInst>(user);
      llvm::StringRef question;
      llvm::getConstantStringInfo(call->getArgOperand(0), question);
      int answer = question == "__CUDA_ARCH" ? architecture : question.starts_with("__CUDA_PREC_");
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), answer));
      call->eraseFromParent();
    }
  }
};

} // namespace

const Gpu &nvptx() {
  static constexpr Nvptx gpu;
  return gpu;
}

} // namespace heddle::codegen
