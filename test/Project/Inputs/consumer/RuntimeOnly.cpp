#include <heddle/Runtime/Tensor.h>

#include <algorithm>
#include <cstdio>

int main() {
  heddle::Device device = heddle::Device::cpu();
  auto values = heddle::Tensor::zeros(heddle::i32, {3}, device).to_vector<int32_t>();
  std::printf("%td zeros on %s\n", std::ranges::count(values, 0), device.name().c_str());
}
