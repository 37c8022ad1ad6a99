#include "Runtime/Drivers/OpenCl/Queue.h"

#include "Runtime/Drivers/OpenCl/Program.h"
#include "Runtime/Drivers/OpenCl/StopFlag.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace heddle::detail::cl {
namespace {

class Queue final : public CommandQueue {
public:
  Queue(const Device &device, Resource queue, bool has_clock)
      : device(device), api(device.api), queue(std::move(queue)), has_clock(has_clock) {}

  void copy(const GpuScope &scope, const Transfer &transfer) override {
    const auto &[kind, to, from, bytes] = transfer;
    if (kind == Transfer::Kind::FromHost) {
      Addresses::Place place = device.place_of(scope, to);
      enqueue(scope, api.write, place.buffer, 0U, place.offset, bytes, from);
    } else if (Addresses::Place source = device.place_of(scope, from);
               kind == Transfer::Kind::ToHost) {
      enqueue(scope, api.read, source.buffer, 0U, source.offset, bytes, to);
    } else {
      Addresses::Place place = device.place_of(scope, to);
      enqueue(scope, api.copy, source.buffer, place.buffer, source.offset, place.offset, bytes);
    }
  }

  void clear(const GpuScope &scope, void *data, int64_t bytes) override {
    static constexpr char zeros[512] = {};
    Addresses::Place place = device.place_of(scope, data);
    // Many drivers fill by launching a kernel, which is slow for the log's few words.
    if (bytes <= std::ssize(zeros))
      return enqueue(scope, api.write, place.buffer, 0U, place.offset, bytes, zeros);
    // A longer pattern is faster. It must divide the offset, the length and 128.
    size_t pattern = size_t(1) << std::countr_zero(place.offset | size_t(bytes) | 128);
    enqueue(scope, api.fill, place.buffer, zeros, pattern, place.offset, bytes);
  }

  void launch(const GpuScope &scope, const KernelLaunch &launch) override {
    auto &kernel = *static_cast<LoadedKernel *>(launch.function);
    std::span blocks = launch.extents.first<3>(), threads = launch.extents.last<3>();
    kernel.check_block(scope, device, launch.kernel.location, threads[0] * threads[1] * threads[2],
                       launch.dynamic_shared_bytes);
    Gpu::DeferReleases defer;
    if (kernel.polls && (!stop_flag_ || stop_flag_->token != launch.stop))
      stop_flag_.emplace(scope, device, launch.stop);

    std::lock_guard lock(kernel.mutex);
    std::shared_ptr<void> packed = set_arguments(scope, kernel, launch);
    // Drivers count a launch's blocks in 32 bits.
    int64_t rows = std::min(INT32_MAX / blocks[0], blocks[1]);
    int64_t planes = INT32_MAX / (blocks[0] * rows);
    for (int64_t z = 0; z < blocks[2]; z += planes)
      for (int64_t y = 0; y < blocks[1]; y += rows)
        launch_part(scope, launch, kernel, {0, y, z},
                    {blocks[0], std::min(rows, blocks[1] - y), std::min(planes, blocks[2] - z)});
  }

  void finish(const GpuScope &scope) override { Checked{scope}(api.finish, native()); }
  std::shared_ptr<Fence> create_fence(const GpuScope &, bool is_timed) override;
  void *native() const override { return queue.get(); }

  const Device &device;
  const Api &api;
  const Resource queue;
  const bool has_clock;

private:
  /// A driver need not start a command until its queue is flushed.
  void enqueue(const GpuScope &scope, const auto &command, auto... arguments) const {
    Checked checked(scope);
    checked(command, native(), arguments..., 0U, nullptr, nullptr);
    checked(api.flush, native());
  }

