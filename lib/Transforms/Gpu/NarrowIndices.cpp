// narrow-indices: does a kernel's 64-bit arithmetic in 32 bits, wherever ranges prove that it fits.
//
// Needs kernels. A GPU's registers have 32 bits, so a 64-bit operation takes two or more
// instructions. The pass narrows operations, loop counters, and the indices of accesses whose whole
// offset fits. Results are widened again for their uses, so no other variable changes its type.
//
//   for i in t..1000 step 64      =>    for i in cast<i32>(t)..i32(1000) step i32(64)
//     store A[div(i, 3)] = x              store A[cast<i64>(div(i, i32(3)))] = x
#include "Analysis/Ranges.h"
#include "IR/Effects.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "Transforms/Gpu/KernelRewriter.h"

namespace heddle::ir {
namespace {

/// True if the op gives the same result in a narrower type, when its operands and result fit that.
bool ignores_width(Op op) {
  constexpr Op ops[] = {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Min, Op::Max, Op::And,
                        Op::Or,  Op::Xor, Op::Shl, Op::Shr, Op::Eq,  Op::Ne,  Op::Lt,  Op::Le};
  return std::ranges::count(ops, op) != 0;
}

class BodyNarrower final : public Rewriter {
public:
  BodyNarrower(const KernelSignature &kernel, Ranges &ranges) : ranges_(ranges) {
    for (const KernelArray &array : kernel.arrays) strides_[array.memory] = array.strides;
  }

private:
  bool fits(const Expr &e) {
    return is_integer(e.dtype()) && bits(e.dtype()) == 64 && ranges_.of(e).fits(i32);
  }

  /// `e`, which fits, rewritten as an i32.
  Expr low_half(const Expr &e) {
    Expr wide = rewrite(e);
    if (wide.is(Op::Cast) && wide[0].dtype() == i32) return wide[0];
    Expr &half = halves_[wide];
    return half ? half : half = cast(i32, wide);
  }

  Expr visit(const Expr &e) override {
    if (!is_operation(e)) return e;
    if (e.is(Op::Cast) && e.dtype() != boolean && fits(e[0]))
      return cast(e.dtype(), low_half(e[0]));
    if (!ignores_width(e.op()) || !fits(e[0]) || !fits(e[1]) || (e.dtype() != boolean && !fits(e)))
      return rewrite_operands(e);
    return cast(e.dtype(), fold(e.op(), {low_half(e[0]), low_half(e[1])}));
  }

  void visit(const Stmt &stmt) override {
    if (const auto *allocate = stmt.as<Allocate>()) {
      strides_[allocate->memory] = constant_strides(Layout::Dense, allocate->extents);
      return emit(stmt);
    }
    if (const auto *loop = stmt.as<For>(); loop && counter_fits(*loop)) return narrow(*loop);
    int64_t count = stmt.as<WideAccess>() ? int64_t(stmt.get<WideAccess>().count()) : 1;
    if (!any_access(stmt, [&](const Access &access) { return offsets_fit(access, count); }))
      return Rewriter::visit(stmt);
    Rewriter::visit(with_accesses(stmt, [](Memory &, Exprs &indices) {
      for (Expr &index : indices) index = cast(i32, index);
    }));
  }

  /// If the step's sign is known, a back end compares the counter with the end. Then the step past
  /// the last iteration must fit too.
  bool counter_fits(const For &loop) {
    return fits(loop.begin) && fits(loop.end) && fits(loop.step) &&
           (Range{0, 0}.within(ranges_.of(loop.step)) || fits(loop.end + loop.step));
  }

  void narrow(const For &loop) {
    For narrow{make_variable(loop.variable.name(), i32), low_half(loop.begin), low_half(loop.end),
               low_half(loop.step), Loop::Serial};
    narrow.body = build([&] {
      replace(loop.variable, cast(i64, narrow.variable));
      splice(loop.body);
    });
    emit(std::move(narrow));
  }

  /// Those of `count` consecutive elements. An access with one index has no arithmetic to narrow.
  bool offsets_fit(const Access &access, int64_t count) {
    if (access.indices.size() < 2 || access.is_hint()) return false;
    if (!offset_fits(access.memory, access.indices)) return false;
    if (count == 1) return true;
    Exprs last = access.indices;
    last.back() = last.back() + (count - 1);
    return offset_fits(access.memory, last);
  }

  bool offset_fits(const Memory &memory, const Exprs &indices) {
    Expr offset = index_constant(0);
    for (size_t d = 0; d < indices.size(); ++d) {
      std::optional<int64_t> stride = strides_.at(memory)[d];
      if (!stride || !fits(indices[d])) return false;
      offset = offset + indices[d] * *stride;
      if (!fits(offset)) return false;
    }
    return true;
  }

  Ranges &ranges_;
  std::unordered_map<Memory, KernelArray::Strides> strides_;
  std::unordered_map<Expr, Expr> halves_;
};

class IndexNarrower final : public KernelRewriter {
public:
  IndexNarrower(const Function &function, const PassContext &context)
      : KernelRewriter(context), ranges_(function) {}

private:
  Launch rewrite_kernel(const Launch &given) override {
    Launch launch = given;
    launch.body = BodyNarrower(signature_of(given), ranges_).rewrite(given.body);
    return launch;
  }

  Ranges ranges_;
};

} // namespace

Function narrow_indices(const Function &function, PassContext &context) {
  return IndexNarrower(function, context).rewrite(function);
}

} // namespace heddle::ir
