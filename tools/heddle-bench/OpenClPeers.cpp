// The build must not need OpenCL's headers, so its few calls and constants are spelled out here.
#include "OpenClPeers.h"

#include "PeerSources.h"

#include <dlfcn.h>
#include <memory>
#include <stdexcept>

namespace heddle::bench {
namespace {

using Object = std::shared_ptr<void>;

constexpr uint32_t platform_name = 0x0902, device_compute_units = 0x1002, device_model = 0x102B;
constexpr uint64_t device_type_cpu = 1 << 1, use_host_memory = 1 << 3;

/// Null if there is none. It stays loaded, since PoCL's threads outlive every object.
void *loader() {
  static void *const library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  return library;
}

/// The arguments must have the very types of the parameters.
template <class Result, class... Args> Result invoke(const char *name, Args... args) {
  void *function = dlsym(loader(), name);
  if (!function) throw std::runtime_error(std::string("OpenCL has no function ") + name);
  return reinterpret_cast<Result (*)(Args...)>(function)(args...);
}

void require_success(const char *name, int32_t status) {
  if (status != 0)
    throw std::runtime_error(std::string("OpenCL: ") + name + " gave " + std::to_string(status));
}

template <class... Args> void call(const char *name, Args... args) {
  require_success(name, invoke<int32_t>(name, args...));
}

template <class... Args> Object create(const char *name, const char *release, Args... args) {
  int32_t status = 0;
  void *object = invoke<void *>(name, args..., &status);
  require_success(name, status);
  return {object, [release](void *dropped) { invoke<int32_t>(release, dropped); }};
}

Object build_program(NativeDevice on, const std::string &source, const char *options) {
  const char *text = source.c_str();
  Object program =
      create("clCreateProgramWithSource", "clReleaseProgram", on.context, 1u, &text, nullptr);
  call("clBuildProgram", program.get(), 1u, &on.device, options, nullptr, nullptr);
  return program;
}

/// Null if PoCL is absent.
void *find_device() {
  uint32_t count = 0;
  if (!loader() || invoke<int32_t>("clGetPlatformIDs", 0u, nullptr, &count) != 0) return nullptr;
  std::vector<void *> platforms(count);
  call("clGetPlatformIDs", count, platforms.data(), nullptr);
  for (void *platform : platforms) {
    char name[256] = "";
    call("clGetPlatformInfo", platform, platform_name, sizeof name, name, nullptr);
    if (std::string_view(name) != "Portable Computing Language") continue;

    void *device = nullptr;
    uint32_t threads = 0;
    call("clGetDeviceIDs", platform, device_type_cpu, 1u, &device, nullptr);
    call("clGetDeviceInfo", device, device_compute_units, sizeof threads, &threads, nullptr);
    if (threads != 1) throw std::runtime_error("PoCL does not keep to one thread");
    return device;
  }
  return nullptr;
}

} // namespace

void enter_pocl(Race &race, const OpenClLaunch &launch) {
  void *device = find_device();
  if (!device) return race.enter_absent("PoCL");

  Object context =
      create("clCreateContext", "clReleaseContext", nullptr, 1u, &device, nullptr, nullptr);
  Object queue =
      create("clCreateCommandQueue", "clReleaseCommandQueue", context.get(), device, uint64_t(0));
  std::vector<Object> buffers;
  buffers.reserve(launch.buffers.size());
  for (std::span<std::byte> memory : launch.buffers)
    buffers.push_back(create("clCreateBuffer", "clReleaseMemObject", context.get(), use_host_memory,
                             memory.size(), memory.data()));

  for (auto [variant, options] : {std::pair("rolled", "-DUNROLL=1"), {"unrolled", "-DUNROLL="}}) {
    Object program = build_program({context.get(), device}, std::string(threads_cl), options);
    Object kernel = create("clCreateKernel", "clReleaseKernel", program.get(), launch.kernel);
    for (uint32_t i = 0; i < buffers.size(); ++i) {
      void *buffer = buffers[i].get();
      call("clSetKernelArg", kernel.get(), i, sizeof buffer, &buffer);
    }
    // A kernel does not keep its arguments alive.
    race.enter("PoCL", variant, [queue, kernel, launch, kept = buffers] {
      call("clEnqueueNDRangeKernel", queue.get(), kernel.get(), 1u, nullptr, &launch.items,
           &launch.items_per_group, 0u, nullptr, nullptr);
      call("clFinish", queue.get());
    });
  }
}

OpenClPeers::OpenClPeers(const Device &device, Stream stream)
    : device_(device.native()), stream_(std::move(stream)),
      program_(build_program(device_, std::string(threads_cl) + grids_cl.data(), "-DUNROLL=")) {}

std::string OpenClPeers::device_name() const {
  char name[1024] = "";
  call("clGetDeviceInfo", device_.device, device_model, sizeof name, name, nullptr);
  return name;
}

std::function<void()> OpenClPeers::bind(const PeerLaunch &launch) const {
  Object kernel = create("clCreateKernel", "clReleaseKernel", program_.get(), launch.kernel);
  for (uint32_t i = 0; i < launch.arguments.size(); ++i) {
    auto pass = [&]<class T>(const T &value) {
      call("clSetKernelArg", kernel.get(), i, sizeof(T), &value);
    };
    std::visit(
        [&]<class T>(const T &argument) {
          if constexpr (std::is_same_v<T, Tensor>)
            pass(argument.native().handle);
          else
            pass(argument);
        },
        launch.arguments[i]);
  }
  std::vector<size_t> items = launch.groups;
  for (size_t axis = 0; axis < items.size(); ++axis) items[axis] *= launch.items_per_group[axis];
  return [=, queue = stream_.native()] {
    call("clEnqueueNDRangeKernel", queue, kernel.get(), uint32_t(items.size()), nullptr,
         items.data(), launch.items_per_group.data(), 0u, nullptr, nullptr);
  };
}

} // namespace heddle::bench
