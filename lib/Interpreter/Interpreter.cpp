#include "Interpreter/Interpreter.h"

#include "Interpreter/Lockstep.h"
#include "Runtime/Stop.h"
#include "Support/Fail.h"
#include "Support/FloatModes.h"

#include <algorithm>

namespace heddle::interpreter {
namespace {

using ir::StmtKind;

/// Takes the host's thread through the control flow. Iterations run in order, whatever the loop's
/// kind.
class Walker {
public:
  Walker(const Program &program, const uint64_t *slots, const std::stop_token &stop)
      : thread_(program, slots, stop) {}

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
    case StmtKind::Launch: run_launch(thread_, step); break;
    case StmtKind::Atomic: thread_.atomic(step); break;
    case StmtKind::Require: thread_.require(step); break;
    case StmtKind::CallOut: thread_.call_out(step); break;
    case StmtKind::ForEach:
    case StmtKind::Accumulate:
    case StmtKind::Barrier:
    case StmtKind::Warp:
    case StmtKind::WideAccess:
    case StmtKind::Exit:
    case StmtKind::Let:
    case StmtKind::Prefetch: break;
    }
    return Flow::Next;
  }

  /// False if the loop is to be left.
  bool iterate(const Step &loop, int64_t iteration) {
    detail::throw_if_stopped(thread_.stop);
    thread_.timeline.begin_iteration(iteration);
    return run(loop.body) != Flow::Break;
  }

  void run_for(const Step &loop) {
    int64_t begin = thread_.operand(loop, 0), step = thread_.operand(loop, 2);
    uint64_t trips = trip_count(begin, thread_.operand(loop, 1), step);
    thread_.timeline.begin_loop(loop);
    for (uint64_t index = begin; trips > 0; --trips, index += step) {
      thread_.set(loop.result, index);
      if (!iterate(loop, int64_t(index))) break;
    }
    thread_.timeline.end_loop();
  }

  void run_while(const Step &loop) {
    thread_.timeline.begin_loop(loop);
    int64_t round = 1;
    while (iterate(loop, round)) ++round;
    thread_.timeline.end_loop();
  }

  /// Ranges of 1, 2, 4... ignore the grain, so that even a small task meets awkward boundaries.
  void run_task(const Step &task) {
    int64_t count = thread_.operand(task, 0);
    thread_.timeline.begin_loop(task);
    for (int64_t first = 0, last = 0; first < count; first = last) {
      last = first + std::min(first + 1, count - first);
      thread_.set(task.result, first);
      thread_.set(task.result + 1, last);
      iterate(task, first);
    }
    thread_.timeline.end_loop();
  }

  Thread thread_;
};

class Interpreter final : public detail::Executable {
public:
  Interpreter(const Function &function, const ir::InterpreterOptions &options)
      : program_(function, options) {}

  void derive(const uint64_t *slots, int64_t *extents) const override {
    detail::DefaultFloats floats;
    Registers registers = initial_registers(program_, slots);
    for (const Operand &extent : program_.derived_extents)
      *extents++ = int64_t(extent.read(registers.get()));
  }

  void run(const uint64_t *slots) const override { run_until(slots, {}); }

  void run_until(const uint64_t *slots, const std::stop_token &stop) const override {
    detail::throw_if_stopped(stop);
    detail::DefaultFloats floats;
    try {
      Walker(program_, slots, stop).run(program_.body);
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

std::shared_ptr<detail::Executable> make_interpreter(const Function &function,
                                                     const InterpreterOptions &options) {
  return std::make_shared<interpreter::Interpreter>(function, options);
}

} // namespace heddle::ir
