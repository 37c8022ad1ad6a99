// Whether a condition holds at a point in a function.
#pragma once

#include "Analysis/Presburger/AffineModel.h"

namespace heddle::ir {

class Problem;

/// Values for the variables that no Let binds.
using Counterexample = std::unordered_map<Expr, WideInt>;

/// What is known at one point. A pass says what holds as it walks the function, and then asks:
///
///   Facts::Scope scope(facts);
///   facts.assume(loop);                 // for i in 0..n - 1
///   facts.prove(lt(i + 1, n));          // true
///   facts.refute(lt(i + 2, n));         // n = 2, i = 0
///
/// A condition that is neither proved nor refuted is unknown. Integers wrap here as they do at run
/// time. Each call takes bounded time, and nothing is translated until a question needs it.
class Facts {
public:
  /// The caller keeps `ranges` up to date with the variables that it mentions here.
  explicit Facts(Ranges &ranges) : ranges_(ranges), model_(ranges) {}

  /// Forgets, at its end, what was assumed during its life.
  class Scope {
  public:
    explicit Scope(Facts &facts) : facts_(facts), size_(facts.assumptions_.size()) {}
    Scope(const Scope &) = delete;
    ~Scope() { facts_.assumptions_.resize(size_); }

  private:
    Facts &facts_;
    size_t size_;
  };

  void assume(const Expr &condition, bool truth = true);
  /// Assumes what holds after a Let or a Require, or in the body of a loop, a Task or a Launch.
  void assume(const Stmt &);

  /// True if the condition always has the value `truth` here. It tries the ranges first, and then
  /// the solver, which is not asked about vectors.
  bool prove(const Expr &condition, bool truth = true);
  /// Looks for small values that meet every assumption and make the condition false, and checks
  /// them by evaluation. A variable of which nothing was assumed, such as the result of a load, may
  /// take any value in its range.
  std::optional<Counterexample> refute(const Expr &condition);

private:
  /// A Bloom filter of the variables that an expression depends on.
  using Signature = uint64_t;

  struct Assumption {
    Expr condition;
    bool truth = true;
    // These are computed when first needed.
    std::optional<Signature> signature;
    std::optional<Formula> formula;
  };

  void assume_counting(const For &);
  Signature signature_of(const Expr &, int depth = 0);
  /// The question whether `condition` can have the value `truth` here.
  Problem pose(const Expr &condition, bool truth, Signature relevant);

  Ranges &ranges_;
  AffineModel model_;
  std::vector<Assumption> assumptions_;
  std::unordered_map<Expr, Signature> signatures_;
  int variable_count_ = 0;
};

} // namespace heddle::ir
