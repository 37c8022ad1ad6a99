#include "Backends/Llvm/Emit/WarpIntrinsics.h"

#include "Backends/Llvm/Emit/Gpu.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"

namespace heddle::codegen {

using namespace ir;

WarpShape::WarpShape(const Launch &launch, int warp_size)
    : thread(index_constant(0)), lane(launch.thread & (warp_size - 1)),
      members(int_constant(u32, -1)) {
  for (Axis axis : llvm::reverse(thread_axes))
    if (constant_int(launch.extent(axis)) != 1)
      thread = thread * launch.extent(axis) + launch.variable(axis);
  if (has_only_full_warps(launch, warp_size) ||
      !any_stmt(launch.body, [](const Stmt &stmt) { return stmt.as<Warp>(); }))
    return;
  Expr from_first_lane = thread_count(launch) - (launch.thread & -warp_size);
  members = (int_constant(u32, 1) << cast(u32, from_first_lane)) - 1;
}

llvm::Value *emit_warp(PartBuilder &b, ExprEmitter &exprs, const Warp &warp,
                       const WarpShape &shape) {
  const Gpu &gpu = Gpu::of(b.chip);
  bool is_xor = warp.op == WarpOp::ShuffleXor;
  if (warp.mask || (warp.op != WarpOp::Ballot && warp.op != WarpOp::Shuffle && !is_xor))
    internal_error("a warp operation has not been lowered");
  llvm::Value *value = exprs.scalar(warp.value), *members = exprs.scalar(shape.members);
  if (warp.op == WarpOp::Ballot)
    return b.CreateZExt(gpu.ballot(b, value, members, b.chip.warp_size), b.getInt64Ty());

  llvm::Value *lane = exprs.scalar(cast(i32, is_xor ? shape.lane ^ warp.operand : warp.operand));
  llvm::Value *pattern = is_xor ? exprs.scalar(cast(i32, warp.operand)) : nullptr;
  auto move = [&](llvm::Value *bits) {
    llvm::Value *word = b.CreateTrunc(bits, b.getInt32Ty());
    return b.CreateZExt(gpu.shuffle(b, word, lane, pattern, members), bits->getType());
  };
  bool is_long = bits(warp.value.dtype()) == 64;
  llvm::Value *sent = b.to_integer(value, is_long ? 64 : 32), *received = move(sent);
  if (is_long) received = b.CreateOr(received, b.CreateShl(move(b.CreateLShr(sent, 32)), 32));
  return b.from_integer(received, value->getType());
}

} // namespace heddle::codegen
