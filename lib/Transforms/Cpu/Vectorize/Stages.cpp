#include "Transforms/Cpu/Vectorize/Stages.h"

#include "Analysis/Accesses/VectorAccess.h"
#include "Analysis/PackedBits.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Support/Scalars.h"

#include <algorithm>

namespace heddle::ir {
namespace {

using enum Stage::Kind;
using Stages = std::vector<Stage>;

constexpr Stage scalar_stage = {Scalar, 1};

/// True if the loop both reads and writes one array.
bool works_in_place(const For &loop) {
  ReadWriteSets sets = ReadWriteSets::of(loop.body);
  return std::ranges::any_of(
      sets.writes, [&](auto &memory) { return memory.rank() > 0 && sets.reads.contains(memory); });
}

/// True if running an iteration twice does what running it once does.
bool is_idempotent(const For &loop) {
  Effects all = effects(loop.body);
  if (!loop.reductions.empty() || all.atomic || all.external) return false;
  ReadWriteSets sets = ReadWriteSets::of(loop.body);
  return std::ranges::none_of(sets.writes,
                              [&](auto &memory) { return sets.reads.contains(memory); });
}

/// Such a call takes as long for a scalar as for a whole register.
bool calls_math_library(const For &loop) {
  bool calls = false;
  ExprWalker([&](const Expr &e) {
    calls = calls || (is_operation(e) && (!info(e.op()).is_exact() || e.is(Op::FMod)));
  }).visit(loop.body);
  return calls;
}

class StagePlanner {
public:
  StagePlanner(const For &loop, const LanePlan &plan, const Trips &trips, const Chip &chip,
               const StageEstimate &estimate)
      : loop_(loop), plan_(plan), trips_(trips), chip_(chip), estimate_(estimate),
        narrow_(std::min(plan.tail_lanes, lanes_for(trips.most))) {}

  LoopPlan plan() const {
    Stages stages = choose_stages();
    if (is_too_short(stages)) stages = {scalar_stage};
    return {stages, break_even(stages), trips_.is_repeated};
  }

private:
  Stages choose_stages() const {
    Stage main = widest_stage();
    if (is_scalar_faster(main)) return {scalar_stage};
    if (main.kind == Masked) return {main};
    if (plan_.is_long && chip_.costs.forced.bits == 0) return fewest_stages(main);

    // Copies of a body that is bound by its scattered accesses have no latency to hide.
    if (is_scattered(main) && !any_stmt(loop_.body, is_loop) &&
        per_lane({Whole, narrow_}) <= 1.1 * per_lane(main))
      main.lanes = narrow_;
    Stages stages = {main};
    if (trips_.exact && *trips_.exact % main.lanes == 0) return stages;
    std::ranges::copy(plan_tail(main.lanes), std::back_inserter(stages));
    return stages;
  }

  /// The main stage takes a mask if that costs next to nothing. Otherwise there is one tail, which
  /// is scalar if that is much less code and runs only once.
  Stages fewest_stages(Stage main) const {
    if (trips_.exact && *trips_.exact % main.lanes == 0) return {main};
    if (Stage masked = {Masked, main.lanes}; cost(masked) <= 1.05 * cost(main)) return {masked};
    Stage tail = {Masked, narrow_};
    bool is_scalar = may_be_scalar() && !trips_.is_repeated && !calls_math_library(loop_) &&
                     float_sums(loop_.reductions).empty() && 2 * cost(scalar_stage) < cost(tail);
    return {main, is_scalar ? scalar_stage : tail};
  }

  /// True if a reduction has so few terms that unrolled scalar code is done before its lanes are
  /// joined.
  bool is_too_short(const Stages &stages) const {
    if (!trips_.exact || *trips_.exact > max_unrolled_trips || !trips_.is_repeated ||
        loop_.reductions.empty() || !may_be_scalar() || packed_term(loop_) ||
        chip_.costs.forced.bits != 0)
      return false;
    double each = cost(scalar_stage) - double(2 * chip_.costs.timings.scalar_op);
    return each * double(*trips_.exact) <
           cost_of_running(stages, *trips_.exact, true) + joining_cost(stages[0].lanes);
  }

