// First a backward slice from the loop's jumps, which must hold no counter. Then the loop is run
// alone on sample values, in search of a state that it never leaves.
#include "Transforms/Waits/SpinLoops.h"

#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <algorithm>
#include <map>
#include <random>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace heddle::ir {
namespace {

/// The statements of a loop's body on which its jumps depend.
class ExitSlice {
public:
  explicit ExitSlice(const While &loop) {
    index(loop.body, nullptr, false);
    for (const Stmt *jump : jumps_) include(*jump);
  }

  bool contains(const Stmt &stmt) const { return states_.contains(&stmt); }

  /// False if the loop may end by itself, or for a reason that samples cannot show.
  bool is_steady = true;
  SpinLoop spin;
  /// The writes to the polled arrays whose results nothing uses.
  std::vector<const Stmt *> blind_writes;

private:
  /// A longer chain of statements is no spin loop, and would take much stack.
  static constexpr int longest_chain = 64;

  void index(const Block &block, const Stmt *parent, bool is_in_inner_loop) {
    for (const Stmt &stmt : block) {
      parents_[&stmt] = parent;
      if (is_jump(stmt) && !is_in_inner_loop) jumps_.push_back(&stmt);
      for_each_binding(stmt, [&](const Expr &variable) { definitions_[variable] = &stmt; });
      for_each_access(stmt, [&](const Access &access) {
        if (access.writes()) writers_[access.memory].push_back(&stmt);
      });
      for_each_block(stmt, [&](const Block &inner) {
        index(inner, &stmt, is_in_inner_loop || is_loop(stmt));
      });
    }
  }

  /// Each gives true if the value may differ between rounds.
  bool include(const Expr &e) {
    if (auto known = changes_.find(e); known != changes_.end()) return known->second;
    bool changes = false;
    if (auto definition = definitions_.find(e); definition != definitions_.end())
      changes = include(*definition->second);
    for (const Expr &operand : e.operands()) changes |= include(operand);
    if (is_variable(e) && !changes) spin.givens.push_back(e);
    is_steady &= !e.type().is_vector();
    return changes_[e] = changes;
  }

  bool include(const Stmt &stmt) {
    if (auto known = states_.find(&stmt); known != states_.end()) {
      is_steady &= known->second.has_value() || !counts(stmt);
      return known->second.value_or(true);
    }
    states_[&stmt] = std::nullopt;
    is_steady &= chain_ < longest_chain &&
                 (stmt.as<Let>() || stmt.as<Load>() || stmt.as<Store>() || stmt.as<Atomic>() ||
                  stmt.as<If>() || stmt.as<Scoped>() || is_jump(stmt));
    if (!is_steady) return true;

    ++chain_;
    bool changes = false;
    for_each_use(stmt, [&](const Expr &e) { changes |= include(e); });
    if (const Stmt *parent = parents_.at(&stmt)) include(*parent);
    if (const auto *atomic = stmt.as<Atomic>())
      changes = include_poll(stmt, *atomic);
    else if (const auto *load = stmt.as<Load>())
      changes |= include_writers(load->memory);
    --chain_;
    return *(states_[&stmt] = changes);
  }

  /// Of a statement that depends on itself. A number may count, but a flag can only be set.
  static bool counts(const Stmt &stmt) {
    return any_access(stmt, [](const Access &access) {
      return !access.is_atomic() && access.memory.type().element != boolean;
    });
  }

  bool include_poll(const Stmt &stmt, const Atomic &atomic) {
    for (const Expr &index : atomic.indices) is_steady &= !include(index);
    // A sample might make the term 0, where the author's never is.
    if (atomic.op == AtomicOp::Add || atomic.op == AtomicOp::Xor)
      is_steady &= is_constant(atomic.value);
    spin.polls.push_back(&stmt);
    include_writers(atomic.memory);
    return true;
  }

  bool include_writers(const Memory &memory) {
    auto writers = writers_.find(memory);
    if (writers == writers_.end()) return false;
    for (const Stmt *writer : writers->second) {
      const auto *atomic = writer->as<Atomic>();
      if (memory.rank() > 0 && (!atomic || !atomic->variable) && !contains(*writer))
        blind_writes.push_back(writer);
      include(*writer);
    }
    return true;
  }

  std::unordered_map<const Stmt *, const Stmt *> parents_;
  std::unordered_map<Expr, const Stmt *> definitions_;
  std::unordered_map<Memory, std::vector<const Stmt *>> writers_;
  std::vector<const Stmt *> jumps_;
  std::unordered_map<Expr, bool> changes_;
  /// Whether each statement's result may change. Absent while its causes are being included.
  std::unordered_map<const Stmt *, std::optional<bool>> states_;
  int chain_ = 0;
};

/// Runs the slice with no other thread, and draws whatever it does not compute from some constants.
class LoneRun {
public:
  LoneRun(const ExitSlice &slice, const Exprs &constants, unsigned seed)
      : slice_(slice), constants_(constants), random_(seed) {}

