#include "Runtime/Drivers/Gpu/GpuStream.h"

#include "Runtime/Dlpack.h"
#include "Runtime/Drivers/Gpu/GpuExecutable.h"
#include "Runtime/Drivers/Host/Worker.h"
#include "Runtime/History.h"
#include "Support/Fail.h"

#include <set>

namespace heddle::detail {
namespace {

struct GpuEvent final : EventState {
  explicit GpuEvent(const Gpu &gpu) : EventState(gpu.device_name), gpu(gpu) {}

  void synchronize() const override {
    if (!point) GpuScope(gpu).refuse("an event that a graph has captured cannot be waited for");
    if (std::exception_ptr error = point->wait({})) std::rethrow_exception(error);
  }

  double seconds_since(const EventState &start) const override {
    return fence->seconds_since(GpuScope(gpu), *static_cast<const GpuEvent &>(start).fence);
  }

  const Gpu &gpu;
  std::shared_ptr<Fence> fence;
  /// Its error is the one that the stream held. Null if a graph has captured the event.
  std::shared_ptr<const Work> point;
};

class GpuStream final : public StreamState {
public:
  GpuStream(std::shared_ptr<GpuQueue> queue, bool is_shared)
      : StreamState(queue->gpu.device_name, queue->gpu), gpu_(queue->gpu), queue_(std::move(queue)),
        is_shared_(is_shared) {}

  ~GpuStream() override {
    try {
      GpuScope scope(gpu_);
      // The tensors that graphs write cannot ask this stream later, so they record its state now.
      if (auto runs = captured_.empty() ? nullptr : GpuStream::graph_runs_so_far({}))
        for (History *output : graph_outputs) output->add_writer(runs);
      queue_->drain(scope);
      gpu_.release_deferred();
      queue_->log.collect(scope);
    } catch (const std::exception &) {
      return; // the tensors that failed work wrote keep its error
    }
  }

  void synchronize() override {
    GpuScope scope(gpu_);
    uint64_t last = queue_->last_step();
    queue_->synchronize(scope);
    // The log holds the last step's failure too, and a graph's.
    std::exception_ptr logged = attempt([&] {
      std::lock_guard lock(mutex_);
      queue_->log.collect(scope);
    });
    if (std::exception_ptr error = queue_->take_error(last)) std::rethrow_exception(error);
    if (logged) std::rethrow_exception(logged);
  }

  void cancel() override {
    // In this order, since a submission becomes a pending step before it stops counting.
    if (!gpu_.platform.why_gone() && (submissions_ != 0 || queue_->has_pending_steps()))
      queue_->cancel();
  }

  std::shared_ptr<const EventState> record() override {
    Turn turn(*this, {});
    auto made = std::make_shared<GpuEvent>(gpu_);
    made->fence = queue_->commands->create_fence(turn.scope, true);
    if (turn.is_captured) {
      made->fence->record(turn.scope);
    } else {
      made->point = queue_->add_event(
          turn.scope, {.snapshot = queue_->log.snapshot_graphs(turn.scope)}, made->fence);
      queue_->tidy(turn.scope);
    }
    return made;
  }

  void wait(const std::shared_ptr<const EventState> &event) override {
    const auto *native = dynamic_cast<const GpuEvent *>(event.get());
    if (!native || !gpu_.can_wait_for(native->gpu)) {
      // The driver cannot wait for this event, so the calling thread does.
      if (std::exception_ptr error = attempt([&] { event->synchronize(); }))
        submit({}, nullptr, {}, [&](const Turn &, auto &) { std::rethrow_exception(error); });
    } else if (native->point) {
      submit({}, nullptr, {{native->point}}, [](const Turn &, auto &) {});
    } else {
      GpuScope scope(gpu_);
      share(scope); // this stream joins the capture
      native->fence->hold_back(scope, *queue_->commands);
    }
  }

  std::shared_ptr<const Work> launch(const Executable &code, const uint64_t *slots,
                                     const Owner &owner, const Prerequisites &earlier,
                                     std::source_location at) override {
    return submit(at, owner, earlier, [&](const Turn &turn, bool &may_stop) {
      dynamic_cast<const GpuExecutable &>(code).enqueue(turn.scope, *queue_, slots,
                                                        turn.is_captured, turn.stop, may_stop);
    });
  }

  std::shared_ptr<const Work> copy(const Transfer &transfer, const Owner &owner,
                                   const Prerequisites &earlier, std::source_location at) override {
    return submit(at, owner, earlier, [&](const Turn &turn, bool &) {
      if (transfer.bytes != 0) queue_->commands->copy(turn.scope, transfer);
    });
  }

  std::shared_ptr<const Work> graph_runs_so_far(std::source_location at) override {
    Turn turn(*this, at);
    if (turn.is_captured) return nullptr;
    queue_->tidy(turn.scope);
    auto end = queue_->add({.snapshot = queue_->log.snapshot_graphs(turn.scope)});
    queue_->close(turn.scope);
    return end;
  }

