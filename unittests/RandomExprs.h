// Seeded integer expressions over variables of known range, and their values.
#pragma once

#include "Analysis/Ranges.h"
#include "EdgeValues.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/OpTable.h"

#include <map>
#include <random>
#include <unordered_map>

namespace heddle::ir {

inline WideInt whole_number(DType type, Bits value) {
  return is_signed(type) ? WideInt(int64_t(value)) : WideInt(value);
}

/// Makes unfolded expressions that often share parts.
class RandomExprs {
public:
  static constexpr int vector_lanes = 4;

  RandomExprs(uint64_t seed, Ranges &ranges) : random_(seed), ranges_(ranges) {}

  DType any_integer() { return DType(int(i8) + below(8)); }
  Type any_type() { return {any_integer(), below(4) ? 1 : vector_lanes}; }

  Expr make(Type type, int depth) {
    Exprs &made = made_[{type.element, type.lanes}];
    if (!made.empty() && below(4) == 0) return pick(made);
    return made.emplace_back(depth == 0 ? leaf(type) : operation(type, depth - 1));
  }

  /// Gives each variable new values, often at the ends of its range.
  void draw() {
    values_.clear();
    for (const auto &[variable, range] : variables_)
      for (int lane = 0; lane < variable.lanes(); ++lane) {
        WideInt inside = range.low + WideInt(random_()) % (range.high - range.low + 1);
        values_[variable].push_back(Bits(below(2) ? inside : below(2) ? range.low : range.high));
      }
  }

  /// One a lane.
  const std::vector<Bits> &values(const Expr &e) {
    if (auto known = values_.find(e); known != values_.end()) return known->second;
    std::vector<Bits> lanes(e.lanes());
    for (int lane = 0; lane < e.lanes(); ++lane) lanes[lane] = value(e, lane);
    return values_[e] = lanes;
  }

private:
  int below(size_t count) { return int(random_() % count); }
  template <class List> typename List::value_type pick(const List &list) {
    return list[below(list.size())];
  }
  Bits number(DType type) { return wrap(type, below(2) ? below(12) - 3 : pick(edge_values(type))); }

  Expr leaf(Type type) {
    DType element = type.element;
    if (below(3) == 0) return broadcast(make_constant(element, number(element)), type.lanes);
    WideInt a = whole_number(element, number(element)), b = whole_number(element, number(element));
    Expr variable = make_variable("v" + std::to_string(variables_.size()), type);
    variables_.emplace_back(variable, Range{std::min(a, b), std::max(a, b)});
    ranges_.declare(variable, variables_.back().second);
    return variable;
  }

  Expr operation(Type type, int depth) {
    // Half are the ops of index arithmetic, since most of what is tested concerns them.
    constexpr std::array common = {Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::Shl, Op::Shr,
                                   Op::Div, Op::Rem, Op::And, Op::Lt,  Op::Min, Op::Cast};
    while (true) {
      const OpInfo &op = info(below(2) ? pick(common) : pick(all_ops()).op);
      std::vector<Type> types(op.arity, type);
      if (op.rule == TypeRule::Select) types[0].element = boolean;
      if (op.rule == TypeRule::Count && below(4) == 0) types[1].element = any_integer();
      if (op.rule == TypeRule::Widen) types.assign(op.arity, type.element);
      if (op.rule == TypeRule::Across) types[0].lanes = vector_lanes;
      if (op.rule == TypeRule::Test || op.rule == TypeRule::Convert || op.rule == TypeRule::Bitcast)
        types.assign(op.arity, {below(8) ? any_integer() : boolean, type.lanes});

      Exprs operands;
      for (Type operand : types) operands.push_back(make_variable("", operand));
      if (type_error(op.op, type, operands)) continue;
      for (Expr &operand : operands) operand = make(operand.type(), below(3) ? depth : 0);
      if (op.arity == 2 && below(3) == 0)
        operands[1] =
            broadcast(make_constant(types[1].element, number(types[1].element)), types[1].lanes);
      return make_operation(op.op, type, std::move(operands));
    }
  }

  Bits value(const Expr &e, int lane) {
    if (is_constant(e)) return e.bits();
    if (e.is(Op::Broadcast)) return values(e[0])[0];
    if (e.is(Op::Ramp)) return wrap(e.dtype(), values(e[0])[0] + lane * values(e[1])[0]);
    if (info(e.op()).rule == TypeRule::Across) {
      Op op = combiner_of(e.op());
      Bits total = identity_of(op, e.dtype());
      for (Bits part : values(e[0])) total = evaluate(op, types_of(e), total, part);
      return total;
    }
    Bits in[3] = {};
    for (size_t i = 0; i < e.operands().size(); ++i) in[i] = values(e[i])[lane];
    return evaluate(e.op(), types_of(e), in[0], in[1], in[2]);
  }

  std::mt19937_64 random_;
  Ranges &ranges_;
  std::map<std::pair<DType, int>, Exprs> made_;
  std::vector<std::pair<Expr, Range>> variables_;
  std::unordered_map<Expr, std::vector<Bits>> values_;
};

} // namespace heddle::ir
