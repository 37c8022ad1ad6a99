#include "Interpreter/Thread.h"

#include "Runtime/Stop.h"
#include "Support/Fail.h"
#include "Support/FloatModes.h"
#include "Support/Lines.h"
#include "Support/OutOfBounds.h"

#include <algorithm>

namespace heddle::interpreter {
namespace {

/// What an atomic writes in place of `old`, if it writes.
std::optional<Bits> updated(const Step &atomic, DType type, Bits old, Bits value, Bits expected) {
  switch (atomic.atomic_op) {
  case ir::AtomicOp::Exchange: return value;
  case ir::AtomicOp::CompareExchange: return old == expected ? std::optional(value) : std::nullopt;
  default: return ir::evaluate(atomic.combiner, {type, type, type}, old, value);
  }
}

} // namespace

Registers initial_registers(const Program &program, const uint64_t *slots) {
  auto registers = std::make_unique_for_overwrite<Bits[]>(program.registers.size());
  std::ranges::copy(program.registers, registers.get());
  for (const Program::Input &input : program.inputs) registers[input.to] = slots[input.slot];
  compute(program.prologue, registers.get());
  return registers;
}

Thread::Thread(const Program &program, const uint64_t *slots, const std::stop_token &stop)
    : program(program), stop(stop), registers_(initial_registers(program, slots)),
      arrays_(program.arrays.size()), races_(program.arrays.size()) {
  for (const Program::Tensor &tensor : program.tensors) {
    Array &argument = array(tensor.array);
    for (size_t d = 0; d < tensor.extents.size(); ++d)
      argument.dimensions[d] = {int64_t(tensor.extents[d].read(registers_.get())),
                                int64_t(slots[tensor.slot + 1 + d])};
    argument.borrow(reinterpret_cast<void *>(slots[tensor.slot]));
  }
  for (const auto &[index, table] : program.tables) {
    array(index).dimensions[0] = {table.count(), 1};
    array(index).borrow(const_cast<char *>(table.bytes->data()));
  }
}

Thread::Thread(const Thread &host, const Grid &grid, uint32_t number)
    : program(host.program), stop(host.stop), timeline(host.timeline.depth()), grid_(&grid),
      number_(number), registers_(std::make_unique_for_overwrite<Bits[]>(program.registers.size())),
      arrays_(host.arrays_), races_(arrays_.size()) {
  // Copying every register would take quadratic time in a function with many launches.
  const Step &launch = grid.launch;
  for (Register r : launch.captures) registers_[r] = host.registers_[r];
  for (Register r = launch.result; r < launch.register_end; ++r) registers_[r] = host.registers_[r];
}

Array &Thread::array(uint32_t index) {
  if (!arrays_[index]) arrays_[index] = std::make_shared<Array>(program.arrays[index]);
  return *arrays_[index];
}

Context Thread::context(const Step &step) const {
  return {program, timeline, timeline.now(step), grid_, {grid_ ? grid_->block : 0, number_}};
}

Fault Thread::fault(const Step &step, uint32_t lane) const {
  std::vector<int64_t> operands(step.operands.size());
  for (size_t i = 0; i < operands.size(); ++i) operands[i] = operand(step, i, lane);
  return {context(step), step, *arrays_[step.array], std::move(operands), lane};
}

Thread::Element Thread::locate(const Step &step, const Array &array, uint32_t lane) const {
  // Unsigned, because an empty array has any strides, and a later dimension may be the empty one.
  uint64_t offset = 0, number = 0;
  for (size_t d = 0; d < array.dimensions.size(); ++d) {
    uint64_t index = operand(step, d, lane), extent = array.dimensions[d].extent;
    if (index >= extent) report_out_of_bounds(fault(step, lane));
    offset += index * uint64_t(array.dimensions[d].stride);
    number = number * extent + index;
  }
  if (step.has_narrow_indices && int64_t(offset) != int32_t(offset))
    fail(program.sites[step.site], "the indices are i32, but the element's offset is ",
         int64_t(offset));
  return {int64_t(offset), number};
}

void Thread::check_iterations(const Step &step, uint32_t lane, const Access &access) {
  std::unique_ptr<RaceDetector> &races = races_[step.array];
  if (!races) races = std::make_unique<RaceDetector>(timeline, program.arrays[step.array]);
  if (auto race = races->record(step, access.element, access.changes_value))
    report_race(fault(step, lane), *race);
}

Thread::Access Thread::load(const Step &step) {
  Array &from = *arrays_[step.array];
  Access access;
  for (uint32_t lane = 0; lane < step.lanes; ++lane) {
    Bits *to = &registers_[step.result + lane];
    if (!read(step.mask, lane)) {
      *to = 0;
      continue;
    }
    Element element = locate(step, from, lane);
    if (!from.is_initialised(element.offset)) report_uninitialised(fault(step, lane));
    from.read(element.offset, to);
    access = {element.number, true};
    if (step.may_race) check_iterations(step, lane, access);
  }
  return access;
}

Thread::Access Thread::store(const Step &step) {
  Array &to = *arrays_[step.array];
  Access access;
  for (uint32_t lane = 0; lane < step.lanes; ++lane) {
    if (!read(step.mask, lane)) continue;
    Element element = locate(step, to, lane);
    access = {element.number, true, to.write(element.offset, &registers_[step.value.first + lane])};
    if (step.may_race) check_iterations(step, lane, access);
  }
  return access;
}

Thread::Access Thread::atomic(const Step &step) {
  Array &target = *arrays_[step.array];
  // An exchange whose result is dropped is how one initialises atomically.
  bool reads = step.result_is_used || step.atomic_op != ir::AtomicOp::Exchange;
  Access access;
  for (uint32_t lane = 0; lane < step.lanes; ++lane) {
    Bits old = 0;
    if (read(step.mask, lane)) {
      Element element = locate(step, target, lane);
      if (reads && !target.is_initialised(element.offset)) report_uninitialised(fault(step, lane));
      old = target.update_atomically(element.offset, [&](Bits held) -> std::optional<Bits> {
        if (step.touch != Touch::AtomicWrite) return std::nullopt;
        return updated(step, target.type().element, held, read(step.value, lane),
                       read(step.expected, lane));
      });
      access = {element.number, true};
      if (step.may_race) check_iterations(step, lane, access);
    }
    if (step.result_is_used) registers_[step.result + lane] = old;
  }
  return access;
}

void Thread::allocate(const Step &step) {
  detail::throw_if_stopped(stop);
  Array &made = array(step.array);
  for (size_t d = 0; d < made.dimensions.size(); ++d) made.dimensions[d].extent = operand(step, d);
  if (!made.allocate()) report_failed_allocation(fault(step, 0));
}

void Thread::require(const Step &step) const {
  for (uint32_t lane = 0; lane < step.lanes; ++lane) {
    if (operand(step, 0, lane)) continue;
    std::vector<int64_t> values;
    for (size_t i = 1; i < step.operands.size(); ++i) values.push_back(operand(step, i, lane));
    fail(program.sites[step.site], step.is_bounds_check
                                       ? detail::out_of_bounds_message(step.message, values)
                                       : fill_in(step.message, values));
  }
}

void Thread::call_out(const Step &step) {
  detail::throw_if_stopped(stop);
  // A poll is never true: the interpreter stops by itself.
  if (!step.function && step.result_is_used) return set(step.result, false);
  std::vector<uint64_t> words;
  for (size_t i = 0; i < step.operands.size(); ++i) {
    if (!step.function) words.push_back(uint64_t(step.types[i]));
    words.push_back(read(step.operands[i]));
  }
  if (!step.function) return detail::write_lines(detail::printed_line(step.message, words));
  detail::DefaultFloats floats;
  uint64_t result = step.function->invoke(*step.function, words.data());
  if (step.result_is_used) set(step.result, wrap(step.element, result));
}

} // namespace heddle::interpreter
