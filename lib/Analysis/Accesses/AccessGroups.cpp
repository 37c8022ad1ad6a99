#include "Analysis/Accesses/AccessGroups.h"

#include "Analysis/Linear.h"
#include "Analysis/Uniformity.h"
#include "IR/BoundsChecks.h"
#include "IR/Fold.h"
#include "IR/Walk.h"

#include <algorithm>
#include <list>
#include <utility>

namespace heddle::ir {
namespace {

/// The fields of a longer record would not stay in registers.
constexpr int64_t max_span = 32;
constexpr size_t max_open_groups = 32;

/// What `to - from` is in each lane where both are valid indices, if that is a constant.
std::optional<int64_t> index_distance(const Expr &from, const Expr &to, Ranges &ranges) {
  if (from == to) return 0;
  if (from.type() != to.type()) return std::nullopt;
  if (from.is(Op::Broadcast) && to.is(Op::Broadcast)) return index_distance(from[0], to[0], ranges);
  if (from.is(Op::Ramp) && to.is(Op::Ramp))
    return index_distance(from[1], to[1], ranges) == 0 ? index_distance(from[0], to[0], ranges)
                                                       : std::nullopt;
  Linear distance = Linear::difference(to, from);
  return distance.terms.empty() ? std::optional(distance.constant) : std::nullopt;
}

/// The same, also for indices that were widened. A narrow distance is right only modulo the width,
/// but two valid indices in the lower half of their type cannot be further apart than that.
std::optional<int64_t> widened_distance(const Expr &from, const Expr &to, Ranges &ranges) {
  if (!from.is(Op::Cast) || !to.is(Op::Cast) || !is_integer(from[0].dtype()))
    return index_distance(from, to, ranges);
  WideInt half = Range::of(integer_type(bits(from[0].dtype()), true)).high;
  if (from[0] != to[0] && (ranges.of(from).high > half || ranges.of(to).high > half))
    return std::nullopt;
  return index_distance(from[0], to[0], ranges);
}

/// Equal masks may be different nodes, since the vectoriser builds one for each access.
bool is_same_mask(const Expr &a, const Expr &b) {
  return a == b || (a && b && a.is(Op::And) && b.is(Op::And) && a.operands() == b.operands());
}

/// A vector load or store of scalar elements.
struct Move {
  const Stmt *stmt;
  Memory memory;
  const Exprs *indices;
  Expr mask;
  int lanes;

  static std::optional<Move> of(const Stmt &stmt) {
    auto make = [&](const auto &access, const Expr &data) -> std::optional<Move> {
      if (!data.type().is_vector() || access.memory.type().is_vector() || access.indices.empty())
        return std::nullopt;
      return Move{&stmt, access.memory, &access.indices, access.mask, data.lanes()};
    };
    if (const auto *load = stmt.as<Load>()) return make(*load, load->variable);
    const auto *store = stmt.as<Store>();
    return store ? make(*store, store->value) : std::nullopt;
  }

  bool is_store() const { return stmt->as<Store>() != nullptr; }
  /// Lanes that are neighbours, or all alike, gain nothing from a group.
  bool is_scattered() const {
    const Expr &last = indices->back();
    bool is_adjacent = last.is(Op::Ramp) && is_unit(constant_int(last[1]));
    return !std::all_of(indices->begin(), indices->end() - 1, is_uniform) ||
           !(is_adjacent || is_uniform(last));
  }
};

class GroupFinder {
public:
  GroupFinder(const ShapeLookup &shape_of, Ranges &ranges) : shape_of_(shape_of), ranges_(ranges) {}

  std::vector<AccessGroup> find(const Block &block) {
    for (const Stmt &stmt : block) visit(stmt);
    close_if([](const Open &) { return true; });
    return std::move(found_);
  }

private:
  struct Open {
    Move first;
    const ArrayShape *array;
    std::optional<int64_t> stride;
    AccessGroup group;
    /// Of loads: a statement needs one of them to have run, so the site can move no further.
    bool is_pinned = false;
    /// Of loads: the distances of the stores to the same records that may run after the site.
    std::vector<int64_t> stored = {};

    /// True if no lane at one distance can be on the element of any lane at the other.
    bool are_apart(int64_t a, int64_t b) const {
      if (stride.value_or(0) != 0 && (a - b) % *stride != 0) return true;
      if (a == b || !is_uniform(first.indices->back())) return false;
      // They are in different columns, unless the distance spans whole rows.
      std::optional<int64_t> row = constant_int(array->strides.end()[-2]);
      return !row || (*row != 0 && (a - b) % *row != 0);
    }
  };

