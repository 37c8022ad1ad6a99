// A hazard is a solution to a formula: two threads differ, both pass their guards, and their
// indices are equal. Each thread has its own copy of the unknowns that may differ between them.
// Indices are taken to be in bounds, so elements that differ in one dimension are apart.
#include "Transforms/Spmd/Hazards.h"

#include "Analysis/Presburger/Problem.h"
#include "Analysis/Presburger/Solver.h"
#include "IR/Threads.h"

namespace heddle::ir {
namespace {

// The unit of credit is the time that it takes to look up an earlier answer.
constexpr int case_price = 32;
constexpr int credit_per_access = 32 * case_price;
constexpr int first_credit = 1024 * case_price;

// What one proof may use. To leave out a fact can only cost a barrier.
constexpr int max_cases = 128;
constexpr int max_guards = 12;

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

Formula Hazards::collision(const SharedAccess &earlier, const SharedAccess &later,
                           std::array<int, 2> guards, const Distance &distance) const {
  ThreadModel &model = accesses_.unknowns;
  Problem problem(model, [&](int unknown) { return model.is_shared(unknown, distance.depth); });
  auto differs = [&](const Affine &form) {
    Affine first = problem.copy(form, 0);
    return unequal(first, problem.copy(form, 1));
  };
  Formula threads_differ(1);
  for (const Affine &axis : axes_)
    for (const Conjunction &order : differs(axis)) threads_differ[0].push_back(order);
  for (size_t d = 0; d < earlier.indices.size(); ++d) {
    Affine first = problem.copy(earlier.indices[d], 0);
    problem.add(equal(first, problem.copy(later.indices[d], 1)));
  }
  if (distance.loop) {
    const Affine &iteration = model.iteration(*distance.loop);
    Affine next = problem.copy(iteration, 0) + 1, own = problem.copy(iteration, 1);
    problem.add(distance.is_one_iteration ? equal(next, own) : at_most(next, own));
  }
  for (int thread : {0, 1})
    for (int guard = guards[thread], count = 0; guard >= 0 && count < max_guards; ++count) {
      problem.add(accesses_.guards[guard].facts, thread);
      guard = accesses_.guards[guard].outer;
    }
  problem.add_definitions();

  // It follows from the axes that the threads' numbers differ too, but not by linear reasoning.
  if (!thread_.terms.empty() && problem.mentions(thread_.terms[0].unknown))
    threads_differ.push_back(differs(thread_));
  return problem.finish(std::move(threads_differ));
}

bool Hazards::between(int earlier, int later, const Distance &distance) {
  if (axes_.empty()) return false;
  if (credit_ <= 0) return true;
  --credit_;
  const SharedAccess &first = accesses_.list[earlier], &second = accesses_.list[later];
  Question question{{shapes_[earlier], shapes_[later]}, {}, distance};
  for (size_t d = 0; d < first.indices.size(); ++d)
    question.offsets.push_back(second.indices[d].constant - first.indices[d].constant);
  auto may_collide = [&](std::array<int, 2> guards) {
    question.guards = guards;
    auto [answer, is_new] = answers_.try_emplace(question);
    if (!is_new) return answer->second;
    int fuel = max_cases;
    answer->second = may_hold(collision(first, second, guards, distance), fuel);
    credit_ -= (max_cases - fuel) * case_price;
    return answer->second;
  };
  // An answer that needs no guard serves many more pairs.
  return may_collide({-1, -1}) && may_collide({first.guard, second.guard});
}

} // namespace heddle::ir
