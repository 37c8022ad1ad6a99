// An input must give the same bits wherever it stands. So a chip calls one function for each op and
// type, also for a scalar, and that is one of SLEEF's deterministic forms ("cinz" without FMA,
// "finz" with it): the others may pick a method by looking at all the lanes.
#include "CodeGen/Sleef.h"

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

// sleef.h declares only what the chip that it is compiled for can call. We need just the addresses.
#define HEDDLE_DECLARE(id, type, isa, symbol) extern "C" void symbol();
#define HEDDLE_MATH(id, name, arity, cost, ulps, grade)                                            \
  HEDDLE_FORMS(HEDDLE_DECLARE, id, name, grade)
#include "heddle/IR/Ops.def"

namespace heddle::codegen {
namespace {

constexpr SleefFunction functions[] = {
#define HEDDLE_ROW(id, type, isa, symbol) {ir::Op::id, type, Isa::isa, #symbol, symbol},
#define HEDDLE_MATH(id, name, arity, cost, ulps, grade) HEDDLE_FORMS(HEDDLE_ROW, id, name, grade)
#include "heddle/IR/Ops.def"
};

const char *symbol_for(ir::Op op, DType type, Isa isa) {
  for (const SleefFunction &function : functions)
    if (function.op == op && function.type == type && function.isa == isa) return function.symbol;
  internal_error("SLEEF has no ", info(op).name, " on ", type);
}

/// Spare lanes repeat the others, and so take no slow path of their own.
llvm::Value *resized(PieceBuilder &b, llvm::Value *piece, int lanes) {
  int had = lanes_of(piece);
  if (had == lanes) return piece;
  if (had == 1) return b.CreateVectorSplat(lanes, piece);
  if (lanes == 1) return b.CreateExtractElement(piece, uint64_t(0));
  return b.CreateShuffleVector(
      piece, llvm::map_to_vector<16>(llvm::seq(lanes), [&](int lane) { return lane % had; }));
}

} // namespace

std::span<const SleefFunction> sleef_functions() { return functions; }

llvm::Value *emit_sleef_call(PieceBuilder &b, ir::Op op, Operands operands) {
  DType type = operands[0]->getType()->getScalarType()->isFloatTy() ? f32 : f64;
  auto registers = llvm::map_to_vector<2>(
      operands, [&](llvm::Value *x) { return resized(b, x, b.chip.vector_bits() / bits(type)); });
  llvm::SmallVector<llvm::Type *, 2> parameters(registers.size(), registers[0]->getType());
  llvm::FunctionCallee callee = b.GetInsertBlock()->getModule()->getOrInsertFunction(
      symbol_for(op, type, b.chip.isa), llvm::FunctionType::get(parameters[0], parameters, false));

  // Pure and total, so that LLVM may share a call or take it out of a loop.
  auto *function = llvm::cast<llvm::Function>(callee.getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  return resized(b, b.CreateCall(callee, registers), lanes_of(operands[0]));
}

} // namespace heddle::codegen
