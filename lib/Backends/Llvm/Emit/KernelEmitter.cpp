// A GPU's kernels. The passes have made every decision, and this writes them down.
#include "Backends/Llvm/Emit/Module.h"
#include "Backends/Llvm/Emit/StatementEmitter.h"
#include "Backends/Llvm/Gpu.h"
#include "IR/Fold.h"
#include "IR/Kernels.h"
#include "IR/Threads.h"
#include "Support/DeviceLog.h"
#include "Support/Fail.h"

#include <llvm/IR/Module.h>

namespace heddle::codegen {

using namespace ir;

namespace {

BlockBounds bounds_of(const Launch &launch) {
  const KernelSignature &kernel = signature_of(launch);
  std::array<int64_t, 3> shape;
  bool is_fixed = true;
  for (auto [extent, axis] : llvm::zip_equal(shape, thread_axes)) {
    extent = kernel.bounds[size_t(axis)];
    is_fixed = is_fixed && constant_int(launch.extent(axis)) == extent;
  }
  int64_t threads = max_threads_of(kernel);
  if (!is_fixed || shape[0] * shape[1] * shape[2] > threads) return {threads};
  return {threads, shape};
}

llvm::Function *declare_kernel(Unit &unit, const Launch &launch, const std::string &symbol) {
  llvm::LLVMContext &context = unit.module.getContext();
  llvm::SmallVector<llvm::Type *, 16> types;
  for (const KernelParameter &parameter : parameters_of(signature_of(launch))) {
    if (parameter.kind == KernelParameter::Kind::Address)
      types.push_back(llvm::PointerType::get(context, global_space));
    else
      types.push_back(llvm::Type::getInt64Ty(context));
  }
  auto *function =
      llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), types, false),
                             llvm::Function::ExternalLinkage, symbol, unit.module);
  function->setDoesNotThrow();
  function->setConvergent();
  Gpu::of(unit.chip).mark_kernel(*function, bounds_of(launch));
  return function;
}

class KernelEmitter final : public StatementEmitter {
public:
  KernelEmitter(Unit &unit, const Stmt &kernel, llvm::Function *function)
      : StatementEmitter(unit, function, kernel.location()), gpu_(Gpu::of(unit.chip)),
        launch_(kernel.get<Launch>()), kernel_(signature_of(launch_)) {
    bind_parameters(*function);
    bind_coordinates();
    if (kernel_.shared_bytes) declare_shared_memory();
  }

  void emit_body() {
    emit_block(launch_.body);
    b.CreateRetVoid();
  }

private:
  void bind_parameters(llvm::Function &function) {
    std::unordered_map<Memory, llvm::Argument *> addresses;
    std::unordered_map<Memory, Exprs> strides;
    for (const KernelArray &array : kernel_.arrays)
      for (std::optional<int64_t> stride : array.strides)
        strides[array.memory].push_back(stride ? index_constant(*stride) : Expr());

    llvm::Argument *word = function.arg_begin();
    for (const auto &[kind, variable, memory, dimension] : parameters_of(kernel_)) {
      if (kind == KernelParameter::Kind::Scalar)
        exprs.bind(variable, {b.from_integer(word, b.type_of(variable.dtype()))});
      else if (kind == KernelParameter::Kind::Address)
        addresses[memory] = word;
      else
        strides[memory][dimension] = exprs.name(word, i64);
      ++word;
    }

    for (const KernelArray &array : kernel_.arrays) {
      llvm::Argument *address = addresses.at(array.memory);
      if (array.is_read_only) address->addAttr(llvm::Attribute::ReadOnly);
      if (array.is_no_alias) address->addAttr(llvm::Attribute::NoAlias);
      storage.add_strided(array.memory, address, strides[array.memory]);
    }
    if (const auto &log = kernel_.log)
      storage.add_strided(log->words, addresses.at(log->words), {index_constant(1)});
  }

