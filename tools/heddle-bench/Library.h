#pragma once

#include <dlfcn.h>
#include <initializer_list>
#include <stdexcept>
#include <string>

namespace heddle::bench {

/// A vendor's library of C functions that give 0 for success, called without its header. It stays
/// loaded.
class Library {
public:
  /// The first of these that loads.
  explicit Library(std::initializer_list<const char *> names) {
    for (const char *name : names)
      if (!handle_) handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  }
  explicit operator bool() const { return handle_; }

  /// Null if it has none of that name.
  void *symbol(const char *name) const { return handle_ ? dlsym(handle_, name) : nullptr; }

  /// Each argument must be passed as its parameter is, though UBSan may tell their types apart. A
  /// missing function gives -1.
  template <class... Args>
  __attribute__((no_sanitize("undefined"))) int try_call(const char *name, Args... args) const {
    auto *function = reinterpret_cast<int (*)(Args...)>(symbol(name));
    return function ? function(args...) : -1;
  }
  template <class... Args> void call(const char *name, Args... args) const {
    require_success(name, try_call(name, args...));
  }

  static void require_success(const char *name, int status) {
    if (status != 0) throw std::runtime_error(name + (" gave " + std::to_string(status)));
  }

private:
  void *handle_ = nullptr;
};

} // namespace heddle::bench
