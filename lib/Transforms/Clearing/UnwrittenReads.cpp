// Array data-flow analysis in the manner of Feautrier, with a guessed writer in place of his exact
// one. For a read, it lists the executions of stores that must come before it. Coverage.h says when
// each has written the read's element, and Facts proves by cases that one of them always has.
//
// A store comes before a read only by program order within one thread or iteration, by lockstep, by
// a barrier, or by the end of a launch or a loop. A race can then only show another store's value.
#include "Transforms/Clearing/UnwrittenReads.h"

#include "Analysis/Facts.h"
#include "IR/Fold.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Clearing/AccessTree.h"
#include "Transforms/Clearing/Coverage.h"
#include "Transforms/Clearing/NormalForms.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

namespace heddle::ir {
namespace {

using enum Region::Kind;

// The budget keeps the pass linear, and running out only loses a proof. To look at one region
// costs 1.
constexpr int64_t cost_of_store = 4;
constexpr int64_t cost_of_question = 32;
constexpr int64_t budget_per_read = 512 * cost_of_question;
constexpr int64_t budget_per_access = 16 * cost_of_question;

std::vector<const void *> identities(const Exprs &forms) {
  std::vector<const void *> nodes;
  for (const Expr &form : forms) nodes.push_back(form.get());
  return nodes;
}

/// The innermost region around both.
const Region *common_region(const ElementAccess &store, const ElementAccess &read) {
  const Region *region = store.region;
  while (!region->contains(read.position) || region->depth > read.region->depth)
    region = region->parent;
  return region;
}

/// True if a barrier between the two positions runs whenever the access does.
bool has_barrier(const ElementAccess &access, int after, int before) {
  for (const Region *region = access.region; region; region = region->parent) {
    auto next = std::ranges::upper_bound(region->barriers, after);
    if (next != region->barriers.end() && *next < before) return true;
  }
  return false;
}

/// Stores of one region whose indices differ only by constants, as unrolled code has them.
struct Family {
  Exprs bases;
  std::vector<const ElementAccess *> members;
  std::set<std::vector<int64_t>> offsets;

  /// All members as one group, if their offsets fill an evenly spaced box.
  std::optional<StoreGroup> as_box(NormalForms &forms) const {
    StoreGroup box{*members.back()};
    size_t points = 1;
    for (size_t d = 0; d < bases.size(); ++d) {
      std::set<int64_t> values;
      for (const std::vector<int64_t> &offset : offsets) values.insert(offset[d]);
      if (values.size() == 1) continue;
      int64_t first = *values.begin(), step = *std::next(values.begin()) - first, end = first;
      for (int64_t value : values)
        if (value != std::exchange(end, end + step)) return std::nullopt;
      points *= values.size();
      if (points > offsets.size()) return std::nullopt;
      box.offsets.push_back({make_variable("offset", i64), index_constant(first),
                             index_constant(end), index_constant(step)});
      box.store.indices[d] = forms.of(bases[d] + box.offsets.back().variable);
    }
    return box;
  }
};

class ReadProver {
public:
  ReadProver(const Function &function, bool is_lockstep)
      : is_lockstep_(is_lockstep), ranges_(*function.interface()),
        tree_(collect_access_tree(function.body(), is_lockstep, ranges_, forms_)) {}

  std::vector<UnwrittenRead> run() {
    std::vector<UnwrittenRead> found;
    for (const AllocatedArray &array : tree_.arrays) {
      budget_ += budget_per_access * std::ssize(array.reads) +
                 budget_per_access * std::ssize(array.writes);
      if (const ElementAccess *read = first_unproved_read(array))
        found.push_back({array.stmt, read->stmt, skipped_other_threads_});
    }
    return found;
  }

private:
  /// Before it looks at a read's own indices, it asks whether the whole array is written.
  const ElementAccess *first_unproved_read(const AllocatedArray &array) {
    // Where each element, or the whole array, is known to be written from here on.
    std::map<std::vector<const void *>, const Region *> elements;
    const Region *whole = nullptr;
    auto holds_at = [](const Region *region, const ElementAccess &access) {
      return region && region->contains(access.position);
    };

    groups_.clear();
    auto next_store = array.writes.begin(), tried_whole = next_store;
    for (const ElementAccess &read : array.reads) {
      if (holds_at(whole, read)) continue;
      for (; next_store != array.writes.end() && next_store->position < read.position; ++next_store)
        if (const Region *&known = elements[identities(next_store->indices)];
            !holds_at(known, *next_store))
          known = next_store->region;
      const Region *&known = elements[identities(read.indices)];
      if (holds_at(known, read)) continue;

      if (std::exchange(tried_whole, next_store) != next_store) {
        groups_.clear();
        budget_ -= next_store[-1].region->depth;
        const Region *region = common_region(next_store[-1], read);
        if (is_written(array, {nullptr, region, read.position, any_element(array)})) whole = region;
        if (holds_at(whole, read)) continue;
      }
      if (!is_written(array, read)) return &read;
      known = read.region;
    }
    return nullptr;
  }

