#include "Runtime/Drivers/OpenCl/Api.h"

#include "Runtime/Drivers/Gpu/Gpu.h"

namespace heddle::detail::cl {

Api::Api() {
  Library library("OpenCL's ICD loader", {"libOpenCL.so.1"});
#define CALL(member, symbol, ...) library.find(member, #symbol);
#include "Runtime/Drivers/OpenCl/OpenCl.def"
}

std::string describe(const char *call, int status) {
  switch (status) {
#define STATUS(name, value)                                                                        \
  case value: return concat(call, " failed with " #name);
#include "Runtime/Drivers/OpenCl/OpenCl.def"
  default: return concat(call, " failed with error ", status);
  }
}

void Checked::check(const char *call, int status) const {
  if (status == 0) return;
  if (scope_) scope_->refuse(describe(call, status));
  unavailable(describe(call, status));
}

} // namespace heddle::detail::cl
