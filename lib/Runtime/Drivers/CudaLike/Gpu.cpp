#include "Runtime/Drivers/CudaLike/Gpu.h"

#include "Runtime/Access.h"
#include "Runtime/Drivers/CudaLike/GpuQueue.h"
#include "Support/Fail.h"

#include <algorithm>
#include <map>

namespace heddle::detail {
namespace {

thread_local int quiet_depth = 0;

int count_devices(const Vendor &api) {
  if (const char *why = api.why_gone()) fail({}, why);
  int count = 0;
  api.check(api.device_count(&count));
  return count;
}

} // namespace

int Gpu::count(const Family *family) {
  DefaultFloats floats;
  try {
    return count_devices(Vendor::of(family));
  } catch (const Error &) {
    return 0;
  }
}

std::optional<int> Gpu::owner_of(const Family *family, const void *data) {
  if (!data || count(family) == 0) return std::nullopt;
  const Vendor &api = Vendor::of(family);
  int ordinal = 0;
  if (api.pointer_attribute(&ordinal, api.pointer_device, data).failed()) return std::nullopt;
  return ordinal;
}

std::string Gpu::name_of(const Family *family, int ordinal) {
  return concat(family->prefix, ':', ordinal);
}

const Gpu &Gpu::open(const Family *family, int ordinal) {
  DefaultFloats floats;
  if (int count = count_devices(Vendor::of(family)); ordinal >= count)
    fail({}, count == 0 ? "the driver finds no device"
                        : "the last device is " + quote(name_of(family, count - 1)));

  static auto &opened = *new std::map<std::pair<const Family *, int>, const Gpu *>;
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  const Gpu *&gpu = opened[{family, ordinal}];
  if (!gpu) gpu = new Gpu(family, ordinal);
  return *gpu;
}

Gpu::Gpu(const Family *family, int ordinal)
    : api(Vendor::of(family)), device_name(name_of(family, ordinal)), ordinal_(ordinal) {
  api.check(api.device_at(&device_, ordinal));
  chip_ = &api.chip_of(device_);
  auto reported = [&](int attribute) {
    int value = 0;
    api.check(api.device_attribute(&value, attribute, device_));
    return int64_t(unsigned(value));
  };
  if (int64_t threads = reported(api.max_threads); threads < max_block_threads)
    fail({}, "it allows ", threads, " threads in a block, but Heddle needs ", max_block_threads);

  // Code is compiled against its chip's limits, and checks them before it writes anything.
  lowered_chip_ = *chip_;
  auto lower = [&](int64_t &limit, int attribute) {
    if (int64_t actual = reported(attribute); actual < limit) {
      limit = actual;
      chip_ = &lowered_chip_;
    }
  };
  const int by_axis[] = {api.max_blocks_x,  api.max_blocks_y,  api.max_blocks_z,
                         api.max_threads_x, api.max_threads_y, api.max_threads_z};
  for (size_t axis = 0; axis < std::size(by_axis); ++axis)
    lower(lowered_chip_.limits.extents[axis], by_axis[axis]);
  lower(lowered_chip_.limits.shared_bytes, api.max_shared);
}

Resource Gpu::own(GpuHandle handle, const DriverCall<GpuHandle> &release,
                  std::shared_ptr<const void> needs) const {
  return {handle, [this, trash = Trash{handle, &release, std::move(needs)}](GpuHandle) mutable {
            dispose(std::move(trash));
          }};
}

void Gpu::dispose(Trash trash) const noexcept {
  if (api.why_gone()) return;
  try {
    std::lock_guard lock(mutex_);
    trash_.push_back(std::move(trash));
  } catch (const std::bad_alloc &) {
    return; // it leaks
  }
  empty_trash();
}

void Gpu::empty_trash() const noexcept {
  if (quiet_depth != 0) return;
  std::unique_lock lock(mutex_);
  std::vector<Trash> all = std::exchange(trash_, {});
  lock.unlock();
  if (all.empty()) return;
  // Giving back fails only on a device that has failed, which its next use reports.
  try {
    Scope scope(*this);
    for (const Trash &trash : all) (void)(*trash.release)(trash.handle);
  } catch (const std::exception &) {
    return;
  }
}

std::shared_ptr<GpuQueue> Gpu::make_queue(Resource stream) const {
  auto queue = std::make_shared<GpuQueue>(*this, std::move(stream));
  std::lock_guard lock(mutex_);
  std::erase_if(queues_, [](const auto &other) { return other.expired(); });
  queues_.push_back(queue);
  return queue;
}

std::shared_ptr<GpuQueue> Gpu::make_queue(const Scope &scope) const {
  // A blocking stream follows the default stream, where the application's plain copies run.
  GpuHandle stream = nullptr;
  scope.check(api.create_stream(&stream, api.blocking_stream));
  return make_queue(own(stream, api.destroy_stream));
}

std::vector<std::shared_ptr<GpuQueue>> Gpu::queues() const {
  std::vector<std::shared_ptr<GpuQueue>> live;
  std::lock_guard lock(mutex_);
  live.reserve(queues_.size());
  for (const auto &queue : queues_)
    if (auto held = queue.lock()) live.push_back(std::move(held));
  return live;
}

void Gpu::run(const Scope &scope, const std::function<void(GpuQueue &)> &work) const {
  std::shared_ptr<GpuQueue> queue;
  if (std::lock_guard lock(mutex_); !idle_queues_.empty()) {
    queue = std::move(idle_queues_.back());
    idle_queues_.pop_back();
  }
  if (!queue) queue = make_queue(scope);
  try {
    work(*queue);
    queue->synchronize(scope);
  } catch (...) {
    (void)api.synchronize_stream(queue->stream()); // the first failure is the cause
    throw;
  }
  std::lock_guard lock(mutex_);
  idle_queues_.push_back(std::move(queue));
}

void Gpu::drop_spares() const noexcept {
  if (api.why_gone()) return;
  try {
    for (const auto &queue : queues()) queue->trim_spares(0);
  } catch (const std::bad_alloc &) {
    return; // they stay
  }
}

Gpu::Scope::Scope(const Gpu &gpu, std::source_location at)
    : gpu(gpu), api(gpu.api), at_(at), capture_mode_(api.relaxed_capture) {
  if (const char *why = api.why_gone()) refuse(why);
  if (!gpu.has_context_) {
    std::lock_guard lock(gpu.mutex_);
    if (!gpu.has_context_) check(api.open_context(&gpu.context_, gpu.device_));
    gpu.has_context_ = true;
  }
  check(api.enter(gpu.context_, gpu.device_, &previous_device_));
  // Otherwise a graph that is being captured from any stream is spoilt by work on the others.
  if (Status status = api.exchange_capture_mode(&capture_mode_); status.failed()) {
    (void)api.leave(gpu.device_, previous_device_);
    check(status);
  }
}

Gpu::Scope::~Scope() {
  (void)api.exchange_capture_mode(&capture_mode_);
  (void)api.leave(gpu.device_, previous_device_);
}

void Gpu::Scope::refuse(std::string_view cause) const {
  fail(at_.line() != 0 ? location_of(at_) : Location(), "on ", quote(gpu.device_name), ", ", cause);
}

bool Gpu::Scope::owns_stream(GpuHandle stream) const {
  bool result = false;
  check(api.owns_stream(&result, stream, gpu.context_, gpu.device_));
  return result;
}

Resource Gpu::Scope::create_event(int flags, Resource stream) const {
  GpuHandle event = nullptr;
  check(api.create_event(&event, flags));
  return gpu.own(event, api.destroy_event, std::move(stream));
}

Gpu::Quiet::Quiet() { ++quiet_depth; }
Gpu::Quiet::~Quiet() { --quiet_depth; }

} // namespace heddle::detail