  void bind_coordinates() {
    for (auto [i, variable] : llvm::enumerate(launch_.variables)) {
      auto count = uint64_t(unit_.ranges.of(variable).high + 1);
      if (count == 1) {
        exprs.bind(variable, {b.getInt64(0)});
        continue;
      }
      auto *read = llvm::cast<llvm::CallInst>(gpu_.coordinate(b, Axis(i)));
      read->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, count)});
      exprs.bind(variable, {b.CreateZExt(read, b.getInt64Ty())});
    }
    Expr thread = int_constant(i32, 0);
    for (Axis axis : llvm::reverse(thread_axes))
      if (constant_int(launch_.extent(axis)) != 1)
        thread = thread * cast(i32, launch_.extent(axis)) + cast(i32, launch_.variable(axis));
    exprs.bind(launch_.thread, {exprs.scalar(cast(i64, thread))});
  }

  void declare_shared_memory() {
    bool is_static = !kernel_.is_shared_dynamic;
    const char *name = is_static ? "shared" : "dynamic_shared";
    // All kernels of a module name one dynamic array.
    shared_ = is_static ? nullptr : unit_.module.getNamedGlobal(name);
    if (shared_) return;
    auto *type = llvm::ArrayType::get(
        b.getInt8Ty(), is_static ? std::max<Bits>(kernel_.shared_bytes.bits(), 1) : 0);
    shared_ = new llvm::GlobalVariable(unit_.module, type, false,
                                       is_static ? llvm::GlobalValue::InternalLinkage
                                                 : llvm::GlobalValue::ExternalLinkage,
                                       is_static ? llvm::UndefValue::get(type) : nullptr, name,
                                       nullptr, llvm::GlobalValue::NotThreadLocal, shared_space);
    shared_->setAlignment(llvm::Align(16));
  }

  void emit(const Stmt &stmt) override {
    if (allocates_shared(stmt) && shared_) {
      llvm::Value *offset = exprs.scalar(kernel_.shared_offsets[shared_arrays_++]);
      const auto &array = stmt.get<Allocate>();
      storage.add_dense(array.memory, b.CreatePtrAdd(shared_, offset), array.extents);
    } else if (const auto *local = stmt.as<Allocate>(); local && !is_cell(*local)) {
      allocate_local(*local);
    } else if (const auto *access = stmt.as<WideAccess>()) {
      storage.transfer(*access);
    } else if (const auto *barrier = stmt.as<Barrier>()) {
      llvm::Value *any = gpu_.barrier(b, barrier->vote ? exprs.scalar(barrier->vote) : nullptr);
      if (barrier->vote) exprs.bind(barrier->variable, {any});
    } else if (const auto *warp = stmt.as<Warp>()) {
      exprs.bind(warp->variable, {emit_warp(*warp)});
    } else if (const auto *call = stmt.as<CallOut>(); call && is_poll(*call) && kernel_.log) {
      exprs.bind(call->variable, read_stop_flag(kernel_.log->words));
    } else if (stmt.as<Exit>()) {
      b.CreateRetVoid();
      continue_unreached();
    } else {
      StatementEmitter::emit(stmt);
    }
  }

  /// Arrays begin to share slots once they have outgrown a thread's registers.
  void allocate_local(const Allocate &allocate) {
    constexpr int64_t register_bytes = 1024;
    if (storage.frame_bytes() < register_bytes || !storage.take_retired_slot(allocate))
      storage.allocate_in_frame(allocate);
  }

  /// The flag is in the host's memory. A volatile load passes by the device's caches.
  VectorParts read_stop_flag(const Memory &log) {
    Expr word = make_variable("flag", i64);
    storage.load(Load{word, log, {index_constant(detail::DeviceLog::stop_flag)}});
    llvm::Value *address = exprs.scalar(word);
    auto read = [&] {
      llvm::Value *flag = b.CreateIntToPtr(address, b.getPtrTy(global_space));
      return VectorParts{b.CreateIsNotNull(b.CreateLoad(b.getInt64Ty(), flag, true))};
    };
    return b.choose(b.CreateIsNotNull(address), read, [&] { return VectorParts{b.getFalse()}; });
  }

  /// A u32 with a bit for each of the first 32 lanes of this thread's warp that exists.
  Expr warp_members() const {
    int size = b.chip.warp_size;
    if (has_only_full_warps(launch_, size)) return int_constant(u32, -1);
    Expr from_first_lane = cast(u32, thread_count(launch_)) - (cast(u32, launch_.thread) & -size);
    return (int_constant(u32, 1) << from_first_lane) - 1;
  }

  /// Takes what lower-warps leaves: no mask, no reduction, and no source lane that is missing.
  llvm::Value *emit_warp(const Warp &warp) {
    bool is_xor = warp.op == WarpOp::ShuffleXor;
    llvm::Value *value = exprs.scalar(warp.value), *members = exprs.scalar(members_);
    if (warp.op == WarpOp::Ballot)
      return b.CreateZExt(gpu_.ballot(b, value, members, b.chip.warp_size), b.getInt64Ty());

    Expr operand = cast(i32, warp.operand);
    Expr own_lane = cast(i32, launch_.thread) & (b.chip.warp_size - 1);
    llvm::Value *lane = exprs.scalar(is_xor ? own_lane ^ operand : operand);
    llvm::Value *pattern = is_xor ? exprs.scalar(operand) : nullptr;
    auto move = [&](llvm::Value *bits) {
      llvm::Value *word = b.CreateTrunc(bits, b.getInt32Ty());
      return b.CreateZExt(gpu_.shuffle(b, word, lane, pattern, members), bits->getType());
    };
    bool is_long = bits(warp.value.dtype()) == 64;
    llvm::Value *sent = b.to_integer(value, is_long ? 64 : 32), *received = move(sent);
    if (is_long) received = b.CreateOr(received, b.CreateShl(move(b.CreateLShr(sent, 32)), 32));
    return b.from_integer(received, value->getType());
  }

  const Gpu &gpu_;
  const Launch &launch_;
  const KernelSignature &kernel_;
  Expr members_ = warp_members();
  llvm::GlobalVariable *shared_ = nullptr;
  size_t shared_arrays_ = 0; ///< How many have been emitted.
};

} // namespace

void emit_kernels(const Request &request, llvm::Module &module) {
  Unit unit(request.function, module, Chip::of(request.target));
  unit.table_address_space = global_space;
  size_t index = 0;
  for (const Stmt *kernel : kernels_of(request.function)) {
    llvm::Function *function = declare_kernel(unit, kernel->get<Launch>(), kernel_symbol(index++));
    KernelEmitter(unit, *kernel, function).emit_body();
  }
}

} // namespace heddle::codegen
