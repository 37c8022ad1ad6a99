#include "Backends/Llvm/Emit/Storage.h"

#include "Backends/Llvm/Emit/Access.h"
#include "Backends/Llvm/Emit/Gpu.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace heddle::codegen {

using namespace ir;

namespace {

/// Kernels run on the application's threads, whose stacks may be small. The rest is on the heap.
constexpr int64_t max_frame_bytes = 64 << 10;

/// An array of this size leaves the cache before anyone comes back to it.
constexpr int64_t vast_bytes = 32 << 20;
/// A shorter run would not pay for the fence at its end.
constexpr int64_t least_streamed_bytes = 16 << 10;
/// Far enough ahead to hide the latency of memory.
constexpr int64_t prefetch_distance_bytes = 2 << 10;

/// Absent unless all extents are constants, and each offset fits an i32.
std::optional<int64_t> small_count(const Exprs &extents) {
  int64_t count = 1;
  for (const Expr &extent : extents) {
    int64_t length = constant_int(extent).value_or(-1);
    if (length < 0 || length > INT32_MAX || count * length > INT32_MAX) return std::nullopt;
    count *= length;
  }
  return count;
}

Exprs with_lanes(const Memory &memory, Exprs indices) {
  if (int lanes = memory.type().lanes; lanes > 1)
    indices.push_back(ramp(index_constant(0), index_constant(1), lanes));
  return indices;
}

} // namespace

void Storage::add_argument(const Parameter &parameter, llvm::Value *base,
                           llvm::ArrayRef<llvm::Value *> given) {
  bool is_dense = parameter.layout == Layout::Dense;
  Exprs strides = is_dense ? dense_strides(parameter.extents) : Exprs();
  if (!is_dense)
    for (llvm::Value *stride : given) strides.push_back(exprs_.name(stride, i64));
  if (parameter.layout == Layout::Rows && !strides.empty()) strides.back() = index_constant(1);
  ArrayView array = make_array(parameter.memory.type().element, base, std::move(strides),
                               is_dense && small_count(parameter.extents));
  array.is_remote = unit_.device;
  Expr size = index_constant(bytes(array.element));
  for (const Expr &extent : parameter.extents) size = size * extent;
  if (!array.is_remote && parameter.layout != Layout::Strided &&
      exprs_.range(size).high >= vast_bytes) {
    array.may_miss_cache = parameter.kind == Parameter::Kind::Input;
    Expr least = select(lt(size, vast_bytes), index_constant(INT64_MAX),
                        index_constant(least_streamed_bytes));
    if (unit_.write_only.contains(parameter.memory))
      array.streams_from = exprs_.name(exprs_.scalar(least), i64);
  }
  arrays_.emplace(parameter.memory, std::move(array));
}

void Storage::add_array(const Memory &memory, ArrayView array) {
  array.is_private = array.is_remote = false;
  arrays_.emplace(memory, std::move(array));
}

void Storage::add_shared(const Allocate &allocate, llvm::Value *base) {
  arrays_.emplace(allocate.memory, make_array(allocate.memory.type().element, base,
                                              dense_strides(allocate.extents), true));
}

void Storage::add_cell(const Memory &memory, const VectorParts &initial) {
  auto &slots = cells_[memory];
  for (llvm::Value *piece : initial) {
    slots.push_back(b_.stack_slot(piece->getType()));
    b_.CreateStore(piece, slots.back());
  }
}

const ArrayView *Storage::array_of(const Memory &memory) {
  // A name for an address lasts only to the end of the block, so each use gets its own.
  if (auto table = unit_.tables.find(memory); table != unit_.tables.end())
    return &arrays_.insert_or_assign(memory, table_array(table->second)).first->second;
  auto found = arrays_.find(memory);
  return found == arrays_.end() ? nullptr : &found->second;
}

ArrayView Storage::table_array(const Table &table) {
  DType type = table.memory.type().element;
  llvm::GlobalVariable *&global = unit_.emitted_tables[table.memory];
  if (!global) {
    llvm::Constant *elements =
        llvm::ConstantDataArray::getRaw(*table.bytes, table.count(), b_.stored_type_of(type));
    // Not every assembler takes an empty array.
    if (table.count() == 0) elements = b_.getInt64(0);
    global = new llvm::GlobalVariable(
        unit_.module, elements->getType(), true, llvm::GlobalValue::InternalLinkage, elements,
        concat("table_", unit_.emitted_tables.size()), nullptr, llvm::GlobalValue::NotThreadLocal,
        b_.chip.is_gpu() ? global_space : 0);
    global->setAlignment(llvm::Align(64));
  }
  ArrayView array = make_array(type, global, {index_constant(1)}, true);
  if (unit_.kernels_may_fail) array.kept_below = table.count();
  return array;
}

