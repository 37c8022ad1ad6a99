#include "Transforms/Tiles/Positions.h"

#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Rewrite.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"

#include <algorithm>
#include <utility>

namespace heddle::ir {
namespace {

bool is_comparison(const Expr &e) {
  return e.is(Op::Eq) || e.is(Op::Ne) || e.is(Op::Lt) || e.is(Op::Le);
}

bool is_store_to(const Stmt &stmt, const Memory &cell) {
  return stmt.as<Store>() && stmt.get<Store>().memory == cell;
}

/// True if each iteration stores the loop's variable to `term`, and does nothing else with it.
bool stores_variable(const Accumulate &loop, const Memory &term, Ranges &ranges) {
  int accesses = 0;
  for_each_access(loop.body, [&](const Access &access) { accesses += access.memory == term; });
  auto found = std::ranges::find_if(loop.body, [&](auto &stmt) { return is_store_to(stmt, term); });
  if (accesses != 1 || found == loop.body.end() || jumps_in(loop.body).any()) return false;
  const Store &store = found->get<Store>();
  const Expr &value = store.value;
  if (store.mask || !is_integer(value.dtype())) return false;
  Range all = {ranges.of(loop.begin).low, ranges.of(loop.end).high - 1};
  return value == loop.variable ||
         (value.is(Op::Cast) && value[0] == loop.variable && all.fits(value.dtype()));
}

/// True if the combiner loads the two positions, and ends up storing one of them to the total,
/// with nothing but comparisons and choices in between.
bool only_chooses(const Block &combiner, const Memory &total, const Memory &term) {
  std::unordered_set<Expr> positions;
  bool is_valid = true, has_stored = false;
  auto is_position = [&](const Expr &e) { return positions.contains(e); };
  ExprWalker classify([&](const Expr &e) {
    if (std::ranges::none_of(e.operands(), is_position)) return;
    bool chooses = e.is(Op::Select) || e.is(Op::Min) || e.is(Op::Max);
    is_valid = is_valid && (chooses || is_comparison(e)) &&
               std::ranges::all_of(std::span(e.operands()).last(2), is_position);
    if (chooses) positions.insert(e);
  });
  for (const Stmt &stmt : combiner) {
    const auto *load = stmt.as<Load>();
    if (load && (load->memory == total || load->memory == term)) {
      if (has_stored || load->mask) return false;
      positions.insert(load->variable);
    } else if (is_store_to(stmt, total)) {
      const Store &store = stmt.get<Store>();
      classify.visit(store.value);
      if (std::exchange(has_stored, true) || store.mask || !is_position(store.value)) return false;
    } else {
      walk({stmt}, [&](const Stmt &inner) {
        for_each_use(inner, [&](const Expr &e) {
          classify.visit(e);
          is_valid = is_valid && !is_position(e);
        });
        for_each_access(inner, [&](const Access &access) {
          is_valid = is_valid && access.memory != total && access.memory != term;
        });
      });
    }
  }
  return is_valid && has_stored;
}

/// Moves a combiner to other cells, among which the positions may have another type.
class CombinerMover final : public Rewriter {
public:
  CombinerMover(const Accumulate &from, const Accumulate &to, size_t position, bool is_later)
      : total_(from.totals[position]), term_(from.terms[position]), is_later_(is_later) {
    for (const auto &[old, cell] : with_cells(from, to.totals, to.terms).memories)
      replace(old, cell);
  }

private:
  void visit(const Stmt &stmt) override {
    const auto *load = stmt.as<Load>();
    if (!load || (load->memory != total_ && load->memory != term_)) return Rewriter::visit(stmt);
    ranks_.emplace(load->variable, load->memory == term_);
    replace(load->variable, emit_load(rewrite(load->memory)));
  }

  Expr visit(const Expr &e) override {
    if (!is_later_ || e.operands().size() != 2 || !ranks_.contains(e[0]) || !ranks_.contains(e[1]))
      return rewrite_operands(e);
    int left = ranks_.at(e[0]), right = ranks_.at(e[1]);
    if (is_comparison(e)) return fold(e.op(), {index_constant(left), index_constant(right)});
    return rewrite(e[(left < right) == e.is(Op::Max)]);
  }

  Memory total_, term_;
  bool is_later_;
  std::unordered_map<Expr, int> ranks_; ///< 0 for the total's position, and 1 for the term's.
};

} // namespace

std::optional<size_t> find_position(const Accumulate &loop, Ranges &ranges) {
  for (size_t i = 0; i < loop.totals.size(); ++i)
    if (stores_variable(loop, loop.terms[i], ranges) &&
        only_chooses(loop.combine, loop.totals[i], loop.terms[i]))
      return i;
  return std::nullopt;
}

Segment make_segment(const Accumulate &whole, size_t position, const Expr &first,
                     const Expr &length) {
  Accumulate loop{make_variable("place", i64), index_constant(0), length, whole.kind};
  for (size_t i = 0; i < whole.totals.size(); ++i) {
    Type type = i == position ? i32 : whole.totals[i].type();
    loop.totals.push_back(make_memory("total", type, 0));
    loop.terms.push_back(make_memory("term", type, 0));
  }
  Block body = whole.body;
  for (Stmt &stmt : body)
    if (is_store_to(stmt, whole.terms[position]))
      stmt = Stmt(Store{whole.terms[position], {}, cast(i32, loop.variable)}, stmt.location());
  Substitution moved = with_cells(whole, loop.totals, loop.terms);
  moved.exprs.emplace_back(whole.variable, first + loop.variable);
  loop.body = clone(body, moved);
  loop.combine = CombinerMover(whole, loop, position, false).rewrite(whole.combine);
  Block later = CombinerMover(whole, loop, position, true).rewrite(whole.combine);
  return {std::move(loop), std::move(later)};
}

} // namespace heddle::ir
