#include "Runtime/Drivers/Gpu/GpuQueue.h"

#include "Runtime/Stop.h"
#include "Support/Fail.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace heddle::detail {
namespace {

/// How many objects, and how many steps, a batch holds before it is closed.
constexpr size_t batch_size = 16, batch_steps = 256;
/// What an idle queue may save for later temporaries.
constexpr int64_t spare_bytes = int64_t(64) << 20;

} // namespace

class GpuQueue::StepEnd final : public Work {
public:
  StepEnd(GpuQueue &of, uint64_t batch)
      : Work(of.timeline_), gpu(of.gpu), queue(of.weak_from_this()), batch(batch) {}

  bool has_ended() const override { return has_ended_; }

  std::exception_ptr wait(std::source_location at) const override {
    if (auto held = has_ended_ ? nullptr : queue.lock()) held->wait(GpuScope(gpu, at), batch);
    if (has_ended_) return error_;
    // A stream drains its queue before it drops it, unless the driver fails or is gone.
    return attempt(
        [&] { GpuScope(gpu, at).refuse("a stream was dropped with its work unfinished"); });
  }

  bool wait_briefly(std::source_location at) const override {
    std::shared_ptr<GpuQueue> held = has_ended_ ? nullptr : queue.lock();
    if (!held) return true;
    GpuScope scope(gpu, at);
    if (auto fence = held->end_of(scope, batch); !fence || fence->is_reached(scope)) return true;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
    return false;
  }

  void end(std::exception_ptr error) {
    error_ = std::move(error);
    has_ended_ = true;
  }

  const Gpu &gpu;
  const std::weak_ptr<GpuQueue> queue;
  const uint64_t batch;

private:
  std::exception_ptr error_;
  std::atomic<bool> has_ended_ = false;
};

void GpuQueue::keep(const std::shared_ptr<const void> &object) {
  std::lock_guard lock(mutex_);
  if (std::ranges::find(open_.kept, object) == open_.kept.end()) open_.kept.push_back(object);
}

std::shared_ptr<const Work> GpuQueue::append(Step step, bool is_event) {
  auto end = std::make_shared<StepEnd>(*this, retired_ + closed_.size() + 1);
  open_.steps.push_back({std::move(step), end, is_event});
  return end;
}

std::shared_ptr<const Work> GpuQueue::add(Step step) {
  std::lock_guard lock(mutex_);
  return append(std::move(step), false);
}

// The fence also ends the batch, so that waiting for it waits for no later work.
std::shared_ptr<const Work> GpuQueue::add_event(const GpuScope &scope, Step step,
                                                std::shared_ptr<Fence> fence) {
  std::lock_guard lock(mutex_);
  fence->record(scope);
  std::shared_ptr<const Work> end = append(std::move(step), true);
  open_.end = std::move(fence);
  closed_.push_back(std::exchange(open_, {}));
  return end;
}

bool GpuQueue::can_follow(const Work &work) const {
  const auto *step = dynamic_cast<const StepEnd *>(&work);
  return step && gpu.can_wait_for(step->gpu);
}

void GpuQueue::follow(const GpuScope &scope, const Work &work) {
  if (owns(work) || work.has_ended()) return;
  const auto &step = static_cast<const StepEnd &>(work);
  std::shared_ptr<GpuQueue> other = step.queue.lock();
  if (auto end = other ? other->end_of(GpuScope(other->gpu), step.batch) : nullptr)
    end->hold_back(scope, *commands);
}

std::stop_token GpuQueue::stop_token() {
  std::lock_guard lock(stop_mutex_);
  return stop_.get_token();
}

void GpuQueue::cancel() {
  std::stop_source fresh;
  std::lock_guard lock(stop_mutex_);
  std::exchange(stop_, std::move(fresh)).request_stop();
}

uint64_t GpuQueue::close(const GpuScope &scope) {
  std::lock_guard lock(mutex_);
  if (!open_.kept.empty() || !open_.steps.empty()) {
    if (idle_fences_.empty()) idle_fences_.push_back(commands->create_fence(scope, false));
    idle_fences_.back()->record(scope);
    open_.end = std::move(idle_fences_.back());
    idle_fences_.pop_back();
    closed_.push_back(std::exchange(open_, {}));
  }
  return retired_ + closed_.size();
}

void GpuQueue::tidy(const GpuScope &scope) {
  std::unique_lock lock(mutex_);
  if (open_.kept.size() >= batch_size || open_.steps.size() >= batch_steps) {
    lock.unlock();
    close(scope);
    lock.lock();
  } else if (closed_.size() < batch_size) {
    return;
  }
  uint64_t ended = retired_, all = retired_ + closed_.size();
  std::exception_ptr fault = attempt([&] {
    while (ended < all && closed_[ended - retired_].end->is_reached(scope)) ++ended;
  });
  lock.unlock();
  Gpu::DeferReleases defer;
  retire(ended);
  if (fault) retire(all, fault); // A device that has failed runs no more of the work.
}

