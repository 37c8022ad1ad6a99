// One strand of execution: its registers, the arrays that it sees, and the steps that touch them.
//
// It knows nothing of control flow. Whoever walks the program hands it one step at a time, so
// several can advance together. A copy shares the arrays that exist, and owns those that it makes.
#pragma once

#include "Interpreter/Reports.h"

namespace heddle::interpreter {

class Thread {
public:
  /// The thread that starts a call, with the arguments in `slots`.
  Thread(const Program &, Timeline &, const uint64_t *slots);

  /// Must come before anything else is done for `step`.
  void prepare(const Step &step) { compute(step.computations, registers_.data()); }
  int64_t operand(const Step &step, size_t index, uint32_t lane = 0) const {
    return int64_t(step.operands[index].read(registers_.data(), lane));
  }
  void set(Register to, Bits value) { registers_[to] = value; }

  void load(const Step &);
  void store(const Step &);
  void allocate(const Step &);

private:
  struct Element {
    int64_t offset;  ///< By the array's strides.
    uint64_t number; ///< As if it were dense.
  };

  Element locate(const Step &, const Array &, uint32_t lane) const;
  Array &array(uint32_t index);
  Fault fault(const Step &, uint32_t lane) const;

  const Program &program_;
  Timeline &timeline_;
  std::vector<Bits> registers_;
  std::vector<std::shared_ptr<Array>> arrays_;
};

/// The registers with the sizes, the scalars and the tensors' extents in place.
std::vector<Bits> initial_registers(const Program &, const uint64_t *slots);

} // namespace heddle::interpreter
