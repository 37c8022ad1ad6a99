#include "Staging.h"

#include "Runtime/Access.h"
#include "Runtime/Drivers/Driver.h"
#include "Support/Scalars.h"
#include "Target/Chip.h"
#include "heddle/Support/Error.h"

#include <algorithm>
#include <stdexcept>

namespace heddle::fuzz {
namespace {

/// The copy ends where the array does, so that a stand-in driver notices an access past it.
class Copy {
public:
  Copy(const detail::Argument &array, const Device &device)
      : shape_(array.view ? array.view->shape() : std::vector{array.length}),
        strides_(array.view ? array.view->strides() : std::vector<int64_t>{1}), array_(array) {
    int64_t width = bytes(array.dtype), low = 0, high = width;
    for (size_t d = 0; d < shape_.size(); ++d)
      (strides_[d] < 0 ? low : high) += (shape_[d] - 1) * strides_[d] * width;
    if (std::ranges::count(shape_, 0) > 0) low = high = 0;
    host_ = {reinterpret_cast<uint8_t *>(array.bits + low), size_t(high - low)};

    std::vector<uint8_t> padded((array.bits + low) % widest_access);
    origin_ = std::ssize(padded) - low;
    padded.insert(padded.end(), host_.begin(), host_.end());
    tensor_ = Tensor::from(padded, device);
  }

  TensorView view(const Device &device) const {
    auto wrap = [&](auto *data) {
      return TensorView::wrap(data, array_.dtype, shape_, device, strides_);
    };
    void *data = static_cast<uint8_t *>(tensor_->data()) + origin_;
    return array_.writable ? wrap(data) : wrap(static_cast<const void *>(data));
  }

  /// An array that did not change may lie in pages that cannot be written.
  void copy_back() const {
    std::vector<uint8_t> padded = tensor_->to_vector<uint8_t>();
    std::span<uint8_t> now = std::span(padded).last(host_.size());
    if (std::any_of(padded.data(), now.data(), [](uint8_t byte) { return byte != 0; }))
      throw std::logic_error("the kernel has written before the start of an array");
    if (!std::ranges::equal(now, host_)) std::ranges::copy(now, host_.begin());
  }

private:
  static constexpr uint64_t widest_access = 32;

  std::vector<int64_t> shape_, strides_;
  detail::Argument array_;
  std::span<uint8_t> host_;
  std::optional<Tensor> tensor_;
  int64_t origin_;
};

bool is_on_host(const detail::Argument &argument) {
  return argument.kind == detail::Argument::Kind::Container ||
         argument.space == &detail::RuntimeAccess::driver(Device::cpu()).memory;
}

bool is_same_array(const detail::Argument &a, const detail::Argument &b) {
  if (a.kind != b.kind || a.bits != b.bits || a.dtype != b.dtype || a.writable != b.writable)
    return false;
  if (!a.view) return a.length == b.length;
  return a.view->shape() == b.view->shape() && a.view->strides() == b.view->strides();
}

} // namespace

void call_staged(const Kernel &kernel, const Device &device, std::span<const Arg> args,
                 const std::stop_token &stop) {
  auto call = [&](std::span<const Arg> all) {
    stop.stop_possible() ? kernel.call(all, stop) : kernel.call(all);
  };
  if (!Chip::of(device.target()).is_gpu()) return call(args);
  std::vector<Copy> copies;
  std::vector<Arg> staged;
  for (const Arg &arg : args) {
    const detail::Argument &argument = detail::RuntimeAccess::argument(arg);
    auto is_same = [&](const Arg &other) {
      return is_same_array(argument, detail::RuntimeAccess::argument(other));
    };
    if (!is_on_host(argument))
      staged.push_back(arg);
    else if (const Arg *first = &*std::ranges::find_if(args, is_same); first != &arg)
      staged.push_back(staged[first - args.data()]);
    else
      staged.emplace_back(copies.emplace_back(argument, device).view(device));
  }
  std::exception_ptr failure;
  try {
    call(staged);
  } catch (const Error &) {
    failure = std::current_exception();
  }
  try {
    for (const Copy &copy : copies) copy.copy_back();
  } catch (const Error &) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
}

} // namespace heddle::fuzz
