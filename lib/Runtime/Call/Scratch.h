#pragma once

#include <cstddef>
#include <memory>

namespace heddle::detail {

/// An uninitialised array that is on the stack unless it has more than `on_stack` elements.
template <class T, size_t on_stack> class Scratch {
public:
  explicit Scratch(size_t count) : heap_(count > on_stack ? new T[count] : nullptr) {}
  T *data() { return heap_ ? heap_.get() : stack_; }

private:
  std::unique_ptr<T[]> heap_;
  T stack_[on_stack];
};

} // namespace heddle::detail
