#include "Runtime/Access.h"
#include "Runtime/Call/CallChecker.h"
#include "Runtime/Call/Kernels.h"
#include "Runtime/Call/Scratch.h"
#include "Runtime/History.h"
#include "Support/Fail.h"

namespace heddle {

struct detail::KernelState {
  CallChecker checker;
  std::shared_ptr<Executable> executable;
  Device device;
  std::shared_ptr<const ArtifactData> artifact;
  InPlaceForm in_place;

  /// Checks a call, and gives the code that it is to run.
  const Executable &prepare(std::span<const Arg> args, uint64_t *slots, std::source_location at,
                            const std::stop_token &stop = {}) const {
    if (checker.check(args, *executable, slots, at)) [[unlikely]]
      return in_place.executable(checker.signature(), stop);
    return *executable;
  }
};

struct detail::Binding {
  std::shared_ptr<const KernelState> kernel;
  std::vector<Arg> args;
  std::vector<uint64_t> slots;
  const Executable &executable;
  Uses uses;
};

namespace {

/// A call with more slots allocates. One of them is for the in-place pairs.
constexpr size_t usual_slots = 1024 + 1;

/// Calls `visit` with each view among arguments that have passed their checks, and its use.
template <class Visit>
void for_each_view(const detail::KernelState &kernel, std::span<const Arg> args, Visit visit) {
  using namespace detail;
  const auto &parameters = kernel.checker.signature().parameters;
  for (size_t i = 0; i < args.size(); ++i)
    if (const TensorView *view = RuntimeAccess::argument(args[i]).view)
      visit(*view,
            parameters[i].kind == Signature::Parameter::Kind::Output ? Use::Update : Use::Read);
}

// These two are out of line, so that a call with nothing pending saves no registers for them.

[[gnu::noinline]] void wait_for_arguments(const detail::KernelState &kernel,
                                          std::span<const Arg> args, std::source_location at,
                                          const std::stop_token &stop) {
  for_each_view(kernel, args, [&](const TensorView &view, detail::Use use) {
    if (const auto *storage = detail::RuntimeAccess::storage(view)) storage->wait(use, at, stop);
  });
}

[[gnu::noinline]] void wait_and_run(const detail::Binding &binding) {
  binding.uses.wait({});
  binding.executable.run(binding.slots.data());
}

} // namespace

Kernel detail::make_kernel(Signature signature, std::shared_ptr<Executable> executable,
                           const Device &device, std::shared_ptr<const ArtifactData> artifact,
                           InPlaceForm::Maker in_place) {
  if (signature.in_place.empty()) in_place = nullptr; // It holds the function.
  return RuntimeAccess::make<Kernel>(std::make_shared<const KernelState>(
      KernelState{CallChecker(std::move(signature), device), std::move(executable), device,
                  std::move(artifact), InPlaceForm(std::move(in_place))}));
}

void detail::check_addresses(const Signature &signature, std::span<const HostFunction> functions) {
  for (const HostFunction &function : functions)
    if (!function.address)
      fail(signature.location, quote(signature.name),
           " cannot run: it has a call_host, and was read from text, which holds no addresses");
}

Kernel detail::make_native_kernel(HostCode host, const Device &device,
                                  std::shared_ptr<const ArtifactData> artifact,
                                  InPlaceForm::Maker in_place) {
  const Compiled &compiled = artifact->compiled;
  check_addresses(compiled.signature, compiled.host_functions);
  auto executable =
      RuntimeAccess::driver(device).load({std::move(host), compiled.sites, compiled.image,
                                          compiled.host_functions, artifact->driver_cache()});
  return make_kernel(compiled.signature, std::move(executable), device, std::move(artifact),
                     std::move(in_place));
}

detail::KernelParts detail::parts_of(const Kernel &kernel) {
  const KernelState &state = RuntimeAccess::state(kernel);
  return {state.checker.signature(), *state.executable};
}

void Kernel::call(std::span<const Arg> args, std::source_location at) const {
  detail::Scratch<uint64_t, usual_slots> slots(state_->checker.slot_count());
  const detail::Executable &code = state_->prepare(args, slots.data(), at);
  if (!detail::Timeline::are_all_settled()) [[unlikely]]
    wait_for_arguments(*state_, args, at, {});
  code.run(slots.data());
}

void Kernel::call(std::span<const Arg> args, std::stop_token stop, std::source_location at) const {
  detail::Scratch<uint64_t, usual_slots> slots(state_->checker.slot_count());
  const detail::Executable &code = state_->prepare(args, slots.data(), at, stop);
  if (!detail::Timeline::are_all_settled()) wait_for_arguments(*state_, args, at, stop);
  code.run_until(slots.data(), stop);
}

BoundKernel Kernel::bind_all(std::span<const Arg> args, std::source_location at) const {
  std::vector<uint64_t> slots(state_->checker.slot_count());
  const detail::Executable &code = state_->prepare(args, slots.data(), at);
  auto binding = std::make_shared<detail::Binding>(
      detail::Binding{state_, {args.begin(), args.end()}, std::move(slots), code});
  for_each_view(*state_, args,
                [&](const TensorView &view, detail::Use use) { binding->uses.add(view, use); });

  BoundKernel bound;
  bound.binding_ = std::move(binding);
  return bound;
}

void BoundKernel::operator()() const {
  if (!detail::Timeline::are_all_settled()) [[unlikely]]
    return wait_and_run(*binding_);
  binding_->executable.run(binding_->slots.data());
}

void BoundKernel::operator()(std::stop_token stop) const {
  if (!detail::Timeline::are_all_settled()) binding_->uses.wait({}, stop);
  binding_->executable.run_until(binding_->slots.data(), stop);
}

void BoundKernel::launch(const Stream &stream, std::source_location at) const {
  using namespace detail;
  const Signature &signature = binding_->kernel->checker.signature();
  StreamState &queue = RuntimeAccess::state(stream);
  if (std::string own = binding_->kernel->device.name(); own != queue.device_name)
    fail(location_of(at), quote(signature.name), " was compiled for the device ", quote(own),
         ", but the stream belongs to ", quote(queue.device_name));

  binding_->uses.schedule(queue, at, [&](const Prerequisites &earlier) {
    return queue.launch(binding_->executable, binding_->slots.data(), binding_, earlier, at);
  });
}

std::vector<std::string> Kernel::remarks() const {
  return state_->artifact ? artifact().remarks() : std::vector<std::string>();
}

Artifact Kernel::artifact(std::source_location at) const {
  if (!state_->artifact)
    fail(detail::location_of(at), quote(state_->checker.signature().name),
         " has no artifact: the device ", quote(state_->device.name()), " generates no code");
  return detail::make_artifact(state_->artifact);
}

} // namespace heddle
