#include "Transforms/Cpu/Vectorize/StageWriter.h"

#include "Analysis/Cost.h"
#include "Analysis/PackedBits.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Sums.h"

#include <algorithm>
#include <span>

namespace heddle::ir {
namespace {

/// The first `count` lanes, as a mask for elements of this width. The count is never negative.
Expr lanes_before(const Expr &count, int lanes, int element_bits) {
  DType type = integer_type(element_bits, true);
  return lt(ramp(int_constant(type, 0), int_constant(type, 1), lanes),
            cast(type, min(cast(u64, count), lanes)));
}

} // namespace

For scalar_copy(const For &loop, const Expr &count, int64_t most) {
  Expr counter = make_variable(loop.variable.name(), i64);
  return {counter,
          index_constant(0),
          min(count, most),
          index_constant(1),
          Loop::Serial,
          loop.reductions,
          clone(loop.body, {{{loop.variable, loop.begin + counter * loop.step}}})};
}

StageWriter::StageWriter(const For &loop, const Location &location, Expr count, int64_t most,
                         int element_bits, const Uniformity &uniformity, const Estimator &estimator,
                         SafeLoads safe_loads)
    : Emitter(output_, location), loop_(loop), count_(std::move(count)), most_(most),
      element_bits_(element_bits), estimator_(estimator),
      widener_(loop, uniformity, estimator.ranges, estimator.alignments, estimator.chip,
               std::move(safe_loads)) {}

StageWriter::Draft &StageWriter::draft(Stage stage) {
  auto [place, is_new] = drafts_.try_emplace(stage);
  auto &[group, body, estimate] = place->second;
  if (!is_new) return place->second;

  // Each stage starts where one of at least as many lanes has stopped.
  group.counter = make_variable(loop_.variable.name(), i64);
  estimator_.alignments.declare(group.counter, std::countr_zero(unsigned(stage.lanes)));
  estimator_.ranges.declare(group.counter, {0, most_});
  Expr first = group.counter;
  if (stage.kind == Stage::Kind::Overlapped) first = max(min(first, count_ - stage.lanes), 0);
  group.index = ramp(loop_.begin + first * loop_.step, loop_.step, stage.lanes);
  if (stage.kind == Stage::Kind::Masked && constant_int(count_ % stage.lanes) != 0)
    group.mask = lanes_before(count_ - group.counter, stage.lanes, element_bits_);
  // Only the main stage, which is drafted first, has another body to fall back on.
  group.may_assume =
      stage.kind == Stage::Kind::Whole && drafts_.size() == 1 && !is_long_body(loop_.body);

  Substitution scalars{{{loop_.variable, group.index}}};
  int sum_lanes = packed_term(loop_) ? 1 : stage.lanes;
  auto [accumulators, is_first] = accumulators_.try_emplace(stage.lanes);
  for (size_t i = 0; i < loop_.reductions.size(); ++i) {
    const auto &[op, cell] = loop_.reductions[i];
    if (is_first)
      accumulators->second.push_back(
          {op, make_memory(cell.name(), {cell.type().element, sum_lanes}, 0)});
    scalars.memories.emplace_back(cell, accumulators->second[i].cell);
  }
  group.accumulators = accumulators->second;
  body = stage.kind == Stage::Kind::Scalar ? WideBody{clone(loop_.body, scalars)}
                                           : widener_.widen(group);
  return place->second;
}

const Estimate &StageWriter::estimate(Stage stage) {
  if (stage.kind == Stage::Kind::Scalar) {
    if (!scalar_estimate_) scalar_estimate_ = estimator_.estimate(loop_.variable, loop_.body);
    return *scalar_estimate_;
  }
  Draft &own = draft(stage);
  if (!own.estimate) own.estimate = estimator_.estimate(own.group.counter, own.body.block);
  return *own.estimate;
}

ChoiceSet StageWriter::choices(std::span<const Stage> stages) const {
  ChoiceSet all = widener_.choices;
  for (const auto &[stage, draft] : drafts_)
    if (draft.estimate && std::ranges::count(stages, stage) > 0)
      all.bits |= draft.estimate->ways.bits;
  return all;
}

Block StageWriter::write(const LoopPlan &plan, std::optional<KeptLanes> kept) {
  kept_ = std::move(kept);
  skips_main_ = plan.may_be_short;
  Block vectors = build([&] {
    if (draft(plan.stages[0]).body.premise) return write_with_premise(plan.stages[0]);
    std::span<const Stage> stages = plan.stages;
    if (stages.size() < 3 || stages.back().kind != Stage::Kind::Scalar ||
        stages.end()[-2].kind != Stage::Kind::Whole)
      return write_from(stages, index_constant(0));
    // One test takes the shortest loops past all of the vector stages.
    int narrowest = stages.end()[-2].lanes;
    emit(If{le(narrowest, count_),
            build([&] { write_from(stages.first(stages.size() - 1), index_constant(0)); })});
    write_from(stages.last(1), count_ & -narrowest);
  });
  if (plan.most_if_scalar == 0) return vectors;

  Stmt scalars(scalar_copy(loop_, count_, plan.most_if_scalar), location());
  return build([&] { emit(If{lt(plan.most_if_scalar, count_), vectors, {scalars}}); });
}

/// Stages of one width share their accumulators, so they are written together.
void StageWriter::write_from(std::span<const Stage> stages, const Expr &start) {
  Stage first = stages[0];
  if (first.kind == Stage::Kind::Overlapped && stages.size() > 1)
    return emit(If{le(first.lanes, count_), build([&] { write_loop(first, start, count_); }),
                   build([&] { write_loop(stages[1], start, count_); })});

  // Joining the lanes is a long chain of steps, so the widest accumulators are passed on to the
  // next stage. Those of an integer sum are not, since the back end may regroup their lanes.
  auto is_integer_sum = [](const Reduction &each) {
    return each.op == Op::Add && is_integer(each.cell.type().element);
  };
  bool passes_on = stages.size() > 1 && stages[1].lanes > 1 && stages[1].lanes < first.lanes &&
                   constant_int(start) == 0 && !loop_.reductions.empty() && !packed_term(loop_) &&
                   !kept_ && std::ranges::none_of(loop_.reductions, is_integer_sum);
  Stage joined = stages[passes_on];
  auto rest = std::find_if(stages.begin() + passes_on + 1, stages.end(), [&](Stage stage) {
    // An overlapped stage needs the test above, even if it is as wide as the one before.
    return stage.lanes != joined.lanes || stage.kind == Stage::Kind::Overlapped;
  });
  auto unless_empty = [&](const Expr &from, const Expr &to, const Block &loops) {
    bool gains = !loop_.reductions.empty() || (skips_main_ && constant_int(from) == 0);
    gains && !is_constant(count_) ? emit(If{lt(from, to), loops}) : emit(loops);
  };

  Expr done = start;
  Block loops = with_accumulators(joined, [&] {
    for (Stage stage : std::span(stages.begin(), rest)) {
      Expr from = done;
      done = stage.kind == Stage::Kind::Whole ? count_ & -stage.lanes : count_;
      auto write_stage = [&] { write_loop(stage, from, done); };
      stage.lanes == joined.lanes
          ? write_stage()
          : unless_empty(from, done, with_accumulators(stage, write_stage, joined));
    }
  });
  constant_int(start) == 0 && rest == stages.end() ? emit(loops) : unless_empty(start, done, loops);
  if (rest != stages.end()) write_from({rest, stages.end()}, done);
}

/// One masked stage runs the groups for which the premise fails, and the tail.
void StageWriter::write_with_premise(Stage main) {
  Draft &own = draft(main);
  Expr first = own.group.counter, next = first + main.lanes;
  // Both bodies are in one loop, so they cannot share accumulators.
  accumulators_.clear();
  Stage careful = {Stage::Kind::Masked,
                   std::min(main.lanes, estimator_.chip.vector_bits / element_bits_)};
  drafts_.erase(careful);
  If choice{fold(Op::Likely, {le(next, count_) & own.body.premise}), std::move(own.body.block),
            with_accumulators(careful, [&] { write_loop(careful, first, min(next, count_)); })};
  own.body.block = {Stmt(std::move(choice), location())};
  emit(with_accumulators(main,
                         [&] { write_loop(main, index_constant(0), count_, loop_.reductions); }));
}

Block StageWriter::with_accumulators(Stage stage, const Body &write_loops,
                                     std::optional<Stage> next) {
  const std::vector<Reduction> &accumulators = draft(stage).group.accumulators;
  Block start = build([&] {
    for (const auto &[op, cell] : accumulators) {
      auto [type, lanes] = cell.type();
      // Adding to -0 changes nothing, so a loop that runs once needs no addition.
      Expr identity = op == Op::Add && is_float(type) ? float_constant(type, -0.0)
                                                      : make_constant(type, identity_of(op, type));
      emit(Allocate{cell, Scope::Local, {}});
      emit(Store{cell, {}, broadcast(identity, lanes)});
    }
  });
  Block loops = build(write_loops);
  Block join = build([&] {
    for (size_t i = 0; i < accumulators.size(); ++i) {
      const auto &[op, cell] = (kept_ ? kept_->totals : loop_.reductions)[i];
      Expr lanes = emit_load(accumulators[i].cell);
      if (next)
        emit(
            Store{draft(*next).group.accumulators[i].cell, {}, fold_lanes(op, lanes, next->lanes)});
      else
        emit(Store{cell, {}, fold(op, {emit_load(cell), reduce_lanes(op, lanes)})});
    }
  });
  if (!kept_) return build([&] { emit(start), emit(loops), emit(join); });
  std::ranges::copy(start, std::back_inserter(*kept_->before));
  std::ranges::copy(join, std::back_inserter(*kept_->after));
  return loops;
}

/// The halves of a vector are parted in an array, which the back end keeps in registers.
Expr StageWriter::fold_lanes(Op op, Expr vector, int lanes) {
  while (vector.lanes() > lanes) {
    int half = vector.lanes() / 2;
    Memory halves = make_memory("halves", vector.dtype(), 1);
    auto run = [](int first, int count) {
      return Exprs{ramp(index_constant(first), index_constant(1), count)};
    };
    emit(Allocate{halves, Scope::Local, {index_constant(vector.lanes())}});
    emit(Store{halves, run(0, vector.lanes()), vector});
    Exprs parts;
    for (int first : {0, half}) {
      parts.push_back(make_variable("half", {vector.dtype(), half}));
      emit(Load{parts.back(), halves, run(first, half)});
    }
    vector = fold(op, std::move(parts));
  }
  return vector;
}

void StageWriter::write_loop(Stage stage, const Expr &first, const Expr &last,
                             std::vector<Reduction> reductions) {
  auto &[group, body, estimate] = draft(stage);
  // A later stage is too short for threads, and for its sums to need compensation.
  bool is_main = constant_int(first) == 0;
  if (is_main)
    reductions.insert(reductions.end(), group.accumulators.begin(), group.accumulators.end());
  emit(For{group.counter, first, last, index_constant(stage.lanes),
           is_main && has(loop_.kind, Loop::Parallel) ? Loop::Parallel : Loop::Serial,
           std::move(reductions), std::move(body.block)});
}

} // namespace heddle::ir
