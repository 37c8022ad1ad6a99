#include "Transforms/InPlace/Nests.h"

#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Transforms/Scalar/BindShared.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace heddle::ir {

Nests::Nests(const Function &function) : ranges(*function.interface()) {
  for (const Parameter &parameter : function.interface()->parameters) {
    if (!parameter.memory) continue;
    accesses_.try_emplace(parameter.memory);
    is_input_[parameter.memory] = parameter.kind == Parameter::Kind::Input;
    // A call has compared each extent with its argument's.
    for (const Expr &extent : parameter.extents)
      if (Expr form = forms.of(extent); !is_constant(form))
        ranges.declare(form, {0, std::clamp<WideInt>(ranges.of(form).high, 0, max_size)});
  }
  visit(function.body());
}

int Nests::depth_of(const Expr &form) {
  if (auto known = depths_.find(form); known != depths_.end()) return known->second;
  int depth = 0;
  for (const Expr &operand : form.operands()) depth = std::max(depth, depth_of(operand));
  return depths_[form] = depth;
}

CounterBounds Nests::bounds_of(const Expr &counter) const {
  auto known = bounds_.find(counter);
  return known == bounds_.end() ? CounterBounds() : known->second;
}

Expr Nests::with_numbers(const Expr &form, int depth) {
  if (numbered_.empty()) return form;
  return forms.substitute(form, [&](const Expr &variable) {
    auto known = numbered_.find(variable);
    return known != numbered_.end() && depth_of(variable) <= depth ? known->second : variable;
  });
}

void Nests::visit(const Block &block) {
  for (const Stmt &stmt : block) visit(stmt);
}

void Nests::visit(const Stmt &stmt) {
  using Kind = NestLevel::Kind;
  ranges.declare(stmt);
  for_each_access(stmt, [&](const Access &access) { record(stmt, access); });
  if (const auto *let = stmt.as<Let>(); let && let->value.type() == Type(i64))
    if (Expr form = forms.of(let->value); form.depth() <= bind_depth && !is_bulky(form))
      forms.bind(let->variable, form);

  const NestLevel *outer = level_;
  std::vector<Counter> counters = counters_of(stmt);
  Loop kind = stmt.as<For>()          ? stmt.get<For>().kind
              : stmt.as<Accumulate>() ? stmt.get<Accumulate>().kind
                                      : Loop::Parallel;
  for (size_t k = 0; k < counters.size(); ++k) {
    bool is_thread_axis = stmt.as<Launch>() && k >= 3;
    count(enter(is_thread_axis         ? Kind::ThreadAxis
                : is_independent(kind) ? Kind::IndependentLoop
                                       : Kind::SerialLoop,
                stmt),
          counters[k]);
  }
  if (stmt.as<While>() || stmt.as<Task>()) enter(Kind::IndependentLoop, stmt);
  for_each_binding(stmt, [&](const Expr &variable) { depths_.emplace(variable, level_->depth); });

  bool is_barrier = (stmt.as<Barrier>() || stmt.as<ForEach>()) && outer->kind == Kind::ThreadAxis;
  phase_ += is_barrier;
  bool was_in_tile = std::exchange(is_in_tile_, is_in_tile_ || stmt.as<ForEach>());
  for_each_block(stmt, [&](const Block &block) {
    const NestLevel *around = level_;
    // A ForEach of rank 0 has no loop, but a Continue may still skip the rest of it.
    if (stmt.as<ForEach>() && counters.empty()) enter(Kind::SerialLoop, stmt);
    if (stmt.as<If>()) enter(Kind::Arm, stmt).ends_in_jump = ends_in_jump(block);
    visit(block);
    level_ = around;
  });
  is_in_tile_ = was_in_tile;
  phase_ += is_barrier;
  level_ = outer;
}