VectorParts Storage::read_cell(const Memory &memory) {
  VectorParts pieces;
  for (llvm::AllocaInst *slot : cells_.at(memory))
    pieces.push_back(b_.CreateLoad(slot->getAllocatedType(), slot));
  return pieces;
}

void Storage::allocate(const Allocate &allocate, const Location &location) {
  const Memory &memory = allocate.memory;
  if (is_shared(allocate.scope)) return; // It was placed when the kernel began.
  // Inactive lanes read a cell that they never wrote. They must not get LLVM's `undef`.
  if (is_cell(allocate)) return add_cell(memory, for_cell(memory, int_constant(memory.type(), 0)));

  auto [element, lanes] = memory.type();
  Exprs extents = allocate.extents;
  if (lanes > 1) extents.push_back(index_constant(lanes));
  std::optional<int64_t> count = small_count(extents);
  llvm::Value *base = nullptr;
  bool is_remote = unit_.device && allocate.scope == Scope::Global;
  if (count && !is_remote &&
      (b_.chip.is_gpu() || frame_bytes_ + *count * bytes(element) <= max_frame_bytes)) {
    frame_bytes_ += *count * bytes(element);
    base = b_.stack_slot(b_.stored_type_of(element), *count);
  } else {
    auto values = llvm::map_to_vector<4>(extents, [&](const Expr &e) { return exprs_.scalar(e); });
    base =
        host_.reserve(unit_.add_site(location, memory.name()), bytes(element), values, is_remote);
  }
  ArrayView array = make_array(element, base, dense_strides(extents), count.has_value());
  array.is_private = true;
  if (llvm::isa<llvm::AllocaInst>(base)) array.count_in_frame = *count;
  if (unit_.kernels_may_fail && !is_remote) array.kept_below = count;
  array.is_remote = is_remote;
  arrays_.emplace(memory, std::move(array));
}

void Storage::load(const Load &load) {
  int lanes = load.variable.lanes();
  if (const ArrayView *array = array_of(load.memory)) {
    if (array->is_remote)
      return exprs_.bind(load.variable,
                         Access(b_, exprs_, fetch(*array, load), {}, 1, load.mask).load());
    Access access(b_, exprs_, *array, with_lanes(load.memory, load.indices), lanes, load.mask);
    return exprs_.bind(load.variable, access.load());
  }
  Expr value = make_variable("", load.memory.type());
  exprs_.bind(value, read_cell(load.memory));
  value = broadcast(value, lanes);
  if (load.mask) value = select(load.mask, value, int_constant(value.dtype(), 0));
  exprs_.bind(load.variable, exprs_.value(value));
}

ArrayView Storage::fetch(const ArrayView &array, const Load &load) {
  llvm::Value *copy = b_.stack_slot(b_.stored_type_of(array.element));
  llvm::Value *source = Access(b_, exprs_, array, load.indices, 1).origin();
  auto read = [&] {
    host_.read_from_device(copy, source, bytes(array.element));
    return VectorParts();
  };
  b_.choose(load.mask ? exprs_.scalar(load.mask) : b_.getTrue(), read,
            [] { return VectorParts(); });
  return make_array(array.element, copy, {}, true);
}

void Storage::store(const Store &store) {
  int lanes = store.value.lanes();
  auto store_to = [&](const ArrayView &array) {
    if (array.is_remote) internal_error("host code writes to the device's memory");
    Access(b_, exprs_, array, with_lanes(store.memory, store.indices), lanes, store.mask)
        .store(store.value);
  };
  if (const ArrayView *array = array_of(store.memory)) return store_to(*array);

  Expr value = store.value;
  if (store.mask || value.type() != store.memory.type()) {
    // It is stored as to any other memory, in a copy.
    DType type = value.dtype();
    ArrayView copy = make_array(type, b_.stack_slot(b_.stored_type_of(type)), {}, true);
    value = make_variable("", type);
    exprs_.bind(value, read_cell(store.memory));
    Access(b_, exprs_, copy, {}, 1).store(value);
    store_to(copy);
    exprs_.bind(value, Access(b_, exprs_, copy, {}, 1).load());
  }
  VectorParts pieces = for_cell(store.memory, value);
  for (auto [piece, slot] : llvm::zip_equal(pieces, cells_.at(store.memory)))
    b_.CreateStore(piece, slot);
}

