// One call of a case, laid out in memory so that it can be run again and again.
#pragma once

#include "Coverage.h"
#include "GuardedTensor.h"
#include "Overrun.h"
#include "Runtime/Call/Executable.h"
#include "Transcript.h"
#include "heddle/Runtime/Kernel.h"
#include "heddle/Support/Error.h"

namespace heddle::fuzz {

/// What is to report an overrun in a run.
enum class Reporter {
  Interpreter, ///< Of a function without checks, whose lines and names may be its own.
  Checks,      ///< The function's, before the interpreter meets the access.
  Device,
};

class Trial {
public:
  Trial(const Function &, const Call &, int risky_accesses);

  bool is_long() const { return is_long_; }

  /// Throws an Error if the kernel refuses the arguments. An Executable does not check them.
  void fit(const Kernel &kernel) const { kernel.bind_all(args_); }

  /// Each starts from the call's own data.
  void run(const detail::Executable &);
  void run(const Kernel &, const Device &);
  /// Passes the output's array as the input too.
  void run_in_place(const Kernel &, const Device &, size_t input, size_t output);
  /// The same, while another thread asks for a stop. Gives false if the call was cancelled, and
  /// throws an Error if it then wrote outside its outputs.
  bool run_against_stop(const Kernel &, const Device &);

  /// Takes the results of the last run as the right ones.
  void accept();
  bool overruns() const { return expected_.overrun.has_value(); }
  /// Throws an Error if the last run's results are others.
  void verify(Reporter, Coverage &) const;
  /// Throws an Error unless this call justifies the compiler's refusal of an access.
  void verify_refusal(const Error &) const;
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
  void verify_no_stray_write() const;
  void verify_ending(Reporter, Coverage &) const;
  void verify_overrun(const Overrun &got, const Overrun &wanted, Reporter, Coverage &) const;
  bool may_overrun_instead() const;

  bool is_long_, may_print_;
  /// Whether an independent loop or a launch holds a statement of that kind.
  bool has_unordered_require_, has_unordered_print_;
  int risky_accesses_;
  Transcript transcript_, expected_;
  std::vector<GuardedTensor> inputs_;
  std::vector<Output> outputs_;
  std::vector<Arg> args_;
  std::vector<uint64_t> slots_;
};

} // namespace heddle::fuzz
