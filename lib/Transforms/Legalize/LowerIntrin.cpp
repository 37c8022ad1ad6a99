// lower-intrin: settles which products fuse, and leaves only what back ends know.
//
// It leaves every expression folded, the parameters' extents included, with only Core
// ops (but for a CPU's `rsqrt` under fast_math), and with the count of each shift and rotation in
// the type of its value. The warp size and `on_gpu` become constants. Loads and stores stay as they
// are, so the `check` device can run the result. A bulky expression that many blocks use is bound
// to a variable first.
//
//   add(mul(a, b), c)    =>  fma(a, b, c)
//   floormod(i, 8)       =>  and(i, 7)
//   exp(x), of an f32    =>  a polynomial
#include "IR/Allocations.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Target/Chip.h"
#include "Transforms/Legalize/Expand.h"
#include "Transforms/Pass.h"
#include "Transforms/Scalar/BindShared.h"

namespace heddle::ir {
namespace {

/// Counts the uses of each value. A Let is transparent, since where an expression happens to be
/// bound must not change how it rounds; so one that nothing reads is no use either.
class Uses {
public:
  explicit Uses(const Function &function) {
    for (const Parameter &parameter : function.interface()->parameters)
      for (const Expr &extent : parameter.extents) count(extent);
    walk(function.body(), [&](const Stmt &stmt) {
      if (const auto *let = stmt.as<Let>())
        values_.emplace(let->variable.get(), &value_of(let->value));
      else
        for_each_use(stmt, [&](const Expr &e) { count(e); });
    });
    while (!pending_.empty()) {
      const ExprNode *node = pending_.back();
      pending_.pop_back();
      for (const Expr &operand : node->operands) count(operand);
    }
  }

  /// The product that `e` stands for, if it has one use.
  const Expr *lone_product(const Expr &e) const {
    const Expr &value = value_of(e);
    if (!value.is(Op::Mul)) return nullptr;
    auto found = counts_.find(value.get());
    return found != counts_.end() && found->second == 1 ? &value : nullptr;
  }

private:
  const Expr &value_of(const Expr &e) const {
    auto found = is_variable(e) ? values_.find(e.get()) : values_.end();
    return found == values_.end() ? e : *found->second;
  }

  void count(const Expr &e) {
    const Expr &value = value_of(e);
    if (is_operation(value) && ++counts_[value.get()] == 1) pending_.push_back(value.get());
  }

  std::unordered_map<const ExprNode *, const Expr *> values_;
  std::unordered_map<const ExprNode *, size_t> counts_;
  std::vector<const ExprNode *> pending_;
};

struct Lowering {
  const PassContext &context;
  const Uses *uses; ///< Nothing fuses without it.
  bool is_repeated; ///< True if the function has been through this pass before.
};

/// Lowers one node, given a way to lower its operands.
template <class Lower> Expr lower_node(const Expr &e, const Lowering &how, const Lower &lower) {
  if (!is_operation(e)) return e;
  if (how.uses && (e.dtype() == f32 || e.dtype() == f64) && (e.is(Op::Add) || e.is(Op::Sub))) {
    for (int side : {0, 1}) {
      const Expr *product = how.uses->lone_product(e[side]);
      if (!product) continue;
      Expr a = lower((*product)[0]), b = lower((*product)[1]);
      if (constant_bits(a) && constant_bits(b)) continue;
      Expr c = lower(e[1 - side]);
      if (e.is(Op::Add)) return fold(Op::Fma, {a, b, c});
      return side == 0 ? fold(Op::Fma, {a, b, -c}) : fold(Op::Fma, {-a, b, c});
    }
  }
  Exprs operands;
  operands.reserve(e.operands().size());
  for (const Expr &operand : e.operands()) operands.push_back(lower(operand));
  // An inline sin or cos keeps the op for large operands, so it must not be expanded again.
  bool is_left = how.is_repeated && (e.is(Op::Sin) || e.is(Op::Cos)) && e.dtype() == f32;
  if (!is_left && needs_expansion(e, how.context))
    return expand(make_operation(e.op(), e.type(), std::move(operands)), how.context);
  return refold(e, std::move(operands));
}

class LowerBody final : public Rewriter {
public:
  LowerBody(Lowering how, const Interface &before, const Interface &after)
      : how_(how), on_gpu_(before.on_gpu) {
    if (before.warp_size) replace(before.warp_size, after.warp_size);
    if (on_gpu_) replace(on_gpu_, bool_constant(Chip::of(how.context.target).is_gpu()));
  }

private:
  Expr visit(const Expr &e) override {
    return lower_node(e, how_, [&](const Expr &operand) { return shallow(rewrite(operand)); });
  }

  /// Drops the other device's arm at once, so that no pass spends time or remarks on it.
  void visit(const Stmt &stmt) override {
    const auto *branch = stmt.as<If>();
    if (!branch || branch->condition != on_gpu_) return Rewriter::visit(stmt);
    const Block &arm = rewrite(on_gpu_).bits() ? branch->then_body : branch->else_body;
    needs_own_scope(arm) ? emit(Scoped{rewrite(arm)}) : splice(arm);
  }

  Lowering how_;
  Expr on_gpu_;
};

/// An extent has no block to bind its parts in, so it can only be refused if it grows too deep.
class LowerExtents {
public:
  explicit LowerExtents(Lowering how) : how_(how) {}

  Expr lower(const Expr &e, const Parameter &parameter) {
    if (auto found = done_.find(e); found != done_.end()) return found->second;
    Expr result = lower_node(e, how_, [&](const Expr &x) { return lower(x, parameter); });
    if (result.depth() > max_depth)
      fail(parameter.location, "an extent of ", quote(parameter.memory.name()),
           " needs a chain of more than ", max_depth, " machine operations");
    return done_[e] = result;
  }

private:
  Lowering how_;
  std::unordered_map<Expr, Expr> done_;
};

} // namespace

Function lower_intrin(const Function &given, PassContext &context) {
  Function function = given.interface()->lowered ? given : bind_shared_expressions(given);
  auto interface = std::make_shared<Interface>(*function.interface());
  std::optional<Uses> counted;
  bool fuses = context.contract && !interface->lowered;
  Lowering how{context, fuses ? &counted.emplace(function) : nullptr, interface->lowered};

  LowerExtents extents(how);
  for (Parameter &parameter : interface->parameters)
    for (Expr &extent : parameter.extents) extent = extents.lower(extent, parameter);
  interface->lowered = true;
  interface->on_gpu = {};
  if (interface->warp_size && !is_constant(interface->warp_size))
    interface->warp_size = index_constant(warp_size_of(*interface, context));
  Block body = LowerBody(how, *function.interface(), *interface).rewrite(function.body());
  return {std::move(interface), std::move(body)};
}

} // namespace heddle::ir
