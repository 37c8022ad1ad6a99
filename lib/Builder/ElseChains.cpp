#include "Builder/ElseChains.h"

#include "Builder/BuilderState.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Support/Limits.h"

#include <ranges>

namespace heddle::detail {
namespace {

using namespace ir;

/// How an `if_then_else` in an else arm hands its value to the one around it.
struct Handover {
  Memory from, to;
  std::vector<DType> casts; ///< The outermost first.
};

/// The handover that the block ends with, after the declaration of its cell and the branch.
std::optional<Handover> final_handover(const Block &block) {
  if (block.size() < 4) return std::nullopt;
  const auto *allocate = block.end()[-4].as<Allocate>();
  const auto *load = block.end()[-2].as<Load>();
  const auto *store = block.end()[-1].as<Store>();
  if (!allocate || !block.end()[-3].as<If>() || !load || !store ||
      load->memory != allocate->memory || !load->indices.empty() || !store->indices.empty())
    return std::nullopt;
  Handover handover{load->memory, store->memory};
  Expr value = store->value;
  for (; value.is(Op::Cast); value = Expr(value[0])) handover.casts.push_back(value.dtype());
  return value == load->variable ? std::optional(handover) : std::nullopt;
}

/// A branch of the chain.
struct Link {
  std::span<const Stmt> before; ///< The statements of the previous else arm that come before it.
  const Stmt *branch;
  /// Takes the value of an arm straight to the head of the chain.
  std::optional<Handover> handover;
};

std::optional<Link> next_link(const Link &link) {
  const Block &rest = link.branch->get<If>().else_body;
  if (rest.empty()) return std::nullopt;
  if (rest.back().as<If>())
    return Link{{rest.begin(), rest.end() - 1}, &rest.back(), link.handover};
  std::optional<Handover> handover = final_handover(rest);
  if (!handover || (link.handover && link.handover->from != handover->to)) return std::nullopt;
  if (const auto &outer = link.handover) {
    handover->to = outer->to;
    handover->casts.insert(handover->casts.begin(), outer->casts.begin(), outer->casts.end());
  }
  return Link{{rest.begin(), rest.end() - 3}, &rest.end()[-3], std::move(handover)};
}

/// Makes the jumps of an arm leave the chain's loop first, and note where they were going.
class JumpRelay final : public Rewriter {
public:
  Memory broke, continued;

private:
  void visit(const Stmt &stmt) override {
    if (is_loop(stmt)) return emit(stmt);
    if (!is_jump(stmt)) return Rewriter::visit(stmt);
    Memory &flag = stmt.as<Break>() ? broke : continued;
    if (!flag) flag = make_memory(stmt.as<Break>() ? "broke" : "continued", boolean, 0);
    emit(Store{flag, {}, bool_constant(true)});
    emit(Break{});
  }
};

class ChainFlattener final : public Rewriter {
public:
  explicit ChainFlattener(int depth) : depth_(depth) {}

private:
  /// The chains in other statements, and in first arms, were flattened when those were built.
  void visit(const Stmt &stmt) override {
    if (!stmt.as<If>()) return emit(stmt);
    if (++depth_ > max_nesting) refuse_nesting(stmt.location());
    std::vector<Link> chain = {{.branch = &stmt}};
    while (std::optional<Link> next = next_link(chain.back())) chain.push_back(std::move(*next));
    if (const If &branch = stmt.get<If>(); chain.size() <= 2)
      emit(If{branch.condition, branch.then_body, rewrite(branch.else_body)});
    else
      emit_as_loop(chain);
    --depth_;
  }

  void emit_as_loop(const std::vector<Link> &chain) {
    JumpRelay relay;
    auto emit_relayed = [&](const Block &block) { emit(relay.rewrite(block)); };
    Block body = build([&] {
      for (const auto &[before, branch, handover] : chain) {
        emit_relayed(rewrite(Block(before.begin(), before.end())));
        Block arm = build([&] {
          emit_relayed(branch->get<If>().then_body);
          if (ends_in_jump(branch->get<If>().then_body)) return;
          hand_over(handover);
          emit(Break{});
        });
        emit(Stmt(If{branch->get<If>().condition, std::move(arm)}, branch->location()));
      }
      emit_relayed(rewrite(chain.back().branch->get<If>().else_body));
      hand_over(chain.back().handover);
    });

    const std::pair<Memory, Stmt> jumps[] = {{relay.broke, {Break{}, location()}},
                                             {relay.continued, {Continue{}, location()}}};
    for (const auto &[flag, jump] : jumps) {
      if (!flag) continue;
      emit(Allocate{flag, Scope::Local});
      emit(Store{flag, {}, bool_constant(false)});
    }
    emit(For{make_variable("once", i64),
             index_constant(0),
             index_constant(1),
             index_constant(1),
             Loop::Serial,
             {},
             std::move(body)});
    for (const auto &[flag, jump] : jumps)
      if (flag) emit(If{emit_load(flag), {jump}});
  }

  void hand_over(const std::optional<Handover> &handover) {
    if (!handover) return;
    Expr value = emit_load(handover->from);
    for (DType type : std::views::reverse(handover->casts)) value = shallow(cast(type, value));
    emit(Store{handover->to, {}, value});
  }

  int depth_;
};

void check_depth(const Block &block, int depth) {
  for (const Stmt &stmt : block)
    for_each_block(stmt, [&](const Block &inner) {
      if (depth >= max_nesting) refuse_nesting(stmt.location());
      check_depth(inner, depth + !stmt.as<Launch>());
    });
}

} // namespace

Block flatten_else_chains(const Stmt &branch, int depth) {
  Block flat = ChainFlattener(depth).rewrite(Block{branch});
  check_depth(flat, depth);
  return flat;
}

} // namespace heddle::detail
