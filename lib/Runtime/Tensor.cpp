#include "Runtime/Access.h"
#include "Runtime/Drivers/Driver.h"
#include "Runtime/History.h"
#include "Runtime/Shapes.h"
#include "Support/Fail.h"
#include "Support/Scalars.h"

namespace heddle {
namespace {

using detail::host_memory;
using detail::location_of;
using detail::range_of;
using detail::Transfer;
using detail::Use;

int64_t bytes_of(const Tensor &tensor) { return tensor.size() * bytes(tensor.dtype()); }

TensorView unplaced_view(DType type, const std::vector<int64_t> &shape, const Device &device,
                         std::source_location at) {
  return TensorView::wrap(static_cast<void *>(nullptr), type, shape, device, {}, at);
}

bool is_dense(const TensorView &view) {
  if (detail::product(view.shape()) == 0) return true;
  int64_t dense = 1;
  for (size_t d = view.shape().size(); d-- > 0; dense *= view.shape()[d])
    if (view.shape()[d] > 1 && view.strides()[d] != dense) return false;
  return true;
}

/// Copies the elements from dimension `d` on to `out`, in row-major order.
void gather(const TensorView &view, size_t d, const char *first, char *&out) {
  int size = bytes(view.dtype());
  if (d == view.shape().size()) return void(out = std::copy_n(first, size, out));
  for (int64_t i = 0; i < view.shape()[d]; ++i)
    gather(view, d + 1, first + i * view.strides()[d] * size, out);
}

void download_strided(const TensorView &view, const detail::AddressSpace &space, char *out,
                      std::source_location at) {
  const auto *first = static_cast<const char *>(view.data());
  if (&space == &host_memory()) return gather(view, 0, first, out);
  auto [begin, end] = range_of(view);
  std::vector<char> all(end - begin);
  auto before = ptrdiff_t(reinterpret_cast<uintptr_t>(first) - begin);
  space.copy({Transfer::Kind::ToHost, all.data(), first - before, std::ssize(all)}, at);
  gather(view, 0, all.data() + before, out);
}

/// The direction of a copy, as seen from `mover`. Nothing if `mover` cannot make that copy.
std::optional<Transfer::Kind> direction(const detail::AddressSpace &from,
                                        const detail::AddressSpace &to,
                                        const detail::AddressSpace &mover) {
  if (&from == &mover && &to == &mover) return Transfer::Kind::Within;
  if (&from == &host_memory() && &to == &mover) return Transfer::Kind::FromHost;
  if (&from == &mover && &to == &host_memory()) return Transfer::Kind::ToHost;
  return std::nullopt;
}

} // namespace

Tensor Tensor::adopt(TensorView view, detail::TensorStorage storage) {
  view.storage_ = std::make_shared<const detail::TensorStorage>(std::move(storage));
  return Tensor(std::make_shared<const TensorView>(std::move(view)));
}

Tensor Tensor::allocate(DType type, const std::vector<int64_t> &shape, const Device &device,
                        bool is_pinned, std::source_location at) {
  TensorView view = unplaced_view(type, shape, device, at);
  const detail::AddressSpace &space = *view.space_;
  std::optional<int64_t> size = detail::product(shape, bytes(type));
  std::shared_ptr<void> memory;
  if (size) memory = is_pinned ? space.allocate_pinned(*size, at) : space.allocate(*size, at);
  if (!memory)
    fail(location_of(at), "out of ", is_pinned ? "pinned host memory" : space.name(),
         ": a tensor of ", type, " with shape ", detail::braced(shape), " needs ",
         size ? concat(*size) : "more than 2^63", " bytes");
  if (is_pinned) view.space_ = &host_memory();
  view.data_ = memory.get();
  auto history = std::make_shared<detail::History>(range_of(view));
  return adopt(std::move(view), {std::move(memory), {std::move(history)}});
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
  view_->storage_->wait(Use::Read, at);
  if (!is_dense(*view_))
    return download_strided(*view_, *view_->space_, static_cast<char *>(values), at);
  view_->space_->copy({Transfer::Kind::ToHost, values, data(), bytes_of(*this)}, at);
}

Tensor Tensor::to(const Device &device, std::source_location at) const {
  if (!is_dense(*view_)) {
    Tensor dense = empty(dtype(), shape(), Device::cpu(), at);
    download(dense.data(), dtype(), at);
    return dense.to(device, at);
  }
  const detail::AddressSpace &from = *view_->space_;
  const detail::AddressSpace &to = detail::RuntimeAccess::driver(device).memory;
  const detail::AddressSpace &mover = &to == &host_memory() ? from : to;
  std::optional<Transfer::Kind> kind = direction(from, to, mover);
  if (!kind) return this->to(Device::cpu(), at).to(device, at); // from one GPU to another

  view_->storage_->wait(Use::Read, at);
  Tensor copy = empty(dtype(), shape(), device, at);
  mover.copy({*kind, copy.data(), data(), bytes_of(*this)}, at);
  return copy;
}

void Tensor::copy_to(const Tensor &other, const Stream &stream, std::source_location at) const {
  if (other.dtype() != dtype() || other.view_->shape() != view_->shape())
    fail(location_of(at), "cannot copy a tensor of ", dtype(), " with shape ",
         detail::braced(shape()), " to one of ", other.dtype(), " with shape ",
         detail::braced(other.shape()));
  if (!is_dense(*view_) || !is_dense(*other.view_))
    fail(location_of(at), "a stream copies only dense tensors; Tensor::to makes one");
  detail::StreamState &queue = detail::RuntimeAccess::state(stream);
  std::optional<Transfer::Kind> kind =
      direction(*view_->space_, *other.view_->space_, queue.memory);
  if (!kind)
    fail(location_of(at), "a stream of ", quote(queue.device_name), " cannot copy from ",
         view_->space_->name(), " to ", other.view_->space_->name());
  if (!other.view_->writable_) fail(location_of(at), "cannot copy to a read-only tensor");
  if (other.data() == data()) return;
  if (range_of(*view_).overlaps(range_of(*other.view_)))
    fail(location_of(at), "cannot copy a tensor to one that overlaps it");

  auto both = std::make_shared<const std::pair<Tensor, Tensor>>(*this, other);
  detail::Uses uses;
  uses.add(*view_, Use::Read);
  uses.add(*other.view_, Use::Overwrite);
  uses.schedule(queue, at, [&](const detail::Prerequisites &earlier) {
    return queue.copy({*kind, other.data(), data(), bytes_of(*this)}, both, earlier, at);
  });
}

int64_t Tensor::size() const { return *detail::product(view_->shape()); }

} // namespace heddle
