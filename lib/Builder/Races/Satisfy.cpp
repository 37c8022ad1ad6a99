// A local search in the manner of WalkSAT: take a condition that is false, and change one of its
// symbols to the value that leaves the fewest conditions false.
#include "Builder/Races/Satisfy.h"

#include "IR/Evaluate.h"
#include "Support/Scalars.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace heddle::races {
namespace {

using namespace ir;

/// The nodes that the terms are computed from, operands first.
std::vector<const Node *> nodes_under(std::span<const Term> terms) {
  std::vector<const Node *> nodes;
  std::unordered_set<const Node *> seen = {nullptr};
  auto add = [&](std::span<const Term> found) {
    for (const Term &term : found)
      if (seen.insert(term.base).second) nodes.push_back(term.base);
  };
  add(terms);
  for (size_t next = 0; next < nodes.size();)
    if (const Node *node = nodes[next++]; node->kind != Node::Kind::Symbol) add(node->operands);
  std::ranges::sort(nodes, {}, &Node::id);
  return nodes;
}

/// Splits conjunctions, so that each part can be mended alone, and drops repeats.
std::vector<Term> conjuncts(std::span<const Term> conditions) {
  std::vector<Term> parts, pending(conditions.begin(), conditions.end());
  std::unordered_set<const Node *> seen;
  while (!pending.empty()) {
    Term term = pending.back();
    pending.pop_back();
    if (term.is(1) || !seen.insert(term.base).second) continue;
    if (term.base && term.base->kind == Node::Kind::Operation && term.base->op == Op::And)
      pending.insert(pending.end(), term.base->operands.begin(), term.base->operands.end());
    else
      parts.push_back(term);
  }
  return parts;
}

class LocalSearch {
public:
  LocalSearch(std::span<const Term> conditions, int64_t &budget)
      : conditions_(conjuncts(conditions)), nodes_(nodes_under(conditions_)), budget_(budget) {}

  /// Starts from sizes of this value, first iterations, and other values that rise, as the bounds
  /// of a loop do.
  bool run(Bits size) {
    Bits rising = 0;
    for (const Node *node : nodes_) {
      if (node->kind != Node::Kind::Symbol) continue;
      if (node->range)
        set(*node, node->uses.sizes ? size : 0);
      else
        set(*node, cast_bits(node->types.result, u64, rising += 16));
    }
    for (size_t round = 0; round < 2 * conditions_.size() + 1; ++round) {
      if (count_false() == 0) return true;
      if (budget_ < 0 ||
          !mend(*std::ranges::find(conditions_, 0, [&](Term t) { return value(t); })))
        break;
    }
    return false;
  }

private:
  /// False if no change to one symbol makes the condition true.
  bool mend(const Term &condition) {
    std::vector<const Node *> nodes = nodes_under({&condition, 1});
    // A symbol is moved by about the distance between the two sides of a comparison.
    std::vector<Bits> moves;
    for (const Node *node : nodes)
      if (node->kind == Node::Kind::Operation && node->types.result == boolean &&
          node->types.first != boolean) {
        Bits gap = value(node->operands.front()) - value(node->operands.back());
        moves.insert(moves.end(), {gap, gap + 1, gap - 1, -gap, 1 - gap, -1 - gap});
      }

    std::optional<std::pair<const Node *, Bits>> best;
    size_t fewest = conditions_.size();
    for (const Node *symbol : nodes) {
      if (symbol->kind != Node::Kind::Symbol) continue;
      Bits before = values_[symbol];
      std::vector<Bits> candidates;
      for (int64_t usual : {0, 1, 2, 3, -1, 64, 1 << 28})
        candidates.push_back(cast_bits(symbol->types.result, i64, usual));
      for (Bits move : moves) candidates.push_back(before + move);
      for (Bits candidate : candidates) {
        if (budget_ < 0) return false;
        set(*symbol, candidate);
        size_t count = count_false();
        if (value(condition) == 0 || count >= fewest) continue;
        fewest = count;
        best = {symbol, candidate};
      }
      values_[symbol] = before;
    }
    if (best) set(*best->first, best->second);
    return best.has_value();
  }

  /// Evaluates every node anew.
  size_t count_false() {
    budget_ -= std::ssize(nodes_);
    for (const Node *node : nodes_)
      if (node->kind != Node::Kind::Symbol) values_[node] = compute(*node);
    return std::ranges::count(conditions_, 0, [&](Term condition) { return value(condition); });
  }

  Bits compute(const Node &node) {
    if (node.kind == Node::Kind::Sum) {
      Bits sum = 0;
      for (const auto &[summand, coefficient] : node.operands)
        sum += coefficient * values_[summand];
      return sum;
    }
    Bits operands[3] = {};
    std::ranges::transform(node.operands, operands, [&](Term operand) { return value(operand); });
    return evaluate(node.op, node.types, operands[0], operands[1], operands[2]);
  }

  Bits value(const Term &term) { return (term.base ? values_[term.base] : 0) + term.offset; }

  void set(const Node &symbol, Bits bits) {
    if (symbol.range) bits = std::clamp(int64_t(bits), symbol.range->first, symbol.range->second);
    values_[&symbol] = wrap(symbol.types.result, bits);
  }

  std::vector<Term> conditions_;
  std::vector<const Node *> nodes_;
  std::unordered_map<const Node *, Bits> values_;
  int64_t &budget_;
};

} // namespace

bool can_satisfy(std::span<const Term> conditions, int64_t &budget) {
  LocalSearch search(conditions, budget);
  // Large sizes meet most conditions, but their products may overflow.
  return search.run(1 << 23) || search.run(16);
}

} // namespace heddle::races
