#pragma once

#include <vector>

struct DLManagedTensor;

namespace heddle::detail {

/// Another library's deleter may take a lock, such as Python's, whose holder is waiting for one of
/// ours. While this lives, the deleters of the tensors that this thread drops are put off. Make it
/// before taking the lock.
class PostponedDeleters {
public:
  PostponedDeleters();
  PostponedDeleters(const PostponedDeleters &) = delete;
  /// Calls them.
  ~PostponedDeleters();

  /// Calls the tensor's deleter, now or later.
  static void release(DLManagedTensor *);

private:
  std::vector<DLManagedTensor *> tensors_;
};

} // namespace heddle::detail