  /// Follows Arguments.h. Gives the buffer of the packed words, which a queued launch keeps alive.
  std::shared_ptr<void> set_arguments(const GpuScope &scope, const LoadedKernel &kernel,
                                      const KernelLaunch &launch) const {
    Checked checked(scope);
    unsigned next = 0;
    auto pass = [&]<class T>(const T &value) {
      checked(api.set_argument, kernel.handle.get(), next++, sizeof(T),
              static_cast<const void *>(&value));
    };
    std::vector<uint64_t> words;
    for (size_t i = 0; i < launch.parameters.size(); ++i) {
      uint64_t word = launch.parameters[i];
      if (launch.kernel.parameters[i] == ParameterKind::Address) {
        // Only an empty array has any other address.
        const auto *address = reinterpret_cast<const void *>(word);
        auto place =
            Addresses::is_made_up(address) ? device.place_of(scope, address) : Addresses::Place{};
        pass(place.buffer);
        word = place.offset;
      }
      kernel.packs_words ? words.push_back(word) : pass(word);
    }
    std::shared_ptr<void> packed;
    if (kernel.packs_words) {
      packed.reset(checked.create(api.create_buffer, device.context(),
                                  mem_read_only | mem_copy_host_ptr,
                                  words.size() * sizeof(uint64_t), words.data()),
                   releasing(api.release_buffer));
      pass(packed.get());
    }
    if (launch.kernel.has_dynamic_shared)
      checked(api.set_argument, kernel.handle.get(), next++,
              std::max<int64_t>((launch.dynamic_shared_bytes + 7) / 8 * 8, 8), nullptr);
    if (kernel.polls) pass(stop_flag_->buffer());
    return packed;
  }

  void launch_part(const GpuScope &scope, const KernelLaunch &launch, const LoadedKernel &kernel,
                   std::array<int64_t, 3> first, std::array<int64_t, 3> blocks) const {
    size_t offset[3], global[3], local[3];
    unsigned rank = 1;
    for (size_t axis = 0; axis < 3; ++axis) {
      if (launch.extents[axis] > 1 || launch.extents[3 + axis] > 1) rank = axis + 1;
      offset[axis] = first[axis];
      local[axis] = launch.extents[3 + axis];
      global[axis] = blocks[axis] * local[axis];
    }
    if (int status = api.launch(native(), kernel.handle.get(), rank, offset, global, local, 0,
                                nullptr, nullptr))
      scope.refuse(launch.kernel.location, describe(api.launch.name, status));
    Checked{scope}(api.flush, native());
  }

  /// For the latest token. A queue gets another only once that has been stopped.
  std::optional<StopFlag> stop_flag_;
};

/// The event of a marker command.
class Marker final : public Fence {
public:
  explicit Marker(const Queue &queue)
      : device_(queue.device), api_(queue.api), queue_(queue.queue), has_clock_(queue.has_clock) {}
  Marker(const Marker &) = delete;
  ~Marker() override {
    if (event_) device_.release({event_, releasing(api_.release_event), queue_});
  }

  void record(const GpuScope &scope) override {
    Checked checked(scope);
    if (event_) checked(api_.release_event, std::exchange(event_, nullptr));
    checked(api_.marker, queue_.get(), 0U, nullptr, &event_);
    checked(api_.flush, queue_.get());
  }

  bool is_reached(const GpuScope &scope) const override {
    Checked checked(scope);
    int status = checked.value<int>(api_.event_info, event_, event_command_execution_status);
    checked.check("a command", std::min(status, 0));
    return status == complete;
  }

  void wait(const GpuScope &scope) const override {
    Checked{scope}(api_.wait_for_events, 1U, &event_);
  }

  void hold_back(const GpuScope &scope, CommandQueue &queue) const override {
    Checked{scope}(api_.barrier, queue.native(), 1U, &event_, nullptr);
  }

  double seconds_since(const GpuScope &scope, const Fence &start) const override {
    auto elapsed =
        int64_t(nanoseconds(scope) - static_cast<const Marker &>(start).nanoseconds(scope));
    return double(elapsed) / 1e9;
  }

private:
  uint64_t nanoseconds(const GpuScope &scope) const {
    if (!has_clock_)
      scope.refuse("an event has no time, since its queue was made without "
                   "CL_QUEUE_PROFILING_ENABLE");
    return Checked(scope).value<uint64_t>(api_.event_time, event_, profiling_command_end);
  }

  const Device &device_;
  const Api &api_;
  Resource queue_;
  bool has_clock_;
  Handle event_ = nullptr;
};

std::shared_ptr<Fence> Queue::create_fence(const GpuScope &, bool) {
  return std::make_shared<Marker>(*this);
}

} // namespace

std::unique_ptr<CommandQueue> make_command_queue(const Device &device, Resource queue,
                                                 bool has_clock) {
  return std::make_unique<Queue>(device, std::move(queue), has_clock);
}

} // namespace heddle::detail::cl
