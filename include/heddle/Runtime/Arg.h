#pragma once

#include "heddle/Runtime/Tensor.h"

#include <bit>

namespace heddle {

namespace detail {

/// An argument as the checks see it. It owns nothing.
struct Argument {
  enum class Kind : uint8_t { Number, Container, View };
  Kind kind;
  DType dtype;
  bool writable = false;
  uint64_t bits;                    ///< A number's encoding, or the first element's address.
  int64_t length = 0;               ///< Of a container.
  const TensorView *view = nullptr; ///< Of a view.
  const AddressSpace *space = nullptr;
};

} // namespace detail

/// One argument of a call. Name this type only to build a list of arguments at run time.
class Arg {
public:
  /// Keeps the tensor alive.
  Arg(const Tensor &tensor) : argument_(describe(tensor)), owner_(tensor.view_) {}
  /// Keeps the view, and with it the Tensor that it came from, if any.
  Arg(const TensorView &view) { keep(view); }
  /// Converts to the parameter's type at the call, as a number in a kernel does.
  template <Scalar T> Arg(T number) : argument_(describe(number)) {}

  /// Borrows a container or a span. A temporary container is kept, and serves only as an input.
  template <detail::HostArray T> Arg(T &&values) {
    if constexpr (std::ranges::borrowed_range<T>)
      argument_ = describe(values);
    else
      keep(std::forward<T>(values));
  }

private:
  friend class Kernel;
  friend struct detail::RuntimeAccess;
  using Argument = detail::Argument;

  explicit Arg(const Argument &argument) : argument_(argument) {}

  /// For a call that ends before `value` does: it neither allocates nor counts references.
  template <class T> static Arg borrow(T &&value) {
    if constexpr (detail::HostArray<T> && !std::ranges::borrowed_range<T>)
      return Arg(describe(static_cast<const std::remove_reference_t<T> &>(value)));
    else if constexpr (requires { describe(value); })
      return Arg(describe(value));
    else
      return std::forward<T>(value);
  }

  template <class T> void keep(T &&value) {
    auto kept = std::make_shared<const std::remove_cvref_t<T>>(std::forward<T>(value));
    argument_ = describe(*kept);
    owner_ = std::move(kept);
  }

  template <std::same_as<Arg> T> static Argument describe(const T &arg) { return arg.argument_; }

  template <std::derived_from<Tensor> T> static Argument describe(const T &tensor) {
    return describe(*tensor.view_);
  }

  template <std::derived_from<TensorView> T> static Argument describe(const T &view) {
    auto address = reinterpret_cast<uintptr_t>(view.data_);
    return {Argument::Kind::View, view.dtype_, view.writable_, address, 0, &view, view.space_};
  }

  template <detail::HostArray T> static Argument describe(T &values) {
    using Span = detail::SpanOf<T>;
    Span flat(values);
    return {Argument::Kind::Container, dtype_of<typename Span::value_type>,
            !std::is_const_v<typename Span::element_type>, reinterpret_cast<uintptr_t>(flat.data()),
            std::ssize(flat)};
  }

  template <Scalar T> static Argument describe(T number) {
    constexpr auto kind = Argument::Kind::Number;
    if constexpr (std::is_integral_v<T>)
      return {kind, dtype_of<T>, false, uint64_t(+number)};
    else if constexpr (!Number<T>)
      return {kind, dtype_of<T>, false, number.bits};
    else if constexpr (std::is_same_v<T, float>)
      return {kind, f32, false, std::bit_cast<uint32_t>(number)};
    else
      return {kind, f64, false, detail::nearest_double(number)};
  }

  Argument argument_;
  std::shared_ptr<const void> owner_;
};

} // namespace heddle
