// The references are evaluated in sample iterations, and entered in a table by their elements. The
// samples are only guesses, but a collision in the table is exact. They come from three sources:
//
// - Landmarks: the ends of each loop, where a comparison changes, and one period of a remainder on.
// - Aiming: each reference is taken to be linear, and is solved for an element in the table.
// - A sweep of consecutive iterations, if an index or a guard is not linear.
#include "Builder/Races/Collisions.h"

#include "IR/Nodes.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_set>
#include <utility>

namespace heddle::races {
namespace {

using namespace ir;

constexpr int64_t steps_a_search = 4000, steps_a_reference = 100;
constexpr size_t max_collisions = 4, max_instances_an_element = 8, max_landmarks = 3;

bool is_moderate(int64_t number) { return number >= -max_size && number <= max_size; }

void add_once(std::vector<Iteration> &iterations, Iteration iteration) {
  if (std::ranges::count(iterations, iteration) == 0) iterations.push_back(iteration);
}

/// The iterations that the constants in some terms point to, for the loops at some depths.
class Landmarks {
public:
  explicit Landmarks(uint64_t counters) : counters_(counters) {}

  void add(const Term &term) {
    for (std::vector<Term> pending = {term}; !pending.empty();) {
      const Node *node = pending.back().base;
      pending.pop_back();
      if (!node || !(node->uses.counters & counters_) || !seen_.insert(node).second) continue;
      pending.insert(pending.end(), node->operands.begin(), node->operands.end());
      if (node->kind != Node::Kind::Operation) continue;
      if (node->operands.size() == 2) add(node->op, node->operands[0], node->operands[1]);
      is_irregular_ |=
          node->types.result != boolean && node->uses.sizes == 0 && !node->uses.scalars;
    }
  }

  /// True if some number is computed from the counters by more than sums and constant multiples.
  bool is_irregular() const { return is_irregular_; }

  /// Each start, and one period after it, in order of promise.
  std::vector<Iteration> iterations() const {
    std::vector<Iteration> found = {0, 1, 2};
    for (Iteration start : starts_) {
      for (Iteration period : periods_) add_once(found, start + period);
      for (Iteration next : {0, 1, 2}) add_once(found, start + next);
    }
    return found;
  }

private:
  void add(Op op, Term varying, Term fixed) {
    if (!(varying.uses().counters & counters_)) std::swap(varying, fixed);
    if (!is_moderate(int64_t(varying.offset)) || !is_moderate(int64_t(fixed.offset))) return;
    auto constant = int64_t(fixed.offset);
    switch (op) {
    case Op::And: return note(periods_, constant < 0 ? -constant : constant + 1);
    case Op::Shr: return note(periods_, int64_t(1) << (constant & 31));
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le:
    case Op::Min:
    case Op::Max: {
      int64_t slope = 1;
      for (const auto &[node, coefficient] : summands(varying))
        if ((node->uses.counters & counters_) && is_moderate(int64_t(coefficient)))
          slope = int64_t(coefficient);
      return note(starts_, (constant - int64_t(varying.offset)) / slope);
    }
    default: return note(periods_, std::abs(constant != 0 ? constant : int64_t(varying.offset)));
    }
  }

  static void note(std::vector<Iteration> &list, Iteration iteration) {
    if (iteration > 0 && list.size() <= max_landmarks) add_once(list, iteration);
  }

  uint64_t counters_;
  bool is_irregular_ = false;
  std::vector<Iteration> starts_ = {0}, periods_;
  std::unordered_set<const Node *> seen_;
};

class CollisionSearch {
public:
  CollisionSearch(Model &model, const LoopRun &run, std::span<const Reference *const> references)
      : model_(model), run_(run), depth_(run.loop.depth), references_(references),
        generic_(frame(run.at(any_iteration, any_iteration))) {}

