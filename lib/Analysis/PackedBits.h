// Loops that pack one boolean of each iteration into a word. On SIMD lanes that is one move of the
// mask to a general register.
#pragma once

#include "Analysis/Ranges.h"

#include <functional>

namespace heddle::ir {

/// The term of a loop whose only reduction ends the body, and has the form `word |= bit << i`.
/// Absent for any other loop.
Expr packed_term(const For &);

/// What `reduce_or` gives for a vector whose lane k is `bit << first + k`. Absent for any other
/// vector. `definition` looks through Lets, and `lane_bits` gives a u64 with a mask's lanes.
Expr join_packed_bits(const Expr &vector, Ranges &,
                      const std::function<Expr(const Expr &)> &definition,
                      const std::function<Expr(const Expr &)> &lane_bits);

} // namespace heddle::ir
