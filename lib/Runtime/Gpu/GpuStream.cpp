#include "Runtime/Gpu/GpuStream.h"

#include "Runtime/Gpu/GpuExecutable.h"
#include "Support/Fail.h"

#include <set>

namespace heddle::detail {
namespace {

using Scope = Gpu::Scope;

struct GpuEvent final : EventState {
  explicit GpuEvent(const Gpu &gpu) : EventState(gpu.device_name), gpu(gpu) {}

  void synchronize() const override {
    Scope scope(gpu);
    Status status = gpu.api.synchronize_event(event.get());
    if (error) std::rethrow_exception(error);
    scope.check(status);
  }

  double seconds_since(const EventState &start) const override {
    Scope scope(gpu);
    float milliseconds = 0;
    GpuHandle from = static_cast<const GpuEvent &>(start).event.get();
    scope.check(gpu.api.elapsed_milliseconds(&milliseconds, from, event.get()));
    return milliseconds / 1e3;
  }

  const Gpu &gpu;
  Resource event;
  std::exception_ptr error; ///< What the stream held.
  bool is_captured = false;
};

class GpuStream final : public StreamState {
public:
  GpuStream(std::shared_ptr<GpuQueue> queue, bool is_shared)
      : StreamState(queue->gpu.device_name, queue->gpu), gpu_(queue->gpu), queue_(std::move(queue)),
        is_shared_(is_shared) {}

  ~GpuStream() override {
    try {
      queue_->drain(Scope(gpu_));
      gpu_.empty_trash();
      queue_->log.collect(Scope(gpu_));
    } catch (const std::exception &) {
      return; // as with any error that a dropped stream holds
    }
  }

  void synchronize() override {
    Scope scope(gpu_);
    std::unique_lock lock(mutex_);
    std::exception_ptr error = std::exchange(error_, nullptr);
    lock.unlock();
    try {
      queue_->synchronize(scope);
      lock.lock();
      queue_->log.collect(scope);
    } catch (const Error &) {
      if (!error) throw;
    }
    if (error) std::rethrow_exception(error);
  }

  std::shared_ptr<const EventState> record() override {
    Scope scope(gpu_);
    auto point = std::make_shared<GpuEvent>(gpu_);
    point->event = scope.create_event(gpu_.api.timed_event);
    std::lock_guard lock(mutex_);
    scope.check(gpu_.api.record_event(point->event.get(), queue_->stream()));
    point->error = error_;
    point->is_captured = is_capturing(scope);
    return point;
  }

  void wait(const std::shared_ptr<const EventState> &event) override {
    Scope scope(gpu_);
    std::exception_ptr error;
    const auto *native = dynamic_cast<const GpuEvent *>(event.get());
    if (native && &native->gpu.api == &gpu_.api) {
      if (native->is_captured) share(scope); // this stream joins the capture
      scope.check(gpu_.api.wait_for_event(queue_->stream(), native->event.get(), 0));
      error = native->error;
    } else {
      // The driver cannot wait for what it does not know, so the caller must.
      error = attempt([&] { event->synchronize(); });
    }
    std::lock_guard lock(mutex_);
    hold(error);
  }

  std::shared_ptr<const Completion> launch(const Executable &code, const uint64_t *slots,
                                           const Owner &owner, std::source_location at) override {
    Scope scope(gpu_, at);
    return submit(scope, owner, [&](bool is_captured) {
      dynamic_cast<const GpuExecutable &>(code).enqueue(scope, *queue_, slots, is_captured);
    });
  }

  std::shared_ptr<const Completion> copy(const Transfer &transfer, const Owner &owner,
                                         std::source_location at) override {
    Scope scope(gpu_, at);
    return submit(scope, owner, [&](bool) { scope.enqueue(transfer, queue_->stream()); });
  }

  void *native() override {
    share(Scope(gpu_));
    return queue_->stream();
  }

private:
  template <class Work>
  std::shared_ptr<const Completion> submit(const Scope &scope, const Owner &owner, Work work) {
    std::lock_guard lock(mutex_);
    if (is_capturing(scope)) {
      // Nothing runs now, and no `synchronize` will come to tell that the graph lacks a part.
      captured_.insert(owner);
      work(true);
      return nullptr;
    }
    queue_->tidy(scope);
    hold(attempt([&] { work(false); }));
    std::shared_ptr<const Completion> end = queue_->keep(owner);
    if (is_shared_) hold(attempt([&] { queue_->close(scope); }));
    return end;
  }

  void share(const Scope &scope) {
    std::lock_guard lock(mutex_);
    queue_->close(scope);
    is_shared_ = true;
  }

  void hold(const std::exception_ptr &error) {
    if (!error_) error_ = error;
  }

  bool is_capturing(const Scope &scope) const {
    if (!is_shared_) return false;
    int status = gpu_.api.not_capturing;
    scope.check(gpu_.api.capture_status(queue_->stream(), &status));
    return status != gpu_.api.not_capturing;
  }

  const Gpu &gpu_;
  const std::shared_ptr<GpuQueue> queue_;

  /// Guards what follows. It is held while host code runs, so that launches do not interleave.
  std::mutex mutex_;
  /// The application has the handle, and may begin a capture at any time. No event can be recorded
  /// then, so no batch is left open.
  bool is_shared_;
  std::exception_ptr error_;
  std::set<Owner> captured_; ///< What graphs refer to.
};

} // namespace

std::shared_ptr<StreamState> create_gpu_stream(const Gpu &gpu, std::source_location at) {
  return std::make_shared<GpuStream>(gpu.make_queue(Scope(gpu, at)), false);
}

std::shared_ptr<StreamState> wrap_gpu_stream(const Gpu &gpu, GpuHandle stream,
                                             std::source_location at) {
  Scope scope(gpu, at);
  if (reinterpret_cast<intptr_t>(stream) == gpu.api.per_thread_stream)
    scope.refuse("the per-thread stream cannot be wrapped, since each thread has another");
  if (!scope.owns_stream(stream))
    scope.refuse("the stream cannot be wrapped: it belongs to another device or context");
  return std::make_shared<GpuStream>(gpu.make_queue(Resource(Resource(), stream)), true);
}

} // namespace heddle::detail
