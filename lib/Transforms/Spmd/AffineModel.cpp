// Variables and conditions. Arithmetic.cpp has the operations.
#include "Transforms/Spmd/AffineModel.h"

#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// What follows from `a` or `b`; or nothing, if that is long.
Formula either(const Formula &a, const Formula &b) {
  Formula formula;
  if (a.size() * b.size() > 4) return formula;
  for (const Disjunction &first : a)
    for (const Disjunction &second : b) {
      Disjunction &both = formula.emplace_back(first);
      both.insert(both.end(), second.begin(), second.end());
    }
  return formula;
}

} // namespace

AffineModel::AffineModel(const Launch &launch, const Uniformity &uniformity, Ranges &ranges)
    : uniformity_(uniformity), ranges_(ranges) {
  Affine number, stride = 1;
  for (Axis axis : thread_axes) {
    Affine index = of(launch.variable(axis)), extent = of(launch.extent(axis));
    if (!index.terms.empty()) define(index, {{less(index, extent)}});
    number = number + product(stride, index);
    stride = product(stride, extent);
  }
  if (Affine thread = of(launch.thread); !thread.terms.empty())
    define(thread, {{equal(thread, number)}});
}

void AffineModel::declare(const Stmt &stmt, int depth) {
  if (const auto *loop = stmt.as<For>()) return declare(*loop, depth + 1);
  const auto *let = stmt.as<Let>();
  if (!let) return for_each_binding(stmt, [&](const Expr &variable) { depths_[variable] = depth; });
  // Each is settled at once, so that a long chain of them takes no stack.
  depths_[let->variable] = depth_of(let->value);
  if (!is_float(let->value.dtype())) forms_[let->variable] = of(let->value);
  if (let->value.dtype() == boolean) conditions_[let->variable] = let->value;
}

void AffineModel::declare(const For &loop, int depth) {
  depths_[loop.variable] = depth;
  Range values = ranges_.of(loop.variable);
  Affine iteration = iterations_[&loop] =
      add({.range = Range{0, values.high - values.low}, .depth = depth});
  Affine counter = forms_[loop.variable] = opaque(loop.variable);
  define(counter, {{equal(counter, of(loop.begin) + product(of(loop.step), iteration))}});
}

Formula AffineModel::inside(const For &loop) {
  Affine counter = of(loop.variable), step = of(loop.step), end = of(loop.end);
  Range steps = ranges_.of(loop.step);
  Disjunction direction;
  if (steps.high > 0) direction.push_back({less(0, step), less(counter, end)});
  if (steps.low < 0) direction.push_back({less(step, 0), less(end, counter)});
  return {direction};
}

int AffineModel::depth_of(const Expr &e) {
  if (auto known = depths_.find(e); known != depths_.end()) return known->second;
  int depth = 0;
  for (const Expr &operand : e.operands()) depth = std::max(depth, depth_of(operand));
  return depths_[e] = depth;
}

Affine AffineModel::add(Unknown unknown) {
  unknowns_.push_back(std::move(unknown));
  return Affine::of(int(unknowns_.size()) - 1);
}

Affine AffineModel::derive(std::optional<Range> range, const Affine &a, const Affine &b) {
  Unknown derived{.range = range};
  for (const Affine *operand : {&a, &b})
    for (const Affine::Term &term : operand->terms) {
      derived.varies |= unknowns_[term.unknown].varies;
      derived.depth = std::max(derived.depth, unknowns_[term.unknown].depth);
    }
  return add(std::move(derived));
}

Affine AffineModel::opaque(const Expr &e) {
  return add({.range = ranges_.of(e), .varies = uniformity_.varies(e), .depth = depth_of(e)});
}

void AffineModel::define(const Affine &unknown, Disjunction fact) {
  entry(unknown).definition.push_back(std::move(fact));
}

Affine AffineModel::of(const Expr &e) {
  if (auto known = forms_.find(e); known != forms_.end()) return known->second;
  Range range = ranges_.of(e);
  if (range.low == range.high) return range.low;
  bool is_arithmetic = is_operation(e) && is_integer(e.dtype()) && !is_float(e[0].dtype());
  return forms_[e] = is_arithmetic ? translate(e) : opaque(e);
}

Formula AffineModel::given(const Expr &condition, bool truth, int reach) {
  auto part = [&](const Expr &e, bool value) { return given(e, value, reach - 1); };
  if (reach == 0) return {};
  if (auto bound = conditions_.find(condition); bound != conditions_.end())
    return part(bound->second, truth);
  if (condition.is(Op::Not) || condition.is(Op::Likely))
    return part(condition[0], truth != condition.is(Op::Not));
  if (condition.is(Op::And) || condition.is(Op::Or)) {
    Formula first = part(condition[0], truth), second = part(condition[1], truth);
    if (condition.is(Op::And) != truth) return either(first, second);
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }
  bool orders = condition.is(Op::Lt) || condition.is(Op::Le);
  bool compares = orders || condition.is(Op::Eq) || condition.is(Op::Ne);
  if (!compares || is_float(condition[0].dtype()))
    return {Disjunction{Conjunction{equal(of(condition), truth)}}};

  Affine a = of(condition[0]), b = of(condition[1]);
  if (!orders)
    return {condition.is(Op::Eq) == truth ? Disjunction{Conjunction{equal(a, b)}} : unequal(a, b)};
  if (condition.is(Op::Le)) b = b + 1;
  return {Disjunction{Conjunction{truth ? less(a, b) : at_most(b, a)}}};
}

} // namespace heddle::ir
