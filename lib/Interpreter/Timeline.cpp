#include "Interpreter/Timeline.h"

#include <utility>

namespace heddle::interpreter {

void Timeline::begin_loop(const Step &loop) {
  Run run{.loop = &loop, .depth = runs_[current_].depth + 1, .references = 1};
  keep(run.start, loop);
  if (unused_.empty()) {
    current_ = runs_.size();
    runs_.push_back(run);
  } else {
    current_ = unused_.back();
    unused_.pop_back();
    runs_[current_] = run;
  }
}

void Timeline::end_loop() {
  Run &run = runs_[current_];
  run.finished = true;
  release(std::exchange(current_, run.start.run));
}

} // namespace heddle::interpreter
