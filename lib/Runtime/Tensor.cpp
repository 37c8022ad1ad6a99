#include "Runtime/Access.h"
#include "Runtime/Driver.h"
#include "Runtime/Shapes.h"
#include "Runtime/Streams.h"
#include "Support/Fail.h"
#include "Support/Scalars.h"

namespace heddle {
namespace {

using detail::host_memory;
using detail::location_of;
using detail::Transfer;

int64_t bytes_of(const Tensor &tensor) { return tensor.size() * bytes(tensor.dtype()); }

TensorView unplaced_view(DType type, const std::vector<int64_t> &shape, const Device &device,
                         std::source_location at) {
  return TensorView::wrap(static_cast<void *>(nullptr), type, shape, device, {}, at);
}

/// What a copy is to `mover`. Nothing if it is not one that `mover` can make.
std::optional<Transfer::Kind> direction(const detail::AddressSpace &from,
                                        const detail::AddressSpace &to,
                                        const detail::AddressSpace &mover) {
  if (&from == &mover && &to == &mover) return Transfer::Kind::Within;
  if (&from == &host_memory() && &to == &mover) return Transfer::Kind::FromHost;
  if (&from == &mover && &to == &host_memory()) return Transfer::Kind::ToHost;
  return std::nullopt;
}

} // namespace

struct Tensor::Storage {
  TensorView view;
  std::shared_ptr<void> memory;
};

Tensor Tensor::allocate(DType type, const std::vector<int64_t> &shape, const Device &device,
                        bool is_pinned, std::source_location at) {
  auto storage = std::make_shared<Storage>(Storage{unplaced_view(type, shape, device, at)});
  TensorView &view = storage->view;
  const detail::AddressSpace &space = *view.space_;
  std::optional<int64_t> size = detail::product(shape, bytes(type));
  if (size)
    storage->memory = is_pinned ? space.allocate_pinned(*size, at) : space.allocate(*size, at);
  if (!storage->memory)
    fail(location_of(at), "out of ", is_pinned ? "pinned host memory" : space.name(),
         ": a tensor of ", type, " with shape ", detail::braced(shape), " needs ",
         size ? concat(*size) : "more than 2^63", " bytes");
  if (is_pinned) view.space_ = &host_memory();
  view.data_ = storage->memory.get();
  view.writes_ = std::make_shared<detail::PendingWrites>();
  return Tensor({storage, &view});
}

Tensor Tensor::empty(DType type, const std::vector<int64_t> &shape, const Device &device,
                     std::source_location at) {
  return allocate(type, shape, device, false, at);
}

Tensor Tensor::pinned(DType type, const std::vector<int64_t> &shape, const Device &device,
                      std::source_location at) {
  return allocate(type, shape, device, true, at);
}

Tensor Tensor::zeros(DType type, const std::vector<int64_t> &shape, const Device &device,
                     std::source_location at) {
  Tensor tensor = empty(type, shape, device, at);
  tensor.view_->space_->clear(tensor.data(), bytes_of(tensor), at);
  return tensor;
}

Tensor Tensor::upload(const void *values, int64_t count, DType type,
                      const std::vector<int64_t> &shape, const Device &device,
                      std::source_location at) {
  unplaced_view(type, shape, device, at).require_count(count, at);
  Tensor tensor = empty(type, shape, device, at);
  tensor.view_->space_->copy({Transfer::Kind::FromHost, tensor.data(), values, bytes_of(tensor)},
                             at);
  return tensor;
}

void Tensor::download(void *values, DType type, std::source_location at) const {
  if (type != dtype()) fail(location_of(at), "the tensor holds ", dtype(), ", not ", type);
  view_->writes_->wait(at);
  view_->space_->copy({Transfer::Kind::ToHost, values, data(), bytes_of(*this)}, at);
}

Tensor Tensor::to(const Device &device, std::source_location at) const {
  const detail::AddressSpace &from = *view_->space_;
  const detail::AddressSpace &to = detail::RuntimeAccess::driver(device).memory;
  const detail::AddressSpace &mover = &to == &host_memory() ? from : to;
  std::optional<Transfer::Kind> kind = direction(from, to, mover);
  if (!kind) return this->to(Device::cpu(), at).to(device, at); // from one GPU to another

  view_->writes_->wait(at);
  Tensor copy = empty(dtype(), shape(), device, at);
  mover.copy({*kind, copy.data(), data(), bytes_of(*this)}, at);
  return copy;
}

void Tensor::copy_to(const Tensor &other, const Stream &stream, std::source_location at) const {
  if (other.dtype() != dtype() || other.view_->shape() != view_->shape())
    fail(location_of(at), "cannot copy a tensor of ", dtype(), " with shape ",
         detail::braced(shape()), " to one of ", other.dtype(), " with shape ",
         detail::braced(other.shape()));
  detail::StreamState &queue = detail::RuntimeAccess::state(stream);
  std::optional<Transfer::Kind> kind =
      direction(*view_->space_, *other.view_->space_, queue.memory);
  if (!kind)
    fail(location_of(at), "a stream of ", quote(queue.device_name), " cannot copy from ",
         view_->space_->name(), " to ", other.view_->space_->name());
  if (other.view_ == view_) return;

  auto both = std::make_shared<const std::pair<Tensor, Tensor>>(*this, other);
  other.view_->writes_->add(queue.copy({*kind, other.data(), data(), bytes_of(*this)}, both, at));
}

int64_t Tensor::size() const { return *detail::product(view_->shape()); }

} // namespace heddle
