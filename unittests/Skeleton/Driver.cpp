// The least that a driver supplies. docs/internals/drivers.md goes through it.
//
// Like an OpenCL device, this one has buffers and no addresses. The driver makes an address up from
// a buffer's number and an offset, and takes it apart again for each copy and launch.
#include "Skeleton/Driver.h"

#include "Runtime/Drivers/Gpu/Gpu.h"
#include "Skeleton/Program.h"

#include <cstring>

namespace heddle::skeleton {
namespace {

using namespace detail;

constexpr int offset_bits = 24;

class Buffers {
public:
  void *create(int64_t bytes) {
    std::lock_guard lock(mutex_);
    by_number_[++last_number_].resize(bytes);
    return reinterpret_cast<void *>(last_number_ << offset_bits);
  }

  void destroy(void *address) {
    std::lock_guard lock(mutex_);
    by_number_.erase(reinterpret_cast<uint64_t>(address) >> offset_bits);
  }

  /// The buffer is empty if the address is in none, as an empty array's may be.
  Argument find(uint64_t address) {
    std::lock_guard lock(mutex_);
    auto buffer = by_number_.find(address >> offset_bits);
    if (buffer == by_number_.end()) return {};
    return {address % (1 << offset_bits), buffer->second};
  }

private:
  std::mutex mutex_;
  std::map<uint64_t, std::vector<std::byte>> by_number_;
  uint64_t last_number_ = 0;
};

/// It runs each command at once, so `finish` has nothing to wait for.
struct Queue final : CommandQueue {
  explicit Queue(Buffers &buffers) : buffers(buffers) {}

  void copy(const GpuScope &scope, const Transfer &transfer) override {
    auto [kind, to, from, bytes] = transfer;
    std::memcpy(kind == Transfer::Kind::ToHost ? to : contents(scope, to, bytes),
                kind == Transfer::Kind::FromHost ? from : contents(scope, from, bytes), bytes);
  }

  void clear(const GpuScope &scope, void *data, int64_t bytes) override {
    std::memset(contents(scope, data, bytes), 0, bytes);
  }

  void launch(const GpuScope &, const KernelLaunch &launch) override {
    std::vector<Argument> arguments;
    for (size_t i = 0; i < launch.parameters.size(); ++i) {
      bool is_address = launch.kernel.parameters[i] == ParameterKind::Address;
      uint64_t word = launch.parameters[i];
      arguments.push_back(is_address ? buffers.find(word) : Argument{word});
    }
    const auto &program = *static_cast<const std::string *>(launch.function);
    run_kernel(program, launch.kernel.symbol, launch.extents, arguments);
  }

  void finish(const GpuScope &) override {}

  std::byte *contents(const GpuScope &scope, const void *address, int64_t bytes) {
    auto [offset, buffer] = buffers.find(reinterpret_cast<uint64_t>(address));
    if (offset + bytes > buffer.size()) scope.refuse("a copy reaches outside its buffer");
    return &buffer[offset];
  }

  Buffers &buffers;
};

struct SkeletonGpu final : Gpu {
  using Gpu::Gpu;

  Resource try_allocate(const GpuScope &, int64_t bytes, bool is_pinned) const override {
    if (is_pinned) return host_memory().allocate(bytes, {});
    if (bytes >= 1 << offset_bits) return nullptr;
    return own({buffers.create(bytes), [this](void *address) { buffers.destroy(address); }});
  }

  bool may_hold(const void *data, std::source_location) const override {
    return !buffers.find(reinterpret_cast<uint64_t>(data)).buffer.empty();
  }

  std::unique_ptr<CommandQueue> create_command_queue(const GpuScope &) const override {
    return std::make_unique<Queue>(buffers);
  }

  // A program is run from its text, so the handle of each kernel is the whole text.
  LoadedImage load_image(const GpuScope &, const std::shared_ptr<const DeviceImage> &image,
                         const DriverCache *) const override {
    auto program = std::make_shared<std::string>(image->bytes);
    return {program, std::vector<void *>(image->kernels.size(), program.get())};
  }

  mutable Buffers buffers;
};

struct SkeletonPlatform final : GpuPlatform {
  explicit SkeletonPlatform(Target target) : GpuPlatform("skeleton", kDLExtDev), target(target) {}

  int device_count() const override { return 1; }
  std::unique_ptr<Gpu> create_device(int ordinal) const override {
    return std::make_unique<SkeletonGpu>(*this, ordinal, target);
  }

  Target target;
};

} // namespace

void register_driver(const Target &target) {
  register_platform(std::make_unique<SkeletonPlatform>(target));
}

} // namespace heddle::skeleton