llvm::Value *Storage::should_stream(const Store &store, const For &loop) {
  auto found = arrays_.find(store.memory);
  if (found == arrays_.end() || !found->second.streams_from ||
      store.value.lanes() * bytes(found->second.element) < Access::streamed_bytes)
    return nullptr;
  const ArrayView &array = found->second;
  Expr iterations = (loop.end - loop.begin) / loop.step;
  return exprs_.scalar(
      le(array.streams_from, iterations * (store.value.lanes() * bytes(array.element))));
}

void Storage::stream(const Store &store, llvm::Value *condition) {
  Access(b_, exprs_, *array_of(store.memory), store.indices, store.value.lanes())
      .stream(store.value, condition);
}

std::optional<int64_t> Storage::lane_stride(const Stmt &stmt) const {
  const auto &store = stmt.get<Store>();
  auto array = arrays_.find(store.memory);
  if (array == arrays_.end() || store.indices.empty() || has_irregular_index(store.indices) ||
      constant_int(array->second.strides.back()) != 1)
    return std::nullopt;
  Expr stride = index_constant(0);
  for (auto [index, scale] : llvm::zip_equal(store.indices, array->second.strides))
    if (index.is(Op::Ramp)) stride = stride + index[1] * scale;
  return constant_int(stride);
}

void Storage::store(const Interleaving &record) {
  Exprs fields;
  for (const Stmt *member : record.members) fields.push_back(member->get<Store>().value);
  const auto &first = record.members[0]->get<Store>();
  const ArrayView &array = *array_of(first.memory);
  if (array.is_remote) internal_error("host code writes to the device's memory");
  Access(b_, exprs_, array, first.indices, first.value.lanes(), first.mask)
      .store_interleaved(fields);
}

void Storage::transfer(const CoalescedAccess &run) {
  VectorParts values;
  for (const Stmt *member : run.members)
    if (member->as<Store>()) values.push_back(exprs_.scalar(member->get<Store>().value));
  VectorParts loaded = Access(b_, exprs_, *array_of(*accessed_memory(*run.site)), run.indices, 1)
                           .transfer_run(int(run.members.size()), values);
  for (auto [member, value] : llvm::zip(run.members, loaded))
    exprs_.bind(member->get<Load>().variable, {value});
}

void Storage::atomic(const Atomic &atomic) {
  const ArrayView &array = *array_of(atomic.memory);
  if (array.is_remote) internal_error("host code has an atomic on the device's memory");
  int lanes = (atomic.value ? atomic.value : atomic.variable).lanes();
  VectorParts old = Access(b_, exprs_, array, atomic.indices, lanes, atomic.mask).update(atomic);
  if (atomic.variable) exprs_.bind(atomic.variable, std::move(old));
}

void Storage::prefetch(const Prefetch &prefetch) {
  const ArrayView *array = array_of(prefetch.memory);
  // A GPU hides latency with other warps.
  if (!array || array->is_remote || b_.chip.is_gpu()) return;
  Exprs origin = with_lanes(prefetch.memory, prefetch.origin);
  int lanes = 1;
  for (const Expr &index : origin) lanes = std::max(lanes, index.lanes());
  Access(b_, exprs_, *array, origin, lanes).prefetch();
}

void Storage::prefetch_ahead(const Load &load) {
  const ArrayView *array = array_of(load.memory);
  if (!array->may_miss_cache) return;
  Exprs ahead = load.indices;
  ahead.back() = ahead.back() + prefetch_distance_bytes / bytes(array->element);
  Access(b_, exprs_, *array, ahead, load.variable.lanes()).prefetch();
}

VectorParts Storage::for_cell(const Memory &memory, const Expr &value) {
  if (value.dtype() != boolean) return exprs_.value(value);
  return exprs_.mask(value, unit_.mask_widths.try_emplace(memory, 32).first->second);
}

Exprs Storage::dense_strides(const Exprs &extents) {
  Exprs strides(extents.size(), index_constant(1));
  for (size_t i = extents.size(); i-- > 1;) {
    Expr stride = strides[i] * extents[i];
    strides[i - 1] = is_constant(stride) ? stride : exprs_.name(exprs_.scalar(stride), i64);
  }
  return strides;
}

ArrayView Storage::make_array(DType element, llvm::Value *base, Exprs strides, bool is_small) {
  // To LLVM each array is a type of its own, which is the cheapest way to say that none overlap.
  llvm::MDBuilder metadata(b_.getContext());
  llvm::MDNode *type = metadata.createTBAAScalarTypeNode(std::to_string(unit_.array_count++),
                                                         metadata.createTBAARoot("arrays"));
  return {element, exprs_.name(base, u64), std::move(strides), is_small,
          metadata.createTBAAStructTagNode(type, type, 0)};
}

} // namespace heddle::codegen
