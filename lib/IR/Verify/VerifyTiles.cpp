// Checks the form of a ForEach and of an Accumulate. What threads must agree on is for
// Analysis/TileRules.h.
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Tiles.h"
#include "IR/Verify/Verifier.h"
#include "IR/Walk.h"
#include "Support/Limits.h"

#include <algorithm>

namespace heddle::ir {

void Verifier::check(const ForEach &each) {
  if (here_.kernel) refuse("a for_each cannot stand in a kernel");
  if (!here_.launch) refuse("a for_each must stand in a launch");
  if (each.variables.size() != each.extents.size() || each.extents.size() > max_rank)
    refuse("a for_each has a variable for each extent, and at most ", max_rank);
  for (const Expr &extent : each.extents) expect(extent, i64, "an extent");
  check(each.body, inside(Enclosure::IndependentLoop), each.variables);
}

void Verifier::check(const Accumulate &loop) {
  expect(loop.begin, i64, "a loop's bound");
  expect(loop.end, i64, "a loop's bound");
  if (!is_independent(loop.kind) || has(loop.kind, Loop::Unroll | grid_loop))
    refuse("an accumulate must be parallel, vectorize or both");
  if (loop.totals.empty() || loop.totals.size() != loop.terms.size())
    refuse("an accumulate needs a total, and a term for each");

  std::unordered_set<Memory> cells;
  for (size_t i = 0; i < loop.totals.size(); ++i)
    for (const Memory &cell : {loop.totals[i], loop.terms[i]}) {
      const MemoryFacts &facts = check_writable(cell);
      if (facts.role != Role::Cell || facts.combiner || !cells.insert(cell).second ||
          cell.type() != Type(loop.totals[i].type().element))
        refuse("an accumulate needs cells of its own, with a total's scalar type for its term; ",
               quote(cell.name()), " is none");
    }
  if (std::optional<Location> effect = first_effect(loop.combine, loop.totals))
    fail(*effect, "a combiner may write only the totals, and do nothing else");
  for (const Memory &memory : free_symbols(loop.combine).memories)
    if (std::ranges::count(loop.reductions, memory, &Reduction::cell) != 0)
      refuse("the combiner may not use ", quote(memory.name()), ", which the body reduces into");
  for (const Memory &memory : free_symbols(loop.body).memories)
    if (std::ranges::count(loop.totals, memory) != 0)
      refuse("only the combiner may use the total ", quote(memory.name()));

  Context inner = inside(Enclosure::IndependentLoop);
  inner.in_vectorize = true; // A target may put it on lanes.
  for (const Memory &cell : cells) use(cell).concurrency = inner.concurrency;
  for (const Reduction &reduction : loop.reductions)
    if (cells.contains(reduction.cell))
      refuse(quote(reduction.cell.name()), " is in two reductions of this loop");
  check_body({loop.variable, {}, {}, {}, loop.kind, loop.reductions, loop.body}, inner);
  check(loop.combine, inner);
  for (const Memory &cell : cells) use(cell).concurrency = here_.concurrency;
}

} // namespace heddle::ir
