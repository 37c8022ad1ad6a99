#include "Transforms/Cpu/Vectorize/Plan.h"

#include "Analysis/Cost.h"
#include "Analysis/PackedBits.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Walk.h"
#include "Target/Chip.h"

#include <algorithm>
#include <map>

namespace heddle::ir {
namespace {

/// The most registers that one iteration works on. More would hide no more latency, and would waste
/// more lanes on divergence.
constexpr int max_in_flight = 4;
/// In cycles. A longer body has enough independent work already, so copies of it would only cost
/// compile time.
constexpr int64_t widest_body_cost = 384;
constexpr int64_t light_body_cost = 12;

bool is_long_vector_loop(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  if (!loop || !has(loop->kind, Loop::Vectorize)) return false;
  return constant_trip_count(*loop).value_or(-1) >= 8;
}

/// True if the block has a loop that would stay scalar if its long Vectorize loops took the lanes.
bool has_other_loop(const Block &block) {
  return std::ranges::any_of(block, [](const Stmt &stmt) {
    if (is_long_vector_loop(stmt)) return false;
    bool other = false, wraps_one = false;
    for_each_block(stmt, [&](const Block &inner) {
      other |= has_other_loop(inner);
      wraps_one |= any_stmt(inner, is_long_vector_loop);
    });
    return other || (is_loop(stmt) && !wraps_one);
  });
}

/// What the lanes of a body hold and do.
class Survey {
public:
  Survey(const For &loop, const Uniformity &uniformity) : uniformity_(uniformity) {
    if (packed_term(loop)) packed_ = loop.reductions[0].cell;
    visit(loop.body, 0);
  }

  int element_bits = 0;
  /// What each lane keeps in registers from one iteration of an inner loop to the next.
  int64_t carried_bits = 0;
  int loads = 0; ///< From arrays.
  int divergent_loops = 0;
  /// What the operations on lanes cost, by the bits of their widest element.
  std::map<int, int64_t> costs;

private:
  /// `depth` counts the inner loops around the block.
  void visit(const Block &block, int depth) {
    for (const Stmt &stmt : block) {
      for_each_use(stmt, [&](const Expr &e) { values_.visit(e); });
      if (any_access(stmt, [&](const Access &access) { return access.memory == packed_; }))
        continue;
      if (const auto *load = stmt.as<Load>(); load && uniformity_.varies(load->variable)) {
        note(load->variable.dtype());
        loads += !load->indices.empty();
      }
      if (const auto *store = stmt.as<Store>()) visit_store(stmt, *store, depth);
      if (const auto *atomic = stmt.as<Atomic>()) note(atomic->memory.type().element);
      if (const auto *allocate = stmt.as<Allocate>()) visit_allocate(*allocate, depth);
      if (is_loop(stmt) && uniformity_.diverges(stmt)) ++divergent_loops;
      for_each_block(stmt, [&](const Block &inner) { visit(inner, depth + is_loop(stmt)); });
    }
  }

  void visit_store(const Stmt &stmt, const Store &store, int depth) {
    if (!uniformity_.varies(store.memory) && !uniformity_.diverges(stmt)) return;
    note(store.value.dtype());
    auto found = uncounted_.find(store.memory);
    if (found == uncounted_.end() || found->second.depth == depth) return;
    carried_bits += found->second.bits;
    uncounted_.erase(found);
  }

  void visit_allocate(const Allocate &allocate, int depth) {
    if (allocate.scope != Scope::Local) return;
    int64_t elements = 1;
    for (const Expr &extent : allocate.extents)
      elements = std::min<int64_t>(elements * std::min<int64_t>(*constant_int(extent), 64), 64);
    uncounted_.emplace(allocate.memory,
                       Local{elements * bits(allocate.memory.type().element), depth});
  }

  void note(DType type) { element_bits = std::max(element_bits, bits(type)); }

  const Uniformity &uniformity_;
  Memory packed_; ///< A word of packed bits, which stays scalar.
  struct Local {
    int64_t bits;
    int depth;
  };
  std::unordered_map<Memory, Local> uncounted_;
  ExprWalker values_{[this](const Expr &e) {
                       // A 64-bit integer that is neither loaded nor stored is an index, which
                       // mostly stays scalar.
                       bool index = is_integer(e.dtype()) && bits(e.dtype()) == 64;
                       if (index || !uniformity_.varies(e)) return;
                       note(e.dtype());
                       if (is_operation(e) && e[0].dtype() != boolean)
                         costs[std::max(bits(e.dtype()), bits(e[0].dtype()))] += info(e.op()).cost;
                     },
                     ExprWalker::Paths::Usual};
};

} // namespace

bool takes_lanes(const For &loop) {
  return has(loop.kind, Loop::Vectorize) &&
         (!any_stmt(loop.body, is_long_vector_loop) || has_other_loop(loop.body));
}

void remark_yields_lanes(PassContext &context, const Location &loop) {
  context.remark(loop, "this loop leaves the SIMD lanes to the Vectorize loop inside it");
}

LanePlan plan_lanes(const For &loop, const Uniformity &uniformity, const Target &target) {
  const Chip &chip = Chip::of(target);
  Survey survey(loop, uniformity);
  int element_bits = survey.element_bits ? survey.element_bits : 32;
  int one_register = chip.vector_bits / element_bits;

  int64_t masks = chip.has.mask_registers ? 0 : std::min(survey.divergent_loops, 2);
  int64_t registers = (survey.carried_bits + element_bits - 1) / element_bits + masks;
  int64_t cost = cost_of(loop.body, ExprWalker::Paths::Usual);
  // Narrow elements fill part of a register, so their first few copies are free.
  auto cost_with = [&](int copies) {
    int64_t total = cost * copies;
    for (auto [width, own] : survey.costs)
      total -= own * (copies - std::clamp(copies * width / element_bits, 1, copies));
    return total;
  };
  auto is_too_long = [&](int copies) {
    // The iterations of an inner loop depend on each other, so even a longer body gains from copies
    // that overlap with it.
    return cost_with(copies) > widest_body_cost * (survey.carried_bits ? 2 : 1) &&
           2 * cost_with(copies) > 3 * cost_with(copies / 2);
  };
  // Some registers are needed for operands. A divergent loop waits on its exit test, and gains more
  // from further copies than it loses by a few spills.
  int64_t available =
      survey.divergent_loops ? chip.vector_registers : chip.vector_registers * 3 / 4;
  int in_flight = std::min(max_in_flight, max_lanes / one_register);
  // A light body has only its loop's overhead to hide, and two cache lines an iteration do that.
  if (survey.carried_bits == 0 && loop.reductions.empty() && cost <= light_body_cost)
    in_flight = std::min(in_flight, int(2 * 8 * chip.costs.cache_line_bytes / chip.vector_bits));
  // Straight code holds all that it has loaded at once.
  if (survey.carried_bits == 0 && in_flight > 2 &&
      survey.loads * in_flight > 3 * chip.vector_registers)
    in_flight /= 2;
  while (in_flight > 1 && (in_flight * registers > available || is_too_long(in_flight)))
    in_flight /= 2;
  return {element_bits, one_register * in_flight, one_register, survey.divergent_loops > 0,
          is_long_body(loop.body)};
}

} // namespace heddle::ir
