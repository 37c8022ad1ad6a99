#include "Transforms/Bounds/FactWalker.h"

#include "Analysis/Linear.h"
#include "IR/BoundsChecks.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Threads.h"
#include "Transforms/Bounds/Cursors.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// A deeper value stays behind a variable.
constexpr int max_inlined_depth = bind_depth / 2;
/// How many of an array's latest loads a new one is compared with.
constexpr size_t max_remembered_loads = 16;

bool is_scalar_integer(Type type) { return !type.is_vector() && !is_float(type.element); }

/// A Global allocation fails if an extent is negative.
bool may_end_call(const Stmt &stmt, Ranges &ranges) {
  const auto *allocate = stmt.as<Allocate>();
  auto may_be_negative = [&](const Expr &extent) { return ranges.of(extent).low < 0; };
  return has_ordered_effect(stmt) || (allocate && allocate->scope == Scope::Global &&
                                      std::ranges::any_of(allocate->extents, may_be_negative));
}

Range range_of_elements(const Table &table) {
  DType type = table.memory.type().element;
  Range range{0, 0}; // A masked load gives 0.
  for (int64_t i = 0; i < table.count(); ++i) {
    WideInt value =
        is_signed(type) ? WideInt(int64_t(table.element(i))) : WideInt(table.element(i));
    range = {std::min(range.low, value), std::max(range.high, value)};
  }
  return range;
}

/// The memories that the statement's blocks touch, in the order of their first use.
struct Touched {
  std::vector<Memory> all;
  std::unordered_set<Memory> written;

  explicit Touched(const Stmt &stmt) {
    std::unordered_set<Memory> seen;
    auto add = [&](const Memory &memory, bool writes) {
      if (seen.insert(memory).second) all.push_back(memory);
      if (writes) written.insert(memory);
    };
    for_each_block(stmt, [&](const Block &block) {
      for_each_access(block, [&](const Access &access) { add(access.memory, access.writes()); });
    });
    // Lanes and threads put their partial results in these.
    if (const auto *sum = stmt.as<Accumulate>())
      for (const auto *cells : {&sum->totals, &sum->terms})
        for (const Memory &cell : *cells) add(cell, true);
  }
};

} // namespace

FactWalker::FactWalker(const Function &function, const IndexSources &sources)
    : ranges(*function.interface()), sources_(sources) {
  const Interface &interface = *function.interface();
  for (const Size &size : interface.sizes) depths_.set(size.variable, 0);
  for (const Parameter &parameter : interface.parameters) {
    if (parameter.variable) depths_.set(parameter.variable, 0);
    if (parameter.memory) extents_[parameter.memory] = parameter.extents;
    // A call has compared each extent with a shape.
    for (const Expr &extent : parameter.extents) {
      Expr numbered = numbering.of(extent);
      mention_.visit(numbered);
      if (Range range = ranges.of(numbered); range.low < 0 && range.high >= 0)
        ranges.declare(numbered, {0, range.high});
    }
  }
  for (const Table &table : interface.tables) {
    extents_[table.memory] = {table.length()};
    if (sources.memories.contains(table.memory))
      table_ranges_[table.memory] = range_of_elements(table);
  }
}

void FactWalker::assume(const Expr &condition, bool truth) {
  mention_.visit(condition);
  facts.assume(condition, truth);
  comparisons.assume(condition, truth);
  assume_behind(condition, truth);
}

void FactWalker::assume_behind(const Expr &condition, bool truth, int reach) {
  if (reach == 0 || flags_.empty()) return;
  auto imply = [&](const Expr &part, bool holds) {
    facts.assume(part, holds);
    comparisons.assume(part, holds);
    assume_behind(part, holds, reach - 1);
  };
  bool negates = condition.is(Op::Not);
  if (fixes_operands(condition, truth))
    for (const Expr &part : condition.operands()) assume_behind(part, truth != negates, reach - 1);
  if (auto flag = flags_.find(condition); flag != flags_.end()) imply(flag->second, truth);
  // A short-circuit `a && b` is `select(a, b, false)`.
  if (condition.is(Op::Select))
    for (bool is_first : {true, false}) {
      if (constant_int(condition[is_first ? 2 : 1]) != int(!truth)) continue;
      imply(condition[0], is_first);
      imply(condition[is_first ? 1 : 2], truth);
    }
}

