// One call of a case, laid out in memory so that it can be run again and again.
#pragma once

#include "Coverage.h"
#include "GuardedTensor.h"
#include "Runtime/Call/Executable.h"
#include "Transcript.h"
#include "heddle/Runtime/Kernel.h"

namespace heddle::fuzz {

class Trial {
public:
  Trial(const Function &, const Call &);

  bool is_long() const { return is_long_; }

  /// Throws an Error if the kernel refuses the arguments. An Executable does not check them.
  void fit(const Kernel &kernel) const { kernel.bind_all(args_); }

  /// Each starts from the call's own data.
  void run(const detail::Executable &);
  void run(const Kernel &, const Device &);

  /// Takes the results of the last run as the right ones.
  void accept();
  /// Throws an Error if the last run's results are others.
  void verify() const;
  /// Counts the kinds of the right results. False if the call changes nothing.
  bool count_results(Coverage &) const;

private:
  struct Output {
    std::string name;
    TensorView view;
    GuardedTensor memory;
    GuardedTensor::Image initial, expected;
  };

  void reset();

  bool is_long_, may_print_;
  Transcript transcript_, expected_;
  std::vector<GuardedTensor> inputs_;
  std::vector<Output> outputs_;
  std::vector<Arg> args_;
  std::vector<uint64_t> slots_;
};

} // namespace heddle::fuzz
