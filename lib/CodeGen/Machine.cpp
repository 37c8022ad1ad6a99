#include "CodeGen/Machine.h"

#include "Support/Chip.h"
#include "Support/Fail.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <map>
#include <mutex>

namespace heddle::codegen {
namespace {

std::unique_ptr<llvm::TargetMachine> make_machine(const Chip &chip) {
  llvm::Triple triple("x86_64-unknown-linux-gnu");
  std::string error;
  const llvm::Target *backend = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!backend) internal_error(error);

  constexpr const char *levels[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
  llvm::SubtargetFeatures features;
  if (chip.name.empty())
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      features.AddFeature(feature.first(), feature.second);
  // The emitter has chosen to gather. LLVM would branch for each lane.
  features.AddFeature("fast-gather");

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
      triple, levels[int(chip.isa)], features.getString(), options, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

class Pool {
public:
  Pool() {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  }

  std::unique_ptr<llvm::TargetMachine> take(const Chip &chip) {
    std::unique_lock lock(mutex_);
    if (auto entry = idle_.extract(&chip)) return std::move(entry.mapped());
    lock.unlock();
    return make_machine(chip);
  }

  void give_back(const Chip &chip, llvm::TargetMachine *machine) {
    std::lock_guard lock(mutex_);
    idle_.emplace(&chip, machine);
  }

private:
  std::mutex mutex_;
  std::multimap<const Chip *, std::unique_ptr<llvm::TargetMachine>> idle_;
};

} // namespace

std::shared_ptr<llvm::TargetMachine> borrow_machine(const Target &target) {
  // Never destroyed: another thread may be compiling while the process exits.
  static Pool &pool = *new Pool;
  const Chip &chip = Chip::of(target);
  return {pool.take(chip).release(),
          [&chip](llvm::TargetMachine *machine) { pool.give_back(chip, machine); }};
}

} // namespace heddle::codegen