void FactWalker::assume_for_proofs(const Expr &condition) {
  mention_.visit(condition);
  facts.assume(condition);
}

bool FactWalker::is_wild(const Expr &e) {
  constexpr int64_t wide = int64_t(1) << 30;
  bool found = false;
  for (const auto &[atom, coefficient] : Linear::of(e).terms) {
    const Expr &leaf = atom.is(Op::Cast) ? atom[0] : atom;
    if (!is_variable(leaf)) return false;
    found = found || (!mentioned_.contains(leaf) && ranges.of(atom).high > wide);
  }
  return found;
}

void FactWalker::assume_in_bounds(const Access &access) {
  if (access.mask) return;
  for (size_t d = 0; d < access.indices.size(); ++d) {
    Expr index = numbering.of(access.indices[d]);
    if (!index.type().is_vector())
      assume_for_proofs(numbering.of(le(0, index) & lt(index, extents_of(access.memory)[d])));
  }
}

bool FactWalker::is_visible(const Expr &variable, size_t level) const {
  const size_t *depth = depths_.find(variable);
  return depth && *depth <= level;
}

bool FactWalker::is_bound(const Expr &e) const { return !is_variable(e) || depths_.find(e); }

void FactWalker::equate(const Expr &variable, const Expr &value) {
  mention_.visit(variable);
  mention_.visit(value);
  ranges.declare(variable, ranges.of(value));
  facts.assume(Stmt(Let{variable, value}, {}));
  comparisons.assume_equal(variable, value);
  if (variable.dtype() == boolean) flags_[variable] = value;
}

void FactWalker::name(const Expr &variable, const Expr &value) {
  if (value.depth() <= max_inlined_depth && is_bound(value))
    numbering.define(variable, value);
  else
    equate(variable, value);
}

void FactWalker::visit(const Stmt &stmt) {
  for_each_access(stmt, [&](const Access &access) {
    if (!access.is_hint() && !access.indices.empty()) on_access(access);
    if (access.writes()) loads_.erase(access.memory);
  });
  has_passed_effects = has_passed_effects || may_end_call(stmt, ranges);
  if (const auto *branch = stmt.as<If>()) return visit_branch(stmt, *branch);
  bool has_blocks = false;
  for_each_block(stmt, [&](const Block &) { has_blocks = true; });
  if (has_blocks) return visit_nest(stmt);

  for_each_binding(stmt, [&](const Expr &variable) { depths_.set(variable, regions.size()); });
  if (const auto *load = stmt.as<Load>()) return visit_load(stmt, *load);
  if (const auto *let = stmt.as<Let>(); let && is_scalar_integer(let->variable.type()))
    name(let->variable, numbering.of(let->value));
  if (const auto *store = stmt.as<Store>()) visit_store(*store);
  if (const auto *allocate = stmt.as<Allocate>()) visit_allocate(*allocate);
  if (const auto *require = stmt.as<Require>(); require && !require->is_deferred)
    assume(numbering.of(require->condition));
  emit(stmt);
}

void FactWalker::visit_load(const Stmt &stmt, const Load &load) {
  const Expr &variable = load.variable;
  if (!is_scalar_integer(variable.type())) return emit(stmt);
  if (auto table = table_ranges_.find(load.memory); table != table_ranges_.end())
    ranges.declare(variable, table->second);
  if (load.mask) return emit(stmt);

  if (const Expr *value = cells_.find(load.memory)) {
    if (*value) name(variable, *value);
    // A test of the variable then bounds the ghost too, and so whatever the ghost bounds.
    if (*value && !is_bound(*value) && is_integer(variable.dtype()))
      comparisons.assume(le(*value, variable));
    cells_.set(load.memory, numbering.of(variable));
  } else if (sources_.memories.contains(load.memory)) {
    Loaded loaded{.variable = variable};
    for (const Expr &index : load.indices) loaded.indices.push_back(numbering.of(index));
    std::vector<Loaded> &earlier = loads_[load.memory];
    for (const Loaded &other : earlier) {
      if (other.indices != loaded.indices || !depths_.find(other.variable)) continue;
      numbering.define(variable, other.variable);
      return emit(Let{variable, other.variable});
    }
    if (earlier.size() == max_remembered_loads) earlier.erase(earlier.begin());
    earlier.push_back(std::move(loaded));
  }
  emit(stmt);
}

