#include "Analysis/Interleaving.h"

#include "Analysis/Linear.h"
#include "Analysis/Uniformity.h"
#include "IR/Fold.h"

#include <algorithm>
#include <map>

namespace heddle::ir {
namespace {

/// The fields of a longer record would not stay in registers.
constexpr int64_t max_fields = 16;

/// What `to - from` is in every lane, if that is a constant.
std::optional<int64_t> constant_distance(const Expr &from, const Expr &to) {
  if (from.type() != to.type()) return std::nullopt;
  if (from.is(Op::Broadcast) && to.is(Op::Broadcast)) return constant_distance(from[0], to[0]);
  if (from.is(Op::Ramp) && to.is(Op::Ramp))
    return constant_distance(from[1], to[1]) == 0 ? constant_distance(from[0], to[0])
                                                  : std::nullopt;
  if (from.type().is_vector()) return std::nullopt;
  Linear distance = Linear::difference(to, from);
  return distance.terms.empty() ? std::optional(distance.constant) : std::nullopt;
}

/// The vectoriser joins a branch's mask with the loop's anew for each store.
bool is_same_mask(const Expr &a, const Expr &b) {
  return a == b || (a && b && a.is(Op::And) && b.is(Op::And) && a.operands() == b.operands());
}

/// The stores to a record so far.
struct PartialRecord {
  const Store *first;
  int64_t length;
  std::map<int64_t, const Stmt *> fields; ///< By their distance from the first.

  bool add(const Stmt &stmt) {
    const Store &store = stmt.get<Store>();
    if (!is_same_mask(store.mask, first->mask) || store.value.type() != first->value.type())
      return false;
    std::optional<int64_t> field = 0;
    for (size_t d = 0; d < store.indices.size(); ++d)
      field = field == 0 ? constant_distance(first->indices[d], store.indices[d]) : std::nullopt;
    return field && *field > fields.rbegin()->first - length &&
           *field < fields.begin()->first + length && fields.emplace(*field, &stmt).second;
  }
};

} // namespace

bool has_irregular_index(const Exprs &indices) {
  return std::ranges::any_of(
      indices, [](const Expr &index) { return !is_uniform(index) && !index.is(Op::Ramp); });
}

std::optional<int64_t> dense_lane_stride(const Exprs &indices, const Exprs &extents) {
  if (has_irregular_index(indices)) return std::nullopt;
  Expr stride = index_constant(0);
  for (size_t d = 0; d < indices.size(); ++d) {
    if (constant_int(stride) != 0) {
      if (!extents[d] || !is_constant(extents[d])) return std::nullopt;
      stride = stride * extents[d];
    }
    if (indices[d].is(Op::Ramp)) stride = stride + indices[d][1];
  }
  return constant_int(stride);
}

Interleavings find_interleavings(const Block &block, const LaneStride &lane_stride) {
  Interleavings found;
  std::unordered_map<Memory, PartialRecord> open;
  std::unordered_map<Memory, const Allocate *> own_arrays;
  for (const Stmt &stmt : block) {
    if (const auto *array = stmt.as<Allocate>(); array && !array->extents.empty())
      own_arrays.emplace(array->memory, array);
    const auto *store = stmt.as<Store>();
    // Stores are delayed until the last of their group, so nothing in between may observe them.
    if (!store) {
      if (const auto *load = stmt.as<Load>())
        open.erase(load->memory);
      else if (!stmt.as<Let>() && !open.empty())
        open = {};
      continue;
    }

    auto record = open.find(store->memory);
    if (record == open.end() || !record->second.add(stmt)) {
      open.erase(store->memory);
      if (!store->value.type().is_vector() || store->memory.type().is_vector()) continue;
      auto own = own_arrays.find(store->memory);
      std::optional<int64_t> length = own == own_arrays.end()
                                          ? lane_stride(stmt)
                                          : dense_lane_stride(store->indices, own->second->extents);
      if (length > 1 && length <= max_fields)
        open.emplace(store->memory, PartialRecord{store, *length, {{0, &stmt}}});
    } else if (std::ssize(record->second.fields) == record->second.length) {
      auto whole = std::make_shared<Interleaving>(Interleaving{.site = &stmt});
      for (const auto &[field, member] : record->second.fields) {
        whole->members.push_back(member);
        found[member] = whole;
      }
      open.erase(record);
    }
  }
  return found;
}

} // namespace heddle::ir