  // A GPU's queue never waits for a launch on the host, so its work always overtakes one.
  bool overtakes_postponed_work() override { return InJob::current(); }

  void *native() override {
    share(GpuScope(gpu_));
    return queue_->commands->native();
  }

private:
  /// One thread's turn at adding work to the stream.
  struct Turn {
    Turn(GpuStream &stream, std::source_location at, const std::stop_token &stop = {})
        : scope(stream.gpu_, at), lock(stream.mutex_), is_captured(stream.is_capturing(scope)),
          stop(is_captured ? std::stop_token() : stop) {}

    PostponedDeleters deleters; ///< It is first, so that they run after the unlock.
    GpuScope scope;
    std::lock_guard<std::mutex> lock;
    bool is_captured;
    std::stop_token stop;
  };

  /// Makes `cancel` reach a launch or a copy whose caller is still adding it.
  struct Submission {
    explicit Submission(GpuStream &stream) : stream(stream) { ++stream.submissions_; }
    Submission(const Submission &) = delete;
    ~Submission() { --stream.submissions_; }

    GpuStream &stream;
  };

  /// `enqueue` adds the work, and sets its second argument if that can fail on the device.
  template <class Enqueue>
  std::shared_ptr<const Work> submit(std::source_location at, const Owner &owner,
                                     const Prerequisites &earlier, Enqueue enqueue) {
    Submission submission(*this);
    GpuQueue::Step step{earlier};
    // A forked child must not take the queue's lock. Its turn fails below.
    if (!gpu_.platform.why_gone()) step.stop = queue_->stop_token();
    std::exception_ptr inherited = wait_on_caller(step.prerequisites, at);
    Turn turn(*this, at, step.stop);
    bool may_stop = false;
    if (turn.is_captured) {
      // Errors are thrown at once, since no `synchronize` would report that the graph is
      // incomplete.
      if (inherited) std::rethrow_exception(inherited);
      prepare_capture(owner, step.prerequisites, at);
      enqueue(turn, may_stop);
      return nullptr;
    }

    queue_->tidy(turn.scope);
    for (const Prerequisite &each : step.prerequisites) queue_->follow(turn.scope, *each.work);
    std::exception_ptr own = attempt([&] { enqueue(turn, may_stop); }), snapshot_error;
    if (may_stop)
      snapshot_error = attempt([&] { step.snapshot = queue_->log.snapshot_call(turn.scope); });
    step.host_error = inherited ? inherited : own ? own : snapshot_error;
    if (owner) queue_->keep(owner);
    std::shared_ptr<const Work> end = queue_->add(std::move(step));
    if (!is_shared_) return end;
    // The work is queued, so it must be returned to its tensors even if closing fails.
    if (std::exception_ptr error = attempt([&] { queue_->close(turn.scope); }))
      queue_->add({.host_error = error});
    return end;
  }

  /// Waits for the prerequisites that the driver cannot wait for, and removes them. Returns the
  /// error that they propagate.
  std::exception_ptr wait_on_caller(Prerequisites &all, std::source_location at) const {
    Prerequisites foreign;
    std::erase_if(all, [&](const Prerequisite &each) {
      if (queue_->owns(*each.work) || queue_->can_follow(*each.work)) return false;
      foreign.push_back(each);
      return true;
    });
    return wait_for(foreign, at);
  }

  void prepare_capture(const Owner &owner, Prerequisites earlier, std::source_location at) {
    // A graph cannot refer to work outside it, so the caller waits for that of other streams.
    std::erase_if(earlier, [&](const Prerequisite &each) { return queue_->owns(*each.work); });
    if (std::exception_ptr error = wait_for(earlier, at)) std::rethrow_exception(error);
    if (graphs_.issued() == 0) graphs_.issue();
    if (owner) captured_.insert(owner);
  }

  void share(const GpuScope &scope) {
    std::lock_guard lock(mutex_);
    if (!is_shared_) queue_->close(scope);
    is_shared_ = true;
  }

  bool is_capturing(const GpuScope &scope) const {
    return is_shared_ && queue_->commands->is_capturing(scope);
  }

  const Gpu &gpu_;
  const std::shared_ptr<GpuQueue> queue_;
  std::atomic<int> submissions_ = 0;

  /// Guards what follows. It is held while host code runs, so that launches do not interleave.
  std::mutex mutex_;
  /// True if the application has the handle, and so may begin a capture at any time. No fence can
  /// be recorded during a capture, so a shared stream closes each batch at once.
  bool is_shared_;
  std::set<Owner> captured_; ///< What graphs refer to.
  Timeline graphs_;          ///< A graph may run at any time, so it is work that never settles.
};

} // namespace

std::shared_ptr<StreamState> create_gpu_stream(std::shared_ptr<GpuQueue> queue, bool is_shared) {
  return std::make_shared<GpuStream>(std::move(queue), is_shared);
}

} // namespace heddle::detail
