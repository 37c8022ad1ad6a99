// A kernel with no code, which records what the runtime hands it.
#pragma once

#include "Errors.h"
#include "Runtime/Call/Kernels.h"
#include "Support/Limits.h"

#include <algorithm>
#include <atomic>

namespace heddle {

using Parameter = detail::Signature::Parameter;
using Dimension = detail::Signature::Dimension;
using Slots = std::vector<uint64_t>;

// Every probe with a size has `n`, then `m`, which is at most 100.
inline const Dimension n{Dimension::Kind::Size, 0, "n"}, m{Dimension::Kind::Size, 1, "m"};
inline const Dimension twice_n{Dimension::Kind::Derived, 0, "2 * n"};
inline Dimension fixed(int64_t extent) {
  return {Dimension::Kind::Constant, extent, std::to_string(extent)};
}

inline Parameter scalar(std::string name, DType type) {
  return {Parameter::Kind::Scalar, std::move(name), type};
}
inline Parameter input(std::string name, std::vector<Dimension> shape,
                       Layout layout = Layout::Dense, DType type = f32) {
  return {Parameter::Kind::Input, std::move(name), type, layout, std::move(shape)};
}
inline Parameter output(std::string name, std::vector<Dimension> shape,
                        Layout layout = Layout::Dense) {
  return {Parameter::Kind::Output, std::move(name), f32, layout, std::move(shape)};
}

inline uint64_t address(const void *data) { return reinterpret_cast<uintptr_t>(data); }

inline TensorView view_of(float *data, std::vector<int64_t> shape,
                          std::vector<int64_t> strides = {}) {
  return TensorView::wrap(data, f32, std::move(shape), Device::cpu(), std::move(strides));
}

struct Recorder : detail::Executable {
  void derive(const uint64_t *slots, int64_t *extents) const override { *extents = 2 * *slots; }
  void run(const uint64_t *slots) const override {
    if (runs++ == 0) std::copy_n(slots, first_slots.size(), first_slots.begin());
  }

  mutable std::atomic<int> runs = 0;
  mutable Slots first_slots;
};

inline Kernel make_probe(std::vector<Parameter> parameters, std::shared_ptr<Recorder> recorder) {
  detail::Signature signature{"probe"};
  size_t sizes = 0, slots = 0;
  for (const Parameter &parameter : parameters) {
    slots += 1 + parameter.shape.size();
    for (const Dimension &dimension : parameter.shape) {
      if (dimension.kind == Dimension::Kind::Size)
        sizes = std::max<size_t>(sizes, dimension.value + 1);
      signature.derived_count |= dimension.kind == Dimension::Kind::Derived;
    }
  }
  signature.sizes = {{"n", max_size}, {"m", 100}};
  signature.sizes.resize(sizes);
  signature.parameters = std::move(parameters);
  recorder->first_slots.resize(sizes + slots);
  return detail::make_kernel(signature, std::move(recorder), Device::cpu(), nullptr);
}

struct Probe {
  Probe(std::initializer_list<Parameter> parameters) : kernel(make_probe(parameters, recorder)) {}

  /// What the code gets from a call.
  template <class... Args> Slots slots(Args &&...args) const {
    recorder->runs = 0;
    kernel(std::forward<Args>(args)...);
    return recorder->runs == 1 ? recorder->first_slots : Slots{0xdead};
  }

  /// Why a call is refused, provided that `bind` says the same and that no code ran.
  template <class... Args> std::string refusal(Args &&...args) const {
    auto cause = [](std::string text) { return text.erase(0, text.find("error: ")); };
    recorder->runs = 0;
    std::string called = cause(error_of([&] { kernel(std::forward<Args>(args)...); }));
    if (recorder->runs != 0) return "the code ran";
    std::string bound = cause(error_of([&] { kernel.bind(std::forward<Args>(args)...); }));
    return called == bound ? called : "a call and bind disagree";
  }

  std::shared_ptr<Recorder> recorder = std::make_shared<Recorder>();
  Kernel kernel;
};

} // namespace heddle
