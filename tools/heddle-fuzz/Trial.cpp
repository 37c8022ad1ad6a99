#include "Trial.h"

#include "IR/Evaluate.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Staging.h"
#include "Support/Fail.h"

#include <algorithm>
#include <latch>
#include <thread>
#include <utility>

namespace heddle::fuzz {
namespace {

using Kind = ir::Parameter::Kind;

uint64_t size_in(const Call &call, const ir::Interface &interface, const ir::Expr &size) {
  for (size_t i = 0; i < call.arguments.size(); ++i)
    for (size_t d = 0; d < call.arguments[i].shape.size(); ++d)
      if (interface.parameters[i].extents[d] == size) return call.arguments[i].shape[d];
  internal_error("the size ", size.name(), " is no dimension");
}

Feature kind_of(DType type, Bits value) {
  if (type == boolean) return value ? Feature::True : Feature::False;
  if (!evaluate(ir::Op::IsFinite, {boolean, type}, value)) return Feature::NotFinite;
  return cast_bits(boolean, type, value) ? Feature::Ordinary : Feature::Zero;
}

template <class Statement> bool has_unordered(const Function &function) {
  bool found = false;
  walk(function.body(), [&](const ir::Stmt &stmt) {
    if (ir::is_launch(stmt) || stmt.as<ir::Accumulate>() ||
        ir::is_loop_with(stmt, ir::independent_kinds))
      found |=
          any_stmt(ir::Block{stmt}, [](const ir::Stmt &inner) { return inner.as<Statement>(); });
  });
  return found;
}

} // namespace

Trial::Trial(const Function &function, const Call &call, int risky_accesses)
    : is_long_(call.is_long),
      may_print_(
          any_stmt(function.body(), [](const ir::Stmt &stmt) { return stmt.as<ir::CallOut>(); })),
      has_unordered_require_(has_unordered<ir::Require>(function)),
      has_unordered_print_(has_unordered<ir::CallOut>(function)), risky_accesses_(risky_accesses) {
  static const Device host = Device::cpu();
  const ir::Interface &interface = *function.interface();
  for (const ir::Size &size : interface.sizes)
    slots_.push_back(size_in(call, interface, size.variable));

  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const ir::Parameter &parameter = interface.parameters[i];
    const Argument &argument = call.arguments[i];
    if (parameter.kind == Kind::Scalar) {
      with_type(parameter.variable.dtype(), [&]<class T>(T) {
        T value = from_bits<T>(argument.values[0]);
        args_.emplace_back(value);
        slots_.push_back(to_bits(value));
      });
      continue;
    }
    DType type = parameter.memory.type().element;
    GuardedTensor memory(type, argument, parameter.kind == Kind::Output);
    TensorView view = TensorView::wrap(memory.data(), type, argument.shape, host, argument.strides);
    args_.emplace_back(view);
    slots_.push_back(reinterpret_cast<uintptr_t>(memory.data()));
    slots_.insert(slots_.end(), argument.strides.begin(), argument.strides.end());
    if (parameter.kind == Kind::Input) {
      inputs_.push_back(std::move(memory));
      continue;
    }
    GuardedTensor::Image initial = memory.save();
    outputs_.push_back({parameter.memory.name(), view, std::move(memory), std::move(initial)});
  }
}

void Trial::reset() {
  for (Output &output : outputs_) output.memory.restore(output.initial);
}

void Trial::run(const detail::Executable &executable) {
  reset();
  transcript_ = Transcript::of([&] { executable.run(slots_.data()); }, may_print_);
}

void Trial::run(const Kernel &kernel, const Device &device) {
  reset();
  transcript_ = Transcript::of([&] { call_staged(kernel, device, args_); }, may_print_);
}

void Trial::run_in_place(const Kernel &kernel, const Device &device, size_t input, size_t output) {
  Arg apart = std::exchange(args_[input], args_[output]);
  run(kernel, device);
  args_[input] = std::move(apart);
}

bool Trial::run_against_stop(const Kernel &kernel, const Device &device) {
  reset();
  std::stop_source source;
  std::latch started(1);
  std::jthread stopper([&] {
    started.wait();
    source.request_stop();
  });
  started.count_down();
  try {
    transcript_ =
        Transcript::of([&] { call_staged(kernel, device, args_, source.get_token()); }, may_print_);
    return true;
  } catch (const Cancelled &) {
    verify_no_stray_write();
    return false;
  }
}

