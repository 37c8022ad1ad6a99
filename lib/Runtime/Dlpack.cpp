// Tensors to and from other libraries, with no copy.
#include "Runtime/Access.h"
#include "Runtime/Gpu/Gpu.h"
#include "Runtime/Shapes.h"
#include "Runtime/Streams.h"
#include "Support/Fail.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"
#include "heddle/Runtime/Tensor.h"

#include <algorithm>
#include <dlpack/dlpack.h>

namespace heddle {
namespace {

using detail::Gpu;
using detail::location_of;

/// kDLBool, which headers before DLPack 0.8 lack.
constexpr uint8_t boolean_code = 6;

DLDataType exported(DType type) {
  uint8_t code = type == boolean   ? boolean_code
                 : type == bf16    ? uint8_t(kDLBfloat)
                 : is_float(type)  ? uint8_t(kDLFloat)
                 : is_signed(type) ? uint8_t(kDLInt)
                                   : uint8_t(kDLUInt);
  return {code, uint8_t(8 * bytes(type)), 1};
}

DType imported(DLDataType given, std::source_location at) {
  for (DType type : all_dtypes)
    if (auto [code, bits, lanes] = exported(type);
        code == given.code && bits == given.bits && lanes == given.lanes)
      return type;
  fail(location_of(at), "no DType matches DLPack's type of code ", int(given.code), " with ",
       int(given.bits), " bits and ", int(given.lanes), " lanes");
}

DLDevice exported(const detail::AddressSpace &space) {
  if (&space == &detail::host_memory()) return {kDLCPU, 0};
  const auto &gpu = static_cast<const Gpu &>(space);
  return {gpu.chip().family == Family::Cuda ? kDLCUDA : kDLROCM, gpu.ordinal()};
}

Device imported(const DLDevice &given, std::source_location at) {
  switch (given.device_type) {
  case kDLCPU:
  case kDLCUDAHost:
  case kDLROCMHost: return Device::cpu();
  case kDLCUDA:
  case kDLCUDAManaged: return Device::open(Gpu::name_of(Family::Cuda, given.device_id), {}, at);
  case kDLROCM: return Device::open(Gpu::name_of(Family::Hip, given.device_id), {}, at);
  default:
    fail(location_of(at), "DLPack's device type ", int(given.device_type),
         " is not a CPU, a CUDA device or a ROCm device");
  }
}

} // namespace

Tensor Tensor::from_dlpack(DLManagedTensor *managed, std::source_location at) {
  if (!managed) fail(location_of(at), "the DLManagedTensor is null");
  const DLTensor &given = managed->dl_tensor;
  if (given.ndim < 0 || given.ndim > max_rank)
    fail(location_of(at), "the rank is ", given.ndim, ", but must be from 0 to ", max_rank);
  if (given.ndim > 0 && !given.shape) fail(location_of(at), "the DLTensor's shape is null");
  std::vector<int64_t> shape(given.shape, given.shape + given.ndim), strides;
  if (given.strides) strides.assign(given.strides, given.strides + given.ndim);
  if (!given.data && std::ranges::count(shape, 0) == 0)
    fail(location_of(at), "the DLTensor's data is null");

  void *data = given.data ? static_cast<char *>(given.data) + given.byte_offset : nullptr;
  TensorView view = TensorView::wrap(data, imported(given.dtype, at), std::move(shape),
                                     imported(given.device, at), std::move(strides), at);
  if (!detail::product(view.shape(), bytes(view.dtype())))
    fail(location_of(at), "the shape ", detail::braced(view.shape()), " has more than 2^63 bytes");
  return adopt(std::move(view), {managed, [](DLManagedTensor *owned) {
                                   if (owned->deleter) owned->deleter(owned);
                                 }});
}

DLManagedTensor *Tensor::to_dlpack(std::source_location at) const {
  view_->writes_->wait(at);
  DLTensor header{data(),
                  exported(*view_->space_),
                  int(view_->shape().size()),
                  exported(dtype()),
                  nullptr,
                  nullptr,
                  0};
  struct Export {
    Tensor tensor;
    std::vector<int64_t> shape, strides;
    DLManagedTensor managed;
  };
  auto *own = new Export{*this, view_->shape(), view_->strides(), {header, nullptr, nullptr}};
  own->managed.dl_tensor.shape = own->shape.data();
  own->managed.dl_tensor.strides = own->strides.data();
  own->managed.manager_ctx = own;
  own->managed.deleter = [](DLManagedTensor *self) {
    delete static_cast<Export *>(self->manager_ctx);
  };
  return &own->managed;
}

} // namespace heddle