  double joining_cost(int lanes) const {
    if (trips_.keeps_lanes) return 0;
    const Timings &time = chip_.costs.timings;
    return double(std::ssize(loop_.reductions) * std::countr_zero(unsigned(lanes)) *
                  (time.permute + time.vector_op));
  }

  /// The most iterations that scalar code runs faster than the stages do, or 0 if they are too few
  /// to be worth a copy of the loop.
  int64_t break_even(const Stages &stages) const {
    if (trips_.exact || stages[0].kind == Scalar || !may_be_scalar()) return 0;
    if (is_forced(Choice::ScalarIfShort)) return 3;
    // Only the last word of a bitmap can be short.
    if (!trips_.is_repeated || trips_.is_erratic || packed_term(loop_) || plan_.is_long ||
        chip_.costs.forced.bits != 0)
      return 0;
    constexpr int entry_ops = 8;
    double overhead = double(entry_ops * chip_.costs.timings.scalar_op) + joining_cost(narrow_);

    // A last scalar stage has the shortest loops to itself already, but only behind some tests.
    bool ends_scalar = stages.back().kind == Scalar;
    int64_t covered = ends_scalar ? stages.end()[-2].lanes - 1 : 1, most = covered;
    while (most < sum_run && double(most + 1) * cost(scalar_stage) <
                                 cost_of_running(stages, most + 1, true) + overhead)
      ++most;
    return most > (trips_.is_settled_outside ? 1 : covered) ? most : 0;
  }

  bool may_be_scalar() const {
    return !any_stmt(loop_.body, [](auto &stmt) {
      return is_loop_with(stmt, independent_kinds) || effects(stmt).convergent;
    });
  }

  /// A masked store is not forwarded. So a loop that works in place waits at its next start, until
  /// the store has reached the cache.
  double tail_group_cost(Stage stage) const {
    constexpr double stall = 300;
    if (stage.kind == Scalar) return scalar_cost();
    if (stage.kind != Masked) return cost(stage);
    const Timings &time = chip_.costs.timings;
    auto making_mask = double(2 * time.scalar_op + time.lane_move);
    return cost(stage) + making_mask + (stalls_ ? stall : 0);
  }

  /// The fewest lanes that hold this many iterations.
  static int lanes_for(int64_t count) {
    return int(std::bit_ceil(Bits(std::clamp<int64_t>(count, 2, max_lanes))));
  }
  bool is_forced(Choice choice) const { return chip_.costs.forced.contains(choice); }
  double cost(Stage stage) const { return double(estimate_(stage).cost); }
  double per_lane(Stage stage) const { return cost(stage) / stage.lanes; }
  bool is_scattered(Stage stage) const {
    return 2 * estimate_(stage).scattered_cost > estimate_(stage).cost;
  }

  Stage widest_stage() const {
    int lanes = std::min(plan_.lanes, lanes_for(trips_.most));
    if (plan_.one_body) return {Masked, lanes};
    if (lanes <= trips_.most) return {Whole, lanes};
    return lanes > narrow_ ? Stage{Whole, lanes / 2} : Stage{Masked, lanes};
  }

  bool is_scalar_faster(Stage main) const {
    if (effects(loop_.body).convergent) return false;
    if (is_forced(Choice::ScalarLoop)) return true;
    if (chip_.costs.forced.bits != 0) return false;
    // In a loop that lanes leave at different times, about a third of them are idle.
    double busy = double(std::min<int64_t>(main.lanes, trips_.most)) / (plan_.one_body ? 1.5 : 1);
    // Lanes that move one by one crowd the scalar ports, and spill their addresses.
    double on_lanes = cost(main) + double(estimate_(main).scattered_cost) / 2;
    // A long body takes many times as long to compile for lanes, so they must gain clearly.
    return scalar_cost() * busy < (plan_.is_long ? 1.5 : 1) * on_lanes;
  }

  double scalar_cost() const {
    constexpr double float_add_latency = 35;
    return std::max(cost(scalar_stage),
                    float_sums(loop_.reductions).empty() ? 0 : float_add_latency);
  }