  std::vector<Collision> find() {
    Landmarks own(Uses::bit(depth_)), inner(-Uses::bit(depth_ + 1));
    std::unordered_set<const Guard *> seen = {run_.loop.test};
    for (const Reference *reference : references_) {
      std::vector<Term> terms = generic_(*reference->indices);
      for (const Guard *guard = reference->guard; seen.insert(guard).second; guard = guard->outer)
        if (!guard->is_loop_test) terms.push_back(generic_(guard->condition));
      for (const Term &term : terms)
        for (Landmarks *landmarks : {&own, &inner}) landmarks->add(term);
    }
    std::vector<Iteration> owns = own.iterations(), inners = {0};
    Iteration last = generic_(run_.loop.last).minus({}).value_or(0);
    if (last > 2)
      for (Iteration back : {0, 1}) add_once(owns, last - back);
    if (std::ranges::any_of(references_, [&](auto *r) { return r->loop != &run_.loop; })) {
      inners = inner.iterations();
      inners.insert(inners.begin() + 2, {any_iteration, last_iteration});
    }

    // Each source has its own budget, so that none starves the others.
    renew_budget();
    for (Iteration inside : inners)
      for (Iteration iteration : owns) execute_all(run_.at(iteration, inside));
    renew_budget();
    for (size_t target = 0, sampled = instances_.size(); target < sampled && !is_done(); ++target)
      for (size_t i = 0; i < references_.size() && !is_done(); ++i)
        aim(*references_[i], instances_[target]);
    renew_budget();
    for (Iteration iteration = 3; own.is_irregular() && iteration < last && !is_done(); ++iteration)
      execute_all(run_.at(iteration, 0));
    return std::move(collisions_);
  }

private:
  void renew_budget() {
    limit_ = model_.steps + steps_a_search + steps_a_reference * std::ssize(references_);
  }
  bool is_done() const {
    return model_.steps > limit_ || collisions_.size() >= max_collisions ||
           (!collisions_.empty() && collisions_.back().writer.assumptions.empty() &&
            collisions_.back().other.assumptions.empty());
  }

  Frame &frame(const Point &point) {
    return frames_.try_emplace(point, model_, run_.sizes, point).first->second;
  }

  void execute_all(const Point &point) {
    for (size_t i = 0; i < references_.size() && !is_done(); ++i) execute(*references_[i], point);
  }

  /// Enters the reference in the table, if it runs at this point.
  void execute(const Reference &reference, const Point &point) {
    Frame &at = frame(point);
    Instance instance{&reference, point, at(run_.loop.stmt->get<For>().variable)};
    for (const Guard *guard = reference.guard; guard != run_.loop.test->outer; guard = guard->outer)
      if (!pass(*guard, at, instance)) return;
    instance.element = at(*reference.indices);

    std::vector<const Instance *> &earlier = table_[instance.element];
    bool is_new = earlier.size() < max_instances_an_element;
    for (const Instance *rival : earlier) {
      if (rival->point[depth_] != point[depth_]) {
        if (!try_collision(*rival, instance)) try_collision(instance, *rival);
      } else if (rival->reference->mode == reference.mode &&
                 rival->assumptions == instance.assumptions) {
        is_new = false;
      }
    }
    if (is_new) earlier.push_back(&instances_.emplace_back(std::move(instance)));
  }

  /// False if the guard fails, or is undecided in a way that may tell iterations apart.
  bool pass(const Guard &guard, Frame &at, Instance &instance) {
    Term holds = at(guard.condition);
    if (holds.is_constant()) return holds.is(1);
    instance.assumptions.push_back(holds);
    if (&guard == run_.loop.test) {
      instance.is_known_to_exist = false;
      return true;
    }
    if (generic_(guard.condition).uses().counter_at(depth_)) return false;
    // An inner loop whose length is a size is taken to be long, but no longer than a padded row.
    Iteration iteration = instance.point[std::min(guard.loop->depth, instance.point.size() - 1)];
    if (!guard.is_loop_test || !holds.uses().only_sizes() ||
        (iteration > 1 && has_padded_rows(*instance.reference)))
      instance.switches.push_back(holds);
    return true;
  }

  /// True for an index such as `64 * i + j`, where it is up to the caller to keep j below 64.
  bool has_padded_rows(const Reference &reference) {
    return std::ranges::any_of(generic_(*reference.indices), [&](const Term &index) {
      return index.uses().counters_from(depth_ + 1) &&
             std::ranges::any_of(summands(index), [&](const Term &summand) {
               return summand.uses().counter_at(depth_) && summand.uses().sizes == 0;
             });
    });
  }

  bool try_collision(const Instance &writer, const Instance &other) {
    AccessMode mode = writer.reference->mode, other_mode = other.reference->mode;
    bool writes = mode == AccessMode::Write ||
                  (mode == AccessMode::AtomicUpdate && other_mode == AccessMode::Read);
    if (!writes || !are_rivals(mode, other_mode)) return false;
    // A caller may keep a loop of undecided length short, so only its first neighbours count.
    auto [earlier, later] = std::minmax(writer.point[depth_], other.point[depth_]);
    if (!(writer.is_known_to_exist && other.is_known_to_exist) &&
        (later > earlier + 1 || later > 2))
      return false;
    if (other_mode == AccessMode::Write && !store_different_values(writer, other)) return false;
    bool is_accumulation = accumulates(writer, other);
    if (!is_accumulation && !(writer.switches.empty() && other.switches.empty())) return false;
    collisions_.push_back({writer, other, is_accumulation});
    return true;
  }

  bool store_different_values(const Instance &a, const Instance &b) {
    auto value = [&](const Instance &instance) {
      return frame(instance.point)(instance.reference->stmt->get<Store>().value);
    };
    std::optional<int64_t> difference = value(a).minus(value(b));
    return difference && wrap(a.reference->memory.type().element, *difference) != 0;
  }

