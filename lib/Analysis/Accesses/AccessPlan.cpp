#include "Analysis/Accesses/AccessPlan.h"

#include "IR/Fold.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// How often a way's guard fails.
enum class Guard {
  None,
  Seldom,  ///< Only at an array's ends, or for vast arrays.
  Mask,    ///< Unless all lanes are active, which is taken to be every other time.
  Guessed, ///< If a guess about the indices is wrong.
};

struct Candidate {
  Choice way;
  int64_t cost;
  Guard guard = Guard::None;
};

/// Lists the ways that suit an access, each with its cost.
class Candidates {
public:
  Candidates(const VectorAccess &access, Ranges &ranges, Alignments &alignments,
             const Definition &definition)
      : access_(access), time_(access.chip.costs.timings), ranges_(ranges), parts_(access.parts()),
        fields_(std::ssize(access.fields)), lanes_(access.address.lanes),
        move_(access.is_store ? time_.store : time_.load),
        masked_move_(access.is_store ? time_.masked_store : time_.masked_load),
        masking_(access.is_masked ? parts_ * fields_ * time_.vector_op : 0) {
    add_adjacent();
    access.is_store ? add_interleaving() : add_cover();
    if (auto flip = access.address.flip(definition)) add_flip(alignments.low_zeros(flip->first));
    if (!access.is_store && access.address.pattern.empty()) add_lookups(definition);
    if (access.is_store && access.active_prefix) add_prefix();
    add_scattered();
  }

  std::vector<Candidate> all;

private:
  void add(Choice way, int64_t cost, Guard guard = Guard::None) {
    constexpr int test_ops = 3;
    all.push_back({way, cost + (guard == Guard::None ? 0 : test_ops * time_.scalar_op), guard});
  }

  void add_adjacent() {
    const Expr &stride = access_.address.stride;
    if (!access_.address.terms.empty()) return;
    bool falls = constant_int(stride) == -1;
    // A stride that a call chooses is most often 1. That between the rows of a dense array is not.
    bool walks_rows = access_.array.is_dense() &&
                      access_.address.varying_dimension + 1 < access_.array.strides.size();
    bool is_guessed = !is_constant(stride) && !walks_rows;
    if (!falls && constant_int(stride) != 1 && !is_guessed) return;

    int64_t moves = parts_ * fields_, reversal = falls ? time_.permute : 0;
    Guard by_stride = is_guessed ? Guard::Guessed : Guard::None;
    add(Choice::WholeMoves, moves * (move_ + reversal),
        access_.is_masked ? Guard::Mask : by_stride);
    if (!access_.is_masked) return;
    if (access_.has_masked_moves())
      add(Choice::MaskedMoves, moves * (masked_move_ + 2 * reversal), by_stride);
    if (access_.is_store && access_.array.is_private && constant_int(stride) == 1)
      add(Choice::BlendedStores, moves * (time_.load + time_.store) + masking_, Guard::Seldom);
  }

  /// Of one shuffle of a register, whatever its pattern.
  int64_t shuffle_cost() const {
    constexpr int without_instruction = 8;
    bool is_emulated = access_.element_bits() < 32 && !access_.chip.has.byte_permutes;
    return time_.shuffle * (is_emulated ? without_instruction : 1);
  }

  /// Of picking a register's lanes from several.
  int64_t picking_cost(int64_t sources, bool crosses_segments) const {
    if (access_.chip.has.two_source_permutes && access_.element_bits() >= 16)
      return std::max<int64_t>(sources - 1, 1) * time_.permute;
    return sources * (shuffle_cost() + (crosses_segments ? time_.permute : 0)) +
           (sources - 1) * time_.vector_op;
  }

  void add_cover() {
    if (access_.address.pattern.empty()) return;
    Cover cover = access_.cover();
    int64_t cost = masking_, most_sources = 0;
    for (const Cover::Band &band : cover.bands) {
      auto sources = int64_t(band.sources());
      most_sources = std::max(most_sources, sources);
      for (const auto &starts : band.starts) cost += std::ssize(starts) * time_.load;
      if (access_.address.constant_stride() != 1 || sources > 1)
        cost += parts_ * int64_t(band.end - band.first) * picking_cost(sources, cover.is_aligned);
    }
    // Forwarding makes these loads free, and any others would stall.
    if (cover.is_aligned) return add(Choice::Shuffles, most_sources <= 2 ? 0 : cost);
    add(Choice::Shuffles, cost,
        !access_.is_masked         ? Guard::None
        : access_.array.is_dense() ? Guard::Seldom
                                   : Guard::Mask);
  }

