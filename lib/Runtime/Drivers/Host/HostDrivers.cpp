#include "Runtime/Access.h"
#include "Runtime/Drivers/CallState.h"
#include "Runtime/Drivers/Host/Host.h"
#include "Support/FloatModes.h"
#include "Target/Chip.h"

namespace heddle::detail {
namespace {

class CpuExecutable final : public Executable {
public:
  CpuExecutable(NativeCode code, std::shared_ptr<const ThreadPool> pool)
      : code_(std::move(code)), pool_(std::move(pool)) {}

  void derive(const uint64_t *slots, int64_t *extents) const override {
    code_.derive_extents(slots, extents);
  }

  void run(const uint64_t *slots) const override {
    if (calls_application_ || !has_default_modes()) [[unlikely]]
      return run_guarded(slots);
    run_entry(slots);
  }

  void run_until(const uint64_t *slots, const std::stop_token &stop) const override {
    throw_if_stopped(stop);
    std::optional<DefaultFloats> floats;
    if (calls_application_ || !has_default_modes()) floats.emplace();
    CallState call(host_calls, code_, pool_.get());
    std::stop_callback on_stop(stop, [&] { call.must_stop = true; });
    if (call_generated(code_.entry, &call, slots) != 0) call.report();
  }

private:
  [[gnu::noinline]] void run_guarded(const uint64_t *slots) const {
    DefaultFloats floats;
    run_entry(slots);
  }

  [[gnu::always_inline]] void run_entry(const uint64_t *slots) const {
    CallState call(host_calls, code_, pool_.get());
    if (call_generated(code_.entry, &call, slots) != 0) [[unlikely]]
      call.report();
  }

  NativeCode code_;
  std::shared_ptr<const ThreadPool> pool_;
  bool calls_application_ = !code_.host_functions.empty();
};

struct HostDriver : Driver {
  HostDriver(std::string name, Target target) : Driver(std::move(name), target, host_memory()) {}

  std::shared_ptr<StreamState> create_stream(std::source_location) const override {
    return create_host_stream(device_name);
  }
};

struct CpuDriver final : HostDriver, std::enable_shared_from_this<CpuDriver> {
  CpuDriver(Target target, const CpuOptions &options)
      : HostDriver(target.name(), target), pool(options.threads, options.parallel_for) {}

  int threads() const override { return pool.threads(); }

  std::shared_ptr<Executable> load(NativeCode code) const override {
    return std::make_shared<CpuExecutable>(
        std::move(code), std::shared_ptr<const ThreadPool>(shared_from_this(), &pool));
  }

  ThreadPool pool;
};

struct CheckDriver final : HostDriver {
  using HostDriver::HostDriver;

  bool is_interpreter() const override { return true; }
  std::shared_ptr<Executable> load(NativeCode) const override {
    internal_error(quote(device_name), " was given machine code");
  }
};

struct CpuPlatform final : Platform {
  CpuPlatform() : Platform("cpu") {}

  std::vector<std::string> known_names() const override {
    std::vector<std::string> names = {prefix};
    for (const Chip &chip : Chip::of(Target::host()).family->chips)
      names.push_back(chip.target().name());
    return names;
  }

  std::shared_ptr<const Driver> open(std::string_view name, const CpuOptions &options,
                                     std::source_location at) override {
    std::optional<Target> target = Chip::find(name);
    if (!target) return nullptr;
    const Chip &chip = Chip::of(*target), &host = Chip::of(Target::host());
    if (!chip.runs_on(host))
      fail(location_of(at), "this machine cannot run ", quote(name), ", which needs ",
           chip.level_name(), "; its own chip stops at ", host.level_name());
    return std::make_shared<CpuDriver>(*target, options);
  }

  std::optional<std::string> device_for(DLDevice device, const void *) override {
    return device.device_type == kDLCPU ? std::optional(prefix) : std::nullopt;
  }
};

struct CheckPlatform final : Platform {
  CheckPlatform() : Platform("check") {}

  std::shared_ptr<const Driver> open(std::string_view name, const CpuOptions &,
                                     std::source_location) override {
    return name == prefix ? std::make_shared<CheckDriver>(prefix, Target::host()) : nullptr;
  }
};

} // namespace

std::unique_ptr<Platform> make_cpu_platform() { return std::make_unique<CpuPlatform>(); }
std::unique_ptr<Platform> make_check_platform() { return std::make_unique<CheckPlatform>(); }

} // namespace heddle::detail
