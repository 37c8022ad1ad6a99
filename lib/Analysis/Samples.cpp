#include "Analysis/Samples.h"

#include "IR/Evaluate.h"
#include "IR/Make.h"

#include <algorithm>

namespace heddle::ir {

void Samples::declare_counter(const Expr &variable, const Expr &begin, const Expr &end,
                              const Expr &step) {
  headers_[variable] = {begin, end, step};
}

Samples::Mask Samples::where(const Expr &condition, bool truth) {
  const Values &values = values_of(condition, 0);
  Mask mask = 0;
  for (size_t i = 0; i < values.size(); ++i) mask |= Mask(values[i] == Bits(truth)) << i;
  return mask;
}

std::optional<Assignment> Samples::assignment(int sample) const {
  Assignment assignment;
  for (const Expr &e : drawn_) {
    if (!is_variable(e) || model_.value_of(e)) return std::nullopt;
    Bits value = values_.at(e)[sample];
    assignment[e] = is_signed(e.dtype()) ? WideInt(int64_t(value)) : WideInt(value);
  }
  return assignment;
}

const Samples::Values &Samples::values_of(const Expr &e, int depth) {
  if (auto known = values_.find(e); known != values_.end()) return known->second;
  return values_.emplace(e, compute(e, depth)).first->second;
}

Samples::Values Samples::compute(const Expr &e, int depth) {
  Values values;
  if (is_constant(e)) {
    values.fill(e.bits());
    return values;
  }
  auto is_opaque = [](const Expr &x) { return is_float(x.dtype()) || x.type().is_vector(); };
  // A chain of Lets can be longer than the stack allows.
  if (depth > max_depth || std::ranges::any_of(e.operands(), is_opaque)) return draw(e);
  if (const Expr *value = model_.value_of(e)) return values_of(*value, depth + 1);
  if (is_variable(e)) {
    auto header = headers_.find(e);
    if (header == headers_.end()) return draw(e);
    drawn_.push_back(e);
    return draw_counter(header->second, depth + 1);
  }
  // `evaluate` ignores the operands that an op does not have.
  auto operand = [&](size_t i) -> const Values & {
    return values_of(e[std::min(i, e.operands().size() - 1)], depth + 1);
  };
  const Values &a = operand(0), &b = operand(1), &c = operand(2);
  Op op = e.op();
  OpTypes types = types_of(e);
  for (size_t i = 0; i < values.size(); ++i) values[i] = evaluate(op, types, a[i], b[i], c[i]);
  return values;
}

Samples::Values Samples::draw(const Expr &e) {
  drawn_.push_back(e);
  auto [low, high] = ranges_.of(e);
  const auto choices = std::to_array<WideInt>({low, high, -1, 0, 1, 2, 3, 8, 63, 127, 1000, 4099});
  Values values;
  for (Bits &value : values)
    value = Bits(std::clamp(choices[random_() % choices.size()], low, high));
  return values;
}

Samples::Values Samples::draw_counter(const std::array<Expr, 3> &header, int depth) {
  const Values &begins = values_of(header[0], depth), &ends = values_of(header[1], depth),
               &steps = values_of(header[2], depth);
  Values values;
  for (size_t i = 0; i < values.size(); ++i) {
    WideInt step = int64_t(steps[i]), distance = WideInt(int64_t(ends[i])) - int64_t(begins[i]);
    // Of a loop that does not run, any value will do.
    Bits last = step == 0 ? 0 : Bits((distance - (step > 0 ? 1 : -1)) / step);
    // In a quarter of the samples every loop is at its end, where guards tend to fail.
    std::array<Bits, 5> iterations = {last, last, 0, 0, last / 2};
    values[i] = begins[i] + steps[i] * (i % 4 == 0 ? last : iterations[random_() % 5]);
  }
  return values;
}

} // namespace heddle::ir
