// The HostApi. Its functions are called by generated code, so they record a failure and return;
// the Error is thrown once that code has left the stack.
#include "Runtime/Drivers/CallState.h"

#include "Runtime/Drivers/Host/Host.h"
#include "Runtime/Drivers/Host/Worker.h"
#include "Runtime/Shapes.h"
#include "Runtime/Stop.h"
#include "Runtime/ThreadExit.h"
#include "Support/Fail.h"
#include "Support/FloatModes.h"
#include "Support/Lines.h"
#include "Support/OutOfBounds.h"

#include <cstdlib>

namespace heddle::detail {
namespace {

int32_t parallel_for(HostCall *call, TaskFunction task, const void *captures, int64_t count,
                     int64_t grain) noexcept {
  auto &state = *static_cast<CallState *>(call);
  if (call->must_stop) return 1;
  if (count <= std::max<int64_t>(grain, 1) || !state.pool)
    return count > 0 ? call_generated(task, call, captures, 0, count) : 0;

  struct Loop {
    HostCall *call;
    TaskFunction task;
    const void *captures;
    std::atomic<bool> failed = false;
    const Milestone *job = InJob::current();
    // No pool can be unwound. Only the thread that started the loop may exit, and only in a task.
    pthread_t starter = pthread_self();
    DeferThreadExit in_pool = {};

    void run(int64_t first, int64_t last) {
      if (call->must_stop || call_generated(task, call, captures, first, last) != 0) failed = true;
    }
  } loop{call, task, captures};
  auto body = [](void *context, int64_t first, int64_t last) {
    auto &loop = *static_cast<Loop *>(context);
    InJob in_job(loop.job);
    auto run = [&] { loop.run(first, last); };
    if (pthread_equal(pthread_self(), loop.starter))
      loop.in_pool.lift_for(run);
    else
      ThreadExit::forbid_in(run);
  };

  try {
    state.pool->run(count, grain, body, &loop);
  } catch (...) {
    if (state.record({Failure::Kind::Exception, 0, 0})) state.exception = std::current_exception();
    return 1;
  }
  return loop.failed;
}

int32_t parallel_for_in_slices(HostCall *call, TaskFunction task, const void *captures,
                               int64_t count, int64_t grain) noexcept {
  constexpr int64_t grains_in_a_slice = 4;
  struct Slices {
    TaskFunction task;
    const void *captures;
    int64_t length;
  } slices{task, captures, std::min(grain, INT64_MAX / grains_in_a_slice) * grains_in_a_slice};
  TaskFunction run = [](HostCall *call, const void *context, int64_t first, int64_t last) {
    const auto &slices = *static_cast<const Slices *>(context);
    for (int64_t end = 0; first < last; first = end) {
      end = first + std::min(last - first, slices.length);
      if (call->must_stop || call_generated(slices.task, call, slices.captures, first, end) != 0)
        return 1;
    }
    return 0;
  };
  return parallel_for(call, run, &slices, count, grain);
}

void release(HeapBlock *block) noexcept {
  std::free(block->data);
  *block = {};
}

void *reserve(HostCall *call, HeapBlock *block, int64_t site, int64_t element_bytes, int64_t rank,
              const int64_t *extents) noexcept {
  auto &state = *static_cast<CallState *>(call);
  if (call->must_stop) return nullptr;
  std::optional<int64_t> size = state.array_bytes(site, element_bytes, std::span(extents, rank));
  if (!size) return nullptr;
  if (block->data && block->capacity >= *size) return block->data;

  release(block);
  block->data = allocate_on_host(*size);
  if (block->data)
    block->capacity = *size;
  else
    state.record({Failure::Kind::OutOfMemory, site, *size});
  return block->data;
}

template <Failure::Kind kind>
void refuse(HostCall *call, int64_t site, int64_t count, const int64_t *values) noexcept {
  auto &state = *static_cast<CallState *>(call);
  if (!state.record({kind, site, 0})) return;
  try {
    state.message_values.assign(values, values + count);
  } catch (const std::bad_alloc &) {
    state.message_values.clear(); // The message then keeps its placeholders.
  }
}

/// Records any exception from `action`, so that `report` rethrows it unchanged.
template <class Action> int32_t carry_exception(HostCall *call, const Action &action) noexcept {
  auto &state = *static_cast<CallState *>(call);
  if (call->must_stop) return 1;
  try {
    if (ThreadExit::suspend_in([&] { action(state.code); })) return 0;
    state.record({Failure::Kind::ThreadExit, 0, 0});
  } catch (...) {
    if (state.record({Failure::Kind::Thrown, 0, 0})) state.exception = std::current_exception();
  }
  return 1;
}

int32_t print(HostCall *call, int64_t site, int64_t count, const uint64_t *values) noexcept {
  return carry_exception(call, [&](const NativeCode &code) {
    write_lines(printed_line(code.sites[site].text, std::span(values, 2 * count)));
  });
}

int32_t call_application(HostCall *call, int64_t number, const uint64_t *arguments,
                         uint64_t *result) noexcept {
  int32_t failed = carry_exception(call, [&](const NativeCode &code) {
    const HostFunction &function = code.host_functions[number];
    *result = function.invoke(function, arguments);
  });
  return_to_default_modes();
  return failed;
}

} // namespace

constinit const HostApi host_calls = {.parallel_for = parallel_for,
                                      .reserve = reserve,
                                      .release = release,
                                      .refuse = refuse<Failure::Kind::Requirement>,
                                      .print = print,
                                      .call_application = call_application,
                                      .refuse_access = refuse<Failure::Kind::OutOfBounds>,
                                      .parallel_for_in_slices = parallel_for_in_slices};

void HostCode::derive_extents(const uint64_t *slots, int64_t *extents) const {
  std::optional<DefaultFloats> floats;
  if (!has_default_modes()) floats.emplace();
  if (derive) call_generated(derive, slots, extents);
}

std::optional<int64_t> CallState::array_bytes(int64_t site, int64_t element_bytes,
                                              std::span<const int64_t> shape) {
  for (int64_t extent : shape) {
    if (extent >= 0) continue;
    record({Failure::Kind::NegativeExtent, site, extent});
    return std::nullopt;
  }
  std::optional<int64_t> size = product(shape, element_bytes);
  if (!size) record({Failure::Kind::TooLarge, site, 0});
  return size;
}

void CallState::report() const {
  ThreadExit::resume();
  if (!must_stop) internal_error("a kernel failed and gave no cause");
  if (!failed) throw cancelled();
  if (failure.kind == Failure::Kind::ThreadExit)
    fail({}, "a call_host tried to end a thread that the call had only borrowed");
  if (failure.kind == Failure::Kind::Thrown) std::rethrow_exception(exception);
  try {
    if (exception) std::rethrow_exception(exception);
  } catch (const std::exception &cause) {
    fail({}, "the thread pool could not run a parallel loop: ", cause.what());
  }

  const FailureSite &site = code.sites.at(failure.site);
  if (failure.kind == Failure::Kind::Requirement)
    fail(site.location, fill_in(site.text, message_values));
  if (failure.kind == Failure::Kind::OutOfBounds)
    fail(site.location, out_of_bounds_message(site.text, message_values));
  if (failure.kind == Failure::Kind::NegativeExtent)
    fail(site.location, "cannot allocate ", quote(site.text), ": it has a negative extent, ",
         failure.value);
  fail(site.location, "cannot allocate ", quote(site.text), ": out of memory for ",
       failure.kind == Failure::Kind::TooLarge ? "more than 2^63" : concat(failure.value),
       " bytes");
}

} // namespace heddle::detail
