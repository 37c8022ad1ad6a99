// A loop is refused only on a witness: two iterations that touch one element whatever the scalars
// and the arrays hold, and arguments that reach both. docs/meanings.md defines a certain race.
//
// The sizes are left symbolic at first, which finds the races between neighbouring iterations. For
// a race that needs a longer loop, the sizes that decide its length are fixed. Then each of several
// large calls must have a witness.
#include "Builder/Races/CertainRaces.h"

#include "Builder/Races/Collisions.h"
#include "Builder/Races/Frame.h"
#include "Builder/Races/Outline.h"
#include "Builder/Races/Satisfy.h"
#include "Builder/Races/Terms.h"
#include "IR/Loops.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Support/Text.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace heddle::races {
namespace {

using namespace ir;

using References = std::vector<const Reference *>;

/// The loop's references, by memory, in the order in which the memories are first used.
std::vector<References> by_memory(const LoopInfo &loop) {
  std::vector<References> groups;
  std::unordered_map<Memory, size_t> positions;
  for (const Reference *reference : loop.references) {
    auto [entry, is_new] = positions.try_emplace(reference->memory, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(reference);
  }
  return groups;
}

/// Sets of large calls, from the largest down. A later set serves a function that allows no call of
/// the earlier ones. Each set has consecutive sizes and one with many divisors, so that a race that
/// depends on a size's remainder is absent from some call.
std::vector<std::vector<FixedSizes>> large_calls(const Outline &outline, uint64_t sizes) {
  std::vector<size_t> positions;
  for (; sizes != 0; sizes &= sizes - 1) positions.push_back(std::countr_zero(sizes));
  auto capped = [&](size_t position, int64_t value) {
    return std::min(value, outline.sizes[position].maximum);
  };
  std::vector<std::vector<FixedSizes>> sets;
  if (positions.size() == 1) {
    for (int64_t scale : {1 << 22, 1 << 10, 1 << 6}) {
      int64_t top = capped(positions[0], scale);
      int64_t divisor = top >= 1 << 20 ? 720'720 : top >= 64 ? 60 : 1;
      std::vector<FixedSizes> &calls = sets.emplace_back();
      for (int64_t less = 0; less <= std::min<int64_t>(top / 8, 15); ++less)
        calls.push_back({{positions[0], top - less}});
      calls.push_back({{positions[0], top - top % divisor}});
    }
  } else if (positions.size() == 2 || positions.size() == 3) {
    // The caller also chooses which of the sizes are the greater.
    std::vector<FixedSizes> &calls = sets.emplace_back();
    for (size_t greater = 0; greater < size_t(1) << positions.size(); ++greater) {
      calls.emplace_back();
      for (size_t i = 0; i < positions.size(); ++i)
        calls.back()[positions[i]] = capped(positions[i], greater >> i & 1 ? 1 << 20 : 1 << 10);
    }
    for (int64_t value : {720'720, 1023, 1022, 1021}) {
      calls.emplace_back();
      for (size_t position : positions) calls.back()[position] = capped(position, value);
    }
  }
  return sets;
}

class RaceFinder {
public:
  RaceFinder(const Interface &interface, const Block &body)
      : model_(interface, body), generic_(model_, {}, {any_iteration}),
        budget_(1'000'000 + 200 * std::ssize(model_.outline.obligations)) {}

  void run() {
    for (const LoopInfo &loop : model_.outline.loops)
      for (const References &references : by_memory(loop))
        if (may_race(loop, references)) examine(loop, references);
  }

private:
  /// Dismisses most correct loops before any search.
  bool may_race(const LoopInfo &loop, const References &references) {
    auto has = [&](AccessMode mode) {
      return std::ranges::count(references, mode, &Reference::mode) > 0;
    };
    if (!has(AccessMode::Write) && !(has(AccessMode::AtomicUpdate) && has(AccessMode::Read)))
      return false;
    for (size_t d = 0; d < references[0]->indices->size(); ++d)
      if (separates_iterations(loop, references, d)) return false;
    // Stores alone race only if their values differ, which is not certain of data.
    return std::ranges::any_of(references, [&](const Reference *reference) {
      const auto *store = reference->stmt->as<Store>();
      if (!store) return true;
      Uses uses = generic_(store->value).uses();
      return !uses.inputs && !uses.unknowns &&
             (references.size() > 1 || uses.counters_from(loop.depth));
    });
  }

  /// True if all references have one index in this dimension, and it is a multiple of the
  /// iteration's number plus a loop invariant.
  bool separates_iterations(const LoopInfo &loop, const References &references, size_t dimension) {
    Term index = generic_((*references[0]->indices)[dimension]);
    std::vector<Term> varying = summands(index);
    std::erase_if(varying, [&](const Term &t) { return !t.uses().counters_from(loop.depth); });
    return varying.size() == 1 && varying[0].base == generic_(loop.number).base &&
           std::ranges::all_of(references, [&](const Reference *reference) {
             return generic_((*reference->indices)[dimension]) == index;
           });
  }

  void examine(const LoopInfo &loop, const References &references) {
    examine({loop, any_iteration}, references);
    if (!depends_on_outer_loops(loop, references)) return;
    for (Iteration outer : {Iteration(0), second_iteration, last_iteration})
      examine({loop, outer}, references);
  }

  void examine(const LoopRun &run, const References &references) {
    for (const Collision &collision : find_collisions(model_, run, references))
      if (is_reached(run, collision)) refuse(run, collision);
    for (const std::vector<FixedSizes> &calls :
         large_calls(model_.outline, deciding_sizes(run, references))) {
      std::optional<std::pair<LoopRun, Collision>> witness;
      for (const FixedSizes &sizes : calls) {
        LoopRun large{run.loop, run.outer, sizes};
        std::vector<Collision> collisions = find_collisions(model_, large, references);
        if (collisions.empty()) return;
        // Of several sizes every sample must be allowed, since the function may ask for a relation
        // between them that avoids the race, and that no sample has.
        if (witness && sizes.size() == 1) continue;
        bool is_allowed = is_reached(large, collisions[0]);
        if (!is_allowed && sizes.size() > 1) return;
        if (is_allowed && !witness) witness.emplace(large, collisions[0]);
      }
      if (witness) refuse(witness->first, witness->second);
    }
  }

  /// Calls `action` once for each guard that some reference has, from `outermost` inwards.
  template <class Action>
  static void for_each_guard(const References &references, const Guard *outermost, Action action) {
    std::unordered_set<const Guard *> seen = {outermost->outer};
    for (const Reference *reference : references)
      for (const Guard *guard = reference->guard; seen.insert(guard).second; guard = guard->outer)
        action(*guard);
  }

  bool depends_on_outer_loops(const LoopInfo &loop, const References &references) {
    if (!loop.outer) return false;
    Uses uses;
    const Guard *outermost = loop.test;
    for (const LoopInfo *outer = loop.outer; outer; outer = outer->outer) outermost = outer->test;
    for_each_guard(references, outermost, [&](const Guard &guard) {
      Uses own = generic_(guard.condition).uses();
      if (!guard.is_loop_test || guard.loop->depth >= loop.depth || own.unknowns) uses |= own;
    });
    for (const Reference *reference : references)
      for (const Term &index : generic_(*reference->indices)) uses |= index.uses();
    return (uses.counters & (Uses::bit(loop.depth) - 1)) != 0;
  }

  /// The sizes on which it depends which iterations reach the references.
  uint64_t deciding_sizes(const LoopRun &run, const References &references) {
    Frame frame(model_, {}, run.at(any_iteration, any_iteration));
    uint64_t sizes = 0;
    for_each_guard(references, run.loop.test, [&](const Guard &guard) {
      Uses uses = frame(guard.condition).uses();
      if (!guard.is_loop_test || uses.counter_at(run.loop.depth)) sizes |= uses.sizes;
    });
    return sizes & Uses::bit(63) ? 0 : sizes; // That bit stands for many sizes.
  }

  /// True if some call that the function allows executes both sides of the collision.
  bool is_reached(const LoopRun &run, const Collision &collision) {
    if (budget_ < 0) return false;
    int64_t steps_before = model_.steps;
    std::vector<Term> conditions = collision.writer.assumptions;
    conditions.insert(conditions.end(), collision.other.assumptions.begin(),
                      collision.other.assumptions.end());
    Frame frame(model_, run.sizes, run.at(0, 0));
    bool needs_a_choice = false;
    for (const Guard *guard = run.loop.test->outer; guard; guard = guard->outer) {
      Term holds = conditions.emplace_back(frame(guard->condition));
      // The caller may keep an outer loop to one iteration, unless its length is a size.
      if (guard->is_loop_test && !holds.uses().only_sizes())
        needs_a_choice |= run.outer == second_iteration || run.outer == last_iteration;
    }
    budget_ -= model_.steps - steps_before;
    if (needs_a_choice) return false;
    // An accumulation in a loop of constant length is wrong wherever it stands, short of dead code.
    if (collision.is_accumulation && run.sizes.empty() && collision.writer.is_known_to_exist) {
      std::erase_if(conditions, [](const Term &condition) {
        Uses uses = condition.uses();
        return uses.scalars || uses.inputs || uses.unknowns;
      });
      return can_satisfy(conditions, budget_);
    }
    if (std::ranges::any_of(conditions, [](Term t) { return t.uses().unknowns; })) return false;
    add_obligations(run.sizes, conditions);
    return can_satisfy(conditions, budget_);
  }

  /// Adds what the function asks of a call, in the first and the last iterations of its loops.
  /// Bounds matter only where sizes are fixed, as they may rule out a call that large.
  void add_obligations(const FixedSizes &sizes, std::vector<Term> &conditions) {
    int64_t steps_before = model_.steps;
    auto apply = [&](Op op, DType type, Term a, Term b) {
      Term operands[] = {a, b};
      return model_.terms.apply(op, {boolean, type, type}, operands);
    };
    for (Iteration iteration : {Iteration(0), last_iteration}) {
      Frame frame(model_, sizes, {iteration});
      std::unordered_map<const Guard *, Term> runs = {{nullptr, Term::constant(1)}};
      for (const Guard &guard : model_.outline.guards)
        runs[&guard] = apply(Op::And, boolean, runs[guard.outer], frame(guard.condition));
      auto add = [&](const Guard *guard, Term condition) {
        Term premise = runs[guard];
        if (premise.is(0) || condition.is(1)) return;
        Term implication = premise.is(1) ? condition : apply(Op::Le, boolean, premise, condition);
        if (!implication.uses().unknowns) conditions.push_back(implication);
      };
      for (const auto &[guard, condition, indices, extents] : model_.outline.obligations) {
        if (condition) add(guard, frame(condition));
        for (size_t d = 0; !condition && !sizes.empty() && d < indices->size(); ++d) {
          Term index = frame((*indices)[d]);
          if (index.uses().inputs) continue;
          add(guard, apply(Op::Le, i64, Term::constant(0), index));
          add(guard, apply(Op::Lt, i64, index, frame((*extents)[d])));
        }
      }
    }
    budget_ -= model_.steps - steps_before;
  }

  [[noreturn]] void refuse(const LoopRun &run, const Collision &collision) const {
    const auto &[writer, other, is_accumulation] = collision;
    const Stmt &loop = *run.loop.stmt, &write = *writer.reference->stmt;
    std::string name = quote(writer.reference->memory.name());
    std::string promise =
        concat("the iterations of the ", name_of_independent(loop.get<For>().kind), " at ",
               loop.location(), " must be independent, but ");
    if (is_accumulation)
      fail(write.location(), promise, "they accumulate into one element of ", name,
           "; use b.reduce or an atomic");

    std::string call;
    for (const auto &[position, value] : run.sizes)
      call += concat(call.empty() ? " (in a call with " : ", ",
                     model_.outline.sizes[position].variable.name(), " = ", value);
    auto iteration = [](const Instance &instance, const char *otherwise) -> std::string {
      if (!instance.index.is_constant()) return otherwise;
      return concat("the one with index ", int64_t(instance.index.offset));
    };
    fail(write.location(), promise, iteration(writer, "one"), " writes ", describe(writer.element),
         " of ", name, " and ", iteration(other, "another"), describe(other.reference->mode),
         " at ", other.reference->stmt->location(), call, call.empty() ? "" : ")",
         "; give each its own element, or use a serial loop, b.reduce or an atomic");
  }

  static std::string describe(std::span<const Term> element) {
    if (element.empty() || !std::ranges::all_of(element, &Term::is_constant)) return "an element";
    std::string text;
    for (const Term &index : element)
      text += concat(text.empty() ? "element [" : ", ", int64_t(index.offset));
    return text + ']';
  }

  static const char *describe(AccessMode mode) {
    return mode == AccessMode::Read    ? " reads it"
           : mode == AccessMode::Write ? " writes another value to it"
                                       : " uses it in an atomic";
  }

  Model model_;
  Frame generic_;  ///< With symbols for all iterations.
  int64_t budget_; ///< For confirming collisions, which looks at the whole function.
};

} // namespace
} // namespace heddle::races

namespace heddle::detail {

void refuse_certain_races(const ir::Interface &interface, const ir::Block &body) {
  auto is_independent = [](const ir::Stmt &s) { return is_loop_with(s, ir::independent_kinds); };
  if (any_stmt(body, is_independent)) races::RaceFinder(interface, body).run();
}

} // namespace heddle::detail