  void add_interleaving() {
    constexpr int64_t max_stride = 16;
    int64_t stride = access_.address.constant_stride().value_or(0);
    if (stride < 2 || stride > max_stride ||
        access_.fields.back() - access_.fields.front() >= stride)
      return;
    int64_t registers = parts_ * stride;
    int64_t ordering = access_.part_lanes() > access_.segment_lanes() ? time_.permute : 0;
    // A power of two is interleaved in rounds of pairs.
    int64_t shuffles = std::has_single_bit(Bits(stride)) && fields_ > 1
                           ? std::countr_zero(Bits(stride)) * time_.shuffle + ordering
                           : picking_cost(fields_, false) + ordering;
    if (fields_ == stride)
      add(Choice::Shuffles, registers * (time_.store + shuffles),
          access_.is_masked ? Guard::Mask : Guard::None);
    if (access_.has_masked_moves() && (fields_ < stride || access_.is_masked))
      add(Choice::MaskedMoves,
          registers * (time_.masked_store + shuffles * (access_.is_masked ? 2 : 1)));
  }

  void add_prefix() {
    constexpr int max_registers = 4, ops_a_piece = 4;
    if (access_.address.constant_stride() != fields_ || parts_ * fields_ > max_registers ||
        access_.fields.back() - access_.fields.front() + 1 != fields_)
      return;
    // A mask for one register is a tail's. The loop's length decides whether it is full, so a test
    // for that would be mispredicted wherever the lengths differ.
    if (parts_ == 1) std::erase_if(all, [](auto &other) { return other.guard == Guard::Mask; });
    if (access_.runs_seldom && access_.has_masked_moves() &&
        !access_.chip.costs.forced.contains(Choice::PrefixStores))
      return;
    int64_t pieces = std::bit_width(Bits(lanes_ * fields_));
    int64_t interleaving = fields_ > 1 ? picking_cost(fields_, true) : 0;
    add(Choice::PrefixStores,
        parts_ * fields_ * (time_.store + interleaving) +
            pieces * (time_.load + time_.store + ops_a_piece * time_.scalar_op));
  }

  void add_flip(int low_zeros) {
    int part_lanes = access_.part_lanes();
    if (!access_.permutes_words() || access_.element_bits() * part_lanes < 2 * segment_bits ||
        (access_.is_masked && !access_.has_masked_moves()))
      return;
    int64_t each = access_.is_masked ? masked_move_ + 2 * time_.permute : move_ + time_.permute;
    add(Choice::Flip, parts_ * fields_ * each,
        low_zeros >= std::countr_zero(unsigned(part_lanes)) ? Guard::None : Guard::Guessed);
  }

  void add_lookups(const Definition &definition) {
    auto lookup_cost = [&](const Lookup &lookup) {
      int64_t each = access_.permutes_words() ? time_.permute : time_.shuffle;
      return parts_ * fields_ * (lookup.pieces() * (each + time_.vector_op)) + masking_;
    };
    if (auto table = access_.table(ranges_))
      add(Choice::Table, table->pieces() * time_.load + lookup_cost(*table),
          table->guard ? Guard::Seldom : Guard::None);
    if (auto window = access_.window(definition)) {
      int64_t windows = std::max<int64_t>(lanes_ / window->piece, 1);
      int64_t tests = 3 * time_.vector_op * registers_of(access_.offsets(Choice::Window, ranges_));
      add(Choice::Window,
          windows * (time_.lane_move + fields_ * window->pieces() * time_.load) + tests +
              lookup_cost(*window),
          Guard::Guessed);
    }
  }

  int64_t registers_of(const LaneOffsets &offsets) const {
    return std::max<int64_t>(lanes_ * bits(offsets.vector.dtype()) / access_.chip.vector_bits, 1);
  }

