#include "Transforms/Cpu/Vectorize/Factor.h"

#include "IR/Fold.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

bool is_sum(const Expr &e) {
  return (e.is(Op::Add) || e.is(Op::Sub)) && is_integer(e.dtype()) && e.dtype() != i64;
}

/// Which operand of a product is a constant.
std::optional<int> constant_side(const Expr &e) {
  if (!e.is(Op::Mul)) return std::nullopt;
  return is_constant(e[0]) ? std::optional(0) : is_constant(e[1]) ? std::optional(1) : std::nullopt;
}

class Factorer final : public Rewriter {
public:
  explicit Factorer(const Block &body) {
    ExprWalker count([&](const Expr &e) {
      for (const Expr &operand : e.operands()) ++uses_[operand];
    });
    walk(body, [&](const Stmt &stmt) {
      for_each_use(stmt, [&](const Expr &e) {
        ++uses_[e];
        count.visit(e);
      });
    });
  }

private:
  struct Term {
    Expr value;
    bool is_negated;
  };
  /// The terms that have one factor.
  using Multiples = std::vector<std::pair<int64_t, std::vector<Term>>>;

  using Rewriter::visit;
  Expr visit(const Expr &e) override {
    if (!is_sum(e)) return rewrite_operands(e);
    Multiples multiples;
    collect(e, false, true, multiples);
    if (std::ranges::none_of(multiples,
                             [](auto &each) { return each.first != 1 && each.second.size() > 1; }))
      return rewrite_operands(e);

    Expr total = int_constant(e.type(), 0);
    for (const auto &[factor, terms] : multiples) {
      Expr sum = int_constant(e.type(), 0);
      for (bool subtracts : {false, true})
        for (const auto &[value, is_negated] : terms)
          if (is_negated == subtracts)
            sum = shallow(fold(subtracts ? Op::Sub : Op::Add, {sum, rewrite(value)}));
      total = shallow(total + sum * factor);
    }
    return total;
  }

  void collect(const Expr &e, bool is_negated, bool is_root, Multiples &multiples) {
    bool is_private = is_root || uses_[e] == 1;
    if (is_private && is_sum(e)) {
      collect(e[0], is_negated, false, multiples);
      return collect(e[1], is_negated != e.is(Op::Sub), false, multiples);
    }
    std::optional<int> side = is_private ? constant_side(e) : std::nullopt;
    int64_t factor = side ? constant_int(e[*side]).value() : 1;
    if (factor < 0 && factor != INT64_MIN) {
      factor = -factor;
      is_negated = !is_negated;
    }
    auto same = std::ranges::find(multiples, factor, &Multiples::value_type::first);
    if (same == multiples.end()) same = multiples.insert(same, {factor, {}});
    same->second.push_back({side ? e[1 - *side] : e, is_negated});
  }

  std::unordered_map<Expr, int> uses_;
};

} // namespace

Block factor_sums(const Block &body) {
  int products = 0;
  ExprWalker([&](const Expr &e) {
    products += constant_side(e) && is_integer(e.dtype()) && e.dtype() != i64;
  }).visit(body);
  return products < 2 ? body : Factorer(body).rewrite(body);
}

} // namespace heddle::ir
