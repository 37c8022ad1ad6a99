// An integer sum or product wraps in the type of its terms. A user who lets it convert to a
// wider type expects the exact total, so that conversion must not hide a wrap.
#pragma once

#include "Builder/Typing.h"

namespace heddle::detail {

/// Notes the `result` of a reduction of `count` terms, if it may have wrapped. For a run-time
/// check, `cell` names the For that computes it; without a cell, `result` must come from a Warp.
void note_total(const Call &, const ir::Expr &result, Combiner, const ir::Expr &term,
                const ir::Expr &count, const ir::Memory &cell = {});

/// Notes that the variable `result` may take its value from `source`, and so any total in that.
void pass_totals_on(const Call &, const ir::Expr &source, const ir::Expr &result);

/// Call it before `e` converts implicitly to a wider type. It refuses a value that is computed from
/// a total which may have wrapped. A 32-bit total seldom wraps, so it is checked at run time.
void check_widening(const Call &, const ir::Expr &e, DType to);

/// The result of an explicit conversion, after which a wrap is the user's choice.
ir::Expr accept_wrapping(const Call &, const ir::Expr &);

/// Adds the checks that `check_widening` has left to run time.
ir::Block with_wraps_checked(const BuilderState &, const ir::Block &);

} // namespace heddle::detail
