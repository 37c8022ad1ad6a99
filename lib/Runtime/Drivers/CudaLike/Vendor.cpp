#include "Runtime/Drivers/CudaLike/Vendor.h"

#include "Runtime/Drivers/Gpu/Gpu.h"

namespace heddle::detail {

std::string Vendor::describe(Status status) const {
  auto [name, description] = error_texts(status.code);
  std::string text = concat(status.call, " failed with ");
  text += name ? name : concat("error ", status.code);
  if (description && !text.ends_with(description)) text += concat(" (", description, ')');
  return text;
}

void Vendor::check(Status status) const {
  if (status.failed()) unavailable(describe(status));
}

void Vendor::check(const GpuScope &scope, Status status) const {
  if (status.failed()) [[unlikely]]
    scope.refuse(describe(status));
}

} // namespace heddle::detail
