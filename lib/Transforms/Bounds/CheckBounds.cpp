// check-bounds: makes each access with a bad index fail the call.
//
// It needs fusion settled. Each index gets the cheapest of four forms:
//
//   1. Nothing, if it is proved in bounds.
//   2. A test before the loop, if that fails only where the access will. A *rehearsal* of the loop
//      then finds the index to report.
//   3. A check that runs only if such a test has failed, where the access may still be right.
//      version-loops takes these out of the loops that they would slow.
//   4. A check.
//
//   for i in 0..m                     if not(likely(m <= n))
//     load k = key[i]           =>      require false else out_of_bounds ... [n, n]
//     store count[k] = 1              for i in 0..m
//                                       load k = key[i]
//                                       require u64(k) < g else out_of_bounds ... [k, g]
//                                       store count[k] = 1
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Text/Print.h"
#include "Support/Fail.h"
#include "Support/OutOfBounds.h"
#include "Transforms/Bounds/FactWalker.h"
#include "Transforms/Bounds/Rehearsal.h"
#include "Transforms/Pass.h"

#include <algorithm>
#include <span>
#include <utility>

namespace heddle::ir {
namespace {

constexpr size_t max_levels_tried = 8;
constexpr size_t max_path_length = 32;
constexpr size_t max_rehearsals_searched = 8;
constexpr const char *advice = "; to remove the check, clamp or mask the index where it is used, "
                               "or test it first with if_scope or require";

std::string description_of(const Access &access) {
  return detail::describe_access(access.writes(), access.is_atomic(), access.memory.name());
}

/// A check of one dimension, whose message has them all.
Require bounds_check(const Access &access, Exprs indices, const Exprs &extents, size_t d) {
  // The `max` tells later passes that the limit is below 2^63.
  Expr inside = lt(cast(u64, indices[d]), cast(u64, max(extents[d], 0)));
  indices.insert(indices.end(), extents.begin(), extents.end());
  return {inside, description_of(access), std::move(indices), true};
}

class BoundsChecker final : public FactWalker {
public:
  BoundsChecker(const Function &function, const IndexSources &sources, PassContext &context)
      : FactWalker(function, sources), interface_(*function.interface()), context_(context) {}

  Block run(const Block &body) {
    Block checked = rewrite(body), top = take_code_at(0);
    checked.insert(checked.begin(), top.begin(), top.end());
    return checked;
  }

private:
  /// An access, numbered.
  struct Element {
    const Access &access;
    Exprs indices, extents;
  };
  /// Which ends of its dimension an index may pass.
  struct Risk {
    bool below, above;
  };
  /// What goes before the statement that opens a region.
  struct Preheader {
    std::vector<Rehearsal> rehearsals;
    Expr all_pass; ///< A variable, for `tests`.
    Exprs tests;
  };

  void on_access(const Access &access) override {
    auto is_vector = [](const Expr &e) { return e && e.type().is_vector(); };
    if (is_vector(access.mask) || std::ranges::any_of(access.indices, is_vector))
      return check_lanes(access);

    Element element{access};
    for (const Expr &index : access.indices) element.indices.push_back(numbering.of(index));
    for (const Expr &extent : extents_of(access.memory))
      element.extents.push_back(numbering.of(extent));
    std::optional<Assuming> only_here;
    if (access.mask) {
      only_here.emplace(*this);
      assume(numbering.of(access.mask));
    }
    for (size_t d = 0; d < element.indices.size(); ++d) check_dimension(element, d);
  }

  /// Only passes make vector code, and this one runs before them, so it is not worth a proof.
  void check_lanes(const Access &access) {
    int lanes = access.mask ? access.mask.lanes() : 1;
    for (const Expr &index : access.indices) lanes = std::max(lanes, index.lanes());
    for (size_t d = 0; d < access.indices.size(); ++d) {
      Require check = bounds_check(access, shallow_indices(access), extents_of(access.memory), d);
      check.condition =
          broadcast(access.mask ? check.condition | ~shallow(access.mask) : check.condition, lanes);
      emit(std::move(check));
    }
  }

  void check_dimension(const Element &element, size_t d) {
    const Expr &index = element.indices[d];
    Expr not_below = numbering.of(le(0, index)),
         not_above = numbering.of(lt(index, element.extents[d]));
    Risk risk{true, is_wild(index) || !facts.prove(not_above)};
    // One comparison checks both ends, so a proof of one is worth nothing by itself.
    if (!risk.above || may_hoist(index)) risk.below = !facts.prove(not_below);
    if (!risk.below && !risk.above) return;
    refuse_if_certain(element);
    if (!hoist(element, d, risk)) {
      emit(check_in_place(element.access, d));
      remark_on(element, d);
      // A tighter test than this may be possible for a later access at the same index.
      comparisons.assume(not_below & not_above);
    }
    assume_for_proofs(not_below);
    assume_for_proofs(not_above);
  }

