// A view is refused here only if it describes no array on its device. Whether a kernel can take it
// is for the call to say, which knows the argument's name.
#include "Runtime/Access.h"
#include "Runtime/Drivers/Driver.h"
#include "Runtime/Shapes.h"
#include "Support/Fail.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"

namespace heddle {
namespace {

using detail::braced;
using detail::counted;
using detail::location_of;
using detail::product;

std::vector<int64_t> dense_strides(const std::vector<int64_t> &shape, std::source_location at) {
  if (!product(shape))
    fail(location_of(at), "the shape ", braced(shape), " has more than 2^63 elements");
  std::vector<int64_t> strides(shape.size());
  for (size_t dim = 0; dim < shape.size(); ++dim)
    strides[dim] = product(std::span(shape).subspan(dim + 1)).value_or(0); // if an outer one is 0
  return strides;
}

void require_dimension(const TensorView &view, int dim, std::source_location at) {
  if (dim < 0 || dim >= std::ssize(view.shape()))
    fail(location_of(at), "a view of shape ", braced(view.shape()), " has no dimension ", dim);
}

} // namespace

TensorView TensorView::wrap(const void *data, DType type, std::vector<int64_t> shape,
                            const Device &device, std::vector<int64_t> strides,
                            std::source_location at) {
  if (bits(type) == 0) fail(location_of(at), int(type), " is not a DType");
  if (std::ssize(shape) > max_rank)
    fail(location_of(at), "the rank is ", shape.size(), ", but the limit is ", max_rank);
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; }))
    fail(location_of(at), "the shape ", braced(shape), " has a negative extent");
  if (!strides.empty() && strides.size() != shape.size())
    fail(location_of(at), "the shape ", braced(shape), " needs ",
         counted(std::ssize(shape), "stride"), ", but has ", strides.size());

  TensorView view;
  view.data_ = data;
  view.space_ = &detail::RuntimeAccess::driver(device).memory;
  view.strides_ = strides.empty() ? dense_strides(shape, at) : std::move(strides);
  view.shape_ = std::move(shape);
  view.dtype_ = type;
  if (!data || product(view.shape_) == 0) return view;
  if (!view.space_->may_hold(data, at))
    fail(location_of(at), "the address is not in ", view.space_->name(),
         "; copy the array there with Tensor::from or Tensor::to");
  if (std::optional<detail::AddressRange> buffer = view.space_->buffer_around(data)) {
    auto address = reinterpret_cast<uint64_t>(data);
    auto range = detail::range_of(address, bytes(type), view.shape_, view.strides_.data());
    if (range && !buffer->contains(*range))
      fail(location_of(at), "an array of ", type, " with shape ", braced(view.shape_),
           " and strides ", braced(view.strides_), " at offset ", address - buffer->begin,
           " leaves its buffer of ", buffer->end - buffer->begin, " bytes");
  }
  return view;
}

TensorView TensorView::wrap(void *data, DType type, std::vector<int64_t> shape,
                            const Device &device, std::vector<int64_t> strides,
                            std::source_location at) {
  TensorView view =
      wrap(static_cast<const void *>(data), type, std::move(shape), device, std::move(strides), at);
  view.writable_ = true;
  return view;
}

void TensorView::require_count(int64_t count, std::source_location at) const {
  if (int64_t needed = *product(shape_); needed != count)
    fail(location_of(at), "the shape ", braced(shape_), " has ", counted(needed, "element"),
         ", but the container has ", count);
}

TensorView TensorView::transposed(int first, int second, std::source_location at) const {
  require_dimension(*this, first, at);
  require_dimension(*this, second, at);
  TensorView view = *this;
  std::swap(view.shape_[first], view.shape_[second]);
  std::swap(view.strides_[first], view.strides_[second]);
  return view;
}

TensorView TensorView::sliced(int dim, int64_t begin, int64_t end, int64_t step,
                              std::source_location at) const {
  require_dimension(*this, dim, at);
  if (step == 0) fail(location_of(at), "a slice's step is 0");
  int64_t extent = shape_[dim];
  int64_t low = step > 0 ? 0 : -1, high = extent + low;
  if (begin < low || begin > high || end < low || end > high)
    fail(location_of(at), "a slice from ", begin, " to ", end, " leaves dimension ", dim,
         ", whose extent is ", extent, "; with step ", step, " both must be from ", low, " to ",
         high);

  TensorView view = *this;
  bool is_empty = step > 0 ? begin >= end : begin <= end;
  view.shape_[dim] = is_empty ? 0 : (end - begin + (step > 0 ? -1 : 1)) / step + 1;
  // An empty view may have any strides, and null data must stay null for the call to refuse it.
  if (product(view.shape_) == 0 || !data_) return view;

  int64_t offset = 0;
  if (__builtin_mul_overflow(begin, strides_[dim], &offset) ||
      __builtin_mul_overflow(offset, bytes(dtype_), &offset) ||
      (view.shape_[dim] > 1 && __builtin_mul_overflow(step, strides_[dim], &view.strides_[dim])))
    fail(location_of(at), "a slice of a view with strides ", braced(strides_),
         " lies outside the address space");
  view.data_ = reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(data_) + offset);
  return view;
}

} // namespace heddle
