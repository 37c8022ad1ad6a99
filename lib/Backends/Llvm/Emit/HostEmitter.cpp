#include "Backends/Llvm/Emit/HostEmitter.h"

#include "Backends/Llvm/Emit/Frames.h"
#include "Backends/Llvm/Emit/LaneTest.h"
#include "IR/Fold.h"
#include "IR/Kernels.h"
#include "IR/Loops.h"

#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {

using namespace ir;

llvm::Function *declare_function(Unit &unit, const char *name, llvm::Type *result,
                                 llvm::ArrayRef<llvm::Type *> parameters) {
  auto *function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                          llvm::Function::ExternalLinkage, name, unit.module);
  function->setDoesNotThrow();
  function->setDSOLocal(true);
  function->addFnAttr("probe-stack", "inline-asm");
  // Without this, LLVM would halve the vectors on chips that it tunes for shorter ones.
  function->addFnAttr("prefer-vector-width", std::to_string(unit.chip.vector_bits));
  return function;
}

HostEmitter::HostEmitter(Unit &unit, llvm::Function *function, const Location &location)
    : StatementEmitter(unit, function, location), host_(b, function->getArg(0)) {}

void HostEmitter::bind_arguments(const Interface &interface, llvm::Value *slots,
                                 bool with_tensors) {
  int slot = 0;
  auto next = [&](llvm::Type *type) {
    return b.CreateLoad(type, b.CreateConstGEP1_64(b.getInt64Ty(), slots, slot++));
  };
  for (const Size &size : interface.sizes) exprs.bind(size.variable, {next(b.getInt64Ty())});

  // An extent may use a scalar that is declared after its tensor.
  std::vector<std::pair<const Parameter *, int>> tensors;
  for (const Parameter &parameter : interface.parameters) {
    if (parameter.kind == Parameter::Kind::Scalar) {
      DType type = parameter.variable.dtype();
      llvm::Value *low_bytes = next(b.stored_type_of(type));
      exprs.bind(parameter.variable, {type == boolean ? b.CreateIsNotNull(low_bytes) : low_bytes});
    } else {
      if (with_tensors) tensors.emplace_back(&parameter, slot);
      slot += 1 + parameter.memory.rank();
    }
  }
  for (auto [tensor, first_slot] : tensors) {
    slot = first_slot;
    llvm::Value *base = next(b.getPtrTy());
    if (tensor->layout == Layout::Dense) {
      storage.add_dense(tensor->memory, base, tensor->extents);
      continue;
    }
    Exprs strides(tensor->memory.rank());
    for (Expr &stride : strides) stride = exprs.name(next(b.getInt64Ty()), i64);
    if (tensor->layout == Layout::Rows && !strides.empty()) strides.back() = index_constant(1);
    storage.add_strided(tensor->memory, base, std::move(strides));
  }
}

void HostEmitter::emit_body(const Block &body) {
  emit_block(body);
  host_.emit_return();
}

/// Inside a loop, heap memory is kept for the next iteration, and released after the loop.
void HostEmitter::emit_block(const Block &block) {
  size_t mark = host_.heap_mark();
  StatementEmitter::emit_block(block);
  if (!is_in_loop()) host_.release_since(mark);
}

void HostEmitter::emit(const Stmt &stmt) {
  if (const auto *allocate = stmt.as<Allocate>(); allocate && !is_cell(*allocate))
    return allocate_array(*allocate, stmt.location());
  if (const auto *require = stmt.as<Require>()) return emit_require(*require, stmt.location());
  if (const auto *call = stmt.as<CallOut>()) return emit_call_out(*call, stmt.location());
  size_t mark = host_.heap_mark();
  StatementEmitter::emit(stmt);
  if (is_loop(stmt) && !is_in_loop()) host_.release_since(mark);
}

/// True for the few steps from `count & -n` on that follow a vector loop. Strength reduction of
/// such a loop takes longer than it could ever save, and burdens the loops around it with counters.
bool HostEmitter::hides_counter(llvm::Value *begin, llvm::Value *end, llvm::Value *step) const {
  using namespace llvm::PatternMatch;
  constexpr int max_steps = 8;
  llvm::Value *count = nullptr;
  const llvm::APInt *mask = nullptr, *by = nullptr;
  return match(begin, m_And(m_Value(count), m_APInt(mask))) &&
         (end == count || match(end, m_And(m_Specific(count), m_Constant()))) &&
         match(step, m_APInt(by)) && (~*mask).udiv(max_steps).ult(*by);
}

void HostEmitter::allocate_array(const Allocate &allocate, const Location &location) {
  // The rest of the room is for the emitter's own slots.
  constexpr int64_t max_frame_bytes = max_slot_bytes - (4 << 10);
  std::optional<int64_t> count = small_count(stored_extents(allocate));
  int64_t size = count.value_or(0) * bytes(allocate.memory.type().element);
  bool fits = count && storage.frame_bytes() + size <= max_frame_bytes;
  // One run-time index keeps a whole slot out of registers, so slots are shared only if need be.
  if ((!fits || unit_.is_forced_large()) && storage.take_retired_slot(allocate)) return;
  if (fits) return storage.allocate_in_frame(allocate);
  storage.add_private(allocate, reserve(allocate, location, false));
}

llvm::Value *HostEmitter::reserve(const Allocate &allocate, const Location &location,
                                  bool on_device) {
  auto extents = llvm::map_to_vector<4>(stored_extents(allocate),
                                        [&](const Expr &e) { return exprs.scalar(e); });
  return host_.reserve(unit_.add_site(location, allocate.memory.name()),
                       bytes(allocate.memory.type().element), extents, on_device);
}

void HostEmitter::emit_require(const Require &require, const Location &location) {
  LaneTest test(b, exprs, require.condition);
  auto emit_values = [&] {
    ExprEmitter::Scope only_here(exprs);
    Expr lane = test.first_failure();
    return llvm::map_to_vector<4>(require.values, [&](auto &e) { return test.value_in(e, lane); });
  };
  host_.require(test.all_pass(), unit_.add_site(location, require.message), require.is_bounds_check,
                emit_values);
}

void HostEmitter::emit_call_out(const CallOut &call, const Location &location) {
  // Host code has polls of its own.
  if (is_poll(call)) return exprs.bind(call.variable, {b.getFalse()});
  VectorParts words;
  for (const Expr &value : call.values) {
    if (!call.function) words.push_back(b.getInt64(uint64_t(value.dtype())));
    words.push_back(b.to_integer(exprs.scalar(value), 64));
  }
  if (!call.function) return host_.print(unit_.add_site(location, call.format), words);
  llvm::Value *result = host_.call_application(*call.function, words);
  if (call.variable)
    exprs.bind(call.variable, {b.from_integer(result, b.type_of(call.variable.dtype()))});
}

} // namespace heddle::codegen
