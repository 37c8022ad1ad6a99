#include "Analysis/Accesses/ArrayShape.h"

#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {

ArrayShape ArrayShape::dense(DType element, const Exprs &extents, Ranges &ranges) {
  ArrayShape shape{element, Exprs(extents.size(), index_constant(1)),
                   extents.empty() ? index_constant(1) : extents[0], 1};
  for (size_t i = extents.size(); i-- > 1;) shape.strides[i - 1] = shape.strides[i] * extents[i];
  for (const Expr &extent : extents)
    shape.max_count =
        int64_t(std::clamp<WideInt>(shape.max_count * ranges.of(extent).high, 0, INT64_MAX));
  return shape;
}

Expr ArrayShape::count() const { return strides.empty() ? length : length * strides[0]; }

bool ArrayShape::is_small() const {
  return is_dense() && max_count <= INT32_MAX && is_constant(length) &&
         std::ranges::all_of(strides, is_constant);
}

Expr ArrayShape::holds(const Expr &first, int64_t size) const {
  return lt(cast(u64, first), cast(u64, max(count() - (size - 1), 0)));
}

Exprs stored_extents(const Allocate &allocate) {
  Exprs extents = allocate.extents;
  if (int lanes = allocate.memory.type().lanes; lanes > 1) extents.push_back(index_constant(lanes));
  return extents;
}

ArrayShapes::ArrayShapes(const Function &function, Ranges &ranges) : ranges_(ranges) {
  for (const Parameter &parameter : function.interface()->parameters) {
    if (!parameter.memory) continue;
    DType element = parameter.memory.type().element;
    if (parameter.layout == Layout::Dense) {
      shapes_.emplace(parameter.memory, ArrayShape::dense(element, parameter.extents, ranges));
      continue;
    }
    Exprs strides(parameter.extents.size());
    for (Expr &stride : strides) stride = make_variable("stride", i64);
    if (parameter.layout == Layout::Rows && !strides.empty()) strides.back() = index_constant(1);
    shapes_.emplace(parameter.memory, ArrayShape{element, std::move(strides)});
  }
  for (const Table &table : function.interface()->tables)
    shapes_.emplace(table.memory,
                    ArrayShape::dense(table.memory.type().element, {table.length()}, ranges));
  walk(function.body(), [&](const Stmt &stmt) {
    if (const auto *allocate = stmt.as<Allocate>()) declare(*allocate);
  });
}

void ArrayShapes::declare(const Allocate &allocate) {
  if (is_cell(allocate)) return;
  ArrayShape shape =
      ArrayShape::dense(allocate.memory.type().element, stored_extents(allocate), ranges_);
  shape.is_private = shape.is_in_frame = allocate.scope == Scope::Local && shape.is_small();
  shapes_.insert_or_assign(allocate.memory, std::move(shape));
}

const ArrayShape *ArrayShapes::find(const Memory &memory) const {
  auto found = shapes_.find(memory);
  return found == shapes_.end() ? nullptr : &found->second;
}

} // namespace heddle::ir
