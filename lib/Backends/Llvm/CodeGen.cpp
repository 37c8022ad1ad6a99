#include "Backends/Llvm/CodeGen.h"

#include "Backends/Llvm/Emit/Gpu.h"
#include "Backends/Llvm/Emit/Module.h"
#include "Backends/Llvm/Emit/VendorMath.h"
#include "Backends/Llvm/Toolchain/Failures.h"
#include "Backends/Llvm/Toolchain/Jit.h"
#include "Backends/Llvm/Toolchain/Lld.h"
#include "Backends/Llvm/Toolchain/Machine.h"
#include "Backends/Llvm/Toolchain/Optimize.h"
#include "Backends/Llvm/Toolchain/Stack.h"
#include "Backends/Llvm/X86/PreIselFixups.h"
#include "Support/Fail.h"
#include "Target/Families.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace heddle::codegen {
namespace {

/// Keeps LLVM's errors. Left to itself it would print them and exit.
class Context : public llvm::LLVMContext {
public:
  Context() {
    auto keep = [](const llvm::DiagnosticInfo *diagnostic, void *errors) {
      if (diagnostic->getSeverity() != llvm::DS_Error) return;
      llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
      llvm::DiagnosticPrinterRawOStream printer(stream);
      diagnostic->print(printer << ": ");
    };
    setDiagnosticHandlerCallBack(keep, &errors_);
  }

  void throw_errors(const Chip &chip) const {
    if (!errors_.empty()) fail({}, "cannot generate code for ", chip.target().name(), errors_);
  }

private:
  std::string errors_;
};

/// The code for one chip.
class Part {
public:
  Part(Context &context, const Chip &chip, std::span<const std::string> without_workarounds)
      : module("heddle", context), chip(chip), context_(context),
        machine_(borrow_machine(chip, without_workarounds)) {
    module.setTargetTriple(machine_->target().getTargetTriple());
    module.setDataLayout(machine_->target().createDataLayout());
  }

  llvm::Module module;
  const Chip &chip;

  void optimize() {
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(module, &stream)) internal_error("in code generation: ", problems);
    run_with_stack_for(module, [&] {
      chip.is_gpu() ? optimize_kernels() : optimize_host();
      machine_->work_around(module);
    });
  }

  std::string text() const {
    std::string text;
    llvm::raw_string_ostream(text) << module;
    return text;
  }

  /// What a linker or a driver takes. It uses the module up.
  std::string object() {
    return write(chip.family == &nvidia_family ? &Machine::assembly : &Machine::object, module);
  }
  std::string assembly() { return write(&Machine::assembly, *llvm::CloneModule(module)); }

private:
  void optimize_host() {
    for (llvm::Function &function : module)
      if (!function.isDeclaration()) function.addFnAttr("tune-cpu", tuned_for(chip));
    optimize_for_cpu(module, machine_->target());
    for (llvm::Function &function : module) fix_up_before_isel(function, chip);
  }

  void optimize_kernels() {
    link_vendor_math(module, chip);
    Gpu::of(chip).configure(module, chip);
    optimize_for_gpu(module, machine_->target());
  }

  std::string write(std::string (Machine::*writer)(llvm::Module &), llvm::Module &source) {
    std::string bytes;
    run_with_stack_for(source, [&] { bytes = (*machine_.*writer)(source); });
    context_.throw_errors(chip);
    return bytes;
  }

  Context &context_;
  std::shared_ptr<Machine> machine_;
};

/// A GPU's host code does little, so it is for any x86-64.
struct Translation {
  using Names = std::span<const std::string>;
  Translation(const Chip &chip, Names without_workarounds)
      : host(context, chip.host(), chip.is_gpu() ? Names() : without_workarounds) {
    if (chip.is_gpu()) device.emplace(context, chip, without_workarounds);
  }

  /// What a reader wants to see.
  Part &main_part() {
    Part &part = device ? *device : host;
    part.optimize();
    return part;
  }

  Context context;
  Part host;
  std::optional<Part> device;
  Emitted emitted;
};

template <class Use> auto translate(const Request &request, const Use &use) {
  LlvmUse llvm;
  LeakOnUnwind translation(
      std::make_unique<Translation>(Chip::of(request.target), request.without_workarounds));
  try {
    auto &[context, host, device, emitted] = *translation;
    emitted = emit_modules(request.function, {&host.module, &host.chip},
                           device ? Output{&device->module, &device->chip} : Output(),
                           request.debug_info);
    return use(*translation);
  } catch (const FatalError &) {
    throw;
  } catch (const Error &) {
    translation.take();
    throw;
  }
}

Objects generate_unlinked(const Request &request, const Observer &observe) {
  auto finish = [&](Part &part, const char *prefix) {
    part.optimize();
    if (observe) {
      observe(concat(prefix, "ll"), part.text());
      observe(concat(prefix, "s"), part.assembly());
    }
    return part.object();
  };
  return translate(request, [&](Translation &translation) -> Objects {
    auto &[sites, kernels] = translation.emitted;
    std::string host = finish(translation.host, "");
    std::string image = kernels.empty() ? "" : finish(*translation.device, "device.");
    return {std::move(host), {std::move(image), std::move(kernels)}, std::move(sites)};
  });
}

} // namespace

Objects generate(const Request &request, const Observer &observe) {
  Objects objects = generate_unlinked(request, observe);
  std::string &image = objects.image.bytes;
  if (image.empty()) return objects;
  if (Chip::of(request.target).family == &amd_family) image = link_shared_object(image);
  if (observe) observe("image", image);
  return objects;
}

detail::HostCode link(std::string_view object) {
  LlvmUse use;
  return link_object(object);
}

std::string link_for_loading(std::string_view object) {
  return link_shared_object(object, imported_libraries());
}

std::string llvm_ir(const Request &request) {
  return translate(request, [](Translation &all) { return all.main_part().text(); });
}

std::string assembly(const Request &request) {
  return translate(request, [](Translation &all) { return all.main_part().assembly(); });
}

std::string_view tuned_for(const Chip &chip) {
  static const std::string_view host = llvm::sys::getHostCPUName();
  return chip.name.empty() ? host : chip.name;
}

std::string digest(std::string_view bytes) {
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(bytes)), true);
}

} // namespace heddle::codegen