void FactWalker::visit_store(const Store &store) {
  if (!cells_.find(store.memory)) return;
  bool is_whole = !store.mask && !store.value.type().is_vector();
  if (!is_whole && !*cells_.find(store.memory)) return;
  Expr value = is_whole ? numbering.of(store.value)
                        : make_variable(store.memory.name(), store.memory.type());
  // The prover bounds an And only by an operand that it knows not to be negative.
  if (value.is(Op::And) && !claims_[store.memory].empty() && ranges.of(value[1]).low < 0) {
    auto [low, high] = bounds_under_mask(value[1]);
    assume_for_proofs(numbering.of(le(low, cast(i64, value)) & le(cast(i64, value), high)));
  }
  for (const auto &[loop, claim] : claims_[store.memory])
    on_obligation(*claim.invariant, numbering.of(claim.holds_for(value)));
  cells_.set(store.memory, value);
}

void FactWalker::visit_allocate(const Allocate &allocate) {
  extents_[allocate.memory] = allocate.extents;
  for (const Expr &extent : allocate.extents) mention_.visit(numbering.of(extent));
  if (is_cell(allocate) && is_scalar_integer(allocate.memory.type()))
    cells_.set(allocate.memory, {});
}

Expr FactWalker::Claim::holds_for(const Expr &value, bool at_head) const {
  const Expr &bound = at_head ? limit_at_head : limit;
  Expr wide = cast(i64, value);
  return invariant->kind == Invariant::Kind::AtLeast ? le(bound, wide) : le(wide, bound);
}

void FactWalker::havoc(const Memory &cell, const Expr &value, const Stmt *at_head_of) {
  Expr ghost = make_variable(cell.name(), cell.type());
  if (value) equate(ghost, value);
  Range range = ranges.of(ghost);
  for (const auto &[loop, claim] : claims_[cell]) {
    if (!range.fits(i64)) break;
    Range limit = ranges.of(claim.limit);
    if (claim.invariant->kind == Invariant::Kind::AtLeast)
      range.low = std::clamp(limit.low, range.low, range.high);
    else
      range.high = std::clamp(limit.high, range.low, range.high);
  }
  ranges.declare(ghost, range);
  for (const auto &[loop, claim] : claims_[cell])
    assume(numbering.of(claim.holds_for(ghost, loop == at_head_of)));
  cells_.set(cell, ghost);
}

Block FactWalker::visit_region(Region region, const Block &block, const Body &at_start,
                               const Body &at_end) {
  Assuming assuming(*this);
  ScopedMap<Expr, size_t>::Scope variables(depths_);
  ScopedMap<Memory, Expr>::Scope cells(cells_);
  regions.push_back(std::move(region));
  at_start();
  Block visited = rewrite(block);
  if (at_end) at_end();
  regions.pop_back();
  return visited;
}

void FactWalker::visit_branch(const Stmt &stmt, const If &branch) {
  Touched touched(stmt);
  std::erase_if(touched.all, [&](const Memory &memory) {
    return !touched.written.contains(memory) || !cells_.find(memory);
  });
  Expr condition = numbering.of(branch.condition);
  std::vector<Block> arms;
  std::vector<Exprs> results; // The cells' values after each arm that does not jump.
  for (bool truth : {true, false}) {
    const Block &arm = truth ? branch.then_body : branch.else_body;
    auto keep_cells = [&] {
      if (ends_in_jump(arm)) return;
      results.emplace_back();
      for (const Memory &cell : touched.all) results.back().push_back(*cells_.find(cell));
    };
    arms.push_back(visit_region(
        {&stmt, truth ? condition : ~condition}, arm, [&] { assume(condition, truth); },
        keep_cells));
  }
  emit(with_blocks(stmt, std::move(arms)));

  if (results.empty()) return;
  if (results.size() == 1) assume(condition, ends_in_jump(branch.else_body));
  for (size_t i = 0; i < touched.all.size(); ++i) {
    const Expr &first = results.front()[i], &second = results.back()[i];
    if (!first || !second)
      cells_.set(touched.all[i], {});
    else if (first != second || first != *cells_.find(touched.all[i]))
      havoc(touched.all[i],
            first == second ? first : numbering.of(select(condition, first, second)));
  }
}

