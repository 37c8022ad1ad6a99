// A store is refused if every iteration loads one and the same element and then stores to it, and
// the loop can be shown to run twice. A store that may be correct is left for the `check` device:
// one under `i == 0` or `A[i] > 0`, or in a loop from k to k + 1.
#include "Builder/Accumulation.h"

#include "Builder/SampleRun.h"
#include "IR/Effects.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Support/ScopedMap.h"

#include <algorithm>
#include <map>

namespace heddle::detail {
namespace {

using namespace ir;

/// Finds the stores of a loop that update the same element in every iteration, if they run at all.
class SharedUpdates {
public:
  explicit SharedUpdates(const For &loop) {
    std::vector<Memory> loaded;
    walk(loop.body, [&](const Stmt &stmt) {
      for_each_access(stmt, [&](const Access &access) {
        if (access.mode == AccessMode::Read) loaded.push_back(access.memory);
        if (access.writes() || access.is_atomic()) written_.insert(access.memory);
      });
      if (const auto *allocate = stmt.as<Allocate>()) private_.insert(allocate->memory);
    });
    for (const Reduction &reduction : loop.reductions) private_.insert(reduction.cell);
    auto at_risk = [&](const Memory &m) { return written_.contains(m) && !private_.contains(m); };
    if (std::ranges::none_of(loaded, at_risk)) return;
    numbers_[loop.variable] = std::nullopt;
    visit(loop.body);
  }

  std::vector<const Stmt *> stores;

private:
  /// Value numbering: values and addresses that are computed alike have the same number. Those that
  /// may differ between iterations have none.
  using Number = std::optional<uint64_t>;
  /// What is computed, and the numbers of its operands.
  using Key = std::vector<uint64_t>;

  /// These give false if a jump may skip what follows.
  bool visit(const Block &block) {
    ScopedMap<uint64_t, bool>::Scope scope(places_read_);
    return std::ranges::all_of(block, [&](const Stmt &stmt) { return visit(stmt); });
  }

  bool visit(const Stmt &stmt) {
    switch (stmt.kind()) {
    case StmtKind::Let: numbers_[stmt.get<Let>().variable] = number(stmt.get<Let>().value); break;
    case StmtKind::Load: visit(stmt.get<Load>()); break;
    case StmtKind::Store:
      if (Number at = place(stmt.get<Store>()); at && places_read_.find(*at))
        stores.push_back(&stmt);
      break;
    case StmtKind::If: return visit(stmt.get<If>());
    case StmtKind::For: visit(stmt.get<For>()); break;
    case StmtKind::While: visit(stmt.get<While>().body); break;
    case StmtKind::Scoped: return visit(stmt.get<Scoped>().body);
    case StmtKind::Break:
    case StmtKind::Continue: return false;
    default: for_each_binding(stmt, [&](const Expr &result) { numbers_[result] = std::nullopt; });
    }
    return true;
  }

  bool visit(const If &branch) {
    if (std::optional<int64_t> taken = constant_int(branch.condition))
      return visit(*taken ? branch.then_body : branch.else_body);
    if (!number(branch.condition))
      return !jumps_in(branch.then_body).any() && !jumps_in(branch.else_body).any();
    bool first = visit(branch.then_body), second = visit(branch.else_body);
    return first && second;
  }

  void visit(const For &inner) {
    if (!number({}, {inner.begin, inner.end, inner.step}) || constant_trip_count(inner) == 0)
      return;
    // After a break, the outer iterations may not all see the same values of its variable.
    if (jumps_in(inner.body).breaks) numbers_[inner.variable] = std::nullopt;
    visit(inner.body);
  }

  void visit(const Load &load) {
    Number at = place(load);
    if (at) places_read_.set(*at, true);
    numbers_[load.variable] = written_.contains(load.memory) ? std::nullopt : at;
  }

  template <class Node> Number place(const Node &access) {
    if (private_.contains(access.memory)) return std::nullopt;
    return number({reinterpret_cast<uintptr_t>(access.memory.get())}, access.indices);
  }

  Number number(const Expr &e) {
    if (auto found = numbers_.find(e); found != numbers_.end()) return found->second;
    uint64_t what = is_constant(e)   ? e.bits()
                    : is_variable(e) ? reinterpret_cast<uintptr_t>(e.get())
                                     : uint64_t(e.op());
    return numbers_[e] = number({uint64_t(e.kind()), uint64_t(e.dtype()), what}, e.operands());
  }

  Number number(Key key, const Exprs &operands) {
    for (const Expr &operand : operands) {
      Number part = number(operand);
      if (!part) return std::nullopt;
      key.push_back(*part);
    }
    return keys_.try_emplace(std::move(key), keys_.size()).first->second;
  }

  std::unordered_set<Memory> written_;
  /// What each iteration has a copy of.
  std::unordered_set<Memory> private_;
  std::unordered_map<Expr, Number> numbers_;
  std::map<Key, uint64_t> keys_;
  /// The addresses that are loaded on every path to the current statement.
  ScopedMap<uint64_t, bool> places_read_;
};

/// Like `walk`, but skips code that a constant condition or trip count makes dead.
template <class Action> void walk_live(const Block &block, const Action &action) {
  for (const Stmt &stmt : block) {
    action(stmt);
    const auto *branch = stmt.as<If>();
    if (branch && is_constant(branch->condition))
      walk_live(branch->condition.bits() ? branch->then_body : branch->else_body, action);
    else if (!stmt.as<For>() || constant_trip_count(stmt.get<For>()) != 0)
      for_each_block(stmt, [&](const Block &inner) { walk_live(inner, action); });
  }
}

} // namespace

void refuse_accumulations(const Interface &interface, const Block &body) {
  std::optional<SampleRun> sample;
  // Run-time bounds and guards may together allow only one iteration. So the store is refused only
  // if a sample call reaches it in a loop that has a second.
  auto runs_twice = [&](const Stmt &loop, const Stmt &store) {
    if (std::optional<Bits> count = constant_trip_count(loop.get<For>())) return *count > 1;
    if (!sample) sample.emplace(interface, body);
    return sample->repeats(loop) && sample->reaches(store);
  };
  walk_live(body, [&](const Stmt &stmt) {
    const auto *loop = stmt.as<For>();
    if (!loop || !is_independent(loop->kind)) return;
    for (const Stmt *store : SharedUpdates(*loop).stores)
      if (runs_twice(stmt, *store))
        fail(store->location(), "the iterations of the ", name_of_independent(stmt.get<For>().kind),
             " at ", stmt.location(),
             " must be independent, but they accumulate into one element of ",
             quote(store->get<Store>().memory.name()), "; use b.reduce or an atomic");
  });
}

} // namespace heddle::detail
