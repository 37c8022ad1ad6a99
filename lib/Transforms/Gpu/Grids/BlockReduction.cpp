#include "Transforms/Gpu/Grids/BlockReduction.h"

#include "IR/Evaluate.h"
#include "IR/Rewrite.h"

#include <bit>

namespace heddle::ir {
namespace {

class MemoryReplacer final : public Rewriter {
public:
  explicit MemoryReplacer(const std::vector<std::pair<Memory, Memory>> &pairs) {
    for (const auto &[from, to] : pairs) replace(from, to);
  }

private:
};

} // namespace

Expr reduce_in_block(Writer &out, Threads &threads, Op op, const Expr &value, const Expr &bits) {
  const int warp_bits = std::countr_zero(unsigned(threads.warp_size));
  const Expr zero = index_constant(0), one = index_constant(1);
  Memory joined = out.emit_cell("joined", value);
  auto combine = [&](const Expr &term) {
    out.emit(Store{joined, {}, fold(op, {out.emit_load(joined), term})});
  };

  // Every combiner commutes, so both lanes of a pair get the same bits.
  out.when(lt(bits, warp_bits), [&] {
    out.loop("level", zero, bits, one, [&](const Expr &level) {
      Expr other = make_variable("other", value.type());
      out.emit(Warp{WarpOp::ShuffleXor, other, out.emit_load(joined), one << level});
      combine(other);
    });
  });
  out.when(le(warp_bits, bits), [&] {
    Expr of_warp = make_variable("of_warp", value.type());
    out.emit(Warp{WarpOp::Reduce, of_warp, value, {}, op});
    out.emit(Store{joined, {}, of_warp});
    out.when(lt(warp_bits, bits), [&] {
      Memory warps = make_memory("warps", value.type(), 1);
      Exprs extents = {index_constant(1 << (max_thread_bits - warp_bits))};
      threads.shared.emplace_back(Allocate{warps, Scope::Shared, extents}, out.location());
      out.when(eq(threads.thread & (threads.warp_size - 1), 0),
               [&] { out.emit(Store{warps, {threads.thread >> warp_bits}, of_warp}); });
      out.emit(Barrier{});
      Expr first = out.let("first", (threads.thread >> bits) << (bits - warp_bits));
      out.emit(Store{joined, {}, out.emit_load(warps, {first})});
      out.loop("warp", one, one << (bits - warp_bits), one,
               [&](const Expr &warp) { combine(out.emit_load(warps, {first + warp})); });
      if (threads.repeats) out.emit(Barrier{});
    });
  });
  return out.emit_load(joined);
}

Memory make_part(Writer &out, const Reduction &reduction) {
  DType type = reduction.cell.type().element;
  return out.emit_cell(reduction.cell.name(), make_constant(type, identity_of(reduction.op, type)));
}

Block with_memories(const Block &block, const std::vector<std::pair<Memory, Memory>> &pairs) {
  return pairs.empty() ? block : MemoryReplacer(pairs).rewrite(block);
}

} // namespace heddle::ir