  /// The stages that follow one of `lanes`.
  Stages plan_tail(int lanes) const {
    Stage whole = {Whole, narrow_}, masked = {Masked, narrow_};
    int64_t left = trips_.exact.value_or(0) % lanes;
    if (left > 1 && std::has_single_bit(Bits(left))) return {{Whole, int(left)}};
    if (left != 0 && left % narrow_ == 0) return {whole};
    if (left != 0) masked.lanes = std::min(narrow_, lanes_for(left));
    if ((!trips_.is_repeated || trips_.is_erratic) && chip_.costs.forced.bits == 0) return {masked};

    std::vector<Stages> options = {{masked}};
    bool has_whole = left != 0 ? left > narrow_ : lanes > narrow_;
    if (has_whole) options.push_back({whole, masked});
    bool may_be_scalar = this->may_be_scalar();
    if (may_be_scalar && has_whole) options.push_back({whole, scalar_stage});
    int few = segment_bits / plan_.element_bits;
    if (may_be_scalar && few < narrow_ && (left == 0 || left % narrow_ >= few)) {
      options.push_back({{Whole, few}, scalar_stage});
      if (has_whole) options.push_back({whole, {Whole, few}, scalar_stage});
    }
    // A longer float sum would need compensation.
    if (may_be_scalar && (lanes <= sum_run || float_sums(loop_.reductions).empty()))
      options.push_back({scalar_stage});
    if (is_idempotent(loop_) && !effects(loop_.body).convergent) {
      std::vector<int> widths = {masked.lanes};
      if (few < masked.lanes) widths.push_back(few);
      for (int width : widths) {
        Stage overlapped = {Overlapped, width};
        options.push_back(trips_.exact ? Stages{overlapped} : Stages{overlapped, {Masked, width}});
        if (may_be_scalar && !trips_.exact) options.push_back({overlapped, scalar_stage});
      }
    }
    return std::ranges::min(options, {}, [&](const Stages &stages) {
      return std::pair(
          -std::ranges::count_if(stages, [&](Stage stage) { return is_forced(choice_of(stage)); }),
          tail_cost(stages, lanes));
    });
  }

  /// The cost of the last `count` iterations, which may be all that the loop has.
  double cost_of_running(const Stages &stages, int64_t count, bool are_all) const {
    double total = 0;
    for (int64_t left = count; Stage stage : stages) {
      if (stage.kind == Overlapped && are_all && count < stage.lanes) continue;
      int64_t groups = (left + (stage.kind == Whole ? 0 : stage.lanes - 1)) / stage.lanes;
      if (groups > 0) total += double(groups) * tail_group_cost(stage);
      left = std::max<int64_t>(left - groups * stage.lanes, 0);
    }
    return total;
  }

  /// The mean cost over all possible remainders, of which multiples of 4 count four times. Each
  /// stage after the first must save a sixteenth, to pay for its code.
  double tail_cost(const Stages &stages, int lanes) const {
    int64_t first = trips_.exact ? *trips_.exact % lanes : 1,
            last = trips_.exact ? first : lanes - 1;
    double total = 0, weights = 0;
    for (int64_t count = first; count <= last; ++count) {
      double weight = count % 4 == 0 ? 4 : 1;
      weights += weight;
      // A long loop hides its tail, so that of a short one matters as much.
      total +=
          weight *
          (cost_of_running(stages, count, false) + cost_of_running(stages, count, !trips_.exact)) /
          2;
    }
    constexpr double stage_overhead = 10;
    auto extra = double(stages.size() - 1);
    return total / weights * (1 + extra / 16) + extra * stage_overhead;
  }

  const For &loop_;
  const LanePlan &plan_;
  const Trips &trips_;
  const Chip &chip_;
  const StageEstimate &estimate_;
  int narrow_; ///< The lanes that fill one register, or the loop if that is shorter.
  bool stalls_ = works_in_place(loop_);
};

} // namespace

Choice choice_of(Stage stage) {
  switch (stage.kind) {
  case Whole: return Choice::NarrowLoop;
  case Masked: return Choice::MaskedTail;
  case Overlapped: return Choice::OverlappedTail;
  case Scalar: break;
  }
  return Choice::ScalarTail;
}

LoopPlan plan_stages(const For &loop, const LanePlan &plan, const Trips &trips, const Chip &chip,
                     const StageEstimate &estimate) {
  return StagePlanner(loop, plan, trips, chip, estimate).plan();
}

} // namespace heddle::ir
