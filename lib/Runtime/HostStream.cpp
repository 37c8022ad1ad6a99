// A stream of the CPU or "check".
#include "Runtime/Streams.h"
#include "Runtime/Worker.h"

#include <atomic>

namespace heddle::detail {
namespace {

Outcome succeeded(Outcome outcome) {
  if (outcome.error) std::rethrow_exception(outcome.error);
  return outcome;
}

struct JobEnd final : Completion {
  explicit JobEnd(Milestone end) : end(std::move(end)) {}

  bool is_reached() const override { return end.is_reached(); }
  void wait(std::source_location) const override {
    Outcome outcome = end.wait();
    if (!end.is_reached()) std::rethrow_exception(outcome.error); // it was lost to a fork
  }

  const Milestone end;
};

struct HostEvent final : EventState {
  explicit HostEvent(Milestone point) : EventState("cpu"), point(std::move(point)) {}

  void synchronize() const override { succeeded(point.wait()); }
  double seconds_since(const EventState &start) const override {
    auto from = static_cast<const HostEvent &>(start).point.wait().time;
    return std::chrono::duration<double>(point.wait().time - from).count();
  }

  const Milestone point;
};

class HostStream final : public StreamState {
public:
  explicit HostStream(std::string device_name)
      : StreamState(std::move(device_name), host_memory()) {}

  ~HostStream() override {
    if (!worker_.load()->is_lost()) delete worker_;
  }

  void synchronize() override { succeeded(submit({.takes_error = true}).wait()); }

  std::shared_ptr<const EventState> record() override {
    return std::make_shared<HostEvent>(submit({}));
  }

  void wait(const std::shared_ptr<const EventState> &event) override {
    submit({[event] { event->synchronize(); }});
  }

  void *native() override { return nullptr; }

  std::shared_ptr<const Completion> launch(const Executable &code, const uint64_t *slots,
                                           const Owner &owner, std::source_location) override {
    return std::make_shared<JobEnd>(submit({[&code, slots, owner] { code.run(slots); }}));
  }

  std::shared_ptr<const Completion> copy(const Transfer &transfer, const Owner &owner,
                                         std::source_location at) override {
    return std::make_shared<JobEnd>(
        submit({[transfer, owner, at] { host_memory().copy(transfer, at); }}));
  }

private:
  Milestone submit(Job job) {
    if (Worker *old = worker_; old->is_lost()) {
      auto *own = new Worker(old->legacy());
      if (!worker_.compare_exchange_strong(old, own)) delete own;
    }
    return worker_.load()->submit(std::move(job));
  }

  /// Owned. A forked child replaces it, and can take no lock to do so.
  std::atomic<Worker *> worker_ = new Worker;
};

} // namespace

std::shared_ptr<StreamState> create_host_stream(std::string device_name) {
  return std::make_shared<HostStream>(std::move(device_name));
}

} // namespace heddle::detail
