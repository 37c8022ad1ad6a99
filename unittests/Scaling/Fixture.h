#pragma once

#include "Shapes/Shapes.h"
#include "Staged.h"
#include "heddle/heddle.h"

#include <gmock/gmock.h>

#include <random>

namespace heddle {

/// Large kernels take long to compile, so these tests run on the host's own chip alone.
class OnEachDevice : public testing::TestWithParam<std::string> {
public:
  static auto devices() {
    std::vector<std::string> names = gpu_names();
    names.emplace_back("cpu");
    return testing::ValuesIn(names);
  }
  static std::string suffix(const testing::TestParamInfo<std::string> &info) {
    std::string name = info.param;
    std::ranges::replace(name, ':', '_');
    return name;
  }

protected:
  bool on_gpu() const { return GetParam() != "cpu"; }

  Device device_ = Device::open(GetParam());
};

inline const bench::Shape &shape_named(std::string_view name) {
  auto found = std::ranges::find(bench::all_shapes(), name, &bench::Shape::name);
  if (found == bench::all_shapes().end()) throw std::logic_error("there is no such shape");
  return *found;
}

/// Seeded arguments for a shape's kernel.
struct ShapeData {
  explicit ShapeData(int size) : X(rows), bytes(256), fields(rows * size) {
    std::minstd_rand random(size);
    // Small values choose the arms of a CASE.
    for (uint32_t &x : X) x = random() % 2 ? random() % (3 * size) : random();
    for (uint8_t &byte : bytes) byte = random();
    for (uint8_t &byte : fields) byte = random();
  }

  std::vector<Arg> args() {
    return {X, bytes, TensorView::wrap(fields, {rows, std::ssize(fields) / rows})};
  }
  bool operator==(const ShapeData &) const = default;

  static constexpr int64_t rows = 64;
  std::vector<uint32_t> X;
  std::vector<uint8_t> bytes, fields;
};

inline ShapeData interpreted(const Function &function, int size) {
  ShapeData data(size);
  compile(function, Device::open("check")).call(data.args());
  return data;
}

} // namespace heddle
