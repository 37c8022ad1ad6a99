// One strand of execution: its registers, the arrays that it sees, and the steps that touch them.
//
// It knows nothing of control flow. Whoever walks the program hands it one step at a time, so
// several can advance together.
#pragma once

#include "Interpreter/Reports.h"

#include <stop_token>

namespace heddle::interpreter {

using Registers = std::unique_ptr<Bits[]>;

class Thread {
public:
  /// What a step did to memory, in the last lane that its mask let through.
  struct Access {
    uint64_t element = 0; ///< As if the array were dense.
    bool happened = false;
    bool changes_value = false; ///< Of a Store.
  };

  /// The host's thread, which starts a call with the arguments in `slots`.
  Thread(const Program &, const uint64_t *slots, const std::stop_token &);
  /// Plays one thread of each block in turn. It sees the host's arrays, and owns those it makes.
  Thread(const Thread &host, const Grid &, uint32_t number);

  /// Must come before anything else is done for `step`.
  void prepare(const Step &step) { compute(step.computations, registers_.get()); }
  Bits read(Operand operand, uint32_t lane = 0) const {
    return operand.read(registers_.get(), lane);
  }
  int64_t operand(const Step &step, size_t index, uint32_t lane = 0) const {
    return int64_t(read(step.operands[index], lane));
  }
  void set(Register to, Bits value) { registers_[to] = value; }

  Access load(const Step &);
  Access store(const Step &);
  Access atomic(const Step &);
  void allocate(const Step &);
  void require(const Step &) const;
  void call_out(const Step &);
  /// Uses the array that `owner` made at this Allocate.
  void share(const Step &step, const Thread &owner) {
    arrays_[step.array] = owner.arrays_[step.array];
  }

  Array &array(uint32_t index);
  Context context(const Step &) const;
  Fault fault(const Step &, uint32_t lane) const;

  const Program &program;
  const std::stop_token &stop; ///< The call's.
  Timeline timeline;

private:
  struct Element {
    int64_t offset;  ///< By the array's strides.
    uint64_t number; ///< As if it were dense.
  };

  Element locate(const Step &, const Array &, uint32_t lane) const;
  void check_iterations(const Step &, uint32_t lane, const Access &);

  const Grid *grid_ = nullptr;
  uint32_t number_ = 0;
  Registers registers_;
  std::vector<std::shared_ptr<Array>> arrays_;
  /// For each array, between the iterations of this thread's loops.
  std::vector<std::unique_ptr<RaceDetector>> races_;
};

/// The registers with the sizes, the scalars and the tensors' extents in place.
Registers initial_registers(const Program &, const uint64_t *slots);

} // namespace heddle::interpreter
