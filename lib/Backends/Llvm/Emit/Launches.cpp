// A Launch becomes a kernel in the device's module, and a call that starts it.
#include "Backends/Llvm/Emit/Captures.h"
#include "Backends/Llvm/Emit/DeviceLog.h"
#include "Backends/Llvm/Emit/Gpu.h"
#include "Backends/Llvm/Emit/Statements.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"

#include <llvm/IR/Module.h>

namespace heddle::codegen {

using namespace ir;

namespace {

/// Past this, NVIDIA's chips take only dynamic shared memory.
constexpr int64_t max_static_shared_bytes = 48 << 10;
/// Both drivers take 4 KiB of them.
constexpr size_t max_parameters = 512;

/// A block's shared arrays, in one run of bytes. Wider elements go first, so none needs padding.
struct SharedLayout {
  SharedLayout(const Launch &launch, ExprEmitter &host) {
    auto element_bytes = [](const Allocate &array) { return bytes(array.memory.type().element); };
    for (int width : {8, 4, 2, 1})
      for (const Stmt &stmt : launch.body)
        if (allocates_shared(stmt) && element_bytes(stmt.get<Allocate>()) == width)
          arrays.push_back(stmt.get<Allocate>());
    for (const Allocate &array : arrays) {
      offsets.push_back(total);
      Expr size = index_constant(element_bytes(array));
      for (const Expr &extent : array.extents) size = size * extent;
      total = total + size;
      if (!is_constant(total)) total = host.name(host.scalar(total), i64);
    }
    is_static = is_constant(total) && total.bits() <= max_static_shared_bytes;
  }

  void place(FunctionEmitter &kernel, llvm::Module &module) const {
    if (arrays.empty()) return;
    auto *type =
        llvm::ArrayType::get(kernel.b.getInt8Ty(), is_static ? std::max<Bits>(total.bits(), 1) : 0);
    const char *name = is_static ? "shared" : "dynamic_shared";
    llvm::GlobalVariable *start = is_static ? nullptr : module.getNamedGlobal(name);
    if (!start)
      start = new llvm::GlobalVariable(module, type, false,
                                       is_static ? llvm::GlobalValue::InternalLinkage
                                                 : llvm::GlobalValue::ExternalLinkage,
                                       is_static ? llvm::UndefValue::get(type) : nullptr, name,
                                       nullptr, llvm::GlobalValue::NotThreadLocal, shared_space);
    start->setAlignment(llvm::Align(16));
    for (auto [array, offset] : llvm::zip_equal(arrays, offsets))
      kernel.storage.add_shared(array, kernel.b.CreatePtrAdd(start, kernel.exprs.scalar(offset)));
  }

  std::vector<Allocate> arrays;
  Exprs offsets;
  Expr total = index_constant(0);
  bool is_static;
};

BlockBounds bounds_of(const Launch &launch, Ranges &ranges) {
  std::array<int64_t, 3> most;
  bool is_fixed = true;
  for (auto [extent, axis] : llvm::zip_equal(most, thread_axes)) {
    extent = int64_t(ranges.of(launch.variable(axis)).high + 1);
    is_fixed = is_fixed && constant_int(launch.extent(axis)) == extent;
  }
  int64_t threads = most[0] * most[1] * most[2];
  if (threads > max_block_threads) return {max_block_threads};
  return {threads, is_fixed ? std::optional(most) : std::nullopt};
}

/// The arrays that no thread writes, and those that no other thread's write can change under one.
void mark_pointers(llvm::Function &kernel, const Captures &captures, const Block &body,
                   Storage &storage) {
  std::unordered_set<Memory> written;
  bool threads_meet = false;
  walk(body, [&](const Stmt &stmt) {
    if (stmt.as<Store>() || stmt.as<Atomic>()) written.insert(*accessed_memory(stmt));
    threads_meet |= stmt.as<Barrier>() || stmt.as<Atomic>();
  });
  for (const Memory &array : captures.arrays) {
    auto base = std::ranges::find(captures.variables, storage.array_of(array)->base);
    llvm::Argument *pointer = kernel.getArg(base - captures.variables.begin());
    if (!written.contains(array)) pointer->addAttr(llvm::Attribute::ReadOnly);
    if (!written.contains(array) || !threads_meet) pointer->addAttr(llvm::Attribute::NoAlias);
  }
}

llvm::Value *coordinate(PartBuilder &b, Axis axis, Range range) {
  if (range.high == 0) return b.getInt64(0);
  auto *read = llvm::cast<llvm::CallInst>(Gpu::of(b.chip).coordinate(b, axis));
  read->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, uint64_t(range.high + 1))});
  return b.CreateZExt(read, b.getInt64Ty());
}

} // namespace

