#include "Interpreter/Interpreter.h"

#include "Interpreter/Thread.h"
#include "Support/Fail.h"

#include <algorithm>

namespace heddle::interpreter {
namespace {

using ir::StmtKind;

uint64_t trip_count(int64_t begin, int64_t end, int64_t step) {
  if (step > 0 && begin < end) return (uint64_t(end) - uint64_t(begin) - 1) / uint64_t(step) + 1;
  if (step < 0 && begin > end) return (uint64_t(begin) - uint64_t(end) - 1) / -uint64_t(step) + 1;
  return 0;
}

/// Takes one thread through the control flow. Iterations run in order, whatever the loop's kind.
class Walker {
public:
  Walker(const Program &program, const uint64_t *slots) : thread_(program, timeline_, slots) {}

  enum class Flow { Next, Break, Continue };

  Flow run(const std::vector<Step> &steps) {
    for (const Step &step : steps)
      if (Flow flow = run(step); flow != Flow::Next) return flow;
    return Flow::Next;
  }

private:
  Flow run(const Step &step) {
    thread_.prepare(step);
    switch (step.kind) {
    case StmtKind::Load: thread_.load(step); break;
    case StmtKind::Store: thread_.store(step); break;
    case StmtKind::Allocate: thread_.allocate(step); break;
    case StmtKind::If: return run(thread_.operand(step, 0) ? step.body : step.else_body);
    case StmtKind::Scoped: return run(step.body);
    case StmtKind::For: run_for(step); break;
    case StmtKind::While: run_while(step); break;
    case StmtKind::Task: run_task(step); break;
    case StmtKind::Break: return Flow::Break;
    case StmtKind::Continue: return Flow::Continue;
    case StmtKind::Launch:
    case StmtKind::Barrier:
    case StmtKind::Atomic:
    case StmtKind::Warp:
    case StmtKind::Require:
    case StmtKind::Let:
    case StmtKind::Prefetch: break;
    }
    return Flow::Next;
  }

  /// False if the loop is to be left.
  bool iterate(const Step &loop, int64_t iteration) {
    timeline_.begin_iteration(iteration);
    return run(loop.body) != Flow::Break;
  }

  void run_for(const Step &loop) {
    int64_t begin = thread_.operand(loop, 0), step = thread_.operand(loop, 2);
    uint64_t trips = trip_count(begin, thread_.operand(loop, 1), step);
    timeline_.begin_loop(loop);
    for (uint64_t index = begin; trips > 0; --trips, index += step) {
      thread_.set(loop.value.first, index);
      if (!iterate(loop, int64_t(index))) break;
    }
    timeline_.end_loop();
  }

  void run_while(const Step &loop) {
    timeline_.begin_loop(loop);
    int64_t round = 1;
    while (iterate(loop, round)) ++round;
    timeline_.end_loop();
  }

  /// Ranges of 1, 2, 4... ignore the grain, so that even a small task meets awkward boundaries.
  void run_task(const Step &task) {
    int64_t count = thread_.operand(task, 0);
    timeline_.begin_loop(task);
    for (int64_t first = 0, last = 0; first < count; first = last) {
      last = first + std::min(first + 1, count - first);
      thread_.set(task.value.first, first);
      thread_.set(task.value.first + 1, last);
      iterate(task, first);
    }
    timeline_.end_loop();
  }

  Timeline timeline_;
  Thread thread_;
};

class Interpreter final : public detail::Executable {
public:
  explicit Interpreter(const Function &function) : program_(function) {}

  void derive(const uint64_t *slots, int64_t *extents) const override {
    std::vector<Bits> registers = initial_registers(program_, slots);
    for (const Operand &extent : program_.derived_extents)
      *extents++ = int64_t(extent.read(registers.data()));
  }

  void run(const uint64_t *slots) const override {
    try {
      Walker(program_, slots).run(program_.body);
    } catch (const std::bad_alloc &) {
      fail({}, "the check device ran out of memory for its record of accesses");
    }
  }

private:
  Program program_;
};

} // namespace
} // namespace heddle::interpreter

namespace heddle::ir {

std::shared_ptr<detail::Executable> make_interpreter(const Function &function) {
  return std::make_shared<interpreter::Interpreter>(function);
}

} // namespace heddle::ir
