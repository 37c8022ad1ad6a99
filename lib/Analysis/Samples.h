// Evaluates integer expressions on a few pseudo-random choices of their variables. Most false
// conditions fail on one of them, which is far cheaper to find than a failed proof.
#pragma once

#include "Analysis/Presburger/AffineModel.h"
#include "Support/Scalars.h"

#include <random>

namespace heddle::ir {

/// Values for variables.
using Assignment = std::unordered_map<Expr, WideInt>;

class Samples {
public:
  /// A bit for each sample.
  using Mask = uint32_t;

  /// The model supplies the values of Lets.
  Samples(const AffineModel &model, Ranges &ranges) : model_(model), ranges_(ranges) {}

  /// Draws this variable from the values of a loop, mostly the first and the last. Any other
  /// variable is drawn from the ends of its range and from some common small numbers.
  void declare_counter(const Expr &variable, const Expr &begin, const Expr &end, const Expr &step);

  /// The samples in which a scalar condition has this value.
  Mask where(const Expr &condition, bool truth);
  /// The variables that were drawn for one sample. Nothing if any other value had to be drawn too:
  /// floats and vectors are not evaluated.
  std::optional<Assignment> assignment(int sample) const;
  /// Forgets all values, so that the next ones are different.
  void redraw() {
    values_.clear();
    drawn_.clear();
  }

private:
  using Values = std::array<Bits, std::numeric_limits<Mask>::digits>;

  const Values &values_of(const Expr &, int depth);
  Values compute(const Expr &, int depth);
  Values draw(const Expr &);
  Values draw_counter(const std::array<Expr, 3> &header, int depth);

  const AffineModel &model_;
  Ranges &ranges_;
  std::unordered_map<Expr, std::array<Expr, 3>> headers_;
  std::unordered_map<Expr, Values> values_;
  Exprs drawn_;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): compilation must be repeatable
  std::minstd_rand random_;
};

} // namespace heddle::ir
