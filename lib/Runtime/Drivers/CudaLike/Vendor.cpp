#include "Runtime/Drivers/CudaLike/Cuda.h"
#include "Runtime/Drivers/CudaLike/Hip.h"
#include "Runtime/Forks.h"
#include "Support/Fail.h"

#include <atomic>
#include <cstdlib>
#include <dlfcn.h>

namespace heddle::detail {
namespace {

std::atomic<bool> is_exiting = false;

} // namespace

Library::Library(std::string_view what, std::initializer_list<const char *> names) {
  // An application's streams and memory belong to the version that it has loaded.
  std::string causes;
  for (int only_if_loaded : {RTLD_NOLOAD, 0}) {
    for (const char *name : names) {
      name_ = name;
      handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL | only_if_loaded);
      if (handle_) return;
      const char *cause = dlerror();
      if (!only_if_loaded) causes += concat(causes.empty() ? "" : "; ", cause ? cause : name);
    }
  }
  fail({}, what, " is missing: ", causes);
}

void *Library::lookup(const char *symbol) const { return dlsym(handle_, symbol); }

void *Library::require(const char *symbol) const {
  if (void *address = lookup(symbol)) return address;
  fail({}, name_, " is too old: it has no ", symbol);
}

const Vendor &Vendor::of(const Family *family) {
  // Neither has a destructor to run, so both serve until the process has ended.
  if (family == &nvidia_family) {
    static const Cuda cuda;
    return cuda;
  }
  if (family != &amd_family) internal_error(family->prefix, " has no driver like CUDA's");
  static const Hip hip;
  return hip;
}

void Vendor::start() {
  watch_for_forks();
  fork_depth_ = fork_depth();
  check(init(0));
  // This runs before the driver's own handlers, after which a call to it may crash.
  if (std::atexit([] { is_exiting = true; }) != 0) fail({}, "out of host memory");
}

const char *Vendor::why_gone() const {
  if (is_exiting) return "the process is exiting, and the driver has shut down";
  if (fork_depth_ != fork_depth())
    return "the driver was started before this process was forked, and serves only the parent";
  return nullptr;
}

std::string Vendor::describe(Status status) const {
  auto [name, description] = error_texts(status.code);
  std::string text = concat(status.call, " failed with ");
  text += name ? name : concat("error ", status.code);
  if (description && !text.ends_with(description)) text += concat(" (", description, ')');
  return text;
}

void Vendor::check(Status status) const {
  if (status.failed()) fail({}, describe(status));
}

} // namespace heddle::detail
