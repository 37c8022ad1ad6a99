#include "Backends/Llvm/Toolchain/Machine.h"

#include "Backends/Llvm/Emit/Gpu.h"
#include "Backends/Llvm/Toolchain/Failures.h"
#include "Support/Fail.h"

#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <map>
#include <mutex>

namespace heddle::codegen {
namespace {

const char *register_x86() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  return "x86_64-unknown-linux-gnu";
}

std::string features_of(const Chip &chip, std::span<const Workaround> workarounds) {
  llvm::SubtargetFeatures features;
  if (!chip.is_gpu()) {
    for (std::string_view extension : chip.extensions) features.AddFeature(extension);
    // The emitter has chosen to gather. LLVM would branch for each lane.
    features.AddFeature("fast-gather", chip.has.gathers);
  }
  for (const Workaround &workaround : workarounds) features.AddFeature(workaround.features);
  return features.getString();
}

std::unique_ptr<llvm::TargetMachine> make_target(const Chip &chip,
                                                 std::span<const Workaround> workarounds) {
  // A back end is registered once, when it is first needed.
  static std::mutex registry;
  static auto &triples = *new std::map<const Family *, const char *>;
  std::unique_lock lock(registry);
  const char *&name = triples[chip.family];
  if (!name) name = chip.is_gpu() ? Gpu::of(chip).register_back_end() : register_x86();
  llvm::Triple triple(name);
  std::string error;
  const llvm::Target *backend = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!backend) internal_error(error);
  lock.unlock();

  constexpr const char *levels[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
      triple, chip.is_gpu() ? chip.name : levels[chip.level], features_of(chip, workarounds),
      options, llvm::Reloc::PIC_, llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

/// The passes that would take this module time in the square of its size. They only tune addresses.
std::vector<llvm::StringRef> too_slow_for(const llvm::Module &module) {
  static constexpr size_t max_instructions = 4000, max_blocks = 400;
  std::vector<llvm::StringRef> passes;
  if (llvm::any_of(module, [](const llvm::Function &f) { return f.size() > max_blocks; }))
    passes.emplace_back("loop-reduce");
  if (!module.getTargetTriple().isX86() && llvm::any_of(module, [](const llvm::Function &f) {
        return f.getInstructionCount() > max_instructions;
      }))
    passes.insert(passes.end(), {"slsr", "nary-reassociate", "load-store-vectorizer"});
  return passes;
}

class Pool {
public:
  std::unique_ptr<Machine> take(const Chip &chip) {
    std::unique_lock lock(mutex_);
    if (auto entry = idle_.extract(&chip)) return std::move(entry.mapped());
    lock.unlock();
    return std::make_unique<Machine>(chip, workarounds_for(chip, {}));
  }

  void give_back(const Chip &chip, Machine *machine) noexcept {
    std::lock_guard lock(mutex_);
    try {
      idle_.emplace(&chip, machine);
    } catch (const std::bad_alloc &) {
      delete machine;
    }
  }

private:
  std::mutex mutex_;
  std::multimap<const Chip *, std::unique_ptr<Machine>> idle_;
};

} // namespace

/// Leaves out the x86 passes that wait for what the emitter never writes. They and the analyses
/// that they ask for would take a tenth of a small kernel's compile. It also drops and adds the
/// passes that workarounds name.
class LeanPassManager final : public llvm::legacy::PassManager {
public:
  LeanPassManager(const Chip &chip, std::span<const Workaround> workarounds,
                  std::vector<llvm::StringRef> also)
      : chip_(chip), workarounds_(workarounds), also_(std::move(also)) {}

