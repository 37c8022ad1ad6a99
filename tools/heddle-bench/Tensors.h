// Tensors on the host, as the peers and the checks see them.
#pragma once

#include "Race.h"
#include "heddle/Runtime/Tensor.h"

#include <algorithm>
#include <cstring>
#include <random>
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

/// Whole numbers from 0 to `end - 1`.
template <class T> Tensor random_numbers(const std::vector<int64_t> &shape, unsigned end) {
  Tensor tensor = Tensor::empty(dtype_of<T>, shape, Device::cpu());
  std::minstd_rand engine(end);
  std::generate_n(data<T>(tensor), tensor.size(), [&] { return T(engine() % end); });
  return tensor;
}

/// A race to leave in `output` what it holds now.
inline Race race_to_match(std::string title, const Tensor &output) {
  return race_for(std::move(title), output, [output, wanted = output.to(Device::cpu())] {
    return std::ranges::equal(bytes_of(output), bytes_of(wanted));
  });
}

} // namespace heddle::bench
