#include "Runtime/Drivers/OpenCl/Program.h"

#include "Runtime/Drivers/OpenCl/Arguments.h"

#include <algorithm>
#include <deque>

namespace heddle::detail::cl {
namespace {

class ProgramBuilder {
public:
  ProgramBuilder(const GpuScope &scope, const Device &device)
      : scope_(scope), device_(device), api_(device.api), checked_(scope) {
    if (device.traits.divides_exactly)
      options_ += concat(" -cl-fp32-correctly-rounded-divide-sqrt -D ", exact_division_macro);
    if (device.traits.has_slow_fma) options_ += concat(" -D ", clang_fma_macro);
    if (device.traits.moves_accesses) options_ += concat(" -D ", moved_accesses_macro);
  }

  Resource build(const std::string &source, const DriverCache *cache) const {
    if (!cache) return from_source(source);
    std::string key = concat(device_.traits.identity, options_, '\n', source);
    if (std::optional<std::string> binary = cache->find(key))
      if (Resource program = from_binary(*binary)) return program;
    Resource program = from_source(source);
    if (std::string binary = binary_of(program.get()); !binary.empty()) cache->keep(key, binary);
    return program;
  }

private:
  Resource own(Handle program) const {
    return device_.own({program, releasing(api_.release_program)});
  }

  int try_build(const Resource &program) const {
    return api_.build_program(program.get(), 1, &device_.id, options_.c_str(), nullptr, nullptr);
  }

  Resource from_source(const std::string &source) const {
    const char *text = source.c_str();
    Resource program =
        own(checked_.create(api_.program_from_source, device_.context(), 1U, &text, nullptr));
    if (int status = try_build(program))
      scope_.refuse(
          concat(describe(api_.build_program.name, status), ": ",
                 checked_.text(api_.build_info, program.get(), device_.id, program_build_log)));
    return program;
  }

  /// Null if the driver refuses it.
  Resource from_binary(const std::string &binary) const {
    size_t size = binary.size();
    const auto *bytes = reinterpret_cast<const unsigned char *>(binary.data());
    Handle handle = api_.program_from_binary(device_.context(), 1, &device_.id, &size, &bytes,
                                             nullptr, nullptr);
    if (!handle) return nullptr;
    Resource program = own(handle);
    return try_build(program) == 0 ? program : nullptr;
  }

  /// A program has a binary for each device of its context, which may be empty.
  std::string binary_of(Handle program) const {
    auto devices = checked_.list<Handle>(api_.program_info, program, program_devices);
    auto sizes = checked_.list<size_t>(api_.program_info, program, program_binary_sizes);
    std::vector<std::string> binaries(sizes.size());
    std::vector<char *> places(sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i) {
      binaries[i].resize(sizes[i]);
      places[i] = binaries[i].data();
    }
    checked_(api_.program_info, program, program_binaries, places.size() * sizeof(char *),
             static_cast<void *>(places.data()), nullptr);
    size_t own = std::ranges::find(devices, device_.id) - devices.begin();
    return own < binaries.size() ? std::move(binaries[own]) : "";
  }

  const GpuScope &scope_;
  const Device &device_;
  const Api &api_;
  Checked checked_;
  std::string options_ = "-cl-std=CL1.2 -w";
};

void load_kernel(const GpuScope &scope, const Device &device, const Resource &program,
                 const DeviceImage::Kernel &kernel, LoadedKernel &loaded) {
  const Api &api = device.api;
  Checked checked(scope);
  Handle handle = checked.create(api.create_kernel, program.get(), kernel.symbol.c_str());
  loaded.handle = device.own({handle, releasing(api.release_kernel), program});

  size_t words = kernel.parameters.size();
  size_t addresses = std::ranges::count(kernel.parameters, ParameterKind::Address);
  loaded.packs_words = packs_words(words, addresses);
  size_t known = addresses + (loaded.packs_words ? 1 : words) + kernel.has_dynamic_shared;
  loaded.polls = checked.value<unsigned>(api.kernel_info, handle, kernel_num_args) > known;

  auto ask = [&]<class T>(T, int64_t name) {
    return checked.value<T>(api.kernel_device_info, handle, device.id, name);
  };
  loaded.static_shared_bytes = ask(int64_t(), kernel_local_mem_size);
  loaded.max_threads = ask(int64_t(), kernel_work_group_size);
  auto [x, y, z] = ask(std::array<int64_t, 3>(), kernel_compile_work_group_size);
  loaded.check_block(scope, device, kernel.location, x * y * z, 0);
}

} // namespace

void LoadedKernel::check_block(const GpuScope &scope, const Device &device, const Location &at,
                               int64_t threads, int64_t dynamic_shared_bytes) const {
  if (threads > max_threads)
    scope.refuse(at, concat("a block of this launch has ", threads,
                            " threads, but the device has room for ", max_threads));
  int64_t bytes = static_shared_bytes + dynamic_shared_bytes;
  if (int64_t limit = device.chip.limits.shared_bytes; bytes > limit)
    scope.refuse(at,
                 concat("the shared memory of a block takes ", bytes,
                        " bytes, with any that warps and votes need, which is over the limit of ",
                        limit));
}

LoadedImage load_program(const GpuScope &scope, const Device &device, const DeviceImage &image,
                         const DriverCache *cache) {
  Resource program = ProgramBuilder(scope, device).build(image.bytes, cache);
  auto kernels = std::make_shared<std::deque<LoadedKernel>>();
  LoadedImage loaded{kernels};
  for (const DeviceImage::Kernel &kernel : image.kernels) {
    load_kernel(scope, device, program, kernel, kernels->emplace_back());
    loaded.functions.push_back(&kernels->back());
  }
  return loaded;
}

} // namespace heddle::detail::cl
