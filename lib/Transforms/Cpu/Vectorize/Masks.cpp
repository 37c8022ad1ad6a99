// Control flow on lanes. Both arms of a divergent branch run, each under a mask, and a divergent
// loop runs until its last lane has left.
#include "Analysis/Cost.h"
#include "Analysis/Trips.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Widener.h"

#include <ranges>

namespace heddle::ir {
namespace {

Expr any_lane(const Expr &mask) { return reduce_lanes(Op::Or, mask); }

/// Testing for an empty mask pays if it may save more than a mispredicted branch costs.
bool is_worth_skipping(const Block &block, const Chip &chip) {
  return any_stmt(block, is_loop) || cost_of(block) > chip.costs.branch_miss_cycles;
}

} // namespace

void Widener::number(const Block &block) {
  for (const Stmt &stmt : block) {
    ++position_;
    if (const auto *load = stmt.as<Load>()) last_reads_[load->memory] = position_;
    for_each_block(stmt, [&](const Block &inner) { number(inner); });
  }
  block_ends_[&block] = position_;
}

Widener::Frame *Widener::innermost_loop() {
  Frame *frame = &frames_.back();
  while (!frame->body) --frame;
  return frame;
}

/// Each arm's mask is built on that of the arm around it, so deep branches cost no more than
/// others.
void Widener::push_frame(Frame frame) {
  // A loop's masks start from the lanes that enter it.
  if (!frame.going) frame.terms = both(frames_.back().terms, frame.term);
  if (frame.terms) frame.terms = shallow(frame.terms);
  frames_.push_back(std::move(frame));
}

Expr Widener::active_lanes() {
  for (const Frame &frame : std::views::reverse(frames_))
    if (frame.going) return both(emit_load(frame.going), frames_.back().terms);
  return frames_.back().terms;
}

/// A store to a cell needs a mask only for inactive lanes that will read the cell again. Leaving
/// the mask out elsewhere takes it off the critical path of most divergent loops.
Expr Widener::writable_lanes(const Memory &cell) {
  auto outermost = frames_.begin() + ptrdiff_t(cell_depths_.at(cell));
  for (auto frame = frames_.end(); frame-- != outermost;) {
    if (frame->going) {
      const Expr &mask = frames_.back().terms;
      bool repeated = std::any_of(outermost, frame, [](const Frame &outer) { return outer.body; });
      bool read_later = repeated || last_reads_[cell] > block_ends_.at(frame->body);
      bool resumes = frame->going != frame->alive;
      return read_later || resumes ? both(emit_load(frame->going), mask) : mask;
    }
    if (frame == outermost) break;
  }
  // The arms around the cell's declaration do not matter, but a long mask is cheaper shared.
  constexpr ptrdiff_t max_own_terms = 8;
  if (frames_.end() - outermost > max_own_terms) return frames_.back().terms;
  Expr mask;
  for (auto frame = outermost; frame != frames_.end(); ++frame)
    if (frame->term) mask = shallow(both(mask, frame->term));
  return mask;
}

void Widener::widen_branch(const Stmt &stmt, const If &branch) {
  if (!uniformity_.diverges(stmt)) {
    Expr condition = rewrite(branch.condition);
    bool before = maybe_idle_;
    Block then_body = rewrite(branch.then_body);
    bool after_then = std::exchange(maybe_idle_, before);
    emit(If{condition, std::move(then_body), rewrite(branch.else_body)});
    maybe_idle_ |= after_then;
    return;
  }
  bool likely = branch.condition.is(Op::Likely), unlikely = is_unlikely(branch.condition);
  Expr condition = likely     ? rewrite(branch.condition[0])
                   : unlikely ? ~rewrite(branch.condition[0][0])
                              : rewrite(branch.condition);
  size_t loop = innermost_loop() - frames_.data();
  auto jumps = [&] { return frames_[loop].breaks + frames_[loop].continues; };
  int jumps_before = jumps();
  bool idle_before = maybe_idle_;
  widen_arm(condition, branch.then_body, unlikely);
  widen_arm(~condition, branch.else_body, likely);
  maybe_idle_ = idle_before || jumps() != jumps_before;
}

void Widener::widen_arm(const Expr &term, const Block &arm, bool unlikely) {
  if (arm.empty()) return;
  push_frame({.term = term});
  maybe_idle_ = !unlikely && !is_worth_skipping(arm, chip_);
  if (runs_lane_by_lane(arm)) {
    visit_active_lanes(arm);
  } else if (maybe_idle_) {
    splice(arm);
  } else {
    Expr taken = any_lane(active_lanes());
    emit(If{unlikely ? ~fold(Op::Likely, {~taken}) : taken, rewrite(arm)});
  }
  frames_.pop_back();
}

void Widener::widen_loop(const Stmt &stmt) {
  if (maybe_idle_) {
    // Skip the loop if no lane is active: with no lane to break out, it might never end.
    Expr entered = any_lane(active_lanes());
    maybe_idle_ = false;
    emit(If{entered, build([&] { widen_loop(stmt); })});
    maybe_idle_ = true;
    return;
  }
  Memory alive;
  if (uniformity_.diverges(stmt))
    alive = emit_cell("alive", both(active_lanes(), int_constant({boolean, lanes_}, 1)));
  if (const auto *loop = stmt.as<For>())
    widen_for(*loop, alive);
  else
    emit(While{build([&] { widen_iteration(stmt.get<While>().body, alive); })});
  maybe_idle_ = false;
}

void Widener::widen_for(const For &loop, const Memory &alive) {
  Expr counter = make_variable(loop.variable.name(), i64);
  std::vector<Reduction> sums = float_sums(loop.reductions);
  for (Reduction &sum : sums) sum.cell = rewrite(sum.cell);
  if (!uniformity_.varies(loop.variable) && !uniformity_.varies(loop.end)) {
    For same{counter, rewrite(loop.begin), rewrite(loop.end), rewrite(loop.step), Loop::Serial,
             sums};
    alignments_.declare(Stmt(same, location()));
    same.body = build([&] {
      replace(loop.variable, counter);
      widen_iteration(loop.body, alive);
    });
    return emit(std::move(same));
  }

  // The loop runs for as many iterations as the lane with the most.
  Expr trips = count_trips(loop, ranges_);
  ranges_.declare(counter, {0, ranges_.of(trips).high});
  Expr most = reduce_lanes(Op::Max, select(emit_load(alive), rewrite(trips), index_constant(0)));
  Block body = build([&] {
    Expr left = emit_load(alive) & rewrite(lt(counter, trips));
    emit(Store{alive, {}, left});
    if (jumps_in(loop.body).breaks) emit(If{~any_lane(left), {Stmt(Break(), location())}});
    replace(loop.variable, rewrite(loop.begin + counter * loop.step));
    widen_iteration(loop.body, alive);
  });
  emit(For{counter, index_constant(0), most, index_constant(1), Loop::Serial, sums,
           std::move(body)});
}

void Widener::widen_iteration(const Block &body, const Memory &alive) {
  Memory going = alive;
  if (uniformity_.has_divergent_jump(body) && jumps_in(body).continues) {
    Expr all = int_constant({boolean, lanes_}, 1);
    going = emit_cell("going", alive ? emit_load(alive) : both(active_lanes(), all));
  }
  size_t depth = frames_.size();
  push_frame({.body = &body, .alive = alive, .going = going});
  std::optional<bool> worth_skipping;
  for (const Stmt &stmt : body) {
    Frame before = frames_[depth];
    splice(stmt);
    bool broke = frames_[depth].breaks != before.breaks;
    bool continued = frames_[depth].continues != before.continues && &stmt != &body.back();
    if (continued && !worth_skipping) worth_skipping = is_worth_skipping(body, chip_);
    auto jump_if_empty = [&](const Memory &mask, auto jump) {
      emit(Stmt(If{~any_lane(emit_load(mask)), {Stmt(jump, stmt.location())}}, stmt.location()));
      if (mask == going) maybe_idle_ = false;
    };
    if (broke) jump_if_empty(alive, Break());
    if (continued && *worth_skipping) jump_if_empty(going, Continue());
  }
  frames_.pop_back();
}

void Widener::widen_jump(const Stmt &stmt) {
  Frame *loop = innermost_loop();
  if (!uniformity_.has_divergent_jump(*loop->body)) return emit(stmt);
  Expr jumping = both(frames_.back().terms, int_constant({boolean, lanes_}, 1));

  Expr going = emit_load(loop->going);
  emit(Store{loop->going, {}, going & ~jumping});
  if (stmt.as<Break>() && loop->alive != loop->going)
    emit(Store{loop->alive, {}, emit_load(loop->alive) & ~(going & jumping)});
  ++(stmt.as<Break>() ? loop->breaks : loop->continues);
  maybe_idle_ = true;
}

} // namespace heddle::ir