  void add_scattered() {
    const Chip &chip = access_.chip;
    auto guard_of = [](const LaneOffsets &offsets) {
      return offsets.guard ? Guard::Seldom : Guard::None;
    };
    if (access_.element_bits() >= 32 && (access_.is_store ? chip.has.scatters : chip.has.gathers)) {
      LaneOffsets offsets = access_.offsets(Choice::Gather, ranges_);
      int64_t instructions = std::max(parts_, registers_of(offsets));
      add(Choice::Gather,
          fields_ * (access_.is_store ? instructions * time_.scatter + lanes_ * time_.scatter_lane
                                      : instructions * time_.gather + lanes_ * time_.gather_lane),
          guard_of(offsets));
    }

    LaneOffsets offsets = access_.offsets(Choice::ScalarMoves, ranges_);
    bool is_linear = access_.address.terms.empty() || !access_.address.pattern.empty();
    int64_t cost = is_linear ? 0 : lanes_ * bits(offsets.vector.dtype()) / 64 * time_.lane_move;
    if (access_.is_masked) {
      bool zeroes = offsets.is_zero_inside && !access_.is_store && !is_linear;
      cost += masking_ + (zeroes ? 3 : 3 * lanes_) * time_.scalar_op;
    }
    int rounds = std::countr_zero(unsigned(access_.segment_lanes()));
    for (const Chunk &chunk : access_.chunks())
      cost += lanes_ * (access_.is_store ? time_.lane_store : time_.lane_load) +
              (chunk.size == 1 ? 0 : parts_ * chunk.size * rounds * time_.shuffle);
    add(Choice::ScalarMoves, cost, is_linear ? Guard::None : guard_of(offsets));

    // Its vectors pass through the stack, and under a mask the loop's end is mispredicted.
    int64_t visited = access_.is_masked ? lanes_ / 2 : lanes_;
    int64_t each = 2 * time_.load + time_.store + 3 * time_.scalar_op;
    add(Choice::LaneLoop, fields_ * (visited * each + 10 * chip.costs.branch_miss_cycles));
  }

  const VectorAccess &access_;
  const Timings &time_;
  Ranges &ranges_;
  int64_t parts_, fields_, lanes_;
  int64_t move_, masked_move_;
  int64_t masking_; ///< Of clearing the inactive lanes of all registers.
};

/// Where a guard seldom fails, short code counts for more than fast code.
Candidate fallback_for(const Candidate &first, const std::vector<Candidate> &all) {
  auto is_eligible = [&](const Candidate &other) {
    if (first.guard == Guard::Seldom)
      return other.guard == Guard::None &&
             (other.way == Choice::MaskedMoves || other.way == Choice::LaneLoop);
    bool shares_guess = first.way == Choice::WholeMoves && other.way == Choice::MaskedMoves;
    return other.guard == Guard::None || other.guard == Guard::Seldom || shares_guess;
  };
  const Candidate *best = &all.back();
  for (const Candidate &other : all)
    if (is_eligible(other) && other.cost < best->cost) best = &other;
  return *best;
}

AccessPlan plan_from(const Candidate &first, const std::vector<Candidate> &all) {
  if (first.guard == Guard::None) return {{first.way}, first.cost};
  AccessPlan plan = plan_from(fallback_for(first, all), all);
  plan.ways.insert(plan.ways.begin(), first.way);
  plan.cost = first.cost + (first.guard == Guard::Mask ? plan.cost / 2 : 0);
  return plan;
}

} // namespace

AccessPlan plan_access(const VectorAccess &access, Ranges &ranges, Alignments &alignments,
                       const Definition &definition) {
  const auto &costs = access.chip.costs;
  // Most accesses are of this kind, and no other way can be cheaper.
  if (!access.is_masked && access.address.constant_stride() == 1 && !access.array.is_in_frame &&
      costs.forced.bits == 0)
    return {{Choice::WholeMoves},
            access.parts() * std::ssize(access.fields) *
                (access.is_store ? costs.timings.store : costs.timings.load)};

  std::vector<Candidate> all = Candidates(access, ranges, alignments, definition).all;
  std::optional<AccessPlan> best;
  auto rank = [&](const AccessPlan &plan) {
    return std::pair(!costs.forced.contains(plan.ways[0]), plan.cost);
  };
  for (const Candidate &candidate : all)
    if (AccessPlan plan = plan_from(candidate, all); !best || rank(plan) < rank(*best))
      best = std::move(plan);
  return *best;
}

} // namespace heddle::ir