  bool is_stuck(const Block &body) {
    constexpr int rounds = 6;
    Elements before;
    for (int round = 0; round < rounds; ++round) {
      before = elements_;
      values_.clear();
      has_run_.clear();
      if (run(body) == Flow::Break || !is_exact_) return false;
    }
    return elements_ == before;
  }

  /// In the last round.
  bool has_run(const Stmt *stmt) const { return has_run_.contains(stmt); }

private:
  enum class Flow { Next, Break, Continue };
  using Elements = std::map<std::pair<const void *, std::vector<Bits>>, Bits>;

  Flow run(const Block &block) {
    for (const Stmt &stmt : block)
      if (Flow flow = slice_.contains(stmt) ? run(stmt) : Flow::Next; flow != Flow::Next)
        return flow;
    return Flow::Next;
  }

  Flow run(const Stmt &stmt) {
    has_run_.insert(&stmt);
    if (const auto *branch = stmt.as<If>())
      return run(value(branch->condition).bits() ? branch->then_body : branch->else_body);
    if (const auto *scope = stmt.as<Scoped>()) return run(scope->body);
    if (is_jump(stmt)) return stmt.as<Break>() ? Flow::Break : Flow::Continue;
    if (const auto *let = stmt.as<Let>()) define(let->variable, value(let->value).bits());
    for_each_access(stmt, [&](const Access &access) { perform(stmt, access); });
    return Flow::Next;
  }

  void perform(const Stmt &stmt, const Access &access) {
    DType type = access.memory.type().element;
    std::vector<Bits> indices;
    for (const Expr &index : access.indices) indices.push_back(value(index).bits());
    Bits &element =
        elements_.try_emplace({access.memory.get(), indices}, draw(type).bits()).first->second;
    bool happens = !access.mask || value(access.mask).bits();
    for_each_binding(stmt, [&](const Expr &variable) { define(variable, happens ? element : 0); });
    if (!happens || !access.writes()) return;

    const auto *atomic = stmt.as<Atomic>();
    Expr written = value(atomic ? atomic->value : stmt.get<Store>().value);
    if (atomic && atomic->op >= AtomicOp::Add)
      written = fold(combiner_of(atomic->op), {make_constant(type, element), written});
    if (!atomic || !atomic->expected || value(atomic->expected).bits() == element)
      element = written.bits();
  }

  void define(const Expr &variable, Bits bits) {
    values_[variable] = make_constant(variable.dtype(), bits);
  }

  Expr value(const Expr &e) {
    if (is_constant(e)) return e;
    if (auto known = values_.find(e); known != values_.end()) return known->second;
    if (is_variable(e)) return givens_.try_emplace(e, draw(e.dtype())).first->second;
    Exprs operands;
    for (const Expr &operand : e.operands()) operands.push_back(value(operand));
    Expr result = e.is(Op::Likely) ? operands[0] : refold(e, std::move(operands));
    is_exact_ &= is_constant(result);
    return values_[e] = is_exact_ ? result : make_constant(e.dtype(), 0);
  }

  Expr draw(DType type) { return cast(type, constants_[random_() % constants_.size()]); }

  const ExitSlice &slice_;
  const Exprs &constants_;
  std::mt19937 random_;
  Elements elements_;
  std::unordered_map<Expr, Expr> givens_, values_;
  std::unordered_set<const Stmt *> has_run_;
  bool is_exact_ = true;
};

} // namespace

bool may_spin(const Stmt &stmt) {
  return stmt.as<While>() && effects(stmt.get<While>().body).atomic;
}

std::optional<SpinLoop> find_spin_loop(const While &loop) {
  constexpr unsigned samples = 64;
  ExitSlice slice(loop);
  if (!slice.is_steady || slice.spin.polls.empty()) return std::nullopt;

  Exprs constants = {index_constant(0), index_constant(1), index_constant(2)};
  ExprWalker collect([&](const Expr &e) {
    if (is_constant(e)) constants.push_back(e);
  });
  walk(loop.body, [&](const Stmt &stmt) {
    if (slice.contains(stmt)) for_each_use(stmt, [&](const Expr &e) { collect.visit(e); });
  });
  for (unsigned seed = 0; seed < samples; ++seed) {
    LoneRun run(slice, constants, seed);
    // A blind write that a stuck round does not reach is the release of what the loop acquires.
    auto has_run = [&](const Stmt *write) { return run.has_run(write); };
    if (run.is_stuck(loop.body) && std::ranges::all_of(slice.blind_writes, has_run))
      return slice.spin;
  }
  return std::nullopt;
}

} // namespace heddle::ir
