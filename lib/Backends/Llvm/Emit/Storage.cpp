#include "Backends/Llvm/Emit/Storage.h"

#include "Backends/Llvm/Emit/Access.h"
#include "Backends/Llvm/Emit/AliasTags.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "Support/Fail.h"

#include <llvm/IR/Module.h>

namespace heddle::codegen {

using namespace ir;

namespace {

Exprs with_lanes(const Memory &memory, Exprs indices) {
  if (int lanes = memory.type().lanes; lanes > 1)
    indices.push_back(ramp(index_constant(0), index_constant(1), lanes));
  return indices;
}

} // namespace

std::optional<int64_t> small_count(const Exprs &extents) {
  int64_t count = 1;
  for (const Expr &extent : extents) {
    int64_t length = constant_int(extent).value_or(-1);
    if (length < 0 || length > INT32_MAX || count * length > INT32_MAX) return std::nullopt;
    count *= length;
  }
  return count;
}

void Storage::add_strided(const Memory &memory, llvm::Value *base, Exprs strides) {
  arrays_.emplace(memory, make_view({memory.type().element, std::move(strides)}, base));
}

ArrayView &Storage::add_dense(const Memory &memory, llvm::Value *base, const Exprs &extents) {
  ArrayShape shape = ArrayShape::dense(memory.type().element, extents, unit_.ranges);
  auto name = [&](Expr &e) {
    if (!is_operation(e)) return;
    Range range = exprs_.range(e);
    e = exprs_.name(exprs_.scalar(e), i64);
    unit_.ranges.declare(e, range);
  };
  std::ranges::for_each(shape.strides, name);
  if (!b_.chip.is_gpu()) name(shape.length);
  return arrays_.emplace(memory, make_view(std::move(shape), base)).first->second;
}

void Storage::add_private(const Allocate &allocate, llvm::Value *base) {
  Exprs extents = stored_extents(allocate);
  ArrayView &array = add_dense(allocate.memory, base, extents);
  array.is_private = true;
  if (unit_.clamps_offsets) array.kept_below = small_count(extents);
}

void Storage::add_captured(const Memory &memory, ArrayView array) {
  array.is_private = false;
  arrays_.emplace(memory, std::move(array));
}

void Storage::add_cell(const Memory &memory, const VectorParts &initial) {
  auto &slots = cells_[memory];
  for (llvm::Value *part : initial) {
    slots.push_back(b_.stack_slot(part->getType()));
    b_.CreateStore(part, slots.back());
  }
}

ArrayView *Storage::array_of(const Memory &memory) {
  if (auto found = arrays_.find(memory); found != arrays_.end()) return &found->second;
  auto table = unit_.tables.find(memory);
  if (table == unit_.tables.end()) return nullptr;
  // A name for an address lasts only to the end of the block, so each use gets its own.
  return &tables_.insert_or_assign(memory, table_array(table->second)).first->second;
}

ArrayView Storage::table_array(const Table &table) {
  DType type = table.memory.type().element;
  llvm::GlobalVariable *&global = unit_.emitted_tables[table.memory];
  if (!global) {
    llvm::Constant *elements =
        llvm::ConstantDataArray::getRaw(*table.bytes, table.count(), b_.stored_type_of(type));
    // Not every assembler takes an empty array.
    if (table.count() == 0) elements = b_.getInt64(0);
    global = new llvm::GlobalVariable(unit_.module, elements->getType(), true,
                                      llvm::GlobalValue::InternalLinkage, elements,
                                      concat("table_", unit_.emitted_tables.size()), nullptr,
                                      llvm::GlobalValue::NotThreadLocal, unit_.table_address_space);
    global->setAlignment(llvm::Align(64));
  }
  ArrayView array = make_view(ArrayShape::dense(type, {table.length()}, unit_.ranges), global);
  array.is_read_only = true;
  if (unit_.clamps_offsets) array.kept_below = table.count();
  return array;
}

VectorParts Storage::read_cell(const Memory &memory) {
  VectorParts parts;
  for (llvm::AllocaInst *slot : cells_.at(memory))
    parts.push_back(b_.CreateLoad(slot->getAllocatedType(), slot));
  return parts;
}

void Storage::allocate_in_frame(const Allocate &allocate) {
  const Memory &memory = allocate.memory;
  // Inactive lanes read a cell that they never wrote. They must not get LLVM's `undef`.
  if (is_cell(allocate)) return add_cell(memory, for_cell(memory, int_constant(memory.type(), 0)));
  std::optional<int64_t> count = small_count(stored_extents(allocate));
  if (!count || is_shared(allocate.scope))
    internal_error(quote(memory.name()), " has not been given a place");
  frame_bytes_ += *count * bytes(memory.type().element);
  add_in_slot(allocate, b_.stack_slot(b_.stored_type_of(memory.type().element), *count));
}

ArrayView &Storage::add_in_slot(const Allocate &allocate, llvm::AllocaInst *slot) {
  add_private(allocate, slot);
  slots_.emplace(allocate.memory, slot);
  ArrayView &array = arrays_.at(allocate.memory);
  array.is_in_frame = true;
  return array;
}

void Storage::retire(const Memory &memory) {
  auto slot = slots_.extract(memory);
  if (!slot) return;
  const ArrayView &array = arrays_.at(memory);
  retired_.emplace(std::pair(array.element, array.max_count),
                   RetiredSlot{slot.mapped(), array.alias_tag});
}

bool Storage::take_retired_slot(const Allocate &allocate) {
  int64_t count = small_count(stored_extents(allocate)).value_or(-1);
  auto retired = retired_.extract({allocate.memory.type().element, count});
  if (!retired) return false;
  // The same tag keeps the two arrays' accesses in order.
  add_in_slot(allocate, retired.mapped().slot).alias_tag = retired.mapped().alias_tag;
  return true;
}

void Storage::load(const Load &load) {
  if (array_of(load.memory)) return load_fields(load, {0}, {{load.variable, 0}});
  int lanes = load.variable.lanes();
  Expr value = make_variable("", load.memory.type());
  exprs_.bind(value, read_cell(load.memory));
  value = broadcast(value, lanes);
  if (load.mask) value = select(load.mask, value, int_constant(value.dtype(), 0));
  exprs_.bind(load.variable, exprs_.value(value));
}

void Storage::store(const Store &store) {
  int lanes = store.value.lanes();
  auto store_to = [&](const ArrayView &array) {
    Access(b_, exprs_, array, with_lanes(store.memory, store.indices), lanes, store.mask)
        .store(store.value);
  };
  if (const ArrayView *array = array_of(store.memory)) return store_to(*array);

  Expr value = store.value;
  if (store.mask || value.type() != store.memory.type()) {
    // A masked or vector store to a cell is done on a copy of the cell in memory.
    DType type = value.dtype();
    ArrayView copy = make_view({type}, b_.stack_slot(b_.stored_type_of(type)));
    value = make_variable("", type);
    exprs_.bind(value, read_cell(store.memory));
    Access(b_, exprs_, copy, {}, 1).store(value);
    store_to(copy);
    exprs_.bind(value, Access(b_, exprs_, copy, {}, 1).load());
  }
  VectorParts parts = for_cell(store.memory, value);
  for (auto [part, slot] : llvm::zip_equal(parts, cells_.at(store.memory)))
    b_.CreateStore(part, slot);
}

std::vector<AccessGroup> Storage::find_groups(const Block &block) const {
  auto shape_of = [&](const Memory &memory) { return unit_.shapes.find(memory); };
  return find_access_groups(block, shape_of, unit_.ranges);
}

void Storage::transfer(const AccessGroup &group) {
  std::vector<int64_t> fields = group.fields();
  auto field_of = [&](size_t member) {
    return std::ranges::lower_bound(fields, group.distances[member]) - fields.begin();
  };
  if (!group.is_store()) {
    std::vector<std::pair<Expr, size_t>> variables;
    for (auto [i, member] : llvm::enumerate(group.members))
      variables.emplace_back(member->get<Load>().variable, field_of(i));
    return load_fields(group.members[0]->get<Load>(), fields, variables);
  }
  Exprs values(fields.size());
  for (auto [i, member] : llvm::enumerate(group.members))
    values[field_of(i)] = member->get<Store>().value;
  const auto &first = group.members[0]->get<Store>();
  Access(b_, exprs_, *array_of(first.memory), first.indices, first.value.lanes(), first.mask)
      .store_fields(fields, values);
}

void Storage::load_fields(const Load &first, std::vector<int64_t> fields,
                          llvm::ArrayRef<std::pair<Expr, size_t>> variables) {
  int lanes = first.variable.lanes();
  Access access(b_, exprs_, *array_of(first.memory), with_lanes(first.memory, first.indices), lanes,
                first.mask);
  auto values = access.load_fields(std::move(fields));
  for (const auto &[variable, field] : variables) exprs_.bind(variable, values[field]);
  for (int width : {16, 32})
    if (values = access.load_widened(width); !values.empty())
      for (const auto &[variable, field] : variables)
        exprs_.bind_widened(variable, width, values[field]);
}

void Storage::transfer(const WideAccess &wide) {
  auto values = llvm::map_to_vector<4>(wide.values, [&](auto &e) { return exprs_.scalar(e); });
  VectorParts loaded = Access(b_, exprs_, *array_of(wide.memory), wide.indices, 1)
                           .transfer_run(int(wide.count()), values);
  for (auto [variable, value] : llvm::zip_equal(wide.variables, loaded))
    exprs_.bind(variable, {value});
}

void Storage::atomic(const Atomic &atomic) {
  const ArrayView &array = *array_of(atomic.memory);
  int lanes = (atomic.value ? atomic.value : atomic.variable).lanes();
  VectorParts old = Access(b_, exprs_, array, atomic.indices, lanes, atomic.mask).update(atomic);
  if (atomic.variable) exprs_.bind(atomic.variable, std::move(old));
}

void Storage::prefetch(const Prefetch &prefetch) {
  const ArrayView *array = array_of(prefetch.memory);
  if (!array) return;
  Exprs origin = with_lanes(prefetch.memory, prefetch.origin);
  int lanes = 1;
  for (const Expr &index : origin) lanes = std::max(lanes, index.lanes());
  Access(b_, exprs_, *array, origin, lanes).prefetch();
}

VectorParts Storage::for_cell(const Memory &memory, const Expr &value) {
  if (value.dtype() != boolean) return exprs_.value(value);
  return exprs_.mask(value, unit_.mask_widths.try_emplace(memory, 32).first->second);
}

ArrayView Storage::make_view(ArrayShape shape, llvm::Value *base) {
  return {std::move(shape), exprs_.name(base, u64),
          alias_tag(b_.getContext(), std::to_string(unit_.array_count++))};
}

} // namespace heddle::codegen
