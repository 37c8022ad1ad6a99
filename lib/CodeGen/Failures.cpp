#include "CodeGen/Failures.h"

#include <llvm/Support/ErrorHandling.h>

namespace heddle::codegen {

void install_failure_handlers() {
  [[maybe_unused]] static const bool installed = [] {
    llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
      throw FatalError({}, std::string("LLVM failed: ") + reason);
    });
    llvm::install_bad_alloc_error_handler(
        [](void *, const char *, bool) { throw std::bad_alloc(); });
    return true;
  }();
}

} // namespace heddle::codegen
