// Loads from arrays. Two kinds of index need no gather: one that all lanes share, and a ramp that
// is clamped, as at the edges of a stencil.
#include "Analysis/Facts.h"
#include "Analysis/Uniformity.h"
#include "IR/Fold.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Widener.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// How deep in an index its ramp may lie.
constexpr int max_steps = 6;

bool is_clamp(const Expr &e) { return e.is(Op::Min) || e.is(Op::Max); }

/// Which operand varies, if this is a step from a ramp to an index.
std::optional<int> varying_side(const Expr &e) {
  if (e.is(Op::Cast) && is_integer(e[0].dtype())) return 0;
  if (!is_clamp(e) && !e.is(Op::Add) && !e.is(Op::Sub)) return std::nullopt;
  if (is_uniform(e[1])) return 0;
  return is_uniform(e[0]) ? std::optional(1) : std::nullopt;
}

/// Outermost first.
Exprs clamps_in(Expr index) {
  Exprs clamps;
  for (int step = 0; step < max_steps; ++step) {
    std::optional<int> side = varying_side(index);
    if (!side) break;
    if (is_clamp(index)) clamps.push_back(index);
    index = Expr(index[*side]);
  }
  return index.is(Op::Ramp) ? clamps : Exprs();
}

const Expr &clamped_value(const Expr &clamp) { return clamp[*varying_side(clamp)]; }
const Expr &limit_of(const Expr &clamp) { return clamp[1 - *varying_side(clamp)]; }

Expr replaced(const Expr &index, const Expr &clamp, const Expr &value) {
  if (index == clamp) return value;
  Exprs operands = index.operands();
  Expr &varying = operands[*varying_side(index)];
  varying = replaced(varying, clamp, value);
  return refold(index, std::move(operands));
}

Expr unclamped(Expr index) {
  for (Exprs clamps; !(clamps = clamps_in(index)).empty();)
    index = replaced(index, clamps[0], clamped_value(clamps[0]));
  return index;
}

bool is_unit_ramp(const Expr &e) {
  return e.is(Op::Ramp) && (constant_int(e[1]) == 1 || constant_int(e[1]) == -1);
}

/// Scalar tests that no clamp changes any lane. None if the lanes would not then be adjacent.
Exprs tests_of_inside(const Expr &index) {
  Exprs clamps = clamps_in(index);
  if (clamps.empty() || !is_unit_ramp(widen_rising_index(unclamped(index)))) return {};
  Exprs tests;
  for (const Expr &clamp : clamps) {
    Expr lanes = unclamped(clamped_value(clamp));
    if (!is_unit_ramp(lanes)) return {};
    Expr low = lanes[0], high = low + lanes[1] * (lanes.lanes() - 1);
    if (constant_int(lanes[1]) == -1) std::swap(low, high);
    const Expr &limit = limit_of(clamp)[0];
    tests.push_back(le(low, high));
    tests.push_back(clamp.is(Op::Min) ? le(high, limit) : le(limit, low));
  }
  return tests;
}

bool follows_from(const Exprs &premises, const Expr &test, Facts &facts) {
  Facts::Scope scope(facts);
  for (const Expr &premise : premises) facts.assume(premise);
  return facts.prove(test);
}

} // namespace

Expr all_of(const Exprs &tests) {
  Expr all;
  for (const Expr &test : tests) all = both(all, test);
  return all;
}

Expr widen_rising_index(const Expr &index) {
  if (!index.is(Op::Cast) || !index[0].is(Op::Ramp) || !is_signed(index[0].dtype())) return index;
  const Expr &narrow = index[0];
  int64_t stride = constant_int(narrow[1]).value_or(0);
  if (stride <= 0 || stride > int64_t(highest_bits(narrow.dtype())) / index.lanes()) return index;
  return ramp(cast(i64, narrow[0]), index_constant(stride), index.lanes());
}

/// What an inactive lane gets is unspecified.
Expr Widener::load_lanes(const std::string &name, const Memory &memory, Exprs indices,
                         const Expr &mask) {
  auto varying = std::ranges::find_if_not(indices, is_uniform);
  bool is_alone = varying != indices.end() && std::all_of(varying + 1, indices.end(), is_uniform);
  Exprs inside = is_alone ? tests_of_inside(*varying) : Exprs();
  if (inside.empty()) return load_directly(name, memory, std::move(indices), mask);

  Expr index = *varying;
  auto load_at = [&](const Expr &place, const Expr &active) {
    *varying = widen_rising_index(place);
    return load_directly(name, memory, indices, active);
  };
  if (assume(inside)) return load_at(unclamped(index), mask);

  Memory cell = emit_cell(name, int_constant({memory.type().element, lanes_}, 0));
  Block middle = build([&] { emit(Store{cell, {}, load_at(unclamped(index), mask)}); });

  // The lanes that a clamp holds back share one element.
  std::function<Expr(const Expr &, const Expr &)> load_edge = [&](const Expr &place,
                                                                  const Expr &active) {
    Exprs clamps = clamps_in(place);
    if (clamps.empty()) return load_at(place, active);
    const Expr &clamp = clamps[0], &value = clamped_value(clamp), &limit = limit_of(clamp);
    Expr held = shallow(clamp.is(Op::Min) ? lt(limit, value) : lt(value, limit));
    Expr at_limit = load_at(replaced(place, clamp, limit), both(active, held));
    return select(held, at_limit, load_edge(replaced(place, clamp, value), both(active, ~held)));
  };
  Block edge = build([&] { emit(Store{cell, {}, load_edge(index, mask)}); });
  emit(If{fold(Op::Likely, {all_of(inside)}), std::move(middle), std::move(edge)});
  return emit_load(cell);
}

bool Widener::assume(const Exprs &tests) {
  constexpr size_t max_tests = 16;
  if (!group_->may_assume || premises_.size() > max_tests) return false;
  if (known_before_.empty()) {
    for (const Expr &variable : free_symbols(loop_.body).variables) known_before_.insert(variable);
    ExprWalker([&](const Expr &e) { known_before_.insert(e); }).visit(group_->index);
  }
  bool is_known = true;
  ExprWalker survey(
      [&](const Expr &e) { is_known &= !is_variable(e) || known_before_.contains(e); });
  for (const Expr &test : tests) survey.visit(test);
  if (!is_known) return false;

  // Of a stencil's taps, only the outermost need testing.
  Facts facts(ranges_);
  for (const Expr &test : tests) {
    if (follows_from(premises_, test, facts)) continue;
    std::erase_if(premises_, [&](const Expr &old) { return follows_from({test}, old, facts); });
    premises_.push_back(test);
  }
  return true;
}

Expr Widener::load_directly(const std::string &name, const Memory &memory, Exprs indices,
                            Expr mask) {
  bool is_shared = std::ranges::all_of(indices, is_uniform);
  if (is_shared) {
    for (Expr &index : indices)
      if (index.is(Op::Broadcast)) index = Expr(index[0]);
    if (mask) mask = reduce_lanes(Op::Or, mask);
  }
  Expr variable = make_variable(name, {memory.type().element, is_shared ? 1 : lanes_});
  emit(Load{variable, memory, std::move(indices), mask});
  return broadcast(variable, lanes_);
}

} // namespace heddle::ir
