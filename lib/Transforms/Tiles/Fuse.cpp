#include "Transforms/Tiles/Fuse.h"

#include "Analysis/Linear.h"
#include "IR/BoundsChecks.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>
#include <unordered_map>

namespace heddle::ir {
namespace {

/// The most statements in a fused body. The limit keeps compile time linear, and the loop's values
/// in registers.
constexpr size_t longest_body = 200;

bool are_equal(const Exprs &a, const Exprs &b) {
  return std::ranges::equal(a, b, [](const Expr &x, const Expr &y) {
    Linear distance = Linear::difference(x, y);
    return distance.terms.empty() && distance.constant == 0;
  });
}

/// An operation with an inner loop is not fused, since that loop may be the one to vectorise.
bool is_elementwise(const ForEach &each) {
  auto is_complex = [](const Stmt &stmt) {
    return is_loop(stmt) || is_jump(stmt) || has_ordered_effect(stmt);
  };
  return each.body.size() < longest_body && !any_stmt(each.body, is_complex);
}

/// True if no two iterations have the same indices. `bound` is all that differs between them.
bool is_one_to_one(const Exprs &indices, const Exprs &variables,
                   const std::unordered_set<Expr> &bound) {
  auto is_fixed = [&](const Linear::Term &term) {
    return is_variable(term.atom) && !bound.contains(term.atom);
  };
  return std::ranges::all_of(variables, [&](const Expr &variable) {
    return std::ranges::any_of(indices, [&](const Expr &index) {
      return std::ranges::all_of(Linear::difference(index, variable).terms, is_fixed);
    });
  });
}

/// Both bodies use the same variables.
bool may_interleave(const Block &first, const Block &second, const Exprs &variables) {
  std::unordered_map<Memory, std::vector<Access>> earlier;
  std::unordered_set<Expr> bound(variables.begin(), variables.end());
  walk(first, [&](const Stmt &stmt) {
    for_each_binding(stmt, [&](const Expr &variable) { bound.insert(variable); });
    for_each_access(stmt, [&](const Access &access) {
      if (!access.is_hint()) earlier[access.memory].push_back(access);
    });
  });
  return !any_access(second, [&](const Access &later) {
    auto conflicts = [&](const Access &access) {
      return (access.writes() || later.writes()) &&
             !(are_equal(access.indices, later.indices) &&
               is_one_to_one(access.indices, variables, bound));
    };
    return !later.is_hint() && std::ranges::any_of(earlier[later.memory], conflicts);
  });
}

void forward_stores(Block &body) {
  std::unordered_map<Memory, Stmt> last;
  for (Stmt &stmt : body) {
    if (const auto *load = stmt.as<Load>(); load && !load->mask) {
      auto found = last.find(load->memory);
      if (found != last.end() && are_equal(found->second.get<Store>().indices, load->indices))
        stmt = Stmt(Let{load->variable, found->second.get<Store>().value}, stmt.location());
    }
    for_each_access(Block{stmt}, [&](const Access &access) {
      if (access.writes()) last.erase(access.memory);
    });
    if (const auto *store = stmt.as<Store>(); store && !store->mask && !store->indices.empty())
      last.emplace(store->memory, stmt);
  }
}

std::optional<ForEach> fused(ForEach first, const ForEach &second) {
  if (!are_equal(first.extents, second.extents) || !is_elementwise(first) ||
      !is_elementwise(second))
    return std::nullopt;
  Substitution renaming;
  for (size_t d = 0; d < first.variables.size(); ++d)
    renaming.exprs.emplace_back(second.variables[d], first.variables[d]);
  Block rest = clone(second.body, renaming);
  if (!may_interleave(first.body, rest, first.variables)) return std::nullopt;
  first.body.insert(first.body.end(), rest.begin(), rest.end());
  forward_stores(first.body);
  return first;
}

class Fuser final : public Rewriter {
  Block build(const Body &emit_body) override {
    return Rewriter::build([&] {
      emit_body();
      flush();
    });
  }

  void visit(const Stmt &stmt) override {
    // Lets and bounds checks read no memory, so they may go ahead of the waiting operation.
    if (stmt.as<Let>()) return emit(stmt);
    if (waiting_ && only_checks_bounds(stmt) && !any_stmt({*waiting_}, has_ordered_effect))
      return emit(stmt);
    const auto *each = stmt.as<ForEach>();
    if (auto both = each && waiting_ ? fused(waiting_->get<ForEach>(), *each) : std::nullopt) {
      waiting_ = Stmt(std::move(*both), waiting_->location());
      return;
    }
    flush();
    if (each)
      waiting_ = stmt;
    else
      Rewriter::visit(stmt);
  }

  void flush() {
    if (waiting_) emit(*waiting_);
    waiting_.reset();
  }

  std::optional<Stmt> waiting_;
};

} // namespace

Block fuse_tile_operations(const Block &block) { return Fuser().rewrite(block); }

} // namespace heddle::ir
