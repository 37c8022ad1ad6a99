#include "Backends/Llvm/X86/X86.h"

#include "Backends/HostCode.h"
#include "Backends/Llvm/Emit/Module.h"
#include "Backends/Llvm/Toolchain/Optimize.h"
#include "Backends/Llvm/X86/Tuning.h"
#include "Support/Fail.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

namespace heddle::codegen {
namespace {

/// The processor whose timings guide the code.
std::string_view tuned_for(const Chip &chip) {
  static const std::string_view host = llvm::sys::getHostCPUName();
  return chip.name.empty() ? host : chip.name;
}

std::string with_frames_that_fit(const Chip &chip,
                                 llvm::function_ref<std::string(Frames)> compile) {
  if (chip.costs.forced.contains(Choice::TightFrames)) return compile(Frames::Tight);
  for (Frames frames : {Frames::Usual, Frames::Small}) {
    try {
      return compile(frames);
    } catch (const FrameTooLarge &) {
      continue;
    }
  }
  return compile(Frames::Tight);
}

class X86 final : public LlvmBackend {
public:
  Objects compile_host(const Request &request, const Observer &observe) const {
    const Chip &chip = Chip::of(request.target);
    Request host = request;
    // The named workarounds are the device's.
    if (chip.is_gpu()) host = {request.function, chip.host().target(), request.debug_info};
    Objects objects;
    objects.host = with_frames_that_fit(chip, [&](Frames frames) {
      auto emit = [&](llvm::Module &module) { objects.sites = emit_host(request, frames, module); };
      return compile(host, emit, observe);
    });
    return objects;
  }

private:
  ir::Pipeline pipeline() const override { return ir::cpu_pipeline(); }
  std::string cache_key(const Chip &chip) const override { return std::string(tuned_for(chip)); }

  std::string compile_kernels(const Request &, const Observer &) const override {
    internal_error("the CPU's pipeline has left a kernel");
  }

  std::string listing(const Request &request, Listing form) const override {
    return with_frames_that_fit(Chip::of(request.target), [&](Frames frames) {
      return list(request, [&](llvm::Module &module) { emit_host(request, frames, module); }, form);
    });
  }

  const char *register_target() const override {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    return "x86_64-unknown-linux-gnu";
  }

  std::string_view processor(const Chip &chip) const override {
    constexpr const char *levels[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
    return levels[chip.level];
  }

  std::vector<std::string_view> features(const Chip &chip) const override {
    std::vector<std::string_view> features(chip.extensions.begin(), chip.extensions.end());
    // The emitter has chosen to gather. Without this, LLVM would branch for each lane.
    features.emplace_back(chip.has.gathers ? "+fast-gather" : "-fast-gather");
    return features;
  }

  std::span<const Workaround> workarounds() const override { return x86_workarounds(); }

  void optimize(llvm::Module &module, llvm::TargetMachine &machine,
                const Chip &chip) const override {
    for (llvm::Function &function : module)
      if (!function.isDeclaration()) function.addFnAttr("tune-cpu", tuned_for(chip));
    optimize_for_cpu(module, machine);
    for (llvm::Function &function : module) tune_before_isel(function, chip);
  }

  llvm::Pass *make_last_pass(const Chip &chip) const override {
    return make_pass(align_tight_loops, chip);
  }

  /// Most of these look for code that the emitter never writes. They and the analyses that they
  /// ask for would take a tenth of a small kernel's compile time.
  PassNames unneeded_passes() const override {
    return {"x86-lower-amx-intrinsics", "x86-lower-amx-type", "tilepreconfig", "x86-tile-config",
            "x86-lower-tile-copy", "mergeicmps", "expand-memcmp", "partially-inline-libcalls",
            "replace-with-veclib", "consthoist", "gc-lowering", "shadow-stack-gc-lowering",
            "gc-analysis", "fixup-statepoint-caller-saved", "dwarf-eh-prepare", "funclet-layout",
            "objc-arc-contract", "callbrprepare", "indirectbr-expand", "safe-stack",
            "x86-partial-reduction", "x86-domain-reassignment", "x86-cf-opt", "x86-avoid-sfb",
            "early-ifcvt", "x86-slh", "x86-lvi-load", "x86-lvi-ret", "x86-seses",
            "x86-return-thunks", "kcfi", "fentry-insert", "xray-instrumentation",
            "patchable-function", "stackmap-liveness", "machine-sanmd", "stack-frame-layout",
            "pseudo-probe-inserter", "regallocscoringpass",
            // It would let strength reduction see the loops that the emitter hides from it.
            "canon-freeze",
            // It would turn a select, a min or a max into a branch, which random data mispredicts.
            "x86-cmov-conversion",
            // A kernel's prologue runs once, so moving it gains nothing. Where it probes a large
            // frame, it would also overwrite r11 (llvm#198699 is the same fault on RISC-V).
            "shrink-wrap",
            // It costs time, and CPUs reorder instructions themselves.
            "post-RA-sched"};
  }

  bool can_reuse_code_generator() const override { return true; }
};

constexpr X86 x86;

} // namespace

const LlvmBackend &x86_backend() { return x86; }

Objects compile_host(const Request &request, const Observer &observe) {
  return x86.compile_host(request, observe);
}

} // namespace heddle::codegen