/// Any other statement that has blocks.
void FactWalker::visit_nest(const Stmt &stmt) {
  Touched touched(stmt);
  Region region{.stmt = &stmt, .counters = counters_of(stmt), .repeats = !stmt.as<Scoped>()};
  for (Counter &counter : region.counters)
    for (Expr *part : {&counter.begin, &counter.end, &counter.step}) *part = numbering.of(*part);
  region.is_regular = !stmt.as<While>() && !stmt.as<Task>();
  for_each_block(stmt, [&](const Block &block) {
    region.is_regular = region.is_regular && !(is_loop(stmt) && jumps_in(block).any()) &&
                        !(region.repeats && any_stmt(block, [&](const Stmt &inner) {
                            return may_end_call(inner, ranges);
                          }));
  });
  std::erase_if(touched.all, [&](const Memory &memory) {
    if (touched.written.contains(memory)) loads_.erase(memory);
    return !cells_.find(memory) || !*cells_.find(memory);
  });
  auto havoc_written = [&](const Stmt *at_head_of, const std::unordered_set<Memory> &spared = {}) {
    for (const Memory &cell : touched.all)
      if (touched.written.contains(cell) && !spared.contains(cell)) havoc(cell, {}, at_head_of);
  };

  {
    // A test before the loop may need the value of a cell that has only a ghost.
    ScopedMap<Expr, size_t>::Scope variables(depths_);
    std::vector<Load> entry_loads;
    for (const Memory &cell : touched.all) {
      if (is_bound(*cells_.find(cell))) continue;
      entry_loads.push_back({make_variable(cell.name(), cell.type()), cell});
      equate(entry_loads.back().variable, *cells_.find(cell));
      depths_.set(entry_loads.back().variable, regions.size());
      cells_.set(cell, entry_loads.back().variable);
    }

    std::vector<Block> blocks;
    for_each_block(stmt, [&](const Block &block) {
      // A combiner also runs after its loop, to join partial results.
      if (!blocks.empty()) region = {.stmt = &stmt, .repeats = true, .is_regular = false};
      std::optional<Claim> rising;
      auto at_start = [&] {
        declare_counters(stmt, region.counters);
        Expr done = iterations_done(stmt);
        rising = open_claims(stmt, done);
        if (region.repeats) havoc_written(&stmt, place_cursors(stmt, done));
        if (rising) bound_iterations(*rising, done);
      };
      auto at_end = [&] {
        if (!rising) return;
        const Expr &value = *cells_.find(rising->invariant->cell);
        on_obligation(*rising->invariant, value ? numbering.of(lt(rising->limit, cast(i64, value)))
                                                : bool_constant(false));
      };
      blocks.push_back(visit_region(region, block, at_start, at_end));
    });
    Block preheader = take_preheader();
    use_finder_.visit(preheader);
    for (const Load &load : entry_loads)
      if (used_.contains(load.variable)) emit(load);
    emit(preheader);
    emit(with_blocks(stmt, std::move(blocks)));
  }

  auto close_claims = [&](bool only_on_counter) {
    for (const Memory &cell : touched.all)
      std::erase_if(claims_[cell], [&](const auto &open) {
        return open.first == &stmt &&
               (!only_on_counter || open.second.invariant->kind == Invariant::Kind::KeepsPace);
      });
  };
  close_claims(true);
  havoc_written(nullptr);
  close_claims(false);
}

