// Lets a test that passes host memory run on a GPU too.
#pragma once

#include "Staging.h"
#include "Target/Chip.h"
#include "heddle/Compiler/Compile.h"

namespace heddle {

/// A kernel whose calls copy their host arrays to its device and back.
class Staged : public Kernel {
public:
  Staged(const Function &function, const Device &device, const CompileOptions &options = {})
      : Kernel(compile(function, device, options)), device_(device) {}

  template <class... Args> void operator()(Args &&...args) const {
    call(std::vector<Arg>{Arg(std::forward<Args>(args))...});
  }
  void call(std::span<const Arg> args) const { fuzz::call_staged(*this, device_, args); }

private:
  Device device_;
};

inline std::vector<std::string> gpu_names() {
  std::vector<std::string> names;
  for (const Device &device : Device::available())
    if (Chip::of(device.target()).is_gpu()) names.push_back(device.name());
  return names;
}

} // namespace heddle
