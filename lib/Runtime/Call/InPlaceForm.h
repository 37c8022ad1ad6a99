#pragma once

#include "Runtime/Abi/Signature.h"
#include "Runtime/Call/Executable.h"
#include "heddle/Runtime/Kernel.h"

#include <atomic>
#include <functional>
#include <stop_token>
#include <utility>

namespace heddle::detail {

/// The second kernel that runs a first one's in-place calls. Most kernels get no such call, so it
/// is compiled or loaded on first use. Any thread may use it.
class InPlaceForm {
public:
  /// Takes the first kernel's signature.
  using Maker = std::function<Kernel(const Signature &, std::stop_token)>;

  explicit InPlaceForm(Maker make) : make_(std::move(make)) {}
  InPlaceForm(InPlaceForm &&other) noexcept
      : make_(std::move(other.make_)), kernel_(other.kernel_.exchange(nullptr)) {}
  ~InPlaceForm() { delete kernel_.load(); }

  const Executable &executable(const Signature &, const std::stop_token &) const;

private:
  Maker make_;
  mutable std::atomic<const Kernel *> kernel_ = nullptr;
};

} // namespace heddle::detail