void FactWalker::declare_counters(const Stmt &stmt, const std::vector<Counter> &counters) {
  for_each_binding(stmt, [&](const Expr &variable) { depths_.set(variable, regions.size()); });
  for (const Counter &counter : counters) {
    Stmt header = counter.header();
    ranges.declare(header);
    if (constant_trip_count(header.get<For>()) == 1) {
      numbering.define(counter.variable, counter.begin);
      continue;
    }
    for (const Expr &part : {counter.variable, counter.begin, counter.end}) mention_.visit(part);
    facts.assume(header);
    comparisons.assume(counter);
  }
  if (const auto *launch = stmt.as<Launch>()) {
    Expr number = index_constant(0);
    for (Axis axis : {Axis::ThreadZ, Axis::ThreadY, Axis::ThreadX})
      number = number * launch->extent(axis) + launch->variable(axis);
    numbering.define(launch->thread, numbering.of(number));
  }
}

Expr FactWalker::iterations_done(const Stmt &loop) {
  if (loop.as<While>()) {
    // More iterations than this would take over a century.
    constexpr int64_t most = int64_t(1) << 62;
    Expr ghost = make_variable("iterations", i64);
    ranges.declare(ghost, {0, most});
    return ghost;
  }
  if (!loop.as<For>()) return {};
  const auto &[variable, begin, end, step] = regions.back().counters[0];
  if (constant_int(step) == 1) return cast(i64, variable) - cast(i64, begin);
  return constant_int(step) == -1 ? cast(i64, begin) - cast(i64, variable) : Expr();
}

void FactWalker::bound_iterations(Claim &rising, const Expr &done) {
  Expr entry = rising.limit;
  rising.limit = numbering.of(cast(i64, *cells_.find(rising.invariant->cell)));
  // From a negative start, the distance might wrap.
  if (facts.prove(le(0, entry))) assume(numbering.of(le(done, rising.limit - entry)));
}

std::unordered_set<Memory> FactWalker::place_cursors(const Stmt &loop, const Expr &done) {
  std::unordered_set<Memory> placed;
  if (!loop.as<For>() || !done || sources_.memories.empty()) return placed;
  for (const Cursor &cursor : cursors_of(loop)) {
    const Memory &cell = cursor.load->memory;
    const Expr *entry = cells_.find(cell);
    if (!entry || !*entry || !sources_.memories.contains(cell)) continue;
    Expr value = numbering.of(*entry + cast(entry->dtype(), done) * cursor.step);
    for (const auto &[owner, claim] : claims_[cell])
      assume_for_proofs(numbering.of(claim.holds_for(value, owner == &loop)));
    cells_.set(cell, value);
    placed.insert(cell);
  }
  return placed;
}

std::optional<FactWalker::Claim> FactWalker::open_claims(const Stmt &loop, const Expr &done) {
  std::optional<Claim> rising;
  auto invariants = sources_.invariants.find(&loop);
  if (invariants == sources_.invariants.end()) return rising;
  Intervals outside(comparisons, ranges,
                    [&](const Expr &variable) { return is_visible(variable, regions.size() - 1); });
  for (const Invariant &invariant : invariants->second) {
    const Expr *entry = cells_.find(invariant.cell);
    // A limit that the loop binds has no number yet, and must not get one.
    if (!entry || !*entry || (invariant.limit && !outside.is_invariant(invariant.limit))) {
      on_obligation(invariant, bool_constant(false));
      continue;
    }
    Expr limit = cast(i64, *entry);
    if (invariant.limit)
      limit = outside.extreme(invariant.kind == Invariant::Kind::AtLeast ? Op::Min : Op::Max,
                              numbering.of(limit), numbering.of(invariant.limit));
    Claim claim{&invariant, numbering.of(limit), numbering.of(limit)};
    if (invariant.kind == Invariant::Kind::KeepsPace) {
      claim.limit_at_head = numbering.of(limit + done);
      claim.limit = numbering.of(claim.limit_at_head + 1);
      on_obligation(invariant, numbering.of(le(claim.limit_at_head, claim.limit)));
    }
    if (invariant.kind == Invariant::Kind::Rises)
      rising = claim;
    else
      claims_[invariant.cell].emplace_back(&loop, claim);
  }
  return rising;
}

} // namespace heddle::ir
