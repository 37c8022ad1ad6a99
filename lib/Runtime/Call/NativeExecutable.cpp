#include "Runtime/Abi/NativeCode.h"

#include "Runtime/Access.h"
#include "Runtime/Call/CallState.h"
#include "Runtime/Drivers/CudaLike/GpuExecutable.h"
#include "Support/FloatModes.h"

namespace heddle::detail {
namespace {

class NativeExecutable final : public Executable {
public:
  NativeExecutable(NativeCode code, const Device &device)
      : code_(std::move(code)), device_(device), pool_(RuntimeAccess::driver(device).pool) {}

  void derive(const uint64_t *slots, int64_t *extents) const override {
    code_.derive_extents(slots, extents);
  }

  void run(const uint64_t *slots) const override {
    if (calls_application_ || !has_default_modes()) [[unlikely]]
      return run_guarded(slots);
    run_entry(slots);
  }

private:
  [[gnu::noinline]] void run_guarded(const uint64_t *slots) const {
    DefaultFloats floats;
    run_entry(slots);
  }

  [[gnu::always_inline]] void run_entry(const uint64_t *slots) const {
    CallState call(host_calls, code_, &pool_);
    if (call_generated(code_.entry, &call, slots) != 0) [[unlikely]]
      call.report();
  }

  NativeCode code_;
  Device device_; ///< Keeps the pool alive.
  const ThreadPool &pool_;
  bool calls_application_ = !code_.host_functions.empty();
};

} // namespace

void HostCode::derive_extents(const uint64_t *slots, int64_t *extents) const {
  std::optional<DefaultFloats> floats;
  if (!has_default_modes()) floats.emplace();
  if (derive) call_generated(derive, slots, extents);
}

std::shared_ptr<Executable> make_native_executable(NativeCode code, const Device &device) {
  if (const Gpu *gpu = RuntimeAccess::driver(device).gpu)
    return std::make_shared<GpuExecutable>(std::move(code), *gpu);
  return std::make_shared<NativeExecutable>(std::move(code), device);
}

} // namespace heddle::detail