  /// True if the element is the same in all iterations, and is read whenever it is stored to.
  bool accumulates(const Instance &writer, const Instance &reader) {
    auto varies = [&](const Term &index) { return index.uses().counter_at(depth_); };
    auto is_shared = [&](const Term &t) { return std::ranges::count(writer.switches, t) > 0; };
    return writer.reference->mode == AccessMode::Write &&
           reader.reference->mode == AccessMode::Read &&
           std::ranges::none_of(generic_(*writer.reference->indices), varies) &&
           std::ranges::none_of(generic_(*reader.reference->indices), varies) &&
           std::ranges::all_of(reader.switches, is_shared);
  }

  /// How far one index of a reference moves in one iteration of the loop at `depth`.
  struct Stride {
    size_t depth, dimension;
    int64_t length;
  };

  /// Executes the reference where it should touch the target's element, in another iteration.
  void aim(const Reference &reference, const Instance &target) {
    ++model_.steps;
    if (!are_rivals(reference.mode, target.reference->mode)) return;
    Point origin = run_.at(0, 0);
    origin.resize(reference.loop->depth + 1);
    std::vector<Term> start = frame(origin)(*reference.indices);
    std::vector<int64_t> distances;
    for (size_t d = 0; d < start.size(); ++d) {
      std::optional<int64_t> distance = target.element[d].minus(start[d]);
      if (!distance || !is_moderate(*distance)) return;
      distances.push_back(*distance);
    }
    std::vector<Stride> strides = strides_of(reference, origin, start);
    // The nearest iteration may be the target's own. An inner loop may then reach the element from
    // the iteration before.
    Iteration own = target.point[depth_];
    for (Iteration iteration : {any_iteration, own - 1})
      if (std::optional<Point> point = solve(origin, strides, distances, iteration);
          point && (*point)[depth_] != own)
        return execute(reference, *point);
  }

  /// The longest come first.
  std::vector<Stride> strides_of(const Reference &reference, Point origin,
                                 std::span<const Term> start) {
    std::vector<Stride> strides;
    for (size_t depth = depth_; depth < origin.size(); ++depth) {
      origin[depth] = 1;
      std::vector<Term> next = frame(origin)(*reference.indices);
      origin[depth] = 0;
      for (size_t d = 0; d < start.size(); ++d)
        if (int64_t length = next[d].minus(start[d]).value_or(0); length && is_moderate(length))
          strides.push_back({depth, d, length});
    }
    std::ranges::sort(strides, {}, [](const Stride &s) {
      return std::tuple(-std::abs(s.length), s.depth, s.dimension);
    });
    return strides;
  }

  /// Covers the distances greedily. The loop itself is kept at `own`, unless that is any iteration.
  std::optional<Point> solve(Point point, std::span<const Stride> strides,
                             std::vector<int64_t> distances, Iteration own) const {
    auto advance = [&](size_t depth, Iteration count) {
      point[depth] += count;
      for (const Stride &stride : strides)
        if (stride.depth == depth)
          distances[stride.dimension] =
              int64_t(Bits(distances[stride.dimension]) - Bits(count) * Bits(stride.length));
    };
    if (own != any_iteration) advance(depth_, own);
    for (const auto &[depth, dimension, length] : strides)
      if ((depth != depth_ || own == any_iteration) && is_moderate(distances[dimension]))
        advance(depth, std::max<int64_t>(distances[dimension] / length, 0));
    if (std::ranges::any_of(distances, std::identity())) return std::nullopt;
    return point;
  }

  Model &model_;
  const LoopRun &run_;
  size_t depth_;
  std::span<const Reference *const> references_;
  std::map<Point, Frame> frames_;
  Frame &generic_; ///< With symbols for the iterations of the loop, and of those inside it.
  std::deque<Instance> instances_;
  std::map<std::vector<Term>, std::vector<const Instance *>> table_;
  std::vector<Collision> collisions_;
  int64_t limit_ = 0;
};

} // namespace

Point LoopRun::at(Iteration own, Iteration inner) const {
  Point point(loop.depth, outer);
  point.insert(point.end(), {own, inner});
  return point;
}

bool are_rivals(AccessMode a, AccessMode b) {
  auto is_pair = [&](AccessMode x, AccessMode y) { return a == x && b == y; };
  return a == AccessMode::Write || b == AccessMode::Write ||
         is_pair(AccessMode::Read, AccessMode::AtomicUpdate) ||
         is_pair(AccessMode::AtomicUpdate, AccessMode::Read);
}

std::vector<Collision> find_collisions(Model &model, const LoopRun &run,
                                       std::span<const Reference *const> references) {
  return CollisionSearch(model, run, references).find();
}

} // namespace heddle::races
