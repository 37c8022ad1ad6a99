#include "Runtime/Drivers/Library.h"

#include "Runtime/Drivers/Driver.h"

#include <dlfcn.h>

namespace heddle::detail {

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
  unavailable(what, " is missing: ", causes);
}

void *Library::lookup(const char *symbol) const { return dlsym(handle_, symbol); }

void *Library::require(const char *symbol) const {
  if (void *address = lookup(symbol)) return address;
  unavailable(name_, " is too old: it has no ", symbol);
}

} // namespace heddle::detail