  void add(llvm::Pass *pass) override {
    constexpr llvm::StringLiteral idle[] = {
        "x86-lower-amx-intrinsics", "x86-lower-amx-type", "tilepreconfig", "x86-tile-config",
        "x86-lower-tile-copy", "mergeicmps", "expand-memcmp", "partially-inline-libcalls",
        "replace-with-veclib", "consthoist", "gc-lowering", "shadow-stack-gc-lowering",
        "gc-analysis", "fixup-statepoint-caller-saved", "dwarf-eh-prepare", "funclet-layout",
        "objc-arc-contract", "callbrprepare", "indirectbr-expand", "safe-stack",
        "x86-partial-reduction", "x86-domain-reassignment", "x86-cf-opt", "x86-avoid-sfb",
        "early-ifcvt", "x86-slh", "x86-lvi-load", "x86-lvi-ret", "x86-seses", "x86-return-thunks",
        "kcfi", "fentry-insert", "xray-instrumentation", "patchable-function", "stackmap-liveness",
        "machine-sanmd", "stack-frame-layout", "pseudo-probe-inserter", "regallocscoringpass",
        // It would show strength reduction the loops that the emitter hides.
        "canon-freeze",
        // It costs time, and CPUs reorder instructions themselves.
        "post-RA-sched"};
    const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
    std::string_view name = info ? info->getPassArgument() : "unregistered";
    add_rewrites(name, &Workaround::rewrite_ir);
    add_rewrites(name, &Workaround::rewrite_machine_code);
    if ((!chip_.is_gpu() && llvm::is_contained(idle, llvm::StringRef(name))) ||
        llvm::is_contained(also_, llvm::StringRef(name)) ||
        std::ranges::count(workarounds_, name, &Workaround::skipped_pass))
      delete pass;
    else
      PassManager::add(pass);
    add_rewrites(name, &Workaround::restore_machine_code);
  }

private:
  template <class Rewrite> void add_rewrites(std::string_view pass, Rewrite Workaround::*rewrite) {
    for (const Workaround &row : workarounds_)
      if (row.before_pass == pass && row.*rewrite) PassManager::add(make_pass(row.*rewrite, chip_));
  }

  const Chip &chip_;
  std::span<const Workaround> workarounds_;
  std::vector<llvm::StringRef> also_;
};

/// The passes from a module to a file. They can run any number of times.
class Machine::Writer {
public:
  Writer(Machine &machine, llvm::CodeGenFileType kind, const llvm::Module &module)
      : passes_(machine.chip_, machine.workarounds_, too_slow_for(module)) {
    llvm::TargetMachine &target = machine.target();
    llvm::TargetPassConfig *config = target.createPassConfig(passes_);
    auto *functions = new llvm::MachineModuleInfoWrapperPass(&target);
    passes_.add(config);
    passes_.add(functions);
    config->setDisableVerify(true);
    bool failed = config->addISelPasses();
    config->addMachinePasses();
    config->setInitialized();
    if (failed ||
        target.addAsmPrinter(passes_, stream_, nullptr, kind, functions->getMMI().getContext()))
      internal_error("LLVM cannot generate code for this target");
    passes_.add(llvm::createFreeMachineFunctionPass());
  }

  std::string write(llvm::Module &module) {
    passes_.run(module);
    return std::string(std::exchange(bytes_, {}));
  }

private:
  llvm::SmallString<0> bytes_;
  llvm::raw_svector_ostream stream_{bytes_};
  LeanPassManager passes_;
};

Machine::Machine(const Chip &chip, std::vector<Workaround> workarounds)
    : chip_(chip), workarounds_(std::move(workarounds)), target_(make_target(chip, workarounds_)) {}
Machine::~Machine() = default;

void Machine::work_around(llvm::Module &module) {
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
  // A GPU's printer keeps what it has learnt of a module.
  bool is_usual = target_->getTargetTriple().isX86() && too_slow_for(module).empty();
  LeakOnUnwind writer(
      is_usual && object_writer_
          ? std::move(object_writer_)
          : std::make_unique<Writer>(*this, llvm::CodeGenFileType::ObjectFile, module));
  std::string bytes = writer->write(module);
  if (is_usual) object_writer_ = writer.take();
  return bytes;
}

std::string Machine::assembly(llvm::Module &module) {
  std::string text =
      LeakOnUnwind(std::make_unique<Writer>(*this, llvm::CodeGenFileType::AssemblyFile, module))
          ->write(module);
  for (const Workaround &workaround : workarounds_)
    if (workaround.rewrite_assembly) workaround.rewrite_assembly(text, chip_);
  return text;
}

std::shared_ptr<Machine> borrow_machine(const Chip &chip,
                                        std::span<const std::string> without_workarounds) {
  if (!without_workarounds.empty())
    return std::make_shared<Machine>(chip, workarounds_for(chip, without_workarounds));
  // Never destroyed: another thread may be compiling while the process exits.
  static Pool &pool = *new Pool;
  return {pool.take(chip).release(), [&chip](Machine *machine) { pool.give_back(chip, machine); }};
}

} // namespace heddle::codegen
