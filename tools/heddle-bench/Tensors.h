// Tensors on the host, as the peers and the checks see them.
#pragma once

#include "Race.h"
#include "heddle/Runtime/Tensor.h"

#include <cstring>
#include <span>

namespace heddle::bench {

template <class T> T *data(const Tensor &tensor) { return static_cast<T *>(tensor.data()); }

inline std::span<std::byte> bytes_of(const Tensor &tensor) {
  return {data<std::byte>(tensor), size_t(tensor.size() * bits(tensor.dtype()) / 8)};
}

/// A race whose result is `output`.
inline Race race_for(std::string title, const Tensor &output, std::function<bool()> is_right) {
  auto spoil = [=] { std::memset(output.data(), 0xff, bytes_of(output).size()); };
  return {std::move(title), spoil, std::move(is_right)};
}

} // namespace heddle::bench
