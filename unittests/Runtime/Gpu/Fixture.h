// The runtime on the stand-in drivers, which run work only when it is waited for.
#pragma once

#include "Errors.h"
#include "Runtime/Drivers/CudaLike/Vendor.h"
#include "StandIn/Control.h"
#include "heddle/heddle.h"

#include <gmock/gmock.h>

namespace heddle {

namespace control = stand_in::control;
using stand_in::Vendor;
using testing::AllOf;
using testing::HasSubstr;
using Ints = std::vector<int32_t>;

/// Call it before a driver starts. Devices 0 and 1 of each vendor are ordinary, and 2 has low
/// limits. cuda:3 is newer than Heddle, and cuda:4 and hip:3 cannot be used.
void install_devices();

/// out[i] = 2 * out[i] + k
Function step_function();
/// out[i] = in[n - 1 - i] + 1, by way of a Global temporary called "staged".
Function reverse_function();
/// Sets `count[0]` cells of `out` to 1. Host code reads the count from the device.
Function counted_function();
/// Sets out[0] to 7 in one launch. A second has `rows` blocks along y and `cells` shared i32s, and
/// sets out[1] to 31.
Function sized_function();

/// Fails on the device unless X[0] is above 0, and then takes 1 from it.
Function count_down_function();

/// A test fails if the driver refused a call, or if memory or a module is left.
class OnGpu : public testing::TestWithParam<Vendor> {
protected:
  void SetUp() override;
  void TearDown() override;

  /// The one for this vendor.
  std::string either(const char *cuda, const char *hip) const {
    return GetParam() == Vendor::Nvidia ? cuda : hip;
  }
  std::string name(int ordinal = 0) const {
    return either("cuda:", "hip:") + std::to_string(ordinal);
  }
  Device gpu(int ordinal = 0) const { return Device::open(name(ordinal)); }
  Tensor tensor(const Ints &values) const { return Tensor::from(values, gpu()); }

  control::Census census() const { return control::census(GetParam()); }
  int64_t calls(const char *cuda, const char *hip) const {
    return control::calls(either(cuda, hip));
  }
  /// Calls the driver as an application would, and gives the status.
  template <class... Args> int call_driver(const char *cuda, const char *hip, Args... args) const {
    detail::DriverCall<Args...> call;
    detail::Library("a driver", {"libcuda.so.1"}).find(call, either(cuda, hip).c_str());
    return call(args...).code;
  }
  /// Runs the work of all of device 0's streams, without Heddle learning of it.
  void let_device_run() const;
  /// Of all the calls that allocate, free or wait.
  int64_t blocking_calls() const;
  void set_capacity(uint64_t bytes) const { control::memory_capacity(GetParam(), 0) = bytes; }

  int64_t expected_mistakes = 0;

private:
  std::string dump_folder_;
};

inline Ints read(const Tensor &tensor) { return tensor.to_vector<int32_t>(); }

#define GPU_SUITE(Name)                                                                            \
  using Name = OnGpu; /* NOLINT(bugprone-macro-parentheses) */                                     \
  INSTANTIATE_TEST_SUITE_P(, Name, testing::Values(Vendor::Nvidia, Vendor::Amd),                   \
                           [](auto info) { return info.index ? "hip" : "cuda"; })

} // namespace heddle
