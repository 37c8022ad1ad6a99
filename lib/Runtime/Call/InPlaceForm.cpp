#include "Runtime/Call/InPlaceForm.h"

#include "Runtime/Call/Kernels.h"

#include <memory>
#include <tuple>

namespace heddle::detail {

// There is no lock for a fork to inherit. Threads that race share one compile through the cache.
const Executable &InPlaceForm::executable(const Signature &signature,
                                          const std::stop_token &stop) const {
  if (!kernel_) {
    auto made = std::make_unique<const Kernel>(make_(signature, stop));
    if (const Kernel *none = nullptr; kernel_.compare_exchange_strong(none, made.get()))
      std::ignore = made.release();
  }
  return parts_of(*kernel_).executable;
}

} // namespace heddle::detail
