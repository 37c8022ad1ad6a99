#include "Runtime/Drivers/CudaLike/Cuda.h"

#include "Runtime/Drivers/CudaLike/CudaLike.h"

namespace heddle::detail {

Cuda::Cuda() {
  Library library("the CUDA driver", {"libcuda.so.1"});
#define CALL(member, symbol) library.find(member, #symbol);
#define CONSTANT(member, name, value) member = value;
#include "Runtime/Drivers/CudaLike/Cuda.def"
  const char *since_12_8 = "cuEventElapsedTime_v2";
  library.find(elapsed_milliseconds, library.has(since_12_8) ? since_12_8 : "cuEventElapsedTime");
}

// The driver compiles PTX for any chip that is at least as new as the one that it names.
const Chip &Cuda::chip_of(int device) const {
  int major = 0, minor = 0;
  check(device_attribute(&major, major_version, device));
  check(device_attribute(&minor, minor_version, device));
  int version = 10 * major + minor;

  const Chip *newest = nullptr;
  for (const Chip &chip : nvidia_family.chips) {
    if (std::stoi(std::string(chip.name.substr(sizeof "sm"))) <= version) newest = &chip;
    if (!newest)
      unavailable("its chip is sm_", version, ", but the oldest that Heddle knows is ", chip.name);
  }
  if (!newest) internal_error("no CUDA chip has a name");
  return *newest;
}

Status Cuda::open_context(GpuHandle *context, int device) const {
  return retain_primary_context(context, device);
}

Status Cuda::enter(GpuHandle context, int, int *) const { return push_context(context); }

Status Cuda::leave(int, int) const {
  GpuHandle popped = nullptr;
  return pop_context(&popped);
}

Status Cuda::owns_stream(bool *result, GpuHandle stream, GpuHandle context, int) const {
  GpuHandle owner = nullptr;
  Status status = stream_context(stream, &owner);
  *result = owner == context;
  return status;
}

Status Cuda::load_module(GpuHandle *module, const std::string &image, std::string *log) const {
  char text[2048] = {};
  int options[] = {log_buffer, log_bytes};
  void *values[] = {text, reinterpret_cast<void *>(sizeof text - 1)};
  Status status = load_with_options(module, image.c_str(), std::size(options), options, values);
  *log = text;
  return status;
}

Status Cuda::allow_dynamic_shared(GpuHandle function, int bytes) const {
  return set_function_attribute(function, max_dynamic_shared, bytes);
}

std::pair<const char *, const char *> Cuda::error_texts(int code) const {
  const char *name = nullptr, *description = nullptr;
  if (error_name(code, &name).failed() || error_description(code, &description).failed()) return {};
  return {name, description};
}

std::unique_ptr<Platform> make_cuda_platform() {
  return std::make_unique<CudaLikePlatform>(
      "cuda", CudaLikePlatform::DlpackTypes{kDLCUDA, kDLCUDAHost, kDLCUDAManaged},
      []() -> std::unique_ptr<Vendor> { return std::make_unique<Cuda>(); });
}

} // namespace heddle::detail
