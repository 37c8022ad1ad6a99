// Modules and launches.
#include "StandIn/Driver.h"

#include <algorithm>
#include <cstring>

namespace stand_in {
namespace {

void check_shape(const Launch &launch, const Model &model) {
  const Kernel &kernel = *launch.kernel;
  auto check = [](const char *what, uint64_t count, uint64_t least, uint64_t most) {
    require(least <= count && count <= most, Status::InvalidValue, count, ' ', what,
            " is not from ", least, " to ", most);
  };
  for (int axis = 0; axis < 3; ++axis) {
    check("blocks along an axis", launch.grid[axis], 1, model.grid_limit[axis]);
    check("threads along an axis", launch.block[axis], 1, model.block_limit()[axis]);
    if (!model.is_nvidia())
      check("threads of the grid along an axis", uint64_t(launch.grid[axis]) * launch.block[axis],
            1, UINT32_MAX);
  }
  check("threads a block", volume(launch.block), kernel.least_threads,
        std::min<uint64_t>(kernel.max_threads, Model::block_threads));
  require(kernel.required_block.value_or(launch.block) == launch.block, Status::InvalidValue,
          "the block is not of the shape that the kernel requires");
  require(kernel.local_bytes <= model.local_bytes(), Status::LaunchOutOfResources,
          kernel.local_bytes, " bytes of local memory a thread");
}

/// Parameters come as a pointer to each, or else packed in a buffer that `extra` describes.
std::vector<uint64_t> read_parameters(const Kernel &kernel, Vendor vendor, void **pointers,
                                      void **extra) {
  constexpr uintptr_t buffer_key = 1, size_key = 2;
  uintptr_t end_key = vendor == Vendor::Nvidia ? 0 : 3;
  require(!pointers || !extra, Status::InvalidValue, "the parameters are given twice");
  const char *buffer = nullptr;
  size_t size = 0;
  for (; extra && reinterpret_cast<uintptr_t>(extra[0]) != end_key; extra += 2) {
    auto key = reinterpret_cast<uintptr_t>(extra[0]);
    require(key == buffer_key || key == size_key, Status::InvalidValue, "an unknown key in extra");
    if (key == buffer_key) buffer = static_cast<const char *>(extra[1]);
    if (key == size_key) size = *static_cast<const size_t *>(extra[1]);
  }

  std::vector<uint64_t> slots;
  size_t offset = 0;
  for (uint32_t bytes : kernel.parameter_bytes) {
    offset = (offset + bytes - 1) / bytes * bytes;
    require(pointers || (buffer && offset + bytes <= size), Status::InvalidValue,
            "too few parameters");
    const void *source = pointers ? *pointers++ : buffer + offset;
    std::memcpy(&slots.emplace_back(), source, bytes);
    offset += bytes;
  }
  require(size <= offset, Status::InvalidValue, "too many parameters");
  return slots;
}

} // namespace

Handle Driver::load_module(const void *image) {
  const Model &model = gpu().model;
  check_no_capture();
  Program program = load_program(image, model);
  for (const Kernel &kernel : program.kernels)
    require(kernel.static_shared_bytes <= model.shared_bytes_unasked(), Status::InvalidImage,
            kernel.static_shared_bytes, " bytes of static shared memory");
  return modules.add({context(), std::move(program)});
}

void Driver::unload_module(Handle handle) {
  require(modules[handle].context == context(), Status::InvalidHandle,
          "the module is another context's");
  for (const auto &[_, function] : modules[handle].functions) functions.remove(function);
  modules.remove(handle);
}

Handle Driver::find_function(Handle handle, const char *name) {
  const Model &model = gpu().model;
  Module &module = modules[handle];
  auto kernel = std::ranges::find(module.program.kernels, name, &Kernel::name);
  require(kernel != module.program.kernels.end(), Status::NotFound, "no kernel is named ", name);
  Handle &function = module.functions[&*kernel];
  if (!function)
    function = functions.add(
        {handle, &*kernel, model.shared_bytes_unasked() - kernel->static_shared_bytes});
  return function;
}

void Driver::allow_dynamic_shared(Handle handle, int bytes) {
  Function &function = functions[handle];
  require(bytes >= 0 && function.kernel->static_shared_bytes + bytes <= gpu().model.shared_bytes(),
          Status::InvalidValue, "the device has no room for ", bytes, " more shared bytes");
  function.dynamic_shared_limit = bytes;
}

void Driver::launch(Handle handle, Dim3 grid, Dim3 block, uint32_t dynamic_shared_bytes,
                    Handle stream, void **parameters, void **extra) {
  Gpu &device = gpu();
  const Function &function = functions[handle];
  require(modules[function.module].context == context(), Status::InvalidHandle,
          "the kernel is another context's");
  Launch launch{function.kernel, grid, block, dynamic_shared_bytes,
                read_parameters(*function.kernel, vendor_, parameters, extra)};
  check_shape(launch, device.model);
  require(dynamic_shared_bytes <= function.dynamic_shared_limit, Status::InvalidValue,
          dynamic_shared_bytes, " bytes of dynamic shared memory, where the kernel may have ",
          function.dynamic_shared_limit);
  enqueue(stream, [this, handle, launch, &device] {
    require(functions.live.contains(handle), Status::LaunchFailed,
            "a module was unloaded before its kernel ran");
    run_grid(launch, device.model, device.memory);
  });
}

} // namespace stand_in
