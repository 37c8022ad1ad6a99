#include "Transforms/Cpu/Vectorize/Gathers.h"

#include "Analysis/Alignments.h"
#include "Analysis/Interleaving.h"
#include "Analysis/Uniformity.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Walk.h"
#include "Target/Chip.h"

#include <algorithm>

namespace heddle::ir {

namespace {

bool is_permuted(const Access &access, const Chip &chip) {
  return chip.can_permute(bits(access.memory.type().element)) &&
         std::all_of(access.indices.begin(), access.indices.end() - 1, is_uniform) &&
         as_flipped_ramp(access.indices.back(), std::identity());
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
  Interleavings interleaved = find_interleavings(vector_code, [&](const Stmt &stmt) {
    return lane_stride(stmt.get<Store>().memory, stmt.get<Store>().indices);
  });
  for (const Stmt &stmt : vector_code) {
    if (const auto *array = stmt.as<Allocate>()) extents_[array->memory] = array->extents;
    for_each_block(stmt, [&](const Block &inner) { add_for(inner); });
    if (interleaved.contains(&stmt)) continue;
    for_each_access(stmt, [&](const Access &access) {
      if (access.is_hint() || access.is_atomic() || !is_scattered(access)) return;
      context_.remark(stmt.location(), access.reads() ? "the load from " : "the store to ",
                      quote(access.memory.name()),
                      access.reads() ? " is a gather" : " is a scatter",
                      ", because neighbouring lanes do not reach neighbouring elements");
    });
  }
}

bool GatherRemarks::is_scattered(const Access &access) const {
  if (has_irregular_index(access.indices)) return !is_permuted(access, Chip::of(context_.target));
  if (!extents_.contains(access.memory)) return false;
  std::optional<int64_t> stride = lane_stride(access.memory, access.indices);
  return !stride || stride < -1 ||
         stride > (access.reads() ? Chip::of(context_.target).costs.longest_shuffled_stride : 1);
}

std::optional<int64_t> GatherRemarks::lane_stride(const Memory &memory,
                                                  const Exprs &indices) const {
  auto extents = extents_.find(memory);
  return extents == extents_.end() ? std::nullopt : dense_lane_stride(indices, extents->second);
}

} // namespace heddle::ir
