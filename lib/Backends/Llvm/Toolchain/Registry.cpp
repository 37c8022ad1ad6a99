#include "Backends/Llvm/Toolchain/Registry.h"

#include "Backends/Llvm/LlvmBackend.h"
#include "Support/Fail.h"

#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <mutex>

namespace heddle::codegen {
namespace {

std::mutex registry_mutex;

} // namespace

const llvm::Target &find_target(const LlvmBackend &backend, llvm::Triple &triple) {
  static auto &triples = *new std::map<const LlvmBackend *, const char *>;
  std::lock_guard lock(registry_mutex);
  const char *&name = triples[&backend];
  if (!name) name = backend.register_target();
  triple = llvm::Triple(name);
  std::string error;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target) internal_error(error);
  return *target;
}

void register_all_targets() {
  std::lock_guard lock(registry_mutex);
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
}

} // namespace heddle::codegen
