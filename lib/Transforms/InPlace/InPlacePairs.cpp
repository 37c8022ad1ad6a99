// A dependence test between each load of an input and each write of an output. Were they one array,
// the load must not see the write. Each loop around both must keep its iterations to elements of
// their own, or be serial and read ahead. Within one iteration, the load must come first.
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Kernels.h"
#include "Transforms/InPlace/Digits.h"
#include "Transforms/InPlace/InPlace.h"
#include "Transforms/Scalar/BindShared.h"

#include <algorithm>
#include <climits>
#include <map>
#include <tuple>
#include <unordered_map>

namespace heddle::ir {
namespace {

/// The budget, in levels of a nest that are looked at. When it is spent, no more pairs are proved.
constexpr int64_t initial_steps = 1 << 16, steps_per_access = 64;
constexpr int64_t steps_per_digit = 16;

class PairProver {
public:
  explicit PairProver(const Function &function) : nests_(function) {
    for (const Parameter &parameter : function.interface()->parameters)
      if (parameter.memory)
        steps_left_ +=
            steps_per_access * (1 + std::ssize(nests_.accesses_to(parameter.memory).all));
  }

  bool has_budget() const { return steps_left_ > 0; }

  /// Arrays with equal keys have one shape.
  std::vector<const void *> shape_key(const Parameter &array) {
    std::vector<const void *> key;
    for (const Expr &extent : array.extents) key.push_back(nests_.forms.of(extent).get());
    return key;
  }

  bool proves(const Parameter &input, const Parameter &output) {
    const ArgumentAccesses &loads = nests_.accesses_to(input.memory);
    const ArgumentAccesses &writes = nests_.accesses_to(output.memory);
    steps_left_ -= 1 + std::ssize(loads.all);
    if (!loads.is_complete || !writes.is_complete) return false;
    for (const ArgumentAccess &load : loads.all)
      for (const ArgumentAccess &write : writes.all)
        if (!has_budget() || may_see(load, write, output.extents)) return false;
    return true;
  }

private:
  using Kind = NestLevel::Kind;

  bool may_see(const ArgumentAccess &load, const ArgumentAccess &write, const Exprs &extents) {
    steps_left_ -= 1 + load.level->depth + write.level->depth;
    // Climb to the innermost level around both.
    const NestLevel *common = load.level, *other = write.level;
    bool is_other_arm = false, jumps_after_write = false;
    while (common != other) {
      is_other_arm = common->stmt == other->stmt && common->kind == Kind::Arm;
      if (common->depth > other->depth) {
        common = common->parent;
        continue;
      }
      jumps_after_write = other->kind == Kind::Arm && (jumps_after_write || other->ends_in_jump);
      if (common->depth == other->depth) common = common->parent;
      other = other->parent;
    }

    bool may_follow = load.position > write.position && !is_other_arm && !jumps_after_write;
    int apart_within = may_follow ? depth_of_distinct_index(load, write) : INT_MAX;
    if (may_follow && apart_within == INT_MAX) return true;
    for (const NestLevel *level = common; level; level = level->parent) {
      if (level->kind == Kind::Arm || keeps_order(*level, load, write, extents)) continue;
      if (depth_of_distinct_index(load, write) >= level->depth) return true;
    }
    return false;
  }

  /// If two indices differ by a constant, the accesses are apart for as long as those do not
  /// change. Gives the innermost level that changes them, or INT_MAX if there are none.
  int depth_of_distinct_index(const ArgumentAccess &a, const ArgumentAccess &b) {
    int depth = INT_MAX;
    for (size_t dim = 0; dim < a.indices.size(); ++dim) {
      // Equal normal forms are one node.
      if (a.indices[dim] != b.indices[dim] &&
          without_constant(a.indices[dim]) == without_constant(b.indices[dim]))
        depth = std::min(depth, nests_.depth_of(a.indices[dim]));
    }
    return depth;
  }

  Expr without_constant(const Expr &index) {
    auto [entry, is_new] = variable_parts_.try_emplace(index, index);
    if (is_new)
      for (const auto &[coefficient, factors] : nests_.forms.terms_of(index))
        if (factors.empty()) entry->second = nests_.forms.of(index - coefficient);
    return entry->second;
  }