  /// Indices of which nothing is known but that they are in bounds.
  Exprs any_element(const AllocatedArray &array) {
    Exprs indices;
    for (const Expr &extent : array.extents) {
      indices.push_back(make_variable("any", i64));
      ranges_.declare(indices.back(), {0, std::max<WideInt>(ranges_.of(extent).high - 1, 0)});
    }
    return indices;
  }

  /// False if the budget is spent.
  bool spend(int64_t cost) {
    budget_ -= cost;
    allowance_ -= cost;
    return budget_ >= 0 && allowance_ >= 0;
  }

  bool is_written(const AllocatedArray &array, const ElementAccess &read) {
    skipped_other_threads_ = false;
    allowance_ = budget_per_read + cost_of_store * std::ssize(array.writes);
    if (!spend(read.region->depth)) return false;
    if (groups_.empty() && spend(cost_of_store * std::ssize(array.writes)))
      groups_ = group_stores(array, read);
    Facts::Scope scope(facts_);
    assume_reached(array, read);

    std::vector<Exprs> cases;
    // A question about the whole array, which has no statement, gets only the first round.
    for (bool is_fallback : {false, true}) {
      size_t known = cases.size();
      for (const StoreGroup &group : groups_) {
        if (!spend(group.store.region->depth)) return false;
        for (const Precedence &order : precedences(array, group.store, read, is_fallback)) {
          if (!spend(cost_of_question + group.store.region->depth)) return false;
          std::optional<Exprs> conditions = coverage_.conditions(group, order, read.indices);
          if (!conditions) continue;
          Exprs open = unproved(*conditions);
          if (open.empty()) return true;
          if (std::ranges::count(cases, open) == 0) cases.push_back(std::move(open));
        }
      }
      if (cases.size() > std::max<size_t>(known, 1) && one_holds(cases)) return true;
      if (!read.stmt) break;
    }
    return false;
  }

  void assume_reached(const AllocatedArray &array, const ElementAccess &read) {
    assumed_.clear();
    auto assume = [&](const Expr &condition) {
      assumed_.push_back(forms_.of(condition));
      facts_.assume(assumed_.back());
    };
    std::vector<const Region *> path;
    for (const Region *region = read.region; region; region = region->parent)
      path.push_back(region);
    for (auto region = path.rbegin(); region != path.rend(); ++region) {
      if ((*region)->condition) assume((*region)->condition);
      for (const auto &[position, condition] : (*region)->requirements)
        if (position < read.position) assume(condition);
      for (const Counter &counter : (*region)->counters) {
        facts_.assume(counter.header());
        if (constant_int(counter.step) != 1) continue;
        assumed_.push_back(forms_.of(le(counter.begin, counter.variable)));
        assumed_.push_back(forms_.of(lt(counter.variable, counter.end)));
      }
    }
    for (size_t d = 0; d < read.indices.size(); ++d) {
      assume(le(0, read.indices[d]));
      assume(lt(read.indices[d], array.extents[d]));
    }
    if (read.indices.size() > 1 && !std::ranges::all_of(array.extents, is_constant))
      assume_offset_fits(array.extents, read.indices);
  }

  /// The array exists, so an element's offset does not wrap, and division gives back its indices.
  /// Facts cannot know that of extents that are symbols.
  void assume_offset_fits(const Exprs &extents, const Exprs &indices) {
    Expr offset = index_constant(0), stride = index_constant(1);
    for (size_t d = 0; d < indices.size(); ++d) offset = offset * extents[d] + indices[d];
    for (size_t d = indices.size(); d-- > 0;) {
      Expr index = d == 0 ? offset / stride : offset / stride % extents[d];
      assumed_.push_back(forms_.of(eq(index, indices[d])));
      stride = stride * extents[d];
    }
    assumed_.push_back(forms_.of(le(0, offset)));
    assumed_.push_back(forms_.of(lt(offset, stride)));
  }

  std::vector<StoreGroup> group_stores(const AllocatedArray &array, const ElementAccess &read) {
    std::vector<Family> families;
    std::map<std::tuple<const Region *, bool, std::vector<const void *>>, size_t> numbers;
    for (const ElementAccess &store : array.writes) {
      Exprs bases;
      std::vector<int64_t> offset;
      for (const Expr &index : store.indices) {
        std::vector<NormalForms::Term> terms = forms_.terms_of(index);
        offset.push_back(!terms.empty() && terms[0].factors.empty() ? int32_t(terms[0].coefficient)
                                                                    : 0);
        bases.push_back(forms_.of(index - offset.back()));
      }
      auto [entry, is_new] = numbers.try_emplace(
          {store.region, store.position < read.position, identities(bases)}, families.size());
      if (is_new) families.push_back({std::move(bases)});
      Family &family = families[entry->second];
      if (family.offsets.insert(std::move(offset)).second) family.members.push_back(&store);
    }
    std::vector<StoreGroup> groups;
    for (const Family &family : families)
      if (std::optional<StoreGroup> box = family.as_box(forms_))
        groups.push_back(std::move(*box));
      else
        for (const ElementAccess *store : family.members) groups.push_back({*store});
    return groups;
  }

