#include "Backends/Llvm/Nvptx/Nvptx.h"

#include "Backends/Llvm/Emit/VendorMath.h"
#include "Backends/Llvm/Gpu.h"
#include "Backends/Llvm/Toolchain/Embed.h"
#include "Support/Text.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>

#include <cmath>
#include <numbers>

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

/// libdevice's f64 log2 is off by more than an ULP, and gives no whole number for 0.125. With x = m
/// * 2^e, and m near 1, this is e + 2 atanh(s) / ln 2, where s = (m - 1) / (m + 1). What is
/// computed to twice the precision has a `_rest`.
llvm::Value *emit_log2_f64(PartBuilder &b, llvm::Value *x) {
  llvm::Type *type = x->getType();
  auto number = [&](double value) { return llvm::ConstantFP::get(type, value); };
  auto fma = [&](llvm::Value *p, llvm::Value *q, llvm::Value *r) {
    return b.CreateIntrinsic(type, llvm::Intrinsic::fma, {p, q, r});
  };
  constexpr double scale = 2 * std::numbers::log2e, scale_rest = 0x1.777d0ffda0d24p-55;

  llvm::Value *parts = b.CreateIntrinsic(llvm::Intrinsic::frexp, {type, b.getInt32Ty()}, {x});
  llvm::Value *m = b.CreateExtractValue(parts, 0), *e = b.CreateExtractValue(parts, 1);
  llvm::Value *is_low = b.CreateFCmpOLT(m, number(std::numbers::sqrt2 / 2));
  m = b.CreateSelect(is_low, b.CreateFAdd(m, m), m);
  e = b.CreateSIToFP(b.CreateSub(e, b.CreateZExt(is_low, e->getType())), type);

  llvm::Value *f = b.CreateFSub(m, number(1));
  llvm::Value *inverse = b.CreateFDiv(number(1), b.CreateFAdd(m, number(1)));
  llvm::Value *s = b.CreateFMul(f, inverse), *square = b.CreateFMul(s, s);
  llvm::Value *s_rest = b.CreateFMul(fma(b.CreateFNeg(s), f, fma(s, number(-2), f)), inverse);
  llvm::Value *series = number(scale / 23);
  for (int k = 21; k > 1; k -= 2) series = fma(series, square, number(scale / k));

  llvm::Value *sum = fma(s, number(scale), e);
  llvm::Value *sum_rest = fma(s, number(scale), b.CreateFSub(e, sum));
  sum_rest = fma(s, fma(series, square, number(scale_rest)), fma(s_rest, number(scale), sum_rest));

  llvm::Value *infinity = number(INFINITY);
  llvm::Value *otherwise = b.CreateSelect(b.CreateFCmpOEQ(x, infinity), x, number(NAN));
  otherwise = b.CreateSelect(b.CreateFCmpOEQ(x, number(0)), number(-INFINITY), otherwise);
  return b.CreateSelect(b.CreateAnd(b.CreateFCmpOGT(x, number(0)), b.CreateFCmpOLT(x, infinity)),
                        b.CreateFAdd(sum, sum_rest), otherwise);
}

class Nvptx final : public Gpu {
  const char *register_target() const override {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return "nvptx64-nvidia-cuda";
  }

  std::span<const Workaround> workarounds() const override { return nvptx_workarounds(); }
  /// The driver loads PTX.
  bool compiles_to_assembly() const override { return true; }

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

  const char *identity_constraint(llvm::Type *type) const override {
    return type->isFloatTy() ? "=f,0" : "=d,0";
  }

  llvm::Value *math(PartBuilder &b, ir::Op op, Operands operands) const override {
    llvm::Value *x = operands[0];
    bool is_f32 = x->getType()->isFloatTy();
    // lower-intrin leaves this one only under fast_math. It flushes a subnormal result.
    if (op == ir::Op::Exp2 && is_f32)
      return b.CreateIntrinsic(x->getType(), intrinsic::nvvm_ex2_approx_ftz, x);
    if (op == ir::Op::Log2 && !is_f32) return emit_log2_f64(b, x);
    return call_library(b, op, operands, is_f32 ? "f" : "");
  }

  MathLibrary math_library() const override {
    return {heddle_libdevice(), "__nv_", "libdevice, which comes with the CUDA toolkit"};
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

const LlvmBackend &nvptx_backend() {
  static constexpr Nvptx gpu;
  return gpu;
}

} // namespace heddle::codegen
