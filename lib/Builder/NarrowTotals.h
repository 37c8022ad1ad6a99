// An integer sum or product wraps in the type of its terms. An author who lets it convert to a
// wider type expects the exact total, so that conversion must not hide a wrap.
#pragma once

#include "Builder/Typing.h"

namespace heddle::detail {

/// Notes the `result` of a reduction of `count` terms, if it may have wrapped. A total of 32 bits
/// is a Warp's, or else that of the For which reduces into `cell`.
void note_total(const Call &, const ir::Expr &result, Combiner, const ir::Expr &term,
                const ir::Expr &count, const ir::Memory &cell = {});

/// Notes that the variable `result` may take its value from `source`, and so any total in that.
void pass_totals_on(const Call &, const ir::Expr &source, const ir::Expr &result);

/// Call it before `e` converts implicitly to a wider type. It refuses a value that is computed from
/// a total which may have wrapped. Totals of 32 bits seldom do, so they are checked as they run.
void check_widening(const Call &, const ir::Expr &e, DType to);

/// The result of an explicit conversion, after which a wrap is the author's choice.
ir::Expr accept_wrapping(const Call &, const ir::Expr &);

/// Adds the checks that `check_widening` has left to run time.
ir::Block with_wraps_checked(const BuilderState &, const ir::Block &);

} // namespace heddle::detail
