// The functions that the runtime calls, and how they unpack their arguments.
#include "Backends/Llvm/Emit/Module.h"

#include "Analysis/StreamingAccesses.h"
#include "Backends/Llvm/Emit/DebugInfo.h"
#include "Backends/Llvm/Emit/Statements.h"
#include "IR/Allocations.h"
#include "IR/Walk.h"

#include <llvm/IR/Module.h>

namespace heddle::codegen {

using namespace ir;

namespace {

/// Reads the slots that Signature describes. Those of tensors are left alone unless asked for.
void bind_arguments(FunctionEmitter &f, const Interface &interface, llvm::Value *slots,
                    bool with_tensors) {
  PartBuilder &b = f.b;
  int slot = 0;
  auto next = [&](llvm::Type *type) {
    return b.CreateLoad(type, b.CreateConstGEP1_64(b.getInt64Ty(), slots, slot++));
  };
  for (const Size &size : interface.sizes) f.exprs.bind(size.variable, {next(b.getInt64Ty())});

  // An extent may use a scalar that is declared after its tensor.
  std::vector<std::pair<const Parameter *, int>> tensors;
  for (const Parameter &parameter : interface.parameters) {
    if (parameter.kind == Parameter::Kind::Scalar) {
      DType type = parameter.variable.dtype();
      llvm::Value *low_bytes = next(b.stored_type_of(type));
      f.exprs.bind(parameter.variable,
                   {type == boolean ? b.CreateIsNotNull(low_bytes) : low_bytes});
    } else {
      if (with_tensors) tensors.emplace_back(&parameter, slot);
      slot += 1 + parameter.memory.rank();
    }
  }
  for (auto [tensor, first_slot] : tensors) {
    slot = first_slot;
    llvm::Value *base = next(b.getPtrTy());
    llvm::SmallVector<llvm::Value *> strides(tensor->memory.rank());
    for (llvm::Value *&stride : strides) stride = next(b.getInt64Ty());
    f.storage.add_argument(*tensor, base, strides);
  }
}

void emit_entry(Unit &unit, const Function &function) {
  llvm::LLVMContext &context = unit.module.getContext();
  llvm::Type *pointer = llvm::PointerType::getUnqual(context);
  llvm::Function *entry =
      declare_function(unit, entry_symbol, llvm::Type::getInt32Ty(context), {pointer, pointer});
  FunctionEmitter f(unit, entry, function.interface()->location);
  bind_arguments(f, *function.interface(), entry->getArg(1), true);
  f.emit_body(allocations_first(function.body()));
}

void emit_derive(Unit &unit, const Interface &interface) {
  Exprs extents = derived_extents(interface);
  if (extents.empty()) return;
  llvm::LLVMContext &context = unit.module.getContext();
  llvm::Type *pointer = llvm::PointerType::getUnqual(context);
  llvm::Function *derive =
      declare_function(unit, derive_symbol, llvm::Type::getVoidTy(context), {pointer, pointer});
  FunctionEmitter f(unit, derive, interface.location);
  bind_arguments(f, interface, derive->getArg(0), false);
  for (auto [i, extent] : llvm::enumerate(extents)) {
    llvm::Value *value = f.exprs.scalar(extent);
    f.b.CreateStore(value, f.b.CreateConstGEP1_64(f.b.getInt64Ty(), derive->getArg(1), i));
  }
  f.b.CreateRetVoid();
}

bool is_launch_that_may_fail(const Stmt &stmt) {
  return stmt.as<Launch>() &&
         any_stmt(stmt.get<Launch>().body, [](const Stmt &inner) { return inner.as<Require>(); });
}

struct Output {
  llvm::Module *module = nullptr;
  const Chip *chip = nullptr;
};

Emitted emit_modules(const Function &function, Output host, Output device, bool debug_info) {
  const Interface &interface = *function.interface();
  Ranges ranges(function);
  Alignments alignments(function);
  Emitted emitted;
  Unit unit{*host.module, *host.chip, ranges, alignments, emitted.sites};
  unit.mask_widths = choose_mask_widths(function.body());
  unit.write_only = write_only_outputs(function);
  for (const Table &table : interface.tables) unit.tables.emplace(table.memory, table);
  std::optional<Unit> kernels;
  if (device.module) {
    unit.device = &kernels.emplace(
        Unit{*device.module, *device.chip, ranges, alignments, emitted.sites, unit.tables});
    unit.kernels_may_fail = any_stmt(function.body(), is_launch_that_may_fail);
  }
  std::optional<DebugInfo> debug;
  if (debug_info) unit.debug = &debug.emplace(unit.module, interface.name, interface.location);

  emit_entry(unit, function);
  emit_derive(unit, interface);
  if (debug) debug->finish();
  emitted.kernels = std::move(unit.kernels);
  return emitted;
}

} // namespace

Emitted emit_host(const Request &request, llvm::Module &module) {
  const Chip &chip = Chip::of(request.target);
  llvm::Module unused("", module.getContext());
  return emit_modules(request.function, {&module, &chip.host()},
                      chip.is_gpu() ? Output{&unused, &chip} : Output(), request.debug_info);
}

void emit_kernels(const Request &request, llvm::Module &module) {
  const Chip &chip = Chip::of(request.target);
  llvm::Module unused("", module.getContext());
  emit_modules(request.function, {&unused, &chip.host()}, {&module, &chip}, false);
}

} // namespace heddle::codegen
