#include "Builder/Races/Frame.h"

#include "IR/Evaluate.h"
#include "IR/Make.h"
#include "Support/Limits.h"

#include <algorithm>
#include <utility>

namespace heddle::races {

using namespace ir;

Term Frame::operator()(const Expr &e) {
  ++model_.steps;
  if (is_constant(e)) return Term::constant(e.bits());
  if (auto found = known_.find(e.get()); found != known_.end()) return found->second;
  // A chain of variables may be of any length, but the stack may not.
  if (depth_ == max_depth) return model_.terms.fresh(e.dtype());
  ++depth_;
  Term term = is_variable(e) ? variable(e) : operation(e);
  --depth_;
  return known_[e.get()] = term;
}

std::vector<Term> Frame::operator()(const Exprs &exprs) {
  std::vector<Term> terms;
  terms.reserve(exprs.size());
  for (const Expr &e : exprs) terms.push_back((*this)(e));
  return terms;
}

Term Frame::operation(const Expr &e) {
  Term operands[3];
  size_t count = e.operands().size();
  for (size_t i = 0; i < count; ++i) operands[i] = (*this)(e[i]);
  bool may_fuse = is_float(e.dtype()) && (e.is(Op::Add) || e.is(Op::Sub)) &&
                  (e[0].is(Op::Mul) || e[1].is(Op::Mul));
  // Whether the product is rounded first is settled only when the function is compiled.
  if (may_fuse)
    return model_.terms.symbol(e.get(), {operands[0], operands[1]}, e.dtype(), {.unknowns = true});
  return model_.terms.apply(e.op(), types_of(e), {operands, count});
}

Term Frame::variable(const Expr &e) {
  const Definition &definition = model_.outline.definitions.at(e);
  Terms &terms = model_.terms;
  switch (definition.kind) {
  case Definition::Kind::Value: return (*this)(definition.value);
  case Definition::Kind::Size: return size(e);
  case Definition::Kind::Counter: return counter(*definition.loop);
  case Definition::Kind::Input: return input(*definition.load);
  case Definition::Kind::Scalar:
    if (e != model_.outline.interface.warp_size)
      return terms.symbol(e.get(), {}, e.dtype(), {.scalars = true});
    return terms.symbol(e.get(), {}, i64, {.scalars = true}, {{min_warp_size, min_warp_size}});
  case Definition::Kind::Written: {
    std::vector<Term> arguments = numbers(definition.loop);
    arguments.push_back(Term::constant(definition.version));
    for (const Expr &index : definition.load->indices) arguments.push_back((*this)(index));
    return terms.symbol(definition.load->memory.get(), std::move(arguments), e.dtype(),
                        {.unknowns = true});
  }
  case Definition::Kind::Unknown: break;
  }
  return terms.symbol(e.get(), numbers(definition.loop), e.dtype(), {.unknowns = true});
}

Term Frame::size(const Expr &e) {
  const std::vector<Size> &sizes = model_.outline.sizes;
  size_t position = std::ranges::find(sizes, e, &Size::variable) - sizes.begin();
  if (auto fixed = sizes_.find(position); fixed != sizes_.end())
    return Term::constant(fixed->second);
  return model_.terms.symbol(e.get(), {}, e.dtype(), {.sizes = Uses::bit(position)},
                             {{0, sizes[position].maximum}});
}

Term Frame::counter(const LoopInfo &loop) {
  switch (Iteration iteration = point_[std::min(loop.depth, point_.size() - 1)]) {
  case any_iteration:
    return model_.terms.symbol(&loop, {}, i64, {.counters = Uses::bit(loop.depth)},
                               {{0, max_size}});
  case last_iteration: return (*this)(loop.last);
  case second_iteration: return Term::constant((*this)(loop.last).is(0) ? 0 : 1);
  default: return Term::constant(iteration);
  }
}

Term Frame::input(const Load &load) {
  std::vector<Term> indices = (*this)(load.indices);
  const std::vector<Table> &tables = model_.outline.interface.tables;
  auto table = std::ranges::find(tables, load.memory, &Table::memory);
  bool is_table = table != tables.end();
  if (is_table && indices[0].is_constant() && indices[0].offset < Bits(table->count()))
    return Term::constant(table->element(int64_t(indices[0].offset)));
  // The caller cannot choose what a table holds.
  return model_.terms.symbol(load.memory.get(), std::move(indices), load.variable.dtype(),
                             {.inputs = !is_table, .unknowns = is_table});
}

std::vector<Term> Frame::numbers(const LoopInfo *loop) {
  std::vector<Term> terms;
  for (; loop; loop = loop->outer) terms.push_back((*this)(loop->number));
  return terms;
}

} // namespace heddle::races
