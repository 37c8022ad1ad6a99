#include "Backends/Llvm/Toolchain/Machine.h"

#include "Backends/Llvm/Toolchain/Failures.h"
#include "Backends/Llvm/Toolchain/Registry.h"
#include "Backends/Llvm/Toolchain/StopGate.h"
#include "Support/Fail.h"
#include "Support/Safepoint.h"

#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/PassInfo.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <map>
#include <mutex>

namespace heddle::codegen {
namespace {

std::unique_ptr<llvm::TargetMachine> make_target(const LlvmBackend &backend, const Chip &chip,
                                                 std::span<const Workaround> workarounds) {
  llvm::Triple triple;
  const llvm::Target &target = find_target(backend, triple);
  llvm::SubtargetFeatures features;
  for (std::string_view feature : backend.features(chip)) features.AddFeature(feature);
  for (const Workaround &workaround : workarounds) features.AddFeature(workaround.features);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target.createTargetMachine(
      triple, backend.processor(chip), features.getString(), options, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

class Pool {
public:
  std::unique_ptr<Machine> take(const LlvmBackend &backend, const Chip &chip) {
    std::unique_lock lock(mutex_);
    if (auto entry = idle_.extract(&chip)) return std::move(entry.mapped());
    lock.unlock();
    return std::make_unique<Machine>(backend, chip);
  }

  void give_back(const Chip &chip, Machine *machine) noexcept {
    std::unique_ptr<Machine> spare(machine);
    std::lock_guard lock(mutex_);
    try {
      if (idle_.count(&chip) < max_idle_per_chip) idle_.emplace(&chip, std::move(spare));
    } catch (const std::bad_alloc &) {
      return; // A later compile makes another.
    }
  }

private:
  /// Each holds about a megabyte, so a burst of compiles must not leave one for every thread.
  static constexpr size_t max_idle_per_chip = 4;

  std::mutex mutex_;
  std::multimap<const Chip *, std::unique_ptr<Machine>> idle_;
};

} // namespace

/// A pass manager that leaves out the passes in `skipped` and those that workarounds skip, and adds
/// the rewrites of workarounds.
class LeanPassManager final : public llvm::legacy::PassManager {
public:
  LeanPassManager(const Chip &chip, std::span<const Workaround> workarounds,
                  LlvmBackend::PassNames skipped)
      : chip_(chip), workarounds_(workarounds), skipped_(std::move(skipped)) {}

  void add(llvm::Pass *pass) override {
    const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
    std::string_view name = info ? info->getPassArgument() : "unregistered";
    add_stop_pass_before(*pass);
    add_rewrites(name, &Workaround::rewrite_ir);
    add_rewrites(name, &Workaround::rewrite_machine_code);
    if (llvm::is_contained(skipped_, name) ||
        std::ranges::count(workarounds_, name, &Workaround::skipped_pass))
      delete pass;
    else
      PassManager::add(pass);
    add_rewrites(name, &Workaround::restore_machine_code);
  }

  void end_ir_passes() { is_on_ir_ = false; }

private:
  /// Each function goes through a whole run of function passes before the next one starts it. No
  /// analysis is live at the start of a run.
  void add_stop_pass_before(llvm::Pass &pass) {
    if (!is_on_ir_ || pass.getAsImmutablePass()) return;
    bool is_in_run = pass.getPassKind() < llvm::PT_CallGraphSCC;
    if (!std::exchange(is_in_run_, is_in_run) && is_in_run) PassManager::add(make_stop_pass());
  }

  template <class Rewrite> void add_rewrites(std::string_view pass, Rewrite Workaround::*rewrite) {
    for (const Workaround &row : workarounds_)
      if (row.before_pass == pass && row.*rewrite) PassManager::add(make_pass(row.*rewrite, chip_));
  }

  const Chip &chip_;
  std::span<const Workaround> workarounds_;
  LlvmBackend::PassNames skipped_;
  bool is_on_ir_ = true, is_in_run_ = false;
};

/// The passes from a module to a file. They can run any number of times.
class Machine::Writer {
public:
  Writer(Machine &machine, llvm::CodeGenFileType kind, const llvm::Module &module)
      : passes_(machine.chip_, machine.workarounds_, machine.skipped_passes(module)) {
    llvm::TargetMachine &target = machine.target();
    llvm::TargetPassConfig *config = target.createPassConfig(passes_);
    auto *functions = new llvm::MachineModuleInfoWrapperPass(&target);
    passes_.add(config);
    passes_.add(functions);
    config->setDisableVerify(true);
    bool failed = config->addISelPasses();
    passes_.end_ir_passes();
    config->addMachinePasses();
    if (llvm::Pass *last = machine.backend_.make_last_pass(machine.chip_)) passes_.add(last);
    config->setInitialized();
    if (failed ||
        target.addAsmPrinter(passes_, stream_, nullptr, kind, functions->getMMI().getContext()))
      internal_error("LLVM cannot generate code for this target");
    passes_.add(llvm::createFreeMachineFunctionPass());
  }

  /// If the compile is stopped, it gives garbage, and the Writer must not be used again.
  std::string write(llvm::Module &module) {
    StopGate gate(module);
    passes_.run(module);
    return std::string(std::exchange(bytes_, {}));
  }

private:
  llvm::SmallString<0> bytes_;
  llvm::raw_svector_ostream stream_{bytes_};
  LeanPassManager passes_;
};

Machine::Machine(const LlvmBackend &backend, const Chip &chip,
                 std::span<const std::string> without_workarounds)
    : backend_(backend), chip_(chip),
      workarounds_(select_workarounds(backend.workarounds(), without_workarounds, chip)),
      target_(make_target(backend, chip, workarounds_)) {}
Machine::~Machine() = default;

LlvmBackend::PassNames Machine::skipped_passes(const llvm::Module &module) const {
  LlvmBackend::PassNames names = backend_.unneeded_passes();
  llvm::append_range(names, backend_.slow_passes(module));
  return names;
}

void Machine::optimize(llvm::Module &module) {
  for (const Workaround &row : workarounds_)
    if (row.rewrite_emitted_ir)
      for (llvm::Function &function : module) row.rewrite_emitted_ir(function, chip_);
  backend_.optimize(module, *target_, chip_);
  safepoint();
  for (llvm::Function &function : module) {
    if (function.isDeclaration()) continue;
    for (const Workaround &row : workarounds_) {
      if (row.rewrite_ir && row.before_pass.empty()) row.rewrite_ir(function, chip_);
      // The lowering belongs to this Machine alone, though LLVM lends it only as a constant.
      if (row.adjust_lowering)
        row.adjust_lowering(const_cast<llvm::TargetLowering &>(
            *target_->getSubtargetImpl(function)->getTargetLowering()));
    }
  }
}

std::string Machine::object(llvm::Module &module) {
  bool is_usual = backend_.can_reuse_code_generator() && backend_.slow_passes(module).empty();
  LeakOnUnwind writer(
      is_usual && object_writer_
          ? std::move(object_writer_)
          : std::make_unique<Writer>(*this, llvm::CodeGenFileType::ObjectFile, module));
  std::string bytes = writer->write(module);
  std::unique_ptr<Writer> intact = writer.take();
  safepoint();
  if (is_usual) object_writer_ = std::move(intact);
  return bytes;
}

std::string Machine::assembly(llvm::Module &module) {
  std::string text =
      LeakOnUnwind(std::make_unique<Writer>(*this, llvm::CodeGenFileType::AssemblyFile, module))
          ->write(module);
  safepoint();
  for (const Workaround &workaround : workarounds_)
    if (workaround.rewrite_assembly) workaround.rewrite_assembly(text, chip_);
  return text;
}

std::shared_ptr<Machine> borrow_machine(const LlvmBackend &backend, const Chip &chip,
                                        std::span<const std::string> without_workarounds) {
  if (!without_workarounds.empty())
    return std::make_shared<Machine>(backend, chip, without_workarounds);
  // Never destroyed: another thread may be compiling while the process exits.
  static Pool &pool = *new Pool;
  return {pool.take(backend, chip).release(),
          [&chip](Machine *machine) { pool.give_back(chip, machine); }};
}

} // namespace heddle::codegen
