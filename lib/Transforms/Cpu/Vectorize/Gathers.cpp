#include "Transforms/Cpu/Vectorize/Gathers.h"

#include "Analysis/Alignments.h"
#include "Analysis/Interleaving.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Walk.h"
#include "Target/Chip.h"

namespace heddle::ir {

namespace {

bool is_permuted(const Stmt &access, const Chip &chip) {
  const Exprs &indices = *accessed_indices(access);
  auto varies = [](const Expr &index) {
    return index.type().is_vector() && !index.is(Op::Broadcast);
  };
  return chip.can_permute(bits(accessed_memory(access)->type().element)) &&
         std::ranges::count_if(indices, varies) == 1 &&
         as_flipped_ramp(indices.back(), std::identity());
}

} // namespace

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
  Interleavings interleaved =
      find_interleavings(vector_code, [&](const Stmt &store) { return lane_stride(store); });
  for (const Stmt &stmt : vector_code) {
    if (const auto *array = stmt.as<Allocate>()) extents_[array->memory] = array->extents;
    for_each_block(stmt, [&](const Block &inner) { add_for(inner); });
    if (!(stmt.as<Load>() || stmt.as<Store>()) || interleaved.contains(&stmt) ||
        !is_scattered(stmt))
      continue;
    context_.remark(stmt.location(), stmt.as<Load>() ? "the load from " : "the store to ",
                    quote(accessed_memory(stmt)->name()),
                    stmt.as<Load>() ? " is a gather" : " is a scatter",
                    ", because neighbouring lanes do not reach neighbouring elements");
  }
}

bool GatherRemarks::is_scattered(const Stmt &access) const {
  if (has_irregular_index(access)) return !is_permuted(access, Chip::of(context_.target));
  if (!extents_.contains(*accessed_memory(access))) return false;
  std::optional<int64_t> stride = lane_stride(access);
  return !stride || stride < -1 || stride > (access.as<Load>() ? longest_shuffled_stride : 1);
}

std::optional<int64_t> GatherRemarks::lane_stride(const Stmt &access) const {
  auto extents = extents_.find(*accessed_memory(access));
  return extents == extents_.end() ? std::nullopt : dense_lane_stride(access, extents->second);
}

} // namespace heddle::ir
