// The functions that the runtime calls. KernelEmitter.cpp has the device's module.
#include "Backends/Llvm/Emit/Module.h"

#include "Backends/Llvm/Emit/DebugInfo.h"
#include "Backends/Llvm/Emit/Frames.h"
#include "Backends/Llvm/Emit/HostEmitter.h"

#include <llvm/IR/Module.h>

namespace heddle::codegen {

using namespace ir;

namespace {

void emit_derive(Unit &unit, const Interface &interface) {
  Exprs extents = derived_extents(interface);
  if (extents.empty()) return;
  llvm::LLVMContext &context = unit.module.getContext();
  llvm::Type *pointer = llvm::PointerType::getUnqual(context);
  llvm::Function *derive = declare_function(unit, detail::derive_symbol,
                                            llvm::Type::getVoidTy(context), {pointer, pointer});
  HostEmitter f(unit, derive, interface.location);
  f.bind_arguments(interface, derive->getArg(0), false);
  for (auto [i, extent] : llvm::enumerate(extents)) {
    llvm::Value *value = f.exprs.scalar(extent);
    f.b.CreateStore(value, f.b.CreateConstGEP1_64(f.b.getInt64Ty(), derive->getArg(1), i));
  }
  f.b.CreateRetVoid();
}

} // namespace

std::vector<detail::FailureSite> emit_host(const Request &request, Frames frames,
                                           llvm::Module &module) {
  const Chip &chip = Chip::of(request.target);
  const Interface &interface = *request.function.interface();
  Unit unit(request.function, module, chip.host());
  unit.polls = PollPlan(request.function.body(), unit.ranges);
  std::optional<DebugInfo> debug;
  if (request.debug_info) unit.debug = &debug.emplace(module, interface.name, interface.location);

  llvm::Type *pointer = llvm::PointerType::getUnqual(module.getContext());
  llvm::Function *entry = declare_function(
      unit, detail::entry_symbol, llvm::Type::getInt32Ty(module.getContext()), {pointer, pointer});
  (chip.is_gpu() ? emit_launcher : emit_cpu_code)(unit, entry, request.function);
  fit_frames(unit, *entry, interface.location, frames);
  emit_derive(unit, interface);
  if (debug) debug->finish();
  return std::move(unit.sites);
}

} // namespace heddle::codegen