void Nests::record(const Stmt &stmt, const Access &access) {
  auto argument = accesses_.find(access.memory);
  if (argument == accesses_.end() || access.is_hint()) return;
  bool is_input = is_input_.at(access.memory);
  if (!is_input && !access.writes()) return;
  auto is_index = [](const Expr &e) { return e.type() == Type(i64); };
  bool is_known = is_input ? stmt.as<Load>() != nullptr : stmt.as<Store>() || stmt.as<Atomic>();
  if (!is_known || !std::ranges::all_of(access.indices, is_index)) {
    argument->second.is_complete = false;
    return;
  }
  Exprs indices;
  for (const Expr &index : access.indices) indices.push_back(forms.of(index));
  argument->second.all.push_back({std::move(indices), level_, position_++, phase_, is_in_tile_});
}

NestLevel &Nests::enter(NestLevel::Kind kind, const Stmt &stmt) {
  level_ = &levels_.emplace_back(NestLevel{kind, &stmt, level_, level_->depth + 1});
  return levels_.back();
}

void Nests::count(NestLevel &loop, const Counter &counter) {
  if (counter.variable.type() != Type(i64)) return;
  auto numbered = [&](const Expr &e) { return with_numbers(forms.of(e), INT_MAX); };
  Expr begin = numbered(counter.begin), end = numbered(counter.end), step = numbered(counter.step);
  Range steps = ranges.of(counter.step);
  bool rises = steps.low >= 0;
  Expr distance = rises             ? distance_between(begin, end)
                  : steps.high <= 0 ? distance_between(end, begin)
                                    : Expr();
  WideInt longest = distance ? std::max<WideInt>(range_of(distance).high, 1) : WideInt(1) << 64;
  WideInt last = (longest - 1) / std::max<WideInt>(rises ? steps.low : -steps.high, 1);
  Expr limit;
  if (distance && is_constant(step))
    limit = is_unit(constant_int(step)) ? distance : forms.of(index_constant(int64_t(last + 1)));
  depths_[counter.variable] = loop.depth;
  if (constant_int(begin) == 0 && constant_int(step) == 1) {
    loop.number = counter.variable;
    last = std::min(last, ranges.of(loop.number).high);
  } else {
    Expr number = make_variable("number", i64), value = forms.of(begin + step * number);
    if (value.depth() > bind_depth) return;
    loop.number = number;
    depths_[number] = loop.depth;
    numbered_[counter.variable] = value;
    if (rises && ranges.of(counter.begin).low >= 0) bounds_[counter.variable] = {end};
  }
  ranges.declare(loop.number, last <= INT64_MAX ? Range{0, last} : Range::of(i64));
  bounds_[loop.number] = {limit, step, double(longest)};
}

/// Term by term, since more is known of a product that is an extent than of its factors.
Range Nests::range_of(const Expr &form) {
  Range whole = ranges.of(form), sum = {0, 0};
  for (const auto &[coefficient, factors] : forms.terms_of(form)) {
    Expr product = index_constant(1);
    for (const Expr &factor : factors) product = product * factor;
    auto [low, high] = ranges.of(forms.of(product));
    sum.low += std::min(low * coefficient, high * coefficient);
    sum.high += std::max(low * coefficient, high * coefficient);
    if (!sum.fits(i64)) return whole;
  }
  return sum.within(whole) ? sum : whole;
}

/// A normal form that is at least `high - low` wherever that is positive. Absent if it may wrap.
Expr Nests::distance_between(const Expr &low, const Expr &high) {
  constexpr WideInt modest = WideInt(1) << 61;
  auto is_modest = [&](const Expr &e) { return range_of(e).within({-modest, modest}); };
  auto size = [&](const Expr &e) { return std::pair(range_of(e).high, e.depth()); };
  Expr best;
  for (const Expr &bound : high.is(Op::Min) ? high.operands() : Exprs{high}) {
    Expr distance = forms.of(bound - low);
    bool is_exact = constant_int(low) == 0 || range_of(distance).low >= 0 ||
                    (is_modest(low) && is_modest(bound));
    if (is_exact && (!best || size(distance) < size(best))) best = distance;
  }
  return best;
}

} // namespace heddle::ir
