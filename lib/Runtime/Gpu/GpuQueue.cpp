#include "Runtime/Gpu/GpuQueue.h"

#include <algorithm>

namespace heddle::detail {
namespace {

/// How many objects a batch holds before it is closed.
constexpr size_t batch_size = 16;
/// What an idle queue may save for later temporaries.
constexpr int64_t spare_bytes = int64_t(64) << 20;

} // namespace

class GpuQueue::BatchEnd final : public Completion {
public:
  BatchEnd(std::weak_ptr<GpuQueue> queue, uint64_t batch)
      : queue_(std::move(queue)), batch_(batch) {}

  bool is_reached() const override {
    auto queue = queue_.lock();
    return !queue || queue->retired_ >= batch_;
  }

  void wait(std::source_location at) const override {
    if (auto queue = queue_.lock(); queue && queue->retired_ < batch_)
      queue->wait(Scope(queue->gpu, at), batch_);
  }

private:
  std::weak_ptr<GpuQueue> queue_; ///< It is drained before it is dropped.
  uint64_t batch_;
};

std::shared_ptr<const Completion> GpuQueue::keep(const std::shared_ptr<const void> &object) {
  std::lock_guard lock(mutex_);
  if (std::ranges::find(open_.kept, object) == open_.kept.end()) open_.kept.push_back(object);
  if (!open_end_)
    open_end_ = std::make_shared<BatchEnd>(weak_from_this(), retired_ + closed_.size() + 1);
  return open_end_;
}

uint64_t GpuQueue::close(const Scope &scope) {
  std::lock_guard lock(mutex_);
  if (!open_.kept.empty()) {
    if (idle_events_.empty()) idle_events_.push_back(scope.create_event(scope.api.untimed_event));
    scope.check(scope.api.record_event(idle_events_.back().get(), stream()));
    closed_.push_back({std::exchange(open_.kept, {}), std::move(idle_events_.back())});
    idle_events_.pop_back();
    open_end_ = nullptr;
  }
  return retired_ + closed_.size();
}

void GpuQueue::tidy(const Scope &scope) {
  std::unique_lock lock(mutex_);
  if (open_.kept.size() >= batch_size) {
    lock.unlock();
    close(scope);
    lock.lock();
  } else if (closed_.size() < batch_size) {
    return;
  }
  // After a fault the driver gives that for every event, and runs no more of the work.
  uint64_t last = retired_;
  for (const Batch &batch : closed_) {
    if (scope.api.query_event(batch.end.get()).code == scope.api.not_ready) break;
    ++last;
  }
  lock.unlock();
  Gpu::Quiet quiet;
  retire(last);
}

void GpuQueue::wait(const Scope &scope, uint64_t batch) {
  std::unique_lock lock(mutex_);
  if (batch > retired_ + closed_.size()) {
    lock.unlock();
    close(scope);
    lock.lock();
  }
  if (batch <= retired_) return;
  Resource end = closed_[batch - retired_ - 1].end;
  lock.unlock();
  scope.check(scope.api.synchronize_event(end.get()));
  end = nullptr;
  retire(batch);
}

void GpuQueue::drain(const Scope &scope) { wait(scope, close(scope)); }

void GpuQueue::synchronize(const Scope &scope) {
  uint64_t last = close(scope);
  scope.check(scope.api.synchronize_stream(stream()));
  trim_spares(spare_bytes);
  retire(last);
  gpu.empty_trash();
}

void GpuQueue::retire(uint64_t last_batch) {
  while (true) {
    Batch batch;
    std::lock_guard lock(mutex_);
    if (retired_ >= last_batch) return;
    batch = std::move(closed_.front());
    closed_.pop_front();
    ++retired_;
    // An event that another thread still waits for must not be recorded again.
    if (batch.end.use_count() == 1 && idle_events_.size() < batch_size)
      idle_events_.push_back(std::move(batch.end));
  }
}

GpuQueue::Block GpuQueue::take(int64_t bytes) {
  Block block;
  if (std::lock_guard lock(mutex_); !spares_.empty()) {
    // If none fits, the largest makes way for the new one, so that outgrown blocks do not pile up.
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