void Trial::verify_no_stray_write() const {
  for (const Output &output : outputs_)
    if (std::optional<std::string> stray = output.memory.stray_write(output.initial))
      throw Error(output.name + *stray);
}

void Trial::accept() {
  if (transcript_.overrun && risky_accesses_ == 0) throw Error(transcript_.overrun->report);
  expected_ = transcript_;
  for (Output &output : outputs_) output.expected = output.memory.save();
}

/// The interpreter stops at a failed requirement, and so cannot tell whether another iteration or
/// thread would have overrun.
bool Trial::may_overrun_instead() const {
  return expected_.has_failed && has_unordered_require_ && risky_accesses_ > 0;
}

void Trial::verify_refusal(const Error &refusal) const {
  if (!expected_.overrun && !may_overrun_instead())
    throw Error(concat("nothing overruns, but the kernel is refused: ", refusal.what()));
}

/// A call ends by returning, with a failed requirement, or with an overrun.
void Trial::verify_ending(Reporter reporter, Coverage &coverage) const {
  const std::optional<Overrun> &got = transcript_.overrun, &wanted = expected_.overrun;
  if (got && wanted) return verify_overrun(*got, *wanted, reporter, coverage);
  if (got && !may_overrun_instead()) throw Error("a false alarm: " + got->report);
  if (wanted && !(transcript_.has_failed && has_unordered_require_ && wanted->is_unordered()))
    throw Error("an overrun is missed: " + wanted->report);
  if (got || wanted) return coverage.count(Feature::EitherFailure);
  if (transcript_.has_failed != expected_.has_failed)
    throw Error(expected_.has_failed ? "no requirement has failed" : requirement);
}

void Trial::verify_overrun(const Overrun &got, const Overrun &wanted, Reporter reporter,
                           Coverage &coverage) const {
  if (!has_unordered_print_ && !std::ranges::includes(transcript_.lines, expected_.lines))
    throw Error("an overrun has overtaken a print: " + got.report);
  if (risky_accesses_ > 1 || reporter == Reporter::Interpreter) return;
  coverage.count(Feature::NamedAccess);
  if (got.buffer != wanted.buffer || got.location != wanted.location)
    throw Error(
        concat("the wrong access is blamed: ", got.report, "\ninstead of: ", wanted.report));
}

void Trial::verify(Reporter reporter, Coverage &coverage) const {
  if (reporter == Reporter::Checks && transcript_.overrun && transcript_.overrun->is_unchecked())
    throw Error("no check precedes an overrun: " + transcript_.overrun->report);
  verify_ending(reporter, coverage);
  if (expected_.has_failed || expected_.overrun) return verify_no_stray_write();
  auto [got, wanted] = std::ranges::mismatch(transcript_.lines, expected_.lines);
  if (got != transcript_.lines.end() && (wanted == expected_.lines.end() || *got < *wanted))
    throw Error(concat("it prints ", quote(*got), " too often"));
  if (wanted != expected_.lines.end()) throw Error(concat("it does not print ", quote(*wanted)));
  for (const Output &output : outputs_)
    if (std::optional<std::string> difference = output.memory.difference(output.expected))
      throw Error(output.name + *difference);
}

bool Trial::count_results(Coverage &coverage) const {
  if (expected_.has_failed) coverage.count(Feature::FailedCall);
  if (risky_accesses_ > 0)
    coverage.count(expected_.overrun      ? Feature::CallOverruns
                   : expected_.has_failed ? Feature::CallRefused
                                          : Feature::CallInBounds);
  bool changes = expected_.has_failed || expected_.overrun || !expected_.lines.empty();
  for (const Output &output : outputs_)
    for_each_offset(output.view.shape(), output.view.strides(), [&](int64_t offset) {
      Bits value = output.memory.read(output.expected, offset);
      bool changed = value != output.memory.read(output.initial, offset);
      if (changed) coverage.count(kind_of(output.view.dtype(), value));
      changes |= changed;
    });
  return changes;
}

} // namespace heddle::fuzz
