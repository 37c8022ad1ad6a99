#pragma once

#include "heddle/Runtime/Arg.h"
#include "heddle/Runtime/Artifact.h"

#include <stop_token>

namespace heddle {

namespace detail {
struct Binding;
struct KernelState;
} // namespace detail

/// A kernel with arguments that were checked once. It keeps the kernel and its Tensors alive, also
/// those given as views, but not borrowed memory. It is cheap to copy.
class HEDDLE_API BoundKernel {
public:
  /// Runs the kernel and waits for it.
  void operator()() const;
  /// The same, but throws Cancelled soon after a request to stop. The outputs may then be partly
  /// written.
  void operator()(std::stop_token) const;
  /// Adds a run to the stream's work, and returns at once.
  void launch(const Stream &, std::source_location = std::source_location::current()) const;

private:
  friend class Kernel;
  BoundKernel() = default;

  std::shared_ptr<const detail::Binding> binding_;
};

/// A compiled function. It is cheap to copy, and may be called from many threads at once. Its code
/// is freed with its last copy.
///
/// A call takes the function's inputs, outputs and scalars in the order declared. One that does not
/// match them is an Error, and writes nothing. Calls and launches come after the pending work on
/// their Tensors, as Tensor describes.
class HEDDLE_API Kernel {
  /// No default argument can follow a pack, so the first argument captures the caller's line.
  template <bool owning> struct First {
    template <std::convertible_to<Arg> T>
    First(T &&value, std::source_location at = std::source_location::current())
        : arg(owning ? Arg(std::forward<T>(value)) : Arg::borrow(std::forward<T>(value))), at(at) {}
    Arg arg;
    std::source_location at;
  };

public:
  /// Needs no compiler. An artifact for another chip, or for instructions that this CPU lacks, is
  /// an Error.
  static Kernel load(const Artifact &, const Device &,
                     std::source_location = std::source_location::current());

  /// Checks the arguments, runs the kernel and waits for it.
  template <std::convertible_to<Arg>... Rest>
  void operator()(First<false> first, Rest &&...rest) const {
    const Arg args[] = {std::move(first.arg), Arg::borrow(std::forward<Rest>(rest))...};
    call(args, first.at);
  }
  void operator()(std::source_location at = std::source_location::current()) const { call({}, at); }

  /// Checks the arguments now, for any number of calls later.
  template <std::convertible_to<Arg>... Rest>
  BoundKernel bind(First<true> first, Rest &&...rest) const {
    const Arg args[] = {std::move(first.arg), std::forward<Rest>(rest)...};
    return bind_all(args, first.at);
  }
  BoundKernel bind(std::source_location at = std::source_location::current()) const {
    return bind_all({}, at);
  }

  /// Checks the arguments, adds a run to the stream's work, and returns at once. It keeps alive
  /// what `bind` does: borrowed memory must last until the stream has been synchronized.
  template <std::convertible_to<Arg>... Rest>
  void launch(const Stream &stream, First<true> first, Rest &&...rest) const {
    std::source_location at = first.at;
    const Arg args[] = {std::move(first.arg), std::forward<Rest>(rest)...};
    bind_all(args, at).launch(stream, at);
  }
  void launch(const Stream &stream,
              std::source_location at = std::source_location::current()) const {
    bind_all({}, at).launch(stream, at);
  }

  /// A call and `bind`, for a list of arguments that is built at run time.
  void call(std::span<const Arg>, std::source_location = std::source_location::current()) const;
  BoundKernel bind_all(std::span<const Arg>,
                       std::source_location = std::source_location::current()) const;
  /// A call that throws Cancelled soon after a request to stop. The outputs may then be partly
  /// written.
  void call(std::span<const Arg>, std::stop_token,
            std::source_location = std::source_location::current()) const;

  /// An Error on "check", which generates no code.
  Artifact artifact(std::source_location = std::source_location::current()) const;
  /// What the compiler has to say about the kernel's speed.
  std::vector<std::string> remarks() const;

private:
  friend struct detail::RuntimeAccess;
  explicit Kernel(std::shared_ptr<const detail::KernelState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::KernelState> state_;
};

} // namespace heddle
