// Which iteration of which loops something happened in.
#pragma once

#include "Interpreter/Program.h"

#include <utility>

namespace heddle::interpreter {

/// One execution of a step. The default is a moment outside all loops.
struct Moment {
  uint32_t run = 0; ///< Of the innermost loop.
  uint32_t site = 0;
  /// A For's variable, where a Task's range starts, or how often a While has begun.
  int64_t iteration = 0;
};

/// The runs of loops that are under way, and the finished ones that a kept Moment lies in.
class Timeline {
public:
  struct Run {
    const Step *loop; ///< Null for the body of the function or launch, which is run 0.
    Moment start;     ///< In the loop around this one.
    int depth;
    bool finished;
    int64_t iteration;
    uint64_t references;
  };

  /// A thread of a launch has its own, which starts inside `depth` loops of the host's.
  explicit Timeline(int depth = 0) : runs_{{.depth = depth, .references = 1}} {}

  int depth() const { return runs_[current_].depth; }

  void begin_loop(const Step &loop);
  void begin_iteration(int64_t iteration) { runs_[current_].iteration = iteration; }
  void end_loop();

  /// The result holds only while the innermost loop runs, unless it is kept.
  Moment now(const Step &step) const { return {current_, step.site, runs_[current_].iteration}; }
  /// Overwrites `kept` with the present.
  void keep(Moment &kept, const Step &step) {
    ++runs_[current_].references;
    release(kept.run);
    kept = now(step);
  }
  void forget(Moment &kept) { release(std::exchange(kept, {}).run); }

  const Run &run_of(const Moment &moment) const { return runs_[moment.run]; }

  /// The run, still under way, in an earlier iteration of which `past` lies; or null.
  const Run *separating_run(Moment past) const {
    while (run_of(past).finished) past = run_of(past).start;
    return past.iteration != run_of(past).iteration ? &run_of(past) : nullptr;
  }

private:
  void release(uint32_t run) {
    for (; run != 0 && --runs_[run].references == 0; run = runs_[run].start.run)
      unused_.push_back(run);
  }

  std::vector<Run> runs_;
  std::vector<uint32_t> unused_;
  uint32_t current_ = 0;
};

} // namespace heddle::interpreter
