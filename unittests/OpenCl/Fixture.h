// What only an OpenCL device has. The conformance suite covers what all devices share.
#pragma once

#include "Errors.h"
#include "Runtime/Access.h"
#include "Runtime/Drivers/OpenCl/Device.h"
#include "heddle/heddle.h"

#include <gmock/gmock.h>

namespace heddle {

namespace cl = detail::cl;

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using Ints = std::vector<int32_t>;

/// Y = X + 1
inline Function increment() {
  IRBuilder b("increment");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}, Layout::Strided), Y = b.output("Y", i32, {n});
  b.for_range(0, n, Loop::Parallel, [&](Value i) { Y[i] = X[i] + 1; });
  return b.finish();
}

class OpenCl : public testing::Test {
protected:
  /// The same device, as if it had reported other traits.
  Device lesser(const std::function<void(cl::Traits &)> &change) const {
    cl::Traits traits = driver.traits;
    change(traits);
    static auto &kept = *new std::vector<std::shared_ptr<const detail::Driver>>;
    kept.push_back(std::make_shared<const cl::Device>(driver.platform, driver.ordinal, api,
                                                      device.native(), traits, ".lesser"));
    return detail::RuntimeAccess::make<Device>(kept.back());
  }

  Device device = Device::open("opencl:0");
  const cl::Device &driver =
      dynamic_cast<const cl::Device &>(detail::RuntimeAccess::driver(device));
  const cl::Api &api = driver.api;
};

} // namespace heddle
