#include "Runtime/NativeExecutable.h"

#include "Runtime/Access.h"
#include "Runtime/CallState.h"
#include "Runtime/Gpu/GpuExecutable.h"

namespace heddle::detail {
namespace {

class NativeExecutable final : public Executable {
public:
  NativeExecutable(NativeCode code, const Device &device)
      : code_(std::move(code)), device_(device), pool_(RuntimeAccess::driver(device).pool) {}

  void derive(const uint64_t *slots, int64_t *extents) const override {
    if (code_.derive) call_generated(code_.derive, slots, extents);
  }

  void run(const uint64_t *slots) const override {
    CallState call(host_calls, code_, &pool_);
    if (call_generated(code_.entry, &call, slots) != 0) [[unlikely]]
      call.report();
  }

private:
  NativeCode code_;
  Device device_; ///< Keeps the pool alive.
  const ThreadPool &pool_;
};

} // namespace

std::shared_ptr<Executable> make_native_executable(NativeCode code, const Device &device) {
  if (const Gpu *gpu = RuntimeAccess::driver(device).gpu)
    return std::make_shared<GpuExecutable>(std::move(code), *gpu);
  return std::make_shared<NativeExecutable>(std::move(code), device);
}

} // namespace heddle::detail
