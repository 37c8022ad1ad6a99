#pragma once

#include "Analysis/Presburger/AffineModel.h"

#include <functional>

namespace heddle::ir {

/// Builds one question for the solver: some constraints, and the definitions of the unknowns that
/// they mention. It has a bounded size, and what does not fit is left out, which is always safe.
///
/// A question about two runs of the same code, such as two threads, has two instances, 0 and 1.
/// Each has its own copy of every unknown that they do not share.
class Problem {
public:
  using IsShared = std::function<bool(int unknown)>;

  explicit Problem(const AffineModel &model, IsShared is_shared = {})
      : model_(model), is_shared_(std::move(is_shared)) {}

  /// A form of the model, in the unknowns of one instance.
  Affine copy(const Affine &, int instance = 0);
  /// Its form is made of copies.
  void add(const Constraint &);
  /// Its forms are the model's.
  void add(const Formula &, int instance = 0);
  /// Call it once, after all else is added.
  void add_definitions();
  bool mentions(int unknown) const { return numbers_.contains({unknown, 0}); }

  /// The whole question. It starts with `first`, whose cases the solver then tries first.
  Formula finish(Formula first = {}) const;

private:
  /// An unknown of the model and an instance. A shared unknown belongs to instance 0.
  using Copy = std::pair<int, int>;

  struct Nonlinear {
    int unknown;
    Op op;
    Affine result;
    std::array<Affine, 2> operands;
  };

  static void add_lemmas(const Nonlinear &, const Nonlinear &, Formula &);

  const AffineModel &model_;
  IsShared is_shared_;
  std::vector<Copy> copies_;
  std::map<Copy, int> numbers_;
  std::vector<Nonlinear> nonlinear_;
  Formula constraints_;
};

} // namespace heddle::ir