  void visit(const Stmt &stmt) {
    current_ = &stmt;
    bool is_check = only_checks_bounds(stmt);
    if (is_check)
      uses_.visit(Block{stmt});
    else if (!open_.empty())
      for_each_use(stmt, [&](const Expr &e) { uses_.visit(e); });

    if (is_check) return close_if([](const Open &open) { return open.is_pinned; });
    if (stmt.as<Let>() || stmt.as<Allocate>()) return;
    if (!stmt.as<Load>() && !stmt.as<Store>()) return close_if([](const Open &) { return true; });

    std::optional<Move> move = Move::of(stmt);
    Open *joined = nullptr;
    for_each_access(stmt, [&](const Access &access) {
      close_if([&](Open &open) {
        if (open.first.memory != access.memory) return false;
        std::optional<int64_t> distance = move ? distance_to(open, *move) : std::nullopt;
        if (!joined && distance && try_to_add(open, *move, *distance)) joined = &open;
        return joined != &open && !may_pass(open, access.writes(), distance);
      });
    });
    if (!joined && move && move->is_scattered()) start(*move);
  }

  std::optional<int64_t> distance_to(const Open &open, const Move &move) {
    if (move.lanes != open.first.lanes) return std::nullopt;
    WideInt total = 0;
    bool has_varied = false;
    for (size_t d = 0; d < move.indices->size(); ++d) {
      const Expr &from = (*open.first.indices)[d];
      has_varied |= !is_uniform(from);
      std::optional<int64_t> steps = widened_distance(from, (*move.indices)[d], ranges_);
      if (steps == 0) continue;
      std::optional<int64_t> stride = constant_int(open.array->strides[d]);
      if (!steps || !stride || !has_varied || *steps < -max_span || *steps > max_span)
        return std::nullopt;
      total += WideInt(*steps) * *stride;
    }
    if (total <= -max_span || total >= max_span) return std::nullopt;
    return int64_t(total);
  }

  bool try_to_add(Open &open, const Move &move, int64_t distance) {
    auto [low, high] = std::ranges::minmax(open.group.distances);
    auto is_apart = [&](int64_t other) { return open.are_apart(distance, other); };
    if (move.is_store() != open.first.is_store() || !is_same_mask(move.mask, open.first.mask) ||
        std::max(high, distance) - std::min(low, distance) >= max_span ||
        !std::ranges::all_of(move.is_store() ? open.group.distances : open.stored, is_apart))
      return false;
    add(open, move, distance);
    return true;
  }

  /// True if the group may stay open across an access to its array that is no member.
  bool may_pass(Open &open, bool writes, std::optional<int64_t> distance) {
    if (open.first.is_store())
      return distance && std::ranges::all_of(open.group.distances, [&](int64_t member) {
               return open.are_apart(*distance, member);
             });
    if (!writes) return true;
    pin(open);
    if (distance) open.stored.push_back(*distance);
    return distance.has_value();
  }

  void start(const Move &move) {
    const ArrayShape *array = shape_of_(move.memory);
    if (!array || open_.size() == max_open_groups) return;
    auto stride =
        LaneAddress::of(*array, *move.indices, move.lanes, std::identity()).constant_stride();
    Open next{move, array, stride};
    for (const Open &other : open_) {
      if (other.first.memory != move.memory || !other.first.is_store()) continue;
      // Those stores are delayed, and so may run after the new group's site.
      std::optional<int64_t> distance = distance_to(other, move);
      if (move.is_store() || !distance) return;
      for (int64_t member : other.group.distances) next.stored.push_back(member - *distance);
    }
    add(open_.emplace_back(std::move(next)), move, 0);
  }

  void add(Open &open, const Move &move, int64_t distance) {
    open.group.members.push_back(move.stmt);
    open.group.distances.push_back(distance);
    if (!open.is_pinned) open.group.site = move.stmt;
    if (!move.is_store()) owners_[move.stmt->get<Load>().variable] = &open;
  }

  void pin(Open &open) {
    if (!std::exchange(open.is_pinned, true)) open.group.site = current_;
  }

  void close_if(const std::function<bool(Open &)> &is_done) {
    for (auto open = open_.begin(); open != open_.end();) {
      if (!is_done(*open)) {
        ++open;
        continue;
      }
      for (const Stmt *member : open->group.members)
        if (const auto *load = member->as<Load>()) owners_.erase(load->variable);
      if (open->group.fields().size() > 1) found_.push_back(std::move(open->group));
      open = open_.erase(open);
    }
  }

  const ShapeLookup &shape_of_;
  Ranges &ranges_;
  std::list<Open> open_;
  std::vector<AccessGroup> found_;
  std::unordered_map<Expr, Open *> owners_; ///< Of the variables that open groups load.
  const Stmt *current_ = nullptr;
  ExprWalker uses_{[this](const Expr &e) {
    if (auto owner = owners_.find(e); owner != owners_.end()) pin(*owner->second);
  }};
};

} // namespace

std::vector<int64_t> AccessGroup::fields() const {
  std::vector<int64_t> sorted = distances;
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  return sorted;
}

std::vector<AccessGroup> find_access_groups(const Block &block, const ShapeLookup &shape_of,
                                            Ranges &ranges) {
  auto may_join = [](const Stmt &stmt) {
    std::optional<Move> move = Move::of(stmt);
    return move && move->is_scattered();
  };
  if (std::ranges::count_if(block, may_join) < 2) return {};
  return GroupFinder(shape_of, ranges).find(block);
}

} // namespace heddle::ir
