#pragma once

#include "heddle/Runtime/Device.h"

#include <span>

namespace heddle {

namespace detail {
class AddressSpace;
struct TensorStorage;

template <class T> using SpanOf = decltype(std::span(std::declval<T &>()));

/// Numbers that lie side by side in the host's memory: a vector, an array or a span.
template <class T>
concept HostArray = Scalar<typename SpanOf<T>::value_type>;
} // namespace detail

/// An array with any strides, which count elements and may be 0 or negative. A view of a Tensor
/// keeps its memory alive, and shares its pending work. A view made by `wrap` borrows its memory.
class HEDDLE_API TensorView {
public:
  /// `data` is the address of element (0, ..., 0). With no strides the array is dense, row-major.
  /// On a GPU, an address that its driver does not know as that device's is an Error.
  static TensorView wrap(void *data, DType, std::vector<int64_t> shape, const Device &,
                         std::vector<int64_t> strides = {},
                         std::source_location = std::source_location::current());
  /// A view that serves only as an input.
  static TensorView wrap(const void *data, DType, std::vector<int64_t> shape, const Device &,
                         std::vector<int64_t> strides = {},
                         std::source_location = std::source_location::current());

  /// A host container as a dense array. `shape` must have as many elements as the container.
  template <detail::HostArray T>
  static TensorView wrap(T &values, std::vector<int64_t> shape,
                         std::source_location at = std::source_location::current()) {
    std::span flat(values);
    DType type = dtype_of<typename decltype(flat)::value_type>;
    TensorView view = wrap(flat.data(), type, std::move(shape), Device::cpu(), {}, at);
    view.require_count(std::ssize(flat), at);
    return view;
  }

  /// The same elements, with two dimensions swapped.
  TensorView transposed(int, int, std::source_location = std::source_location::current()) const;
  /// Keeps the indices `begin`, `begin + step`, ... of `dim`, stopping short of `end`. A negative
  /// step counts down: `sliced(0, n - 1, -1, -1)` reverses. An index out of range is an Error.
  TensorView sliced(int dim, int64_t begin, int64_t end, int64_t step = 1,
                    std::source_location = std::source_location::current()) const;

  const void *data() const { return data_; }
  DType dtype() const { return dtype_; }
  const std::vector<int64_t> &shape() const { return shape_; }
  const std::vector<int64_t> &strides() const { return strides_; }

private:
  friend class Arg;
  friend class Tensor;
  friend struct detail::RuntimeAccess;
  TensorView() = default;
  void require_count(int64_t, std::source_location) const;

  const void *data_ = nullptr;
  const detail::AddressSpace *space_ = nullptr;
  std::vector<int64_t> shape_, strides_;
  std::shared_ptr<const detail::TensorStorage> storage_; ///< Null if the memory is borrowed.
  DType dtype_{};
  bool writable_ = false;
};

} // namespace heddle
