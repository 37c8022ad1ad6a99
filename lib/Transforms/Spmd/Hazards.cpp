// A hazard is a solution to a formula: two threads differ, both pass their guards, and their
// indices are equal. Each thread has its own copy of the unknowns that may differ between them.
// Indices are taken to be in bounds, so elements that differ in one dimension are apart.
#include "Transforms/Spmd/Hazards.h"

#include "Analysis/Presburger/Solver.h"
#include "IR/Threads.h"

#include <algorithm>

namespace heddle::ir {
namespace {

// Credit is counted in look-ups of an earlier answer.
constexpr int case_price = 32;
constexpr int credit_per_access = 32 * case_price;
constexpr int first_credit = 1024 * case_price;

// What one proof may use. To leave out a fact can only cost a barrier.
constexpr int max_cases = 128;
constexpr int max_guards = 12;
constexpr size_t max_definitions = 48;
constexpr size_t max_lemmas = 8;

class Meeting {
public:
  Meeting(const SharedAccesses &accesses, const Distance &distance)
      : accesses_(accesses), distance_(distance) {}

  Formula state(const SharedAccess &earlier, const SharedAccess &later, std::array<int, 2> guards,
                const std::vector<Affine> &axes, const Affine &thread) {
    Disjunction threads_differ;
    for (const Affine &axis : axes)
      for (const Conjunction &order : unequal(copy(axis, 0), copy(axis, 1)))
        threads_differ.push_back(order);
    for (size_t d = 0; d < earlier.indices.size(); ++d)
      add(equal(copy(earlier.indices[d], 0), copy(later.indices[d], 1)));
    if (distance_.loop) {
      const Affine &iteration = accesses_.unknowns.iteration(*distance_.loop);
      Affine next = copy(iteration, 0) + 1, own = copy(iteration, 1);
      add(distance_.is_one_iteration ? equal(next, own) : at_most(next, own));
    }
    add_guards(guards[0], 0);
    add_guards(guards[1], 1);
    for (size_t i = 0; i < copies_.size() && i < max_definitions; ++i) add_definition(copies_[i]);

    // That the numbers differ follows from the axes, but not linearly.
    bool uses_number = !thread.terms.empty() && numbers_.contains({thread.terms[0].unknown, 0});
    Formula formula = {threads_differ};
    if (uses_number) formula.push_back(unequal(copy(thread, 0), copy(thread, 1)));
    for (size_t i = 0; i < opaque_.size(); ++i)
      for (size_t j = 0; j < i && formula.size() < max_lemmas; ++j)
        relate(opaque_[j], opaque_[i], formula);
    formula.insert(formula.end(), facts_.begin(), facts_.end());
    return formula;
  }

private:
  /// An unknown, and the thread whose copy this is. One that they have in common is thread 0's.
  using Copy = std::pair<int, int>;

  /// An operation that has no linear definition.
  struct Opaque {
    int unknown;
    Op op;
    Affine result;
    std::array<Affine, 2> operands;
  };

  Affine copy(const Affine &form, int thread) {
    Affine result = form;
    for (Affine::Term &term : result.terms) {
      const Unknown &unknown = accesses_.unknowns[term.unknown];
      bool is_common = !unknown.varies && unknown.depth < distance_.depth;
      auto [entry, is_new] =
          numbers_.try_emplace({term.unknown, is_common ? 0 : thread}, copies_.size());
      if (is_new) copies_.push_back(entry->first);
      term.unknown = entry->second;
    }
    std::ranges::sort(result.terms);
    return result;
  }

  void add(const Constraint &fact) { facts_.push_back(Disjunction{Conjunction{fact}}); }

  void add(const Formula &formula, int thread) {
    for (const Disjunction &choice : formula)
      for (Conjunction &option : facts_.emplace_back(choice))
        for (Constraint &constraint : option) constraint.form = copy(constraint.form, thread);
  }

  void add_guards(int guard, int thread) {
    for (int count = 0; guard >= 0 && count < max_guards; ++count) {
      add(accesses_.guards[guard].facts, thread);
      guard = accesses_.guards[guard].outer;
    }
  }

