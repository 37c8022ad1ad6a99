#include "Backends/Llvm/Emit/DotInstructions.h"

#include "Target/Families.h"

#include <llvm/IR/IntrinsicsX86.h>

namespace heddle::codegen {
namespace {

/// An instruction for registers of 128, 256 and 512 bits.
using ByRegisterWidth = std::array<llvm::Intrinsic::ID, 3>;

constexpr ByRegisterWidth pmaddwd = {llvm::Intrinsic::x86_sse2_pmadd_wd,
                                     llvm::Intrinsic::x86_avx2_pmadd_wd,
                                     llvm::Intrinsic::x86_avx512_pmaddw_d_512};
constexpr ByRegisterWidth pmaddubsw = {llvm::Intrinsic::x86_ssse3_pmadd_ub_sw_128,
                                       llvm::Intrinsic::x86_avx2_pmadd_ub_sw,
                                       llvm::Intrinsic::x86_avx512_pmaddubs_w_512};
constexpr ByRegisterWidth psadbw = {llvm::Intrinsic::x86_sse2_psad_bw,
                                    llvm::Intrinsic::x86_avx2_psad_bw,
                                    llvm::Intrinsic::x86_avx512_psad_bw_512};
constexpr ByRegisterWidth vpdpbusd = {llvm::Intrinsic::x86_avx512_vpdpbusd_128,
                                      llvm::Intrinsic::x86_avx512_vpdpbusd_256,
                                      llvm::Intrinsic::x86_avx512_vpdpbusd_512};

bool has_vnni(const Chip &chip) {
  return llvm::is_contained(chip.extensions, "avx512vnni") ||
         (chip.vector_bits <= 256 && llvm::is_contained(chip.extensions, "avxvnni"));
}

/// Operands of less than a register are padded with zeros, which add nothing.
llvm::Value *call_on_register(PartBuilder &b, const ByRegisterWidth &instruction, llvm::Value *x,
                              llvm::Value *y) {
  int element = int(x->getType()->getScalarSizeInBits());
  int width = std::max(128, element * lanes_of(x));
  llvm::SmallVector<llvm::Value *, 3> operands;
  // Adding to the total afterwards keeps the instruction's latency off a loop's critical path.
  if (instruction == vpdpbusd)
    operands.push_back(
        llvm::Constant::getNullValue(llvm::FixedVectorType::get(b.getInt32Ty(), width / 32)));
  for (llvm::Value *operand : {x, y})
    operands.push_back(padded_with_zeros(b, operand, width / element));
  return b.CreateIntrinsic(instruction[width / 256], operands);
}

} // namespace

bool has_dot_instructions(const Chip &chip) {
  // LLVM cannot split an intrinsic that is wider than the level's registers.
  return has_x86_level(chip, chip.vector_bits == 512 ? X86Level::Avx512 : X86Level::Sse2);
}

bool sums_byte_products(const Chip &chip, ir::Range products) {
  // pmaddubsw saturates the sum of each pair.
  return has_vnni(chip) || (has_x86_level(chip, X86Level::Sse4) &&
                            ir::Range{2 * products.low, 2 * products.high}.fits(i16));
}

llvm::Value *sum_products(PartBuilder &b, Factors added, Factors subtracted) {
  auto apply = [&](const ByRegisterWidth &instruction) {
    llvm::Value *sums = call_on_register(b, instruction, added.left, added.right);
    if (!subtracted.left) return sums;
    return b.CreateSub(sums, call_on_register(b, instruction, subtracted.left, subtracted.right));
  };
  // With VNNI, LLVM fuses this and the addition into vpdpwssd where that is faster.
  if (added.left->getType()->isIntOrIntVectorTy(16)) return apply(pmaddwd);
  if (has_vnni(b.chip)) return apply(vpdpbusd);
  llvm::Value *pairs = apply(pmaddubsw);
  return call_on_register(b, pmaddwd, pairs, llvm::ConstantInt::get(pairs->getType(), 1));
}

llvm::Value *sum_differences(PartBuilder &b, llvm::Value *x, llvm::Value *y) {
  return call_on_register(b, psadbw, x, y);
}

llvm::Value *padded_with_zeros(PartBuilder &b, llvm::Value *part, int lanes) {
  VectorParts parts(lanes / lanes_of(part), llvm::Constant::getNullValue(part->getType()));
  parts[0] = part;
  return b.regroup(parts, lanes)[0];
}

} // namespace heddle::codegen