std::shared_ptr<Fence> GpuQueue::end_of(const GpuScope &scope, uint64_t batch) {
  std::unique_lock lock(mutex_);
  if (batch > retired_ + closed_.size()) {
    lock.unlock();
    close(scope);
    lock.lock();
  }
  return batch <= retired_ ? nullptr : closed_[batch - retired_ - 1].end;
}

void GpuQueue::wait(const GpuScope &scope, uint64_t batch) {
  if (auto end = end_of(scope, batch)) end->wait(scope);
  retire(batch);
}

void GpuQueue::drain(const GpuScope &scope) { wait(scope, close(scope)); }

void GpuQueue::synchronize(const GpuScope &scope) {
  uint64_t last = close(scope);
  commands->finish(scope);
  trim_spares(spare_bytes);
  retire(last);
  gpu.release_deferred();
}

void GpuQueue::retire(uint64_t last_batch, const std::exception_ptr &fault) {
  while (true) {
    Batch batch;
    Prerequisites foreign;
    std::unique_lock lock(mutex_);
    uint64_t retired = retired_;
    if (retired >= last_batch) return;

    // The other queues' steps that this batch followed have ended on the device too, but their
    // errors are known only once those queues have retired them.
    for (const PendingStep &step : closed_.front().steps)
      for (const Prerequisite &earlier : step.prerequisites)
        if (!owns(*earlier.work) && !earlier.work->has_ended()) foreign.push_back(earlier);
    std::exception_ptr error = fault;
    if (!foreign.empty() && !fault) {
      lock.unlock();
      error = attempt([&] {
        for (const Prerequisite &earlier : foreign)
          if (std::exception_ptr lost = earlier.work->wait({}); !earlier.work->has_ended())
            std::rethrow_exception(lost);
      });
      lock.lock();
      if (retired_ != retired) continue;
    }

    batch = std::move(closed_.front());
    closed_.pop_front();
    for (const PendingStep &step : batch.steps) conclude(step, error);
    if (!first_error_.error) timeline_->settle(concluded_);
    ++retired_;
    // A fence that another thread still waits for must not be recorded again.
    if (batch.end.use_count() == 1 && idle_fences_.size() < batch_size)
      idle_fences_.push_back(std::move(batch.end));
  }
}

void GpuQueue::conclude(const PendingStep &step, const std::exception_ptr &fault) {
  std::exception_ptr error = fault;
  for (const Prerequisite &earlier : step.prerequisites)
    if (!error && earlier.propagates_error() && earlier.work->has_ended())
      error = earlier.work->wait({});
  // The device's error comes first, since its work was queued before the host code failed.
  if (!error) error = attempt([&] { step.snapshot.check(); });
  if (!error) error = step.host_error;
  if (!error && step.stop.stop_requested()) error = std::make_exception_ptr(cancelled());

  concluded_ = step.end->number;
  if (error) last_error_ = {error, concluded_};
  if (error && !first_error_.error) first_error_ = last_error_;
  step.end->end(step.is_event ? first_error_.error : error);
}

std::exception_ptr GpuQueue::take_error(uint64_t last_step) {
  std::lock_guard lock(mutex_);
  if (first_error_.step > last_step) return nullptr;
  std::exception_ptr error = first_error_.error;
  // Another thread may have added a step since, whose error the next call reports.
  if (last_error_.step <= last_step) last_error_ = {};
  first_error_ = last_error_;
  timeline_->settle(first_error_.error ? last_step : concluded_.load());
  return error;
}

GpuQueue::Block GpuQueue::take(int64_t bytes) {
  Block block;
  if (std::lock_guard lock(mutex_); !spares_.empty()) {
    // If no spare is large enough, the largest is freed, so that outgrown blocks do not pile up.
    auto spare = std::ranges::lower_bound(spares_, bytes, {}, &Block::bytes);
    if (spare == spares_.end()) --spare;
    block = std::move(*spare);
    spares_.erase(spare);
  }
  if (block.memory && block.bytes >= bytes) return block;
  block = {};
  return {gpu.allocate(bytes, {}), bytes};
}

void GpuQueue::give_back(Block block) {
  keep(block.memory);
  std::lock_guard lock(mutex_);
  auto place = std::ranges::lower_bound(spares_, block.bytes, {}, &Block::bytes);
  spares_.insert(place, std::move(block));
}

void GpuQueue::trim_spares(int64_t bytes) {
  std::vector<Block> dropped;
  std::lock_guard lock(mutex_);
  auto excess = spares_.begin();
  for (; excess != spares_.end() && excess->bytes < bytes; ++excess) bytes -= excess->bytes;
  dropped.assign(std::move_iterator(excess), std::move_iterator(spares_.end()));
  spares_.erase(excess, spares_.end());
}

} // namespace heddle::detail