  Exprs shallow_indices(const Access &access) {
    Exprs indices;
    for (const Expr &index : access.indices) indices.push_back(shallow(index));
    return indices;
  }

  Stmt check_in_place(const Access &access, size_t d) {
    Stmt check(bounds_check(access, shallow_indices(access), extents_of(access.memory), d),
               location());
    if (!access.mask) return check;
    return {If{access.mask, {check}}, location()};
  }

  bool may_hoist(const Expr &index) {
    std::optional<size_t> level = innermost_loop();
    return level && intervals_at(*level).of(index).high;
  }

  std::optional<size_t> innermost_loop() const {
    for (size_t level = regions.size(); level-- > 0;)
      if (regions[level].repeats) return level;
    return std::nullopt;
  }

  /// Tests the index's bounds as far out as they are known. Gives false if they are nowhere.
  bool hoist(const Element &element, size_t d, Risk risk) {
    for (size_t level = 0; level < regions.size(); ++level) {
      if (level != 0 && !regions[level].repeats) continue;
      // A deep nest tries only the levels at its two ends.
      if (level > max_levels_tried && level + max_levels_tried < regions.size()) continue;
      auto [test, span] = test_at(level, element.indices[d], element.extents[d], risk);
      if (!test) continue;
      if (constant_int(test) == 1) return true;
      if (test.depth() > 2 * bind_depth) continue;

      if (span.is_tight && rehearse(element, d, risk, level, span.counters, test)) return true;
      if (level == 0 || constant_int(test) == 0) continue;
      Preheader &before = preheader_at(level);
      if (!before.all_pass) before.all_pass = make_variable("in_bounds", boolean);
      before.tests.push_back(numbering.of(test));
      Stmt check = check_in_place(element.access, d);
      emit(If{~fold(Op::Likely, {before.all_pass}), {check}});
      remark_on_narrow_index(element, d);
      return true;
    }
    return false;
  }

  /// A test at `level` that the index is always in bounds, if there is one, and the interval that
  /// it is made from.
  std::pair<Expr, Interval> test_at(size_t level, const Expr &index, const Expr &extent,
                                    Risk risk) {
    Intervals intervals = intervals_at(level);
    if (risk.above && !intervals.is_invariant(extent)) return {};
    Interval span = intervals.of(index);
    if ((risk.below && !span.low) || (risk.above && !span.high)) return {};
    Expr test = span.premise;
    if (risk.below) test = test & intervals.at_most(index_constant(0), span.low);
    if (risk.above) test = test & ~intervals.at_most(extent, span.high);
    if (is_constant(test) || !risk.below || !risk.above || !index.is(Op::Add) ||
        comparisons.find(index))
      return {test, span};

    // For `base + offset` one comparison does, even if the sum wraps. That counts in a short row.
    int side = intervals.is_invariant(index[0]) ? 0 : 1;
    Interval offset = intervals.of(index[1 - side]);
    if (!intervals.is_invariant(index[side]) || !offset.low || !offset.high) return {test, span};
    Expr length = cast(u64, offset.high - offset.low), limit = cast(u64, max(extent, 0));
    return {offset.premise & lt(cast(u64, index[side] + offset.low), max(limit, length) - length),
            span};
  }

  /// Checks the access at `level`, if it is certain to be reached from there.
  bool rehearse(const Element &element, size_t d, Risk risk, size_t level, Exprs counters,
                const Expr &test) {
    std::optional<Path> path = path_to(element, level);
    Intervals intervals = intervals_at(level);
    auto varies = [&](const PathStep &step) {
      return step.condition && !intervals.is_invariant(step.condition);
    };
    if (!path || std::ranges::any_of(*path, varies)) return false;

    std::optional<Exprs> solved;
    if (counters.size() == 1)
      solved = solve_for_failure(*path, counters[0], element.indices, d, element.extents[d]);
    if (solved) counters.clear();
    // Inside another loop, a rehearsal's own loops would look like work to later passes.
    if (!counters.empty() && std::ranges::any_of(std::span(regions).first(level), &Region::repeats))
      return false;

    std::vector<Rehearsal> &all = preheader_at(level).rehearsals;
    auto recent = std::span(all).last(std::min(all.size(), max_rehearsals_searched));
    auto alike = std::ranges::find_if(recent, [&](const Rehearsal &other) {
      return other.path == *path && std::ranges::is_permutation(other.counters, counters);
    });
    Rehearsal &rehearsal =
        alike != recent.end() ? *alike : all.emplace_back(Rehearsal{std::move(*path), counters});
    Stmt check(bounds_check(element.access, solved.value_or(element.indices), element.extents, d),
               location());
    const Expr &index = element.indices[d], &extent = element.extents[d];
    Expr whole =
        risk.below && risk.above ? test : test_at(level, index, extent, {true, true}).first;
    rehearsal.add({check, index, extent, numbering.of(test), whole ? numbering.of(whole) : whole});
    return true;
  }