  /// Either the likeliest ways in which the store comes before the read, or all the others.
  std::vector<Precedence> precedences(const AllocatedArray &array, const ElementAccess &store,
                                      const ElementAccess &read, bool is_fallback) {
    std::vector<Precedence> orders;
    auto add = [&](Precedence order, bool is_likely) {
      const Region *threads = ordered_threads(array, store, read, order);
      if (threads && is_fallback) orders.push_back(order);
      order.threads = threads;
      if (is_likely != is_fallback) orders.push_back(order);
    };
    const Region *common = common_region(store, read);
    if (store.position < read.position) add({common}, true);
    if (!read.stmt) return orders;
    // The array is new in each iteration of the loops around its allocation.
    for (const Region *loop = common; loop->depth > array.region->depth; loop = loop->parent) {
      if (loop->kind != SerialLoop) continue;
      bool is_indexed = has_term(store.indices, loop->counters[0].variable);
      for (bool previous : {false, true})
        add({loop->parent, loop, previous}, previous != is_indexed);
    }
    return orders;
  }

  bool has_term(const Exprs &sums, const Expr &factor) {
    for (const Expr &sum : sums)
      for (const NormalForms::Term &term : forms_.terms_of(sum))
        if (std::ranges::count(term.factors, factor) != 0) return true;
    return false;
  }

  /// The threads of the block, if the others' stores come before the read too.
  const Region *ordered_threads(const AllocatedArray &array, const ElementAccess &store,
                                const ElementAccess &read, const Precedence &order) {
    const Region *threads = order.carrier ? order.carrier : order.shared;
    bool is_in_step = true;
    for (; threads && threads->kind != Threads; threads = threads->parent)
      is_in_step &=
          threads->kind == Guarded || (threads->kind == SerialLoop && threads->is_uniform);
    bool is_shared_memory = allocates_shared(*array.stmt);
    if (!threads || (!is_shared_memory && array.region->depth >= threads->depth)) return nullptr;
    if (is_shared_memory && is_lockstep_) return is_in_step ? threads : nullptr;

    const Region *loop = order.carrier;
    bool is_fenced = has_barrier(store, store.position, loop ? loop->end : read.position) ||
                     has_barrier(read, loop ? loop->begin : store.position, read.position);
    if (is_in_step && is_fenced && !threads->has_broken_barriers) return threads;
    skipped_other_threads_ |= !loop;
    return nullptr;
  }

  bool prove(const Expr &condition, bool truth = true) {
    if (std::ranges::count(assumed_, truth ? condition : forms_.of(~condition)) != 0) return true;
    return spend(cost_of_question) && facts_.prove(condition, truth);
  }

  Exprs unproved(Exprs conditions) {
    std::erase_if(conditions, [&](const Expr &condition) { return prove(condition); });
    return conditions;
  }

  /// True if, wherever the assumptions hold, all conditions of some case do.
  bool one_holds(std::span<const Exprs> cases) {
    for (; !cases.empty() && spend(1); cases = cases.subspan(1)) {
      Exprs open = unproved(cases[0]);
      if (open.empty()) return true;
      if (cases.size() == 1) return false;
      if (std::ranges::any_of(open, [&](const Expr &e) { return prove(e, false); })) continue;
      // Wherever this case fails, a later one must hold.
      return std::ranges::all_of(open, [&](const Expr &condition) {
        Facts::Scope scope(facts_);
        assumed_.push_back(forms_.of(~condition));
        facts_.assume(condition, false);
        bool holds = one_holds(cases.subspan(1));
        assumed_.pop_back();
        return holds;
      });
    }
    return false;
  }

  bool is_lockstep_;
  Ranges ranges_;
  NormalForms forms_{ranges_};
  AccessTree tree_;
  Coverage coverage_{tree_, ranges_, forms_};
  Facts facts_{ranges_};
  /// The current array's stores. They are grouped anew only when another has come before the read.
  std::vector<StoreGroup> groups_;
  Exprs assumed_; ///< Normal forms that hold at the read. Most questions are one of them.
  int64_t budget_ = budget_per_read;
  int64_t allowance_ = 0; ///< What the current read may still spend.
  bool skipped_other_threads_ = false;
};

bool has_candidate(const Block &block) {
  bool found = false;
  for (size_t i = 0; i < block.size() && !found; ++i) {
    found = may_start_unwritten(block, i);
    for_each_block(block[i], [&](const Block &inner) { found = found || has_candidate(inner); });
  }
  return found;
}

} // namespace

std::vector<UnwrittenRead> find_unwritten_reads(const Function &function, bool is_lockstep) {
  if (!has_candidate(function.body())) return {};
  return ReadProver(function, is_lockstep).run();
}

} // namespace heddle::ir