  /// True if the load cannot see what another iteration of the loop writes.
  bool keeps_order(const NestLevel &loop, const ArgumentAccess &load, const ArgumentAccess &write,
                   const Exprs &extents) {
    if (loop.number && nests_.ranges.of(loop.number).high == 0) return true;
    if (loop.kind == Kind::ThreadAxis) {
      // A block's threads run a tile operation together, and it has loops of its own.
      if (load.is_in_tile && write.is_in_tile) return true;
      // Even after a barrier, two threads race if both store what they computed from the element.
      if (load.phase < write.phase)
        return write.is_in_tile || keeps_order(loop, write, write, extents);
    }
    for (size_t dim = 0; dim < extents.size(); ++dim) {
      const std::optional<Digit> &read = digit(loop, load.indices[dim], extents[dim]);
      const std::optional<Digit> &written = digit(loop, write.indices[dim], extents[dim]);
      if (!read || !written || read->base != written->base || read->stride != written->stride ||
          (read->may_stand_still && written->may_stand_still))
        continue;
      bool may_read_ahead =
          loop.kind == Kind::SerialLoop && !read->has_higher && !written->has_higher;
      if (read->offset == written->offset || (may_read_ahead && read->offset > written->offset))
        return true;
    }
    return false;
  }

  const std::optional<Digit> &digit(const NestLevel &loop, const Expr &index, const Expr &extent) {
    auto [entry, is_new] = digits_.try_emplace({&loop, index.get(), extent.get()});
    if (is_new) {
      steps_left_ -= steps_per_digit;
      entry->second = find_digit(nests_, loop, index, extent);
    }
    return entry->second;
  }

  Nests nests_;
  int64_t steps_left_ = initial_steps;
  std::map<std::tuple<const NestLevel *, const void *, const void *>, std::optional<Digit>> digits_;
  std::unordered_map<Expr, Expr> variable_parts_;
};

/// The arrays of one type and shape.
struct AlikeArrays {
  std::vector<size_t> inputs, outputs;
};

} // namespace

std::vector<InPlacePair> find_in_place_pairs(const Function &function, size_t most) {
  const std::vector<Parameter> &parameters = function.interface()->parameters;
  auto has = [&](Parameter::Kind kind) {
    return std::ranges::count(parameters, kind, &Parameter::kind) > 0;
  };
  if (!has(Parameter::Kind::Input) || !has(Parameter::Kind::Output) ||
      !kernels_of(function).empty())
    return {};

  Function bound = bind_shared_expressions(function);
  PairProver prover(bound);
  std::vector<AlikeArrays> groups;
  std::map<std::pair<DType, std::vector<const void *>>, size_t> group_numbers;
  for (size_t k = 0; k < parameters.size(); ++k) {
    const Parameter &array = parameters[k];
    if (!array.memory) continue;
    auto [number, is_new] = group_numbers.try_emplace(
        {array.memory.type().element, prover.shape_key(array)}, groups.size());
    AlikeArrays &group = is_new ? groups.emplace_back() : groups[number->second];
    (array.kind == Parameter::Kind::Input ? group.inputs : group.outputs).push_back(k);
  }

  // A wide kernel has more pairs than fit. The likeliest are the k-th input with the k-th output.
  std::vector<InPlacePair> pairs;
  for (size_t shift = 0; !groups.empty(); ++shift) {
    std::erase_if(groups, [&](const AlikeArrays &group) {
      return group.inputs.empty() || shift >= group.outputs.size();
    });
    for (const auto &[inputs, outputs] : groups) {
      for (size_t k = 0; k < inputs.size(); ++k) {
        if (pairs.size() == most || !prover.has_budget()) return pairs;
        InPlacePair pair{inputs[k], outputs[(k + shift) % outputs.size()]};
        if (prover.proves(parameters[pair.input], parameters[pair.output])) pairs.push_back(pair);
      }
    }
  }
  return pairs;
}

} // namespace heddle::ir
