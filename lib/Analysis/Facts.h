// Whether a condition holds at a point in a function.
#pragma once

#include "Analysis/Samples.h"

#include <span>

namespace heddle::ir {

/// The solver's time that all questions to one Facts share, on top of the limit on each. Failed
/// proofs use it up, and each question adds a little. The unit is one clause in one case.
class Budget {
public:
  static constexpr Budget unlimited() { return {INT64_MAX / 2, 0, INT64_MAX}; }
  /// For a pass that asks about every branch, where most conditions cannot be proved.
  static constexpr Budget small() { return {256, 8, 64}; }
  /// For a pass whose every proof saves time when the kernel runs.
  static constexpr Budget large() { return {8192, 64, 256}; }

  /// Gives false if too little is left to pose the question.
  bool add_question() { return (balance_ += per_question_) >= reserve_; }
  /// How many cases of a formula it can pay for. The solver's time grows faster than the clauses.
  int64_t cases_for(int64_t clauses) const {
    return clauses > max_clauses_ ? 0 : balance_ / clauses;
  }
  void spend(int64_t units) { balance_ -= units; }

private:
  constexpr Budget(int64_t initial, int64_t per_question, int64_t max_clauses)
      : balance_(initial), reserve_(initial / 2), per_question_(per_question),
        max_clauses_(max_clauses) {}

  int64_t balance_, reserve_, per_question_, max_clauses_;
};

/// What is known at one point. A pass says what holds as it walks the function, and then asks:
///
///   Facts::Scope scope(facts);
///   facts.assume(loop);                 // for i in 0..n - 1
///   facts.prove(lt(i + 1, n));          // true
///   facts.refute(lt(i + 2, n));         // such as n = 2, i = 0
///
/// A condition that is neither proved nor refuted is unknown. Integers wrap here as they do at run
/// time. Each call takes bounded time, and nothing is translated until a question needs it.
class Facts {
public:
  /// The caller keeps `ranges` up to date with the variables that it mentions here.
  explicit Facts(Ranges &ranges, Budget budget = Budget::unlimited())
      : ranges_(ranges), budget_(budget), model_(ranges), samples_(model_, ranges) {}
  Facts(const Facts &) = delete;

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

  /// True if the condition always has the value `truth` here. Of a vector, only its range is used.
  bool prove(const Expr &condition, bool truth = true);
  /// True if one quick round of sampling finds that the condition may be false.
  bool has_counterexample(const Expr &condition) { return witnesses(condition, false) != 0; }
  /// Values that meet every assumption and make the condition false, if sampling finds any. A
  /// variable of which nothing was assumed, such as the result of a load, may take any value in its
  /// range.
  std::optional<Assignment> refute(const Expr &condition);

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
  /// The samples that meet the assumptions, and in which the condition has this value.
  Samples::Mask witnesses(const Expr &condition, bool truth);
  /// Has a solution if the condition can have this value here.
  Formula pose(const Expr &condition, bool truth);
  std::span<Assumption> recent_assumptions();

  Ranges &ranges_;
  Budget budget_;
  AffineModel model_;
  Samples samples_;
  std::vector<Assumption> assumptions_;
  std::unordered_map<Expr, Signature> signatures_;
  int variable_count_ = 0;
};

} // namespace heddle::ir
