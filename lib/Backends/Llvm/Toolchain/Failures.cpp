#include "Backends/Llvm/Toolchain/Failures.h"

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/PrettyStackTrace.h>

#include <sys/mman.h>

namespace heddle::codegen {
namespace {

void install_failure_handlers() {
  [[maybe_unused]] static const bool installed = [] {
    llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
      // This list has an entry in each pass manager's frame, and unwinding would not unlink them.
      llvm::RestorePrettyStackState(nullptr);
      throw FatalError({}, std::string("LLVM failed: ") + reason);
    });
    llvm::install_bad_alloc_error_handler(
        [](void *, const char *, bool) { throw std::bad_alloc(); });
    return true;
  }();
}

void check_headroom() {
  constexpr size_t bytes = 32 << 20;
  void *room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) throw std::bad_alloc();
  munmap(room, bytes);
}

} // namespace

void prepare_for_llvm() {
  check_headroom();
  install_failure_handlers();
}

} // namespace heddle::codegen
