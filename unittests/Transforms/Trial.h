#pragma once

#include "IR/Evaluate.h"
#include "Transforms/Scalar/Simplify/Pattern.h"

#include <functional>
#include <map>

namespace heddle::ir {

/// One of the simplifier's rules at one type. Each check gives the values for which the rule fails,
/// or else an empty text.
class Trial {
public:
  using Values = std::vector<Bits>;
  using Agree = bool (*)(DType, Bits before, Bits after);

  Trial(const Rule &, DType);

  /// Each wildcard takes each value of `domain` that it may stand for.
  std::string counterexample(const Values &domain, Agree);
  /// The same for equality, over all values of an 8-bit type.
  std::string counterexample_of_bytes();
  /// Checks that the simplifier gives what the rule says, for some constants from `domain`.
  std::string misfire(const Values &domain, int lanes, bool fast_math);

  int64_t cases = 0; ///< Those tried that passed the guard.

private:
  using Column = std::array<uint8_t, 256>;
  using Leaves = std::map<char, Expr>;

  void collect(const Pattern &);
  DType type_of(const Pattern &) const;
  OpTypes types_in(const Pattern &operation) const;
  std::string for_all(const Values &domain, size_t index, const std::function<bool()> &holds);

  Bits scalar(const Pattern &) const;
  /// The pattern's value for each value of the wildcard `last`.
  Column column(const Pattern &, const Pattern &last);
  const std::vector<uint8_t> &table_of(const Pattern &operation);
  Expr build(const Pattern &, const Leaves &, int lanes) const;

  Pattern before_, after_, when_;
  DType type_;
  std::vector<Pattern> wildcards_;
  Bits values_[128] = {}; ///< By letter.
  std::map<const Pattern *, std::vector<uint8_t>> tables_;
};

} // namespace heddle::ir
