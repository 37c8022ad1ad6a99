// An input must give the same bits in any lane, and as a scalar. So a chip calls a single function
// for each op and type, even for a scalar. That function is one of SLEEF's deterministic forms
// ("cinz" without FMA, "finz" with it), since the others may choose a method from all the lanes.
#include "Backends/Llvm/Emit/Sleef.h"

#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <llvm/IR/Module.h>

#define HEDDLE_FORMS(X, id, name, grade)                                                           \
  X(id, f32, Sse2, Sleef_cinz_##name##f4_##grade##sse2)                                            \
  X(id, f64, Sse2, Sleef_cinz_##name##d2_##grade##sse2)                                            \
  X(id, f32, Sse4, Sleef_cinz_##name##f4_##grade##sse4)                                            \
  X(id, f64, Sse4, Sleef_cinz_##name##d2_##grade##sse4)                                            \
  X(id, f32, Avx2, Sleef_finz_##name##f8_##grade##avx2)                                            \
  X(id, f64, Avx2, Sleef_finz_##name##d4_##grade##avx2)                                            \
  X(id, f32, Avx512, Sleef_finz_##name##f16_##grade##avx512f)                                      \
  X(id, f64, Avx512, Sleef_finz_##name##d8_##grade##avx512f)

#define HEDDLE_FORMS_u10(X, id, name) HEDDLE_FORMS(X, id, name, u10)
#define HEDDLE_FORMS_u15(X, id, name) HEDDLE_FORMS(X, id, name, u15)
#define HEDDLE_FORMS_u35(X, id, name) HEDDLE_FORMS(X, id, name, u35)
#define HEDDLE_FORMS_none(X, id, name)

// sleef.h declares only what the chip that it is compiled for can call. We need just the addresses.
#define HEDDLE_DECLARE(id, type, level, symbol) extern "C" void symbol();
#define HEDDLE_MATH(id, name, arity, cost, grade, ...)                                             \
  HEDDLE_FORMS_##grade(HEDDLE_DECLARE, id, name)
#include "heddle/IR/Ops.def"
HEDDLE_FORMS(HEDDLE_DECLARE, FMod, fmod, )

namespace heddle::codegen {
namespace {

using ir::Op;

constexpr SleefFunction functions[] = {
#define HEDDLE_ROW(id, type, level, symbol) {Op::id, type, X86Level::level, #symbol, symbol},
#define HEDDLE_MATH(id, name, arity, cost, grade, ...) HEDDLE_FORMS_##grade(HEDDLE_ROW, id, name)
#include "heddle/IR/Ops.def"
    HEDDLE_FORMS(HEDDLE_ROW, FMod, fmod, )};

/// The level whose forms take one of the chip's vectors.
X86Level level_for(const Chip &chip) {
  if (chip.vector_bits == 128) return std::min(X86Level(chip.level), X86Level::Sse4);
  return chip.vector_bits == 256 ? X86Level::Avx2 : X86Level::Avx512;
}

const char *symbol_for(Op op, DType type, X86Level level) {
  for (const SleefFunction &function : functions)
    if (function.op == op && function.type == type && function.level == level)
      return function.symbol;
  internal_error("SLEEF has no ", info(op).name, " on ", type);
}

/// Pads or cuts a vector to `lanes`. The padding repeats real lanes, so it triggers no slow path.
llvm::Value *resized(PartBuilder &b, llvm::Value *part, int lanes) {
  int had = lanes_of(part);
  if (had == lanes) return part;
  if (had == 1) return b.CreateVectorSplat(lanes, part);
  if (lanes == 1) return b.CreateExtractElement(part, uint64_t(0));
  return b.CreateShuffleVector(
      part, llvm::map_to_vector<16>(llvm::seq(lanes), [&](int lane) { return lane % had; }));
}

DType type_of(const llvm::Value *x) {
  return x->getType()->getScalarType()->isFloatTy() ? f32 : f64;
}

llvm::Value *call(PartBuilder &b, Op op, Operands operands) {
  DType type = type_of(operands[0]);
  auto registers = llvm::map_to_vector<2>(
      operands, [&](llvm::Value *x) { return resized(b, x, b.chip.vector_bits / bits(type)); });
  llvm::SmallVector<llvm::Type *, 2> parameters(registers.size(), registers[0]->getType());
  llvm::FunctionCallee callee = b.GetInsertBlock()->getModule()->getOrInsertFunction(
      symbol_for(op, type, level_for(b.chip)),
      llvm::FunctionType::get(parameters[0], parameters, false));

  // Pure and total, so that LLVM may share a call or take it out of a loop.
  auto *function = llvm::cast<llvm::Function>(callee.getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  return resized(b, b.CreateCall(callee, registers), lanes_of(operands[0]));
}

// SLEEF overflows too early in the functions below, so large operands are reduced before the call.

/// Near overflow, exp is twice its value at x - ln 2. That is taken off in two parts, of which the
/// first leaves x exact.
llvm::Value *call_exp_f64(PartBuilder &b, llvm::Value *x) {
  auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  constexpr double high = 0x1.62e42fefa38p-1, low = 0x1.ef35793c7673p-45;
  llvm::Value *is_far = b.CreateAnd(b.CreateFCmpOGT(x, real(709)), b.CreateFCmpOLT(x, real(710)));
  llvm::Value *y = call(b, Op::Exp, b.CreateSelect(is_far, b.CreateFSub(x, real(high)), x));
  llvm::Value *half = b.CreateFSub(y, b.CreateFMul(y, real(low)));
  return b.CreateSelect(is_far, b.CreateFAdd(half, half), y);
}

/// Near overflow, sinh and cosh are twice the square of their value at x / 2.
llvm::Value *call_exponential(PartBuilder &b, Op op, llvm::Value *x) {
  auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  llvm::Value *is_far = b.CreateFCmpOGT(b.magnitude(x), real(type_of(x) == f32 ? 87 : 708));
  llvm::Value *y = call(b, op, b.CreateSelect(is_far, b.CreateFMul(x, real(0.5)), x));
  llvm::Value *twice = b.CreateFAdd(y, y);
  return b.CreateSelect(is_far, b.CreateFMul(twice, b.magnitude(y)), y);
}

/// For a large x these functions equal log(slope * x), which is twice their value at
/// sqrt(x / slope).
llvm::Value *call_logarithmic(PartBuilder &b, Op op, llvm::Value *x, double slope) {
  auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  llvm::Value *size = b.magnitude(x);
  llvm::Value *is_far = b.CreateFCmpOGT(size, real(type_of(x) == f32 ? 0x1p60 : 0x1p500));
  llvm::Value *root =
      b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, b.CreateFMul(size, real(1 / slope)));
  llvm::Value *y = call(b, op, b.CreateSelect(is_far, b.CreateCopySign(root, x), x));
  // SLEEF loses the sign of the least subnormal.
  return b.CreateCopySign(b.CreateSelect(is_far, b.CreateFAdd(y, y), y), x);
}

/// SLEEF needs x / y to be finite, so x is first reduced by large multiples of y. A multiple that
/// overflows to infinity leaves x unchanged.
llvm::Value *call_fmod(PartBuilder &b, llvm::Value *x, llvm::Value *y) {
  llvm::Value *step = llvm::ConstantFP::get(x->getType(), type_of(x) == f32 ? 0x1p100 : 0x1p900);
  llvm::Value *large = b.CreateFMul(y, step);
  for (llvm::Value *divisor : {b.CreateFMul(large, step), large, y})
    x = call(b, Op::FMod, {x, divisor});
  return x;
}

} // namespace

std::span<const SleefFunction> sleef_functions() { return functions; }

llvm::Value *emit_sleef_call(PartBuilder &b, Op op, Operands operands) {
  switch (op) {
  case Op::Exp: return call_exp_f64(b, operands[0]);
  case Op::Sinh:
  case Op::Cosh: return call_exponential(b, op, operands[0]);
  case Op::Asinh:
  case Op::Acosh: return call_logarithmic(b, op, operands[0], 2);
  case Op::Log1p: return call_logarithmic(b, op, operands[0], 1);
  case Op::FMod: return call_fmod(b, operands[0], operands[1]);
  default: return call(b, op, operands);
  }
}

} // namespace heddle::codegen
