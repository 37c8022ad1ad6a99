#include "Analysis/Linear.h"

#include "IR/Fold.h"

#include <algorithm>
#include <utility>

namespace heddle::ir {
namespace {

constexpr int max_steps = 16;
constexpr int sum_cost = 1, product_cost = 2;

bool is_lane_pattern(const Expr &e) { return e.is(Op::Ramp) || e.is(Op::Broadcast); }

/// Coefficients are computed in 64 bits, and cut to the type at the end.
class Collector {
public:
  explicit Collector(Type type) : form_{type} {}

  void add(const Expr &e, Bits factor) {
    if (auto value = constant_bits(e)) return accumulate(form_.constant, factor * *value);
    if (steps_ == max_steps || !is_linear_step(e)) return add_atom(e, factor);
    bool is_new = std::count(seen_.begin(), seen_.begin() + steps_, e.get()) == 0;
    seen_[steps_++] = e.get();
    if (is_new) form_.cost += e.is(Op::Mul) ? product_cost : sum_cost;

    if (e.is(Op::Neg)) return add(e[0], -factor);
    if (e.is(Op::Shl)) return add(e[0], factor << *constant_bits(e[1]));
    if (e.is(Op::Mul)) {
      int side = constant_bits(e[1]) ? 1 : 0;
      return add(e[1 - side], factor * *constant_bits(e[side]));
    }
    add(e[0], factor);
    add(e[1], e.is(Op::Add) ? factor : -factor);
  }

  Linear finish() {
    DType type = integer_type(bits(form_.type.element), true);
    auto cut = [&](int64_t &number) { number = int64_t(wrap(type, number)); };
    cut(form_.constant);
    for (Linear::Term &term : form_.terms) cut(term.coefficient);
    std::erase_if(form_.terms, [](const Linear::Term &term) { return term.coefficient == 0; });
    return std::move(form_);
  }

private:
  static void accumulate(int64_t &sum, Bits more) { sum = int64_t(Bits(sum) + more); }

  void add_atom(const Expr &atom, Bits factor) {
    for (Linear::Term &term : form_.terms)
      if (term.atom == atom) return accumulate(term.coefficient, factor);
    form_.terms.push_back({atom, int64_t(factor)});
  }

  Linear form_;
  std::array<const ExprNode *, max_steps> seen_{};
  int steps_ = 0;
};

Expr plus(const Expr &sum, const Linear::Term &term) {
  if (term.coefficient == -1) return sum ? sum - term.atom : -term.atom;
  Expr multiple = term.atom * term.coefficient;
  return sum ? sum + multiple : multiple;
}

} // namespace

bool is_linear_step(const Expr &e) {
  if (!is_operation(e) || !is_integer(e.dtype())) return false;
  switch (e.op()) {
  case Op::Add:
  case Op::Sub:
  case Op::Neg: return true;
  case Op::Mul: return constant_bits(e[0]) || constant_bits(e[1]);
  case Op::Shl: return constant_bits(e[1]).value_or(-1) < Bits(bits(e.dtype()));
  default: return false;
  }
}

Linear Linear::of(const Expr &e) {
  Collector collector(e.type());
  collector.add(e, 1);
  return collector.finish();
}

Linear Linear::difference(const Expr &a, const Expr &b) {
  Collector collector(a.type());
  collector.add(a, 1);
  collector.add(b, -1);
  return collector.finish();
}

Expr Linear::build() const {
  Expr sum;
  int64_t left = constant;
  for (const Term &term : terms)
    if (is_lane_pattern(term.atom)) sum = plus(sum, term);
  if (sum) sum = sum + std::exchange(left, 0);

  for (const Term &term : terms) {
    if (is_lane_pattern(term.atom)) continue;
    // `c - x` is shorter than `-x + c`.
    if (!sum && left != 0 && term.coefficient == -1)
      sum = int_constant(type, std::exchange(left, 0));
    sum = plus(sum, term);
  }
  return sum ? sum + left : int_constant(type, left);
}

int Linear::cost_to_build() const {
  if (terms.empty()) return 0;
  bool sums_more = constant != 0 || terms[0].coefficient == -1;
  int total = sum_cost * (int(terms.size()) - 1 + sums_more);
  for (const Term &term : terms)
    if (term.coefficient != 1 && term.coefficient != -1) total += product_cost;
  return total;
}

std::optional<Range> Linear::exact_range(Ranges &ranges) const {
  constexpr WideInt vast = WideInt(1) << 100;
  Range sum = {constant, constant};
  for (const auto &[atom, coefficient] : terms) {
    // The product of an i64 and any 64-bit integer just fits.
    Range range = ranges.of(atom);
    WideInt low = range.low * coefficient, high = range.high * coefficient;
    if (low > high) std::swap(low, high);
    if (low < -vast || high > vast) return std::nullopt;
    sum = {sum.low + low, sum.high + high};
  }
  return sum;
}

Range range_of_difference(const Expr &a, const Expr &b, Ranges &ranges) {
  if (a == b) return {0, 0};
  Range x = ranges.of(a), y = ranges.of(b);
  Range plain = {x.low - y.high, x.high - y.low};
  if (!is_linear_step(a) && !is_linear_step(b)) return plain;
  std::optional<Range> cancelled = Linear::difference(a, b).exact_range(ranges);
  if (!cancelled) return plain;
  // The two numbers agree modulo 2^width, so they are equal if they are closer than that.
  WideInt gap = std::max(plain.high - cancelled->low, cancelled->high - plain.low);
  if (gap >= WideInt(1) << bits(a.dtype())) return plain;
  return {std::max(plain.low, cancelled->low), std::min(plain.high, cancelled->high)};
}

} // namespace heddle::ir
