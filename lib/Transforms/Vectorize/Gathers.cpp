#include "Transforms/Vectorize/Gathers.h"

#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Walk.h"
#include "Support/Chip.h"

namespace heddle::ir {

GatherRemarks::GatherRemarks(const Function &function, PassContext &context) : context_(context) {
  for (const Parameter &parameter : function.interface()->parameters)
    if (parameter.memory && parameter.layout != Layout::Strided)
      extents_[parameter.memory] =
          parameter.layout == Layout::Dense ? parameter.extents : Exprs(parameter.extents.size());
  for (const Table &table : function.interface()->tables) extents_[table.memory] = {table.length()};
  walk(function.body(), [&](const Stmt &stmt) {
    if (const auto *array = stmt.as<Allocate>()) extents_[array->memory] = array->extents;
  });
}

void GatherRemarks::add_for(const Block &vector_code) {
  walk(vector_code, [&](const Stmt &stmt) {
    if (const auto *array = stmt.as<Allocate>()) extents_[array->memory] = array->extents;
    if (!(stmt.as<Load>() || stmt.as<Store>()) || !is_scattered(stmt)) return;
    context_.remark(stmt.location(), stmt.as<Load>() ? "the load from " : "the store to ",
                    quote(accessed_memory(stmt)->name()),
                    stmt.as<Load>() ? " is a gather" : " is a scatter",
                    ", because neighbouring lanes do not reach neighbouring elements");
  });
}

bool GatherRemarks::is_scattered(const Stmt &access) const {
  const Exprs &indices = *accessed_indices(access);
  auto is_irregular = [](const Expr &index) {
    return index.type().is_vector() && !index.is(Op::Ramp) && !index.is(Op::Broadcast);
  };
  if (std::ranges::any_of(indices, is_irregular)) return true;
  auto extents = extents_.find(*accessed_memory(access));
  if (extents == extents_.end()) return false;

  Expr stride = index_constant(0);
  for (size_t d = 0; d < indices.size(); ++d) {
    const Expr &extent = extents->second[d];
    if (constant_int(stride) != 0 && (!extent || !is_constant(extent))) return true;
    if (constant_int(stride) != 0) stride = stride * extent;
    if (indices[d].is(Op::Ramp)) stride = stride + indices[d][1];
  }
  std::optional<int64_t> known = constant_int(stride);
  return !known || known < -1 || known > (access.as<Load>() ? longest_shuffled_stride : 1);
}

} // namespace heddle::ir
