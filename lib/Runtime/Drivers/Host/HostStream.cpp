// A stream of the CPU or "check".
#include "Runtime/Drivers/Host/Host.h"
#include "Runtime/Drivers/Host/Worker.h"
#include "Runtime/Streams.h"

#include <atomic>

namespace heddle::detail {
namespace {

void finish(const Milestone &point) {
  if (std::exception_ptr held = point.outcome().held) std::rethrow_exception(held);
}

struct HostEvent final : EventState {
  explicit HostEvent(std::shared_ptr<const Milestone> point)
      : EventState("cpu"), point(std::move(point)) {}

  void synchronize() const override { finish(*point); }
  double seconds_since(const EventState &start) const override {
    auto from = static_cast<const HostEvent &>(start).point->outcome().time;
    return std::chrono::duration<double>(point->outcome().time - from).count();
  }

  const std::shared_ptr<const Milestone> point;
};

class HostStream final : public StreamState {
public:
  explicit HostStream(std::string device_name)
      : StreamState(std::move(device_name), host_memory()) {}

  ~HostStream() override {
    if (!worker_.load()->is_lost()) delete worker_;
  }

  void synchronize() override { finish(*worker().submit({.takes_error = true})); }

  void cancel() override { worker().cancel(); }

  std::shared_ptr<const EventState> record() override {
    return std::make_shared<HostEvent>(worker().submit({}));
  }

  void wait(const std::shared_ptr<const EventState> &event) override {
    Job job{[event](const std::stop_token &) { event->synchronize(); }};
    if (const auto *own = dynamic_cast<const HostEvent *>(event.get()))
      job.prerequisites.push_back({own->point});
    worker().submit(std::move(job));
  }

  void *native() override { return nullptr; }

  std::shared_ptr<const Work> launch(const Executable &code, const uint64_t *slots,
                                     const Owner &owner, const Prerequisites &earlier,
                                     std::source_location) override {
    auto run = [&code, slots, owner](const std::stop_token &stop) { code.run_until(slots, stop); };
    return worker().submit({std::move(run), earlier});
  }

  std::shared_ptr<const Work> copy(const Transfer &transfer, const Owner &owner,
                                   const Prerequisites &earlier, std::source_location at) override {
    auto run = [transfer, owner, at](const std::stop_token &stop) {
      throw_if_stopped(stop);
      host_memory().copy(transfer, at);
    };
    return worker().submit({std::move(run), earlier});
  }

  bool overtakes_postponed_work() override {
    return InJob::current() && !worker().follows_caller();
  }

private:
  Worker &worker() {
    if (Worker *old = worker_; old->is_lost()) {
      Worker *own = old->successor().release();
      if (!worker_.compare_exchange_strong(old, own)) delete own;
    }
    return *worker_;
  }

  /// Owned. A forked child replaces it, and can take no lock to do so.
  std::atomic<Worker *> worker_ = new Worker;
};

} // namespace

std::shared_ptr<StreamState> create_host_stream(std::string device_name) {
  return std::make_shared<HostStream>(std::move(device_name));
}

} // namespace heddle::detail
