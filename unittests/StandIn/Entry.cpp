#include "StandIn/Entry.h"

#include "StandIn/Control.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace stand_in {
namespace {

struct Ledger {
  std::mutex mutex;
  std::map<std::string, int64_t> calls;
  std::map<std::string, int> planned_failures;
  int64_t mistakes = 0;
  std::string last_mistake;
};
Ledger &ledger = *new Ledger;

thread_local int last_hip_error = 0;

/// ROCm ends the process when a kernel faults. Its newer versions can be told not to.
bool aborts_on_fault() {
  const char *skip = std::getenv("HIP_SKIP_ABORT_ON_GPU_ERROR");
  return !skip || std::string_view(skip) == "0";
}

int status_of(Vendor vendor, const char *symbol, const std::function<void(Driver &)> &body) {
  std::lock_guard lock(ledger.mutex);
  ++ledger.calls[symbol];
  if (auto planned = ledger.planned_failures.extract(symbol)) return planned.mapped();
  try {
    body(Driver::of(vendor));
    return 0;
  } catch (const Refusal &refusal) {
    if (!refusal.reason.empty()) {
      ++ledger.mistakes;
      ledger.last_mistake = concat(symbol, ": ", refusal.reason);
      std::fprintf(stderr, "stand-in: %s\n", ledger.last_mistake.c_str());
    }
    if (vendor == Vendor::Amd && refusal.status == Status::IllegalAddress && aborts_on_fault())
      std::abort();
    return int(refusal.status);
  }
}

} // namespace

int enter(Vendor vendor, const char *symbol, const std::function<void(Driver &)> &body) {
  int status = status_of(vendor, symbol, body);
  if (vendor == Vendor::Amd && status != 0 && status != int(Status::NotReady))
    last_hip_error = status;
  return status;
}

int take_last_hip_error() { return std::exchange(last_hip_error, 0); }

const StatusText *text_of(int status) {
  switch (status) {
#define STATUS(id, number, cuda, hip, description)                                                 \
  case number: {                                                                                   \
    static constexpr StatusText text = {#cuda, #hip, description};                                 \
    return &text;                                                                                  \
  }
#include "StandIn/Status.def"
  default: return nullptr;
  }
}

control::Census control::census(Vendor vendor) {
  std::lock_guard lock(ledger.mutex);
  Driver &driver = Driver::of(vendor);
  Census census{0, driver.pinned.allocations(), std::ssize(driver.modules.live),
                std::ssize(driver.streams.live), std::ssize(driver.events.live)};
  auto count = [&](const Queue &queue) { census.queued += queue.pushed() - queue.done(); };
  for (const Gpu &gpu : driver.gpus) census.allocations += gpu.memory.allocations();
  for (const auto &[_, stream] : driver.streams.live) count(*stream.queue);
  for (const auto &[_, context] : driver.contexts.live) count(*context.null_stream);
  return census;
}

int64_t control::calls(const std::string &symbol) {
  std::lock_guard lock(ledger.mutex);
  return ledger.calls[symbol];
}

void control::fail_next(const std::string &symbol, int status) {
  std::lock_guard lock(ledger.mutex);
  ledger.planned_failures[symbol] = status;
}

int64_t control::mistakes() {
  std::lock_guard lock(ledger.mutex);
  return ledger.mistakes;
}

std::string control::last_mistake() {
  std::lock_guard lock(ledger.mutex);
  return ledger.last_mistake;
}

Model &control::model(Vendor vendor, int ordinal) {
  return Driver::of(vendor).gpus.at(ordinal).model;
}

uint64_t &control::memory_capacity(Vendor vendor, int ordinal) {
  return Driver::of(vendor).gpus.at(ordinal).memory.capacity;
}

void control::act_as_rocm_6_0(bool does) {
  std::lock_guard lock(ledger.mutex);
  Driver::of(Vendor::Amd).waits_ignore_capture_mode = does;
}

void control::recover(Vendor vendor) {
  std::lock_guard lock(ledger.mutex);
  for (Gpu &gpu : Driver::of(vendor).gpus) gpu.fault = Status::Success;
}

void control::begin_capture(Vendor vendor, void *stream) {
  std::lock_guard lock(ledger.mutex);
  Driver::of(vendor).streams.live.at(stream).queue->captured.emplace();
}

std::function<void()> control::end_capture(Vendor vendor, void *stream) {
  std::lock_guard lock(ledger.mutex);
  std::shared_ptr<Queue> queue = Driver::of(vendor).streams.live.at(stream).queue;
  return [queue, graph = std::exchange(queue->captured, std::nullopt).value()] {
    std::lock_guard lock(ledger.mutex);
    for (const Work &work : graph) queue->push(work);
  };
}

} // namespace stand_in
