// The wording of what the interpreter finds. Each function throws an Error.
#pragma once

#include "Interpreter/Array.h"
#include "Interpreter/Grid.h"
#include "Interpreter/Races.h"

namespace heddle::interpreter {

/// Who took a step, and when.
struct Context {
  const Program &program;
  const Timeline &timeline;
  Moment moment;
  const Grid *grid; ///< Null outside a launch.
  Seat seat;
};

/// An access or an Allocate that went wrong.
struct Fault {
  Context context;
  const Step &step;
  const Array &array;
  std::vector<int64_t> operands; ///< The indices of an access, or the extents of an Allocate.
  uint32_t lane;
};

/// The earlier of two accesses by threads that race.
struct ThreadRace {
  Context context;
  Touch touch;
  bool is_same_statement;
  bool loses_update; ///< Both store one value, which each computed from the element.
};

[[noreturn]] void report_out_of_bounds(const Fault &);
[[noreturn]] void report_uninitialised(const Fault &);
[[noreturn]] void report_race(const Fault &, const Race &);
[[noreturn]] void report_race(const Fault &, const ThreadRace &);
[[noreturn]] void report_failed_allocation(const Fault &);
/// `absent` is a thread that does not reach the barrier, because of the step `parting`.
[[noreturn]] void report_divergent_barrier(const Context &, size_t arrivals, Seat absent,
                                           const Step &parting);

} // namespace heddle::interpreter
