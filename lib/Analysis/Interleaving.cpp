#include "Analysis/Interleaving.h"

#include "Analysis/Linear.h"
#include "IR/Walk.h"

#include <map>

namespace heddle::ir {
namespace {

/// The fields of a longer record would not stay in registers.
constexpr int64_t most_fields = 16;

/// What `to - from` is in every lane, if that is a constant.
std::optional<int64_t> constant_distance(const Expr &from, const Expr &to) {
  if (from.type() != to.type()) return std::nullopt;
  if (from.is(Op::Broadcast) && to.is(Op::Broadcast)) return constant_distance(from[0], to[0]);
  if (from.is(Op::Ramp) && to.is(Op::Ramp))
    return constant_distance(from[1], to[1]) == 0 ? constant_distance(from[0], to[0])
                                                  : std::nullopt;
  Linear distance = Linear::difference(to, from);
  return distance.terms.empty() ? std::optional(distance.constant) : std::nullopt;
}

/// The stores to a record so far.
struct PartialRecord {
  const Store *first;
  int64_t length;
  std::map<int64_t, const Stmt *> fields; ///< By their distance from the first.

  bool add(const Stmt &stmt) {
    const Store &store = stmt.get<Store>();
    if (store.mask != first->mask || store.value.type() != first->value.type()) return false;
    std::optional<int64_t> field = 0;
    for (size_t d = 0; d < store.indices.size(); ++d)
      field = field == 0 ? constant_distance(first->indices[d], store.indices[d]) : std::nullopt;
    return field && *field > fields.rbegin()->first - length &&
           *field < fields.begin()->first + length && fields.emplace(*field, &stmt).second;
  }
};

} // namespace

Interleavings find_interleavings(const Block &block, const LaneStride &lane_stride) {
  Interleavings found;
  std::unordered_map<Memory, PartialRecord> open;
  for (const Stmt &stmt : block) {
    const auto *store = stmt.as<Store>();
    // A store may wait only while nothing can see that it does.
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
      if (auto length = lane_stride(stmt); length > 1 && length <= most_fields)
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
