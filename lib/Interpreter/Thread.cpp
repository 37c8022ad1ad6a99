#include "Interpreter/Thread.h"

#include <algorithm>

namespace heddle::interpreter {

std::vector<Bits> initial_registers(const Program &program, const uint64_t *slots) {
  std::vector<Bits> registers = program.registers;
  for (const Program::Input &input : program.inputs) registers[input.to] = slots[input.slot];
  compute(program.prologue, registers.data());
  return registers;
}

Thread::Thread(const Program &program, Timeline &timeline, const uint64_t *slots)
    : program_(program), timeline_(timeline), registers_(initial_registers(program, slots)),
      arrays_(program.arrays.size()) {
  for (const Program::Tensor &tensor : program.tensors) {
    Array &argument = array(tensor.array);
    for (size_t d = 0; d < tensor.extents.size(); ++d)
      argument.dimensions[d] = {int64_t(tensor.extents[d].read(registers_.data())),
                                int64_t(slots[tensor.slot + 1 + d])};
    argument.borrow(reinterpret_cast<void *>(slots[tensor.slot]));
  }
}

Array &Thread::array(uint32_t index) {
  if (!arrays_[index]) arrays_[index] = std::make_shared<Array>(program_.arrays[index], timeline_);
  return *arrays_[index];
}

Fault Thread::fault(const Step &step, uint32_t lane) const {
  std::vector<int64_t> operands(step.operands.size());
  for (size_t i = 0; i < operands.size(); ++i) operands[i] = operand(step, i, lane);
  return {program_, timeline_, step, *arrays_[step.array], std::move(operands), lane};
}

Thread::Element Thread::locate(const Step &step, const Array &array, uint32_t lane) const {
  // Unsigned, because an empty array has any strides, and a later dimension may be the empty one.
  uint64_t offset = 0, number = 0;
  for (size_t d = 0; d < array.dimensions.size(); ++d) {
    uint64_t index = operand(step, d, lane), extent = array.dimensions[d].extent;
    if (index >= extent) report_out_of_bounds(fault(step, lane), d);
    offset += index * uint64_t(array.dimensions[d].stride);
    number = number * extent + index;
  }
  return {int64_t(offset), number};
}

void Thread::load(const Step &step) {
  Array &from = *arrays_[step.array];
  for (uint32_t lane = 0; lane < step.lanes; ++lane) {
    Bits *to = &registers_[step.value.first + lane];
    if (!step.mask.read(registers_.data(), lane)) {
      *to = 0;
      continue;
    }
    Element element = locate(step, from, lane);
    if (!from.is_initialised(element.offset)) report_uninitialised(fault(step, lane));
    if (step.may_race)
      if (auto race = from.races.read(step, element.number)) report_race(fault(step, lane), *race);
    from.read(element.offset, to);
  }
}

void Thread::store(const Step &step) {
  Array &to = *arrays_[step.array];
  for (uint32_t lane = 0; lane < step.lanes; ++lane) {
    if (!step.mask.read(registers_.data(), lane)) continue;
    Element element = locate(step, to, lane);
    bool changed = to.write(element.offset, &registers_[step.value.first + lane]);
    if (step.may_race)
      if (auto race = to.races.write(step, element.number, changed))
        report_race(fault(step, lane), *race);
  }
}

void Thread::allocate(const Step &step) {
  Array &made = array(step.array);
  for (size_t d = 0; d < made.dimensions.size(); ++d) made.dimensions[d].extent = operand(step, d);
  if (!made.allocate()) report_failed_allocation(fault(step, 0));
}

} // namespace heddle::interpreter
