#include "Runtime/Drivers/Gpu/Gpu.h"

#include "Runtime/Access.h"
#include "Runtime/Drivers/Gpu/GpuExecutable.h"
#include "Runtime/Drivers/Gpu/GpuStream.h"

#include <algorithm>
#include <utility>

namespace heddle::detail {
namespace {

thread_local int deferral_depth = 0;

} // namespace

std::shared_ptr<Executable> Gpu::load(NativeCode code) const {
  return std::make_shared<GpuExecutable>(std::move(code), *this);
}

std::shared_ptr<StreamState> Gpu::create_stream(std::source_location at) const {
  return create_gpu_stream(make_queue(create_command_queue(GpuScope(*this, at))), false);
}

Resource Gpu::allocate_or_reclaim(const GpuScope &scope, int64_t bytes, bool is_pinned) const {
  bytes = std::max<int64_t>(bytes, 1);
  release_deferred();
  if (Resource block = try_allocate(scope, bytes, is_pinned)) return block;
  // The queues hold spare blocks, and memory that only their pending work needs.
  drop_spares();
  for (const auto &queue : queues()) queue->drain(scope);
  return try_allocate(scope, bytes, is_pinned);
}

Resource Gpu::allocate(int64_t bytes, std::source_location at) const {
  return allocate_or_reclaim(GpuScope(*this, at), bytes, false);
}

Resource Gpu::allocate_pinned(int64_t bytes, std::source_location at) const {
  return allocate_or_reclaim(GpuScope(*this, at), bytes, true);
}

void Gpu::clear(void *data, int64_t bytes, std::source_location at) const {
  if (bytes == 0) return;
  GpuScope scope(*this, at);
  run(scope, [&](GpuQueue &queue) { queue.commands->clear(scope, data, bytes); });
}

void Gpu::copy(const Transfer &transfer, std::source_location at) const {
  GpuScope scope(*this, at);
  run(scope, [&](GpuQueue &queue) {
    if (transfer.bytes != 0) queue.commands->copy(scope, transfer);
  });
}

Resource Gpu::own(Release what) const {
  void *handle = what.handle;
  return {handle, [this, what = std::move(what)](void *) mutable { release(std::move(what)); }};
}

void Gpu::release(Release what) const noexcept {
  if (platform.why_gone()) return;
  try {
    std::lock_guard lock(mutex_);
    deferred_.push_back(std::move(what));
  } catch (const std::bad_alloc &) {
    return; // The handle leaks.
  }
  release_deferred();
}

void Gpu::release_deferred() const noexcept {
  if (deferral_depth != 0) return;
  std::unique_lock lock(mutex_);
  std::vector<Release> all = std::exchange(deferred_, {});
  lock.unlock();
  if (all.empty()) return;
  try {
    GpuScope scope(*this);
    for (const Release &each : all) each.action(each.handle);
  } catch (const std::exception &) {
    return; // The device has failed, and its next use reports that.
  }
}

std::shared_ptr<GpuQueue> Gpu::make_queue(std::unique_ptr<CommandQueue> commands) const {
  auto queue = std::make_shared<GpuQueue>(*this, std::move(commands));
  std::lock_guard lock(mutex_);
  std::erase_if(queues_, [](const auto &other) { return other.expired(); });
  queues_.push_back(queue);
  return queue;
}

std::vector<std::shared_ptr<GpuQueue>> Gpu::queues() const {
  std::vector<std::shared_ptr<GpuQueue>> live;
  std::lock_guard lock(mutex_);
  live.reserve(queues_.size());
  for (const auto &queue : queues_)
    if (auto held = queue.lock()) live.push_back(std::move(held));
  return live;
}

void Gpu::run(const GpuScope &scope, const std::function<void(GpuQueue &)> &work) const {
  std::shared_ptr<GpuQueue> queue;
  if (std::lock_guard lock(mutex_); !idle_queues_.empty()) {
    queue = std::move(idle_queues_.back());
    idle_queues_.pop_back();
  }
  if (!queue) queue = make_queue(create_command_queue(scope));
  try {
    work(*queue);
    queue->synchronize(scope);
  } catch (...) {
    attempt([&] { queue->commands->finish(scope); }); // Only the first failure is reported.
    throw;
  }
  std::lock_guard lock(mutex_);
  idle_queues_.push_back(std::move(queue));
}

void Gpu::finish_queues() const {
  GpuScope scope(*this);
  for (const auto &queue : queues()) queue->commands->finish(scope);
}

void Gpu::drop_spares() const noexcept {
  if (platform.why_gone()) return;
  try {
    for (const auto &queue : queues()) queue->trim_spares(0);
  } catch (const std::bad_alloc &) {
    return; // The spares stay.
  }
}

GpuScope::GpuScope(const Gpu &gpu, std::source_location at) : gpu(gpu), at_(at) {
  if (const char *why = gpu.platform.why_gone()) refuse(why);
  saved_ = gpu.enter(*this);
}

void GpuScope::refuse(std::string_view cause) const {
  refuse(at_.line() != 0 ? location_of(at_) : Location(), cause);
}

void GpuScope::refuse(const Location &location, std::string_view cause) const {
  fail(location, "on ", quote(gpu.device_name), ", ", cause);
}

Gpu::DeferReleases::DeferReleases() { ++deferral_depth; }
Gpu::DeferReleases::~DeferReleases() { --deferral_depth; }

} // namespace heddle::detail
