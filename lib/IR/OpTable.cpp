#include "IR/OpTable.h"

#include "Support/Fail.h"
#include "Support/Scalars.h"

#include <algorithm>
#include <bit>

namespace heddle::ir {
namespace {

constexpr OpStage stage_for(std::string_view grade) {
  return grade == "none" ? OpStage::Lowered : OpStage::Core;
}

constexpr OpInfo table[] = {
#define HEDDLE_OP(id, name, arity, accepts, rule, cost, stage)                                     \
  {Op::id, name, arity, TypeSet::accepts, TypeRule::rule, cost, OpStage::stage},
#define HEDDLE_MATH(id, name, arity, cost, grade, inlined, quick)                                  \
  {Op::id, #name,           arity, TypeSet::Floats, TypeRule::Same, cost, stage_for(#grade),       \
   true,   {inlined, quick}},
#include "heddle/IR/Ops.def"
};

struct LaneReduction {
  Op combiner;
  Op across;
};

constexpr LaneReduction lane_reductions[] = {
    {Op::Add, Op::ReduceAdd}, {Op::Mul, Op::ReduceMul}, {Op::Min, Op::ReduceMin},
    {Op::Max, Op::ReduceMax}, {Op::And, Op::ReduceAnd}, {Op::Or, Op::ReduceOr},
};

/// The type that operand `index` must have, given the operand that stands for T.
Type expected_operand(TypeRule rule, size_t index, Type open, Type actual) {
  if (rule == TypeRule::Select && index == 0) return {boolean, open.lanes};
  if (rule == TypeRule::Count && index == 1)
    return {is_integer(actual.element) ? actual.element : i32, open.lanes};
  return open;
}

bool can_give(const OpInfo &op, Type result, std::span<const Expr> operands) {
  Type from = operands[0].type();
  switch (op.rule) {
  case TypeRule::Convert: return result.lanes == from.lanes;
  case TypeRule::Bitcast:
    return result.lanes == from.lanes && contains(op.accepts, result.element) &&
           bits(result.element) == bits(from.element);
  case TypeRule::Widen:
    return !from.is_vector() && result.element == from.element && result.is_vector() &&
           result.lanes <= max_lanes && std::has_single_bit(unsigned(result.lanes));
  case TypeRule::Across: return from.is_vector() && result == Type(from.element);
  case TypeRule::Same:
  case TypeRule::Count:
  case TypeRule::Test:
  case TypeRule::Select: break;
  }
  return result == result_type(op.op, operands);
}

} // namespace

std::span<const OpInfo> all_ops() { return table; }

const OpInfo &info(Op op) { return table[size_t(op)]; }

std::optional<Op> op_named(std::string_view name) {
  const OpInfo *row = std::ranges::find(table, name, &OpInfo::name);
  return row == std::end(table) ? std::nullopt : std::optional(row->op);
}

Type result_type(Op op, std::span<const Expr> operands) {
  switch (info(op).rule) {
  case TypeRule::Same:
  case TypeRule::Count: return operands[0].type();
  case TypeRule::Test: return {boolean, operands[0].lanes()};
  case TypeRule::Select: return operands[1].type();
  case TypeRule::Across: return operands[0].dtype();
  case TypeRule::Convert:
  case TypeRule::Bitcast:
  case TypeRule::Widen: break;
  }
  internal_error(info(op).name, " needs to be told its type");
}

std::optional<std::string> type_error(Op op, Type result, std::span<const Expr> operands) {
  const OpInfo &row = info(op);
  if (std::ssize(operands) != row.arity)
    return concat(row.name, " takes ", row.arity, row.arity == 1 ? " operand" : " operands",
                  ", not ", operands.size());
  Type open = operands[row.rule == TypeRule::Select ? 1 : 0].type();
  if (!contains(row.accepts, open.element)) return concat(row.name, " does not take ", open);
  for (size_t i = 0; i < operands.size(); ++i) {
    Type actual = operands[i].type(), expected = expected_operand(row.rule, i, open, actual);
    if (actual != expected)
      return concat("operand ", i + 1, " of ", row.name, " is ", actual, ", not ", expected);
  }
  if (!can_give(row, result, operands))
    return concat(row.name, " of ", open, " cannot give ", result);
  return std::nullopt;
}

bool is_combiner(Op op) {
  return std::ranges::count(lane_reductions, op, &LaneReduction::combiner) != 0;
}

Op across_lanes(Op combiner) {
  for (const LaneReduction &pair : lane_reductions)
    if (pair.combiner == combiner) return pair.across;
  internal_error(info(combiner).name, " is not a combiner");
}

Op combiner_of(Op across) {
  for (const LaneReduction &pair : lane_reductions)
    if (pair.across == across) return pair.combiner;
  internal_error(info(across).name, " does not combine lanes");
}

std::string to_string(Type type) {
  return type.is_vector() ? concat(type.element, 'x', type.lanes) : concat(type.element);
}

} // namespace heddle::ir
