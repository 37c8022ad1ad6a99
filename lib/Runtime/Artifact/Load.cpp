// Kernel::load: an artifact's host code is a shared object, which the system's loader maps.
#include "Runtime/Access.h"
#include "Runtime/Call/Kernels.h"
#include "Runtime/Forks.h"
#include "Support/ApiBoundary.h"
#include "Support/Fail.h"
#include "Support/MemoryFile.h"

#include <dlfcn.h>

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

/// `dlopen` returns an already loaded library if the path is the same, and the numbers of closed
/// files are reused. So the path encodes the bits of the address `own`, as "./" and "/" parts.
std::string unique_path(const MemoryFile &file, const void *own) {
  // A debugger opens this path too, and "self" would then name the debugger's process.
  std::error_code ignored;
  std::string path =
      concat("/proc/", std::filesystem::read_symlink("/proc/self", ignored).native(), "/fd/");
  for (auto bits = reinterpret_cast<uintptr_t>(own); bits != 0; bits /= 2)
    path += bits % 2 ? "./" : "/";
  return concat(path, file.number());
}

class LoadedCode {
public:
  LoadedCode(std::string_view shared_object, const std::string &name, const Location &at) {
    ForkGuard guard;
    file_.emplace(shared_object);
    handle_ = dlopen(unique_path(*file_, this).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle_) fail(at, "cannot load ", quote(name), ": ", dlerror());
    // A debugger reads debug sections lazily, so only a file that has them stays open.
    if (shared_object.find(".debug_line") == std::string_view::npos) file_.reset();
  }
  LoadedCode(const LoadedCode &) = delete;
  ~LoadedCode() {
    ForkGuard guard;
    dlclose(handle_);
  }

  template <class Pointer> Pointer find(const char *symbol) const {
    return reinterpret_cast<Pointer>(dlsym(handle_, symbol));
  }

private:
  std::optional<MemoryFile> file_;
  void *handle_;
};

} // namespace

Kernel Kernel::load(const Artifact &artifact, const Device &device, std::source_location at) {
  return at_api_boundary([&] {
    const std::shared_ptr<const ArtifactData> &data = RuntimeAccess::data(artifact);
    check_fits(data->compiled, device, location_of(at));
    auto library = std::make_shared<LoadedCode>(data->shared_object(),
                                                data->compiled.signature.name, location_of(at));
    auto load_in_place_form = [=](const Signature &, const std::stop_token &) {
      return load(make_artifact(data->in_place_form()), device, at);
    };
    return make_native_kernel({library->find<EntryFunction>(entry_symbol),
                               library->find<DeriveFunction>(derive_symbol), library},
                              device, data, load_in_place_form);
  });
}

} // namespace heddle
