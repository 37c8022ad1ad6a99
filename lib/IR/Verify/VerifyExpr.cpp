#include "IR/Verify/VerifyExpr.h"

#include "IR/Make.h"
#include "IR/OpTable.h"

#include <algorithm>

namespace heddle::ir {

int ExprVerifier::open_block() {
  open_.push_back(true);
  return int(open_.size()) - 1;
}

void ExprVerifier::check_lanes(Type type) const {
  if (type.lanes > max_lanes || type.lanes < 1 || !std::has_single_bit(unsigned(type.lanes)))
    refuse("the number of lanes must be a power of two, at most ", max_lanes, ", not ", type.lanes);
}

void ExprVerifier::declare(const Expr &variable, Type expected, int block,
                           const MemoryNode *partial) {
  if (!variable || !is_variable(variable)) refuse("only a variable can be bound");
  check_lanes(variable.type());
  if (variable.type() != expected)
    refuse(quote(variable.name()), " must be ", expected, ", not ", variable.type());
  if (!facts_.try_emplace(variable.get(), Facts{block, expected.is_vector(), partial}).second)
    refuse(quote(variable.name()), " is declared twice");
}

ExprVerifier::Facts ExprVerifier::use(const Expr &e) {
  if (!e) refuse("an expression is missing");
  if (e.depth() > max_depth)
    refuse("an expression is ", e.depth(), " operations deep; the limit is ", max_depth);
  return facts_of(e);
}

ExprVerifier::Facts ExprVerifier::facts_of(const Expr &e) {
  if (is_constant(e)) return {};
  if (auto known = facts_.find(e.get()); known != facts_.end()) {
    if (!is_open(known->second.block)) refuse_invisible(e);
    return known->second;
  }
  if (is_variable(e)) refuse_invisible(e);

  Facts facts{.has_vectors = e.type().is_vector()};
  for (const Expr &operand : e.operands()) {
    Facts part = facts_of(operand);
    facts.block = std::max(facts.block, part.block);
    facts.has_vectors |= part.has_vectors;
    if (!facts.partial) facts.partial = part.partial;
    if (part.partial && part.partial != facts.partial) refuse_partial(*part.partial);
  }
  check_operation(e);
  facts_.emplace(e.get(), facts);
  return facts;
}

void ExprVerifier::check_operation(const Expr &e) const {
  if (auto error = type_error(e.op(), e.type(), e.operands())) refuse(*error);
}

void ExprVerifier::refuse_invisible(const Expr &e) const {
  for (const Expr &operand : e.operands())
    if (!is_constant(operand) && !is_open(facts_.at(operand.get()).block))
      refuse_invisible(operand);
  refuse(quote(e.name()), facts_.contains(e.get()) ? " is used after the block that declares it"
                                                   : " is used but not declared");
}

void ExprVerifier::refuse_partial(const MemoryNode &cell) const {
  refuse("this loop reduces into ", quote(cell.name),
         ", so what it loads from there may only be combined and stored back");
}

} // namespace heddle::ir
