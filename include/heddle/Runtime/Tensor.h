#pragma once

#include "heddle/Runtime/TensorView.h"

struct DLManagedTensor;

namespace heddle {

/// A place in a device's memory, as the device's API knows it.
struct NativeBuffer {
  void *handle = nullptr; ///< A `cl_mem`. In an API that has no buffers, an address.
  int64_t offset = 0;     ///< In bytes.
};

/// An array that lives on a device: dense and row-major, unless another library made it. A copy is
/// another handle to the same memory, which is freed with the last handle or view.
///
/// A tensor knows the launches and copies that use it. Whatever reads it comes after those that
/// write it, and whatever writes it comes after them all. If one that wrote it failed, reading it
/// throws that error until the stream's `synchronize` has reported it.
///
/// Each function here but `copy_to` has finished its work when it returns.
class HEDDLE_API Tensor {
public:
  /// The elements are uninitialised.
  static Tensor empty(DType, const std::vector<int64_t> &shape, const Device &,
                      std::source_location = std::source_location::current());
  static Tensor zeros(DType, const std::vector<int64_t> &shape, const Device &,
                      std::source_location = std::source_location::current());
  /// As `empty`, but in the host's memory, locked so that the device can copy it while the caller
  /// goes on.
  static Tensor pinned(DType, const std::vector<int64_t> &shape, const Device &,
                       std::source_location = std::source_location::current());

  /// A copy of `values`, of rank 1.
  template <Scalar T>
  static Tensor from(const std::vector<T> &values, const Device &device,
                     std::source_location at = std::source_location::current()) {
    return from(values, {std::ssize(values)}, device, at);
  }

  /// A copy of `values`, which `shape` must count exactly.
  template <Scalar T>
  static Tensor from(const std::vector<T> &values, const std::vector<int64_t> &shape,
                     const Device &device,
                     std::source_location at = std::source_location::current()) {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<uint8_t> unpacked(values.begin(), values.end());
      return upload(unpacked.data(), std::ssize(values), boolean, shape, device, at);
    } else {
      return upload(values.data(), std::ssize(values), dtype_of<T>, shape, device, at);
    }
  }

  /// The application's own memory, from `origin` on, with no copy. A buffer is retained until the
  /// last handle is dropped, and an address is borrowed. With no strides the array is dense.
  static Tensor from_native(const NativeBuffer &origin, DType, std::vector<int64_t> shape,
                            const Device &, std::vector<int64_t> strides = {},
                            std::source_location = std::source_location::current());
  /// Where element (0, ..., 0) is. It waits for no pending work, and retains nothing.
  NativeBuffer native(std::source_location = std::source_location::current()) const;

  /// Takes another library's tensor over, with its strides and no copy. Its deleter is called with
  /// the last handle, on any thread. After an Error it is still the caller's.
  static Tensor from_dlpack(DLManagedTensor *,
                            std::source_location = std::source_location::current());
  /// Waits for all work that reads or writes the tensor. The result keeps the memory alive until
  /// its deleter is called.
  DLManagedTensor *to_dlpack(std::source_location = std::source_location::current()) const;

  /// The elements, in row-major order. `T` must be their type: nothing is converted.
  template <Scalar T>
  std::vector<T> to_vector(std::source_location at = std::source_location::current()) const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> values(size());
    download(values.data(), dtype_of<T>, at);
    if constexpr (std::is_same_v<T, bool>)
      return std::vector<bool>(values.begin(), values.end());
    else
      return values;
  }

  /// A copy in new memory, even on the same device.
  Tensor to(const Device &, std::source_location = std::source_location::current()) const;
  /// Adds a copy to the stream's work, and keeps both tensors alive for it. They have one type and
  /// shape. One is on the stream's device, and the other there or on the host.
  void copy_to(const Tensor &destination, const Stream &,
               std::source_location = std::source_location::current()) const;

  TensorView view() const { return *view_; }

  /// The address of element (0, ..., 0). Heddle aligns its own to 64 bytes. Access through it
  /// waits for no pending work.
  void *data() const { return const_cast<void *>(view_->data()); }
  DType dtype() const { return view_->dtype(); }
  std::vector<int64_t> shape() const { return view_->shape(); }
  /// The number of elements.
  int64_t size() const;

private:
  friend class Arg;
  explicit Tensor(std::shared_ptr<const TensorView> view) : view_(std::move(view)) {}
  static Tensor adopt(TensorView, detail::TensorStorage);
  static Tensor share(const NativeBuffer &, DType, std::vector<int64_t> shape, const Device &,
                      std::vector<int64_t> strides, DLManagedTensor *owner, std::source_location);
  static Tensor allocate(DType, const std::vector<int64_t> &shape, const Device &, bool is_pinned,
                         std::source_location);
  static Tensor upload(const void *values, int64_t count, DType, const std::vector<int64_t> &shape,
                       const Device &, std::source_location);
  void download(void *values, DType, std::source_location) const;

  std::shared_ptr<const TensorView> view_;
};

} // namespace heddle
