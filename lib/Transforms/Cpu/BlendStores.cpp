#include "Transforms/Cpu/BlendStores.h"

#include "Analysis/Ranges.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

struct SmallArray {
  int64_t length;
  std::vector<const Stmt *> stores = {}; ///< Of scalars, at indices that are not constants.
  bool is_loaded = false;
};

/// The Local arrays that one thread writes, and whose other accesses are all to adjacent lanes.
std::unordered_map<Memory, SmallArray> find_arrays(const Block &body) {
  std::unordered_map<Memory, SmallArray> arrays;
  walk(body, [&](const Stmt &stmt) {
    if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope == Scope::Local &&
                                                    allocate->extents.size() == 1 &&
                                                    bits(allocate->memory.type().element) >= 32)
      arrays.emplace(allocate->memory, SmallArray{constant_int(allocate->extents[0]).value_or(0)});
    if (stmt.as<Task>() || stmt.as<Launch>() || is_loop_with(stmt, independent_kinds))
      for (const Memory &shared : ReadWriteSets::of({stmt}).writes) arrays.erase(shared);
    for_each_access(stmt, [&](const Access &access) {
      auto array = arrays.find(access.memory);
      if (array == arrays.end()) return;
      const Expr &index = access.indices[0];
      if (index.is(Op::Ramp) && constant_int(index[1]) == 1 && !access.is_atomic())
        array->second.is_loaded |= access.reads();
      else if (stmt.as<Store>() && !stmt.get<Store>().value.type().is_vector() &&
               !is_constant(index))
        array->second.stores.push_back(&stmt);
      else
        arrays.erase(array);
    });
  });
  std::erase_if(arrays, [](const auto &each) {
    return !each.second.is_loaded || each.second.stores.empty();
  });
  return arrays;
}

class Blender final : public Rewriter {
public:
  std::unordered_map<Memory, int> lanes_of; ///< For each array whose stores become blends.

private:
  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    const auto *store = stmt.as<Store>();
    if (store && lanes_of.contains(store->memory) && !store->indices[0].is(Op::Ramp))
      return blend(*store, lanes_of.at(store->memory));
    Rewriter::visit(stmt);
    // The first blend reads all lanes.
    if (const auto *array = stmt.as<Allocate>(); array && lanes_of.contains(array->memory)) {
      int lanes = lanes_of.at(array->memory);
      emit(Store{array->memory,
                 {ramp(index_constant(0), index_constant(1), lanes)},
                 broadcast(make_constant(array->memory.type().element, 0), lanes)});
    }
  }

  void blend(const Store &store, int lanes) {
    DType type = store.value.dtype(), number = bits(type) == 32 ? i32 : i64;
    Exprs all = {ramp(index_constant(0), index_constant(1), lanes)};
    Expr old = make_variable(store.memory.name(), {type, lanes});
    Expr place = cast(number, store.indices[0]);
    if (store.mask) place = select(store.mask, place, int_constant(number, -1));
    Expr is_hit = eq(ramp(int_constant(number, 0), int_constant(number, 1), lanes), place);
    emit(Load{old, store.memory, all});
    emit(Store{store.memory, all, select(is_hit, broadcast(store.value, lanes), old)});
  }
};

} // namespace

Function blend_stores(const Function &function, int vector_bits) {
  std::unordered_map<Memory, SmallArray> arrays = find_arrays(function.body());
  if (arrays.empty()) return function;
  Ranges ranges(function);
  Blender blender;
  for (const auto &[memory, array] : arrays) {
    WideInt last = 1;
    for (const Stmt *store : array.stores)
      last = std::max(last, ranges.of(store->get<Store>().indices[0]).high);
    auto lanes = int64_t(std::bit_ceil(Bits(std::min<WideInt>(last + 1, array.length))));
    if (lanes < 2 || lanes > array.length || lanes > vector_bits / bits(memory.type().element))
      continue;
    blender.lanes_of.emplace(memory, int(lanes));
  }
  return blender.rewrite(function);
}

} // namespace heddle::ir
