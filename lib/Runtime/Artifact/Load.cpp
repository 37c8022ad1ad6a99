#include "Runtime/Access.h"
#include "Runtime/Call/Kernels.h"
#include "Runtime/Drivers/Host/SharedObject.h"
#include "Support/ApiBoundary.h"
#include "Support/DeferThreadExit.h"
#include "Support/Fail.h"

namespace heddle {
namespace {

using namespace detail;

void check_fits(const Compiled &code, const Device &device, const Location &at) {
  auto refuse = [&](const auto &...why) {
    fail(at, "cannot load ", quote(code.signature.name), " on ", quote(device.name()), ": ",
         why...);
  };
  if (is_check(device))
    refuse("it was compiled for ", code.requirements.target,
           ", and that device runs only functions; use compile");
  if (auto why = Chip::of(device.target()).why_cannot_run(code.requirements)) refuse(*why);
}

} // namespace

Kernel Kernel::load(const Artifact &artifact, const Device &device, std::source_location at) {
  return at_api_boundary([&] {
    const std::shared_ptr<const ArtifactData> &data = RuntimeAccess::data(artifact);
    check_fits(data->compiled, device, location_of(at));
    auto load_in_place_form = [=](const Signature &, const std::stop_token &) {
      return load(make_artifact(data->in_place_form()), device, at);
    };
    DeferThreadExit deferred;
    return make_native_kernel(
        load_shared_object(data->shared_object(), data->compiled.signature.name, location_of(at)),
        device, data, load_in_place_form);
  });
}

} // namespace heddle
