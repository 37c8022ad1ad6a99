// Runs passes in any order, and either gives the right result or refuses.
#pragma once

#include "Transforms/Pipeline.h"

#include <functional>

namespace heddle::ir {

/// A pass needs a property that the function lacks, and that no pass gives.
class PassRefused : public Error {
  using Error::Error;
};

/// Sees each pass's output, once it is verified, and the time that the pass took.
using PassObserver = std::function<void(const Pass &, const Function &, double seconds)>;

class PassRunner {
public:
  PassRunner(Function, PassContext &, PassObserver = {});

  /// First runs the passes that give what this one needs. It may throw PassRefused.
  void run(const Pass &);

  const Function &function() const { return function_; }
  /// What the passes so far have given, and not broken since.
  Properties established() const { return established_; }

private:
  bool has_work(const Pass &) const;
  /// Gives false if the pass's needs were all met already.
  bool meet_a_need(const Pass &);
  /// For a pass that is skipped: throws if the function visibly lacks what the pass would give.
  void refuse_if_undone(const Pass &) const;
  void refuse_another_target() const;
  Function transform(const Pass &);

  Function function_;
  PassContext &context_;
  PassObserver observer_;
  Properties established_;
  bool has_kernels_ = false;
  std::vector<const Pass *> authors_; ///< The passes that changed the function, in order.
};

Function run_pipeline(Function, const Pipeline &, PassContext &, const PassObserver & = {});

} // namespace heddle::ir