  /// The way from `level` to the access, if nothing but its branches and counters decides which
  /// elements are reached, and those need only what is known at that level.
  std::optional<Path> path_to(const Element &element, size_t level) {
    if (level == 0 && has_passed_effects) return std::nullopt;
    Intervals outside = intervals_at(level);
    Path path;
    std::unordered_set<Expr> counters;
    for (const Region &region : std::span(regions).subspan(level)) {
      if (!region.is_regular) return std::nullopt;
      if (region.condition) path.push_back({region.condition});
      for (const Counter &counter : region.counters) {
        for (const Expr &part : {counter.begin, counter.end, counter.step})
          if (!outside.is_invariant(part) || part.depth() > bind_depth) return std::nullopt;
        path.push_back({.counter = counter});
        counters.insert(counter.variable);
      }
    }
    if (element.access.mask) path.push_back({numbering.of(element.access.mask)});

    Intervals inside(comparisons, ranges, [&](const Expr &variable) {
      return is_visible(variable, level) || counters.contains(variable);
    });
    auto is_known = [&](const Expr &e) {
      return !e || (e.depth() <= bind_depth && inside.is_invariant(e));
    };
    bool all_known = std::ranges::all_of(path, is_known, &PathStep::condition) &&
                     std::ranges::all_of(element.indices, is_known) &&
                     std::ranges::all_of(element.extents, is_known);
    return all_known && path.size() <= max_path_length ? std::optional(std::move(path))
                                                       : std::nullopt;
  }

  void refuse_if_certain(const Element &element) {
    std::optional<Path> path = path_to(element, 0);
    if (!path) return;
    if (std::optional<Exprs> indices =
            find_certain_failure(*path, element.indices, element.extents, interface_))
      fail(location(),
           detail::out_of_bounds_message(description_of(element.access), comma_separated(*indices),
                                         comma_separated(element.extents)),
           ", so every call would fail");
  }

  static std::string index_in(const Element &element, size_t d) {
    return concat("the index", element.indices.size() == 1 ? "" : concat(" in dimension ", d),
                  " of ", quote(element.access.memory.name()));
  }

  /// If only its type bounds an index, the test before the loop fails for most arrays.
  void remark_on_narrow_index(const Element &element, size_t d) {
    const Expr &index = element.indices[d];
    if (!index.is(Op::Cast) || !is_variable(index[0]) || comparisons.find(index[0])) return;
    context_.remark(location(), index_in(element, d),
                    " is checked in each iteration, unless every value of ", quote(index[0].name()),
                    " would be in bounds", advice);
  }

  void remark_on(const Element &element, size_t d) {
    std::optional<size_t> level = innermost_loop();
    if (!level) return;
    std::string cause = "nothing bounds it before the loop";
    ExprWalker([&](const Expr &e) {
      if (is_variable(e) && !is_visible(e, *level) &&
          !(comparisons.find(e) && comparisons.find(e)->counter))
        cause = concat("it depends on ", quote(e.name()));
    }).visit(element.indices[d]);
    context_.remark(location(), index_in(element, d), " is checked in each iteration, because ",
                    cause, advice);
  }

  Intervals intervals_at(size_t level) {
    return {comparisons, ranges,
            [this, level](const Expr &variable) { return is_visible(variable, level); }};
  }

  Preheader &preheader_at(size_t level) {
    if (preheaders_.size() <= level) preheaders_.resize(level + 1);
    return preheaders_[level];
  }

  Block take_preheader() override { return take_code_at(regions.size()); }

  Block take_code_at(size_t level) {
    Preheader before = std::exchange(preheader_at(level), {});
    return build([&] {
      for (const Rehearsal &rehearsal : before.rehearsals)
        emit_at(rehearsal.checks[0].stmt.location(), [&] {
          if (rehearsal.path.empty()) return emit(rehearsal.code());
          Exprs tests;
          for (const Rehearsal::Check &check : rehearsal.checks) tests.push_back(check.test);
          emit(If{~fold(Op::Likely, {conjunction(tests)}), rehearsal.code()});
        });
      if (before.all_pass) emit(Let{before.all_pass, conjunction(before.tests)});
    });
  }

  /// Tests share many of their parts, and each part is kept once.
  Expr conjunction(Exprs tests) {
    Expr all = bool_constant(true);
    std::unordered_set<Expr> seen;
    for (size_t i = 0; i < tests.size(); ++i) {
      Expr test = tests[i];
      if (!seen.insert(test).second) continue;
      if (test.is(Op::And))
        tests.insert(tests.end(), {test[0], test[1]});
      else
        all = shallow(all & test);
    }
    return all;
  }

  const Interface &interface_;
  PassContext &context_;
  std::vector<Preheader> preheaders_; ///< By level.
};

} // namespace

Function check_bounds(const Function &function, PassContext &context) {
  if (!context.bounds_checks) return function;
  IndexSources sources = find_index_sources(function);
  Block body = BoundsChecker(function, sources, context).run(function.body());
  return body == function.body() ? function : Function(function.interface(), std::move(body));
}

} // namespace heddle::ir
