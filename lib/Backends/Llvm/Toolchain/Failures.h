// LLVM ends the process on a fatal error or a failed allocation, unless a handler leaves first.
//
// Ours throw, as `operator new` does in LLVM anyway. LLVM's frames have no clean-ups, so what they
// were changing may be half changed. It must then be leaked, not destroyed.
#pragma once

#include "heddle/Support/Error.h"

#include <exception>
#include <memory>

namespace heddle::codegen {

/// Call it before each use of LLVM. From then on a fatal error becomes a FatalError, and a failed
/// allocation std::bad_alloc. Heddle's LLVM is its own, so no other in the process is affected.
///
/// It throws std::bad_alloc if memory is nearly out. An allocation that failed while LLVM
/// initialises a static variable would leave that variable's guard locked.
void prepare_for_llvm();

/// Holds an object of LLVM's, and leaks it if an exception ends its scope.
template <class T> class LeakOnUnwind {
public:
  LeakOnUnwind() : LeakOnUnwind(std::make_unique<T>()) {}
  explicit LeakOnUnwind(std::unique_ptr<T> object) : object_(std::move(object)) {}
  LeakOnUnwind(const LeakOnUnwind &) = delete;
  ~LeakOnUnwind() {
    if (std::uncaught_exceptions() > exceptions_) (void)object_.release(); // NOLINT: meant
  }

  T &operator*() const { return *object_; }
  T *operator->() const { return object_.get(); }
  /// Takes the object back, when it is known to be in a consistent state.
  std::unique_ptr<T> take() { return std::move(object_); }

private:
  std::unique_ptr<T> object_;
  int exceptions_ = std::uncaught_exceptions();
};

/// A fatal error in LLVM. After any other Error, LLVM's objects are in a consistent state.
class FatalError : public Error {
  using Error::Error;
};

} // namespace heddle::codegen