  void add_definition(Copy which) {
    auto [number, thread] = which;
    const Unknown &unknown = accesses_.unknowns[number];
    Affine value = copy(Affine::of(number), thread);
    if (unknown.range) {
      add(at_most(unknown.range->low, value));
      add(at_most(value, unknown.range->high));
    }
    add(unknown.definition, thread);
    if (unknown.op)
      opaque_.push_back({number,
                         *unknown.op,
                         value,
                         {copy(unknown.operands[0], thread), copy(unknown.operands[1], thread)}});
  }

  /// Adds what is linear about `x = u op a` and `y = u op b`.
  static void relate(const Opaque &first, const Opaque &second, Formula &formula) {
    if (first.op != second.op) return;
    size_t lemmas = formula.size();
    for (int i : {0, 1})
      for (int j : {0, 1}) {
        const Affine &u = first.operands[i], &a = first.operands[1 - i],
                     &b = second.operands[1 - j];
        const Affine &x = first.result, &y = second.result;
        if (u != second.operands[j]) continue;
        if (first.op == Op::Mul) {
          formula.push_back({{equal(a, b), equal(x, y)},
                             {less(a, b), at_most(x + u, y)},
                             {less(b, a), at_most(y + u, x)},
                             {less(u, 0)}});
          continue;
        }
        auto together = [&](const Affine &p, const Affine &q, const Affine &r, const Affine &s) {
          formula.push_back({{equal(p, q), equal(r, s)}, {less(p, q)}, {less(q, p)}});
        };
        together(x, y, a, b);
        together(x, b, y, a);
        together(y, a, x, b);
      }
    if (first.op != Op::Xor || first.unknown != second.unknown || formula.size() > lemmas) return;
    // A swizzle: for the results to be equal, both operands must be, or neither.
    const auto &[u, a] = first.operands;
    const auto &[v, b] = second.operands;
    Disjunction &lemma = formula.emplace_back(unequal(first.result, second.result));
    lemma.push_back({equal(u, v), equal(a, b)});
    for (const Conjunction &one : unequal(u, v))
      for (const Conjunction &other : unequal(a, b)) lemma.push_back({one[0], other[0]});
  }

  const SharedAccesses &accesses_;
  Distance distance_;
  std::vector<Copy> copies_;
  std::map<Copy, int> numbers_;
  std::vector<Opaque> opaque_;
  Formula facts_;
};

} // namespace

Hazards::Hazards(const Launch &launch, SharedAccesses &accesses)
    : accesses_(accesses), thread_(accesses.unknowns.of(launch.thread)), credit_(first_credit) {
  for (Axis axis : thread_axes)
    if (Affine index = accesses.unknowns.of(launch.variable(axis)); !index.terms.empty())
      axes_.push_back(index);
  std::map<std::vector<Affine>, int> known;
  for (const SharedAccess &access : accesses.list) {
    std::vector<Affine> indices = access.indices;
    for (Affine &index : indices) index.constant = 0;
    shapes_.push_back(known.try_emplace(indices, known.size()).first->second);
  }
}

void Hazards::add_credit() { credit_ += credit_per_access; }

bool Hazards::between(int earlier, int later, const Distance &distance) {
  if (axes_.empty()) return false;
  if (credit_ <= 0) return true;
  --credit_;
  const SharedAccess &first = accesses_.list[earlier], &second = accesses_.list[later];
  Question question{{shapes_[earlier], shapes_[later]}, {}, distance};
  for (size_t d = 0; d < first.indices.size(); ++d)
    question.offsets.push_back(second.indices[d].constant - first.indices[d].constant);
  auto may_meet = [&](std::array<int, 2> guards) {
    question.guards = guards;
    auto [answer, is_new] = answers_.try_emplace(question);
    if (!is_new) return answer->second;
    int fuel = max_cases;
    Meeting meeting(accesses_, distance);
    answer->second = may_hold(meeting.state(first, second, guards, axes_, thread_), fuel);
    credit_ -= (max_cases - fuel) * case_price;
    return answer->second;
  };
  // An answer that needs no guard serves many more pairs.
  return may_meet({-1, -1}) && may_meet({first.guard, second.guard});
}

} // namespace heddle::ir
