// A store is refused if its place is the same in every iteration and the body has read that place.
// Under a condition that may single out one iteration, such as `i == 0`, it is let through: the
// `check` device judges those.
#include "Builder/Accumulation.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Walk.h"
#include "Support/Fail.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace heddle::detail {
namespace {

using namespace ir;

/// How a value differs between iterations.
enum class Variation {
  None,
  Data,   ///< Only through what is loaded, as `A[i] > 0` does.
  Single, ///< As a condition, it may well hold just once: it tests the index, or for equality.
};

struct Fact {
  Variation variation = Variation::None;
  /// Of what does not vary. Two values that are computed alike have one number.
  uint64_t number = 0;
};

/// An operation or a memory, and the numbers of its operands or indices.
using Key = std::vector<uint64_t>;

uint64_t address(const void *node) { return reinterpret_cast<uintptr_t>(node); }

bool runs_at_most(const For &loop, uint64_t times) {
  std::optional<Bits> count = constant_bits(trip_count(loop.begin, loop.end, loop.step));
  return count && *count <= times;
}

class LoopChecker {
public:
  explicit LoopChecker(const Stmt &stmt) : loop_(stmt.get<For>()), location_(stmt.location()) {}

  void run() {
    std::vector<Memory> loaded;
    walk(loop_.body, [&](const Stmt &stmt) {
      if (const auto *load = stmt.as<Load>()) loaded.push_back(load->memory);
      if (const auto *store = stmt.as<Store>()) written_.insert(store->memory);
      if (const auto *allocate = stmt.as<Allocate>()) private_.insert(allocate->memory);
    });
    for (const Reduction &reduction : loop_.reductions) private_.insert(reduction.cell);
    auto at_risk = [&](const Memory &m) { return written_.contains(m) && !private_.contains(m); };
    if (std::ranges::none_of(loaded, at_risk) || runs_at_most(loop_, 1)) return;
    facts_[loop_.variable] = {Variation::Single};
    visit(loop_.body, false);
  }

private:
  /// `rare` says that perhaps at most one iteration gets here. The result says that a jump makes it
  /// so for the rest of the innermost loop's body.
  bool visit(const Block &block, bool rare) {
    bool diverted = false;
    for (const Stmt &stmt : block) diverted |= visit(stmt, rare || diverted);
    return diverted;
  }

  bool visit(const Stmt &stmt, bool rare) {
    switch (stmt.kind()) {
    case StmtKind::Let: facts_[stmt.get<Let>().variable] = fact(stmt.get<Let>().value); break;
    case StmtKind::Load: visit(stmt.get<Load>()); break;
    case StmtKind::Store:
      if (!rare) check(stmt.get<Store>(), stmt.location());
      break;
    case StmtKind::If: return visit(stmt.get<If>(), rare);
    case StmtKind::For: visit(stmt.get<For>(), rare); break;
    case StmtKind::While: visit(stmt.get<While>().body, rare); break;
    case StmtKind::Scoped: return visit(stmt.get<Scoped>().body, rare);
    case StmtKind::Break:
    case StmtKind::Continue: return true;
    case StmtKind::Allocate:
    case StmtKind::Prefetch:
    case StmtKind::Task: break;
    }
    return false;
  }

  bool visit(const If &branch, bool rare) {
    std::optional<int64_t> known = constant_int(branch.condition);
    bool singles_out = fact(branch.condition).variation == Variation::Single;
    bool first = visit(branch.then_body, rare || singles_out || known == 0);
    bool second = visit(branch.else_body, rare || singles_out || known == 1);
    return first || second;
  }

  void visit(const For &inner, bool rare) {
    Key key;
    Variation bounds = append(key, {inner.begin, inner.end, inner.step});
    if (bounds != Variation::None) facts_[inner.variable] = {bounds};
    visit(inner.body, rare || bounds == Variation::Single || runs_at_most(inner, 0));
  }

  void visit(const Load &load) {
    Fact &result = facts_[load.variable];
    Key place = {address(load.memory.get())};
    if (private_.contains(load.memory))
      result = {Variation::Single};
    else if (append(place, load.indices) != Variation::None)
      result = {Variation::Data};
    else if (!written_.contains(load.memory))
      result = numbered(std::move(place));
    else {
      result = {Variation::Data};
      places_read_.insert(std::move(place));
    }
  }

  void check(const Store &store, const Location &at) {
    Key place = {address(store.memory.get())};
    if (append(place, store.indices) == Variation::None && places_read_.contains(place))
      fail(at, "the iterations of the Parallel or Vectorize loop at ", location_,
           " must be independent, but they accumulate into one element of ",
           quote(store.memory.name()), "; use b.reduce or an atomic");
  }

  Fact fact(const Expr &e) {
    if (auto found = facts_.find(e); found != facts_.end()) return found->second;
    Key key = {uint64_t(e.kind()), uint64_t(e.dtype())};
    key.push_back(is_constant(e) ? e.bits() : is_variable(e) ? address(e.get()) : uint64_t(e.op()));
    Variation variation = append(key, e.operands());
    if (variation == Variation::None) return facts_[e] = numbered(std::move(key));
    return facts_[e] = {e.is(Op::Eq) || e.is(Op::Ne) ? Variation::Single : variation};
  }

  /// Adds the numbers of `exprs` to the key, and gives their greatest variation.
  Variation append(Key &key, const Exprs &exprs) {
    Variation most = Variation::None;
    for (const Expr &e : exprs) {
      Fact known = fact(e);
      key.push_back(known.number);
      most = std::max(most, known.variation);
    }
    return most;
  }

  Fact numbered(Key key) {
    return {Variation::None, numbers_.try_emplace(std::move(key), numbers_.size()).first->second};
  }

  const For &loop_;
  const Location &location_;
  std::unordered_set<Memory> written_;
  /// What each iteration has a copy of.
  std::unordered_set<Memory> private_;
  std::unordered_map<Expr, Fact> facts_;
  std::map<Key, uint64_t> numbers_;
  std::set<Key> places_read_;
};

} // namespace

void refuse_accumulations(const Block &block) {
  walk(block, [](const Stmt &stmt) {
    if (const auto *loop = stmt.as<For>(); loop && is_independent(loop->kind))
      LoopChecker(stmt).run();
  });
}

} // namespace heddle::detail
