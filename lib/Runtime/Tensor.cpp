#include "Runtime/Access.h"
#include "Runtime/Driver.h"
#include "Runtime/Shapes.h"
#include "Runtime/Streams.h"
#include "Support/Fail.h"
#include "Support/Scalars.h"

namespace heddle {
namespace {

using detail::location_of;

int64_t bytes_of(const Tensor &tensor) { return tensor.size() * bytes(tensor.dtype()); }

TensorView unplaced_view(DType type, const std::vector<int64_t> &shape, const Device &device,
                         std::source_location at) {
  return TensorView::wrap(static_cast<void *>(nullptr), type, shape, device, {}, at);
}

} // namespace

struct Tensor::Storage {
  explicit Storage(TensorView view) : view(std::move(view)) {}
  Storage(const Storage &) = delete;
  ~Storage() {
    if (view.data_) view.space_->free(const_cast<void *>(view.data_));
  }

  TensorView view;
};

Tensor Tensor::empty(DType type, const std::vector<int64_t> &shape, const Device &device,
                     std::source_location at) {
  auto storage = std::make_shared<Storage>(unplaced_view(type, shape, device, at));
  TensorView &view = storage->view;
  view.writes_ = std::make_shared<detail::PendingWrites>();
  std::optional<int64_t> size = detail::product(shape, bytes(type));
  if (size) view.data_ = view.space_->allocate(*size);
  if (!view.data_)
    fail(location_of(at), "out of ", view.space_->name(), ": a tensor of ", type, " with shape ",
         detail::braced(shape), " needs ", size ? concat(*size) : "more than 2^63", " bytes");
  return Tensor({storage, &view});
}

Tensor Tensor::zeros(DType type, const std::vector<int64_t> &shape, const Device &device,
                     std::source_location at) {
  Tensor tensor = empty(type, shape, device, at);
  tensor.view_->space_->clear(tensor.data(), bytes_of(tensor));
  return tensor;
}

Tensor Tensor::upload(const void *values, int64_t count, DType type,
                      const std::vector<int64_t> &shape, const Device &device,
                      std::source_location at) {
  unplaced_view(type, shape, device, at).require_count(count, at);
  Tensor tensor = empty(type, shape, device, at);
  tensor.view_->space_->upload(tensor.data(), values, bytes_of(tensor));
  return tensor;
}

void Tensor::download(void *values, DType type, std::source_location at) const {
  if (type != dtype()) fail(location_of(at), "the tensor holds ", dtype(), ", not ", type);
  view_->writes_->wait();
  view_->space_->download(values, data(), bytes_of(*this));
}

Tensor Tensor::to(const Device &device, std::source_location at) const {
  view_->writes_->wait();
  if (view_->space_ == &detail::host_memory())
    return upload(data(), size(), dtype(), shape(), device, at);
  Tensor staged = empty(dtype(), shape(), Device::cpu(), at);
  download(staged.data(), dtype(), at);
  bool has_arrived = &detail::RuntimeAccess::driver(device).memory == staged.view_->space_;
  return has_arrived ? staged : staged.to(device, at);
}

int64_t Tensor::size() const { return *detail::product(view_->shape()); }

} // namespace heddle