void FunctionEmitter::emit_launch(const Launch &launch, const Location &location) {
  if (!unit_.device) internal_error("a launch has not been lowered");
  Unit &device = *unit_.device;
  for (size_t i = 0; i < launch.variables.size(); ++i) {
    WideInt last = device.chip.limits.extents[i] - 1;
    const Expr &variable = launch.variables[i];
    device.ranges.declare(variable, {0, std::min(device.ranges.of(variable).high, last)});
  }

  SharedLayout shared(launch, exprs);
  WarpShape warp(launch, device.chip.warp_size);
  Block body = {Stmt(Let{launch.thread, warp.thread}, location)};
  body.insert(body.end(), launch.body.begin(), launch.body.end());
  Block all_used = body;
  for (const Expr &e : llvm::concat<const Expr>(shared.offsets, llvm::ArrayRef(warp.members)))
    all_used.emplace_back(Let{make_variable("", e.type()), e}, location);
  Captures captures(all_used, {launch.variables.begin(), launch.variables.end()}, storage);

  VectorParts values;
  for (const Expr &variable : captures.variables) values.push_back(exprs.scalar(variable));
  for (const Memory &cell : captures.cells) values.push_back(storage.read_cell(cell)[0]);
  bool has_log = unit_.kernels_may_fail || any_stmt(launch.body, has_side_effects);
  if (has_log) values.append(host.open_log(unit_.kernels_may_fail));
  if (values.size() > max_parameters)
    fail(location, "this launch takes ", values.size(), " addresses, strides and values from the ",
         "host, which is over the limit of ", max_parameters);

  auto types = llvm::map_to_vector<16>(values, [&](llvm::Value *value) -> llvm::Type * {
    if (value->getType()->isPointerTy()) return b.getPtrTy(global_space);
    return b.getInt64Ty();
  });
  std::string symbol = concat("heddle_kernel_", unit_.kernels.size());
  auto *function = llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), types, false),
                                          llvm::Function::ExternalLinkage, symbol, device.module);
  function->setDoesNotThrow();
  function->setConvergent();
  Gpu::of(device.chip).mark_kernel(*function, bounds_of(launch, device.ranges));
  mark_pointers(*function, captures, launch.body, storage);

  FunctionEmitter kernel(device, function, location);
  VectorParts words;
  auto pass = [&](llvm::Value *value) -> VectorParts {
    llvm::Argument *parameter = function->getArg(words.size());
    words.push_back(b.to_integer(value, 64));
    if (value->getType()->isPointerTy()) return {parameter};
    return {kernel.b.from_integer(parameter, value->getType())};
  };
  for (const Expr &variable : captures.variables)
    kernel.exprs.bind(variable, pass(values[words.size()]));
  for (const Memory &cell : captures.cells)
    kernel.storage.add_cell(cell, pass(values[words.size()]));
  for (const Memory &array : captures.arrays)
    kernel.storage.add_array(array, *storage.array_of(array));
  for (auto [i, variable] : llvm::enumerate(launch.variables))
    kernel.exprs.bind(variable, {coordinate(kernel.b, Axis(i), device.ranges.of(variable))});
  shared.place(kernel, device.module);
  kernel.warp_ = &warp;
  auto next = [&] { return has_log ? pass(values[words.size()])[0] : nullptr; };
  LogWriter log{kernel.b, next(), next(), next()};
  if (has_log) kernel.log_ = &log;
  if (unit_.kernels_may_fail) log.leave_if_stopped();
  kernel.emit(body);
  kernel.b.CreateRetVoid();

  auto extents = llvm::map_to_vector<6>(launch.extents, [&](auto &e) { return exprs.scalar(e); });
  host.launch(std::ssize(unit_.kernels), extents,
              shared.is_static ? b.getInt64(0) : exprs.scalar(shared.total), words);
  std::vector<detail::ParameterKind> kinds;
  for (llvm::Type *type : types)
    kinds.push_back(type->isPointerTy() ? detail::ParameterKind::Address
                                        : detail::ParameterKind::Scalar);
  unit_.kernels.push_back({symbol, std::move(kinds), !shared.is_static, location});
}

} // namespace heddle::codegen
