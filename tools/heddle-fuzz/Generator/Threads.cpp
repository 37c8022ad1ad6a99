// The statements, conditions and warp operations that only a launch can hold.
#include "Generator/Generator.h"

#include "Generator/Reducers.h"

namespace heddle::fuzz {

/// False if an ordinary statement is to stand here.
bool Generator::thread_statement(Dice dice, int size) {
  bool may_wait = insert_barriers_ || launch_->is_together;
  const KernelArray *readable = dice["array"].find(arrays_, std::mem_fn(&KernelArray::is_common));
  const KernelArray *writable = dice["array"].find(
      arrays_, [&](const KernelArray &a) { return may_wait && a.is_common() && is_writable(a); });
  int simple = size == 1, compound = size > 1, writes = simple && writable;
  int steadiness = insert_barriers_ ? 1 : 4;
  Feature form = choose(dice["thread form"],
                        {{Feature::CommonStore, 20 * writes},
                         {Feature::CommonLoad, readable ? 5 * simple : 0},
                         {Feature::CommonAtomic, 5 * writes},
                         {Feature::CommonConstant, writes},
                         {Feature::WarpValue, 5 * simple},
                         {Feature::Barrier, simple && may_wait},
                         {Feature::UniformLoop, loop_depth() < 4 ? 3 * compound * steadiness : 0},
                         {Feature::UniformBranch, compound * steadiness},
                         {Feature::OtherStatement, 14}});
  switch (form) {
  case Feature::CommonStore: store_common(dice, *writable); break;
  case Feature::CommonLoad: keep(dice, read(dice, locate(dice["place"], *readable))); break;
  case Feature::CommonAtomic: atomic(dice, writable); break;
  case Feature::CommonConstant: store_common_constant(dice, *writable); break;
  case Feature::WarpValue: keep(dice, warp_operation(dice, some_type(dice["type"]), 1)); break;
  case Feature::Barrier: b_.barrier(); break;
  case Feature::UniformLoop: uniform_loop(dice, size - 1); break;
  case Feature::UniformBranch: {
    int first = dice["share"].between(1, size - 1);
    b_.if_scope(uniform_condition(dice["condition"]), [&] {
        block(dice["body"], first);
      }).else_scope([&] { block(dice["else"], size - 1 - first); });
    break;
  }
  default: return false;
  }
  return true;
}

/// All threads that enter it count alike. Without automatic barriers, they also leave together.
void Generator::uniform_loop(Dice dice, int size) {
  Domain domain{Domain::Kind::Constant, std::min(dice["rounds"].between(2, 6), max_work / work())};
  Value end = extent_of(domain);
  if (dice["computed"].one_in(2)) end = min(end, uniform(dice["end"]) + 1);
  auto round = [&](const Value &i) {
    Counter counter{dice.bits(), i, domain, Loop::Serial, true, insert_barriers_};
    int before = dice["jumps"].one_in(3) ? dice["share"].between(0, size) : size;
    iteration(dice, before, counter);
    if (before == size) return;
    b_.if_scope(uniform_condition(dice["condition"]),
                [&] { dice["break"].one_in(2) ? b_.break_loop() : b_.continue_loop(); });
    iteration(dice["rest"], size - before, counter);
  };
  if (dice["while"].one_in(4)) {
    Var next = b_.var("next", i64, 0);
    return b_.while_loop([&] { return next < end; },
                         [&] {
                           next += 1;
                           round(next - 1);
                         });
  }
  // As in a grid-stride loop, each thread starts at its own index, and some may stop a round early.
  if (insert_barriers_ && !launch_->thread_axes.empty() && dice["strided"].one_in(3)) {
    bool by_lane = dice["by lane"].one_in(2);
    int64_t step = by_lane ? max_warp_size : max_block_threads;
    Value first = by_lane ? b_.lane() : launch_->thread_axes[0].position;
    Value last = end * step - dice["short"].pick<int64_t>({0, 40, step - 20, step - 1});
    return b_.for_range(first, last, step, [&](Value i) { round(i / step); });
  }
  b_.for_range(0, end, dice["unroll"].one_in(5) ? Loop::Unroll : Loop::Serial, round);
}

/// A small i64, not negative, on which all the threads that reach it together agree.
Value Generator::uniform(Dice dice) {
  const Counter *counter = dice["counter"].find(counters_, std::mem_fn(&Counter::is_uniform));
  // The innermost loop's is the one that changes across a back edge.
  if (counters_.back().is_uniform && dice["innermost"].below(4) != 0) counter = &counters_.back();
  const Variable *variable =
      dice["variable"].find(variables_, [](const Variable &v) { return v.level == 0; });
  const KernelArray *array = dice["array"].find(arrays_, [&](const KernelArray &a) {
    return a.is_shared && !std::ranges::count(claims_, &a, &Claim::array);
  });

  int64_t source = dice["source"].below(16);
  if (source >= 8 && counter) {
    const Value &i = counter->position;
    if (source < 12) return i * dice["by"].pick({1, 1, 1, 2, 8});
    return source < 14 ? constant(i64, 1) << (i & 7) : constant(i64, 32) >> i;
  }
  if (source == 7 && array)
    return adapt(array->buffer.at(Values(array->buffer.shape().size(), constant(i64, 0))), i64) & 7;
  if (source == 6 && variable) return adapt(*variable->var, i64) & 7;
  if (source == 5) return extent_of(short_);
  if (source == 4) return launch_->threads / 2;
  return constant(i64, dice["constant"].pick({0, 1, 1, 2, 3, 4, 8, 16, 31, 32}));
}

Value Generator::uniform_condition(Dice dice) {
  Value x = uniform(dice["value"]);
  int64_t bound = dice["bound"].below(4);
  switch (dice["form"].below(3)) {
  case 0: return (x & 1) == (bound & 1);
  case 1: return x > bound;
  default: return x == bound;
  }
}

/// The guards that authors put around shared accesses.
Value Generator::thread_condition(Dice dice) {
  const std::vector<Counter> &axes = launch_->thread_axes;
  Value t = axes.empty() || dice["by number"].one_in(3) ? launch_->thread.position
                                                        : dice["axis"].pick(axes).position;
  Value u = uniform(dice["bound"]);
  switch (dice["form"].below(9)) {
  case 0: return t >= u;
  case 1: return t == u;
  case 2: return t != u;
  case 3: return t % (u + 2) == 0;
  case 4: return (t & u) == 0;
  case 5: return b_.lane() < u;
  case 6: return launch_->block.position * launch_->threads + t < extent_of(long_);
  default: return t < u;
  }
}

Value Generator::warp_operation(Dice dice, DType type, int depth) {
  Feature form = choose(dice["operation"], {{Feature::Shuffle, 2},
                                            {Feature::ShuffleUp, 2},
                                            {Feature::ShuffleDown, 2},
                                            {Feature::ShuffleXor, 2},
                                            {Feature::Ballot, 2},
                                            {Feature::WarpReduce, 5}});
  if (form == Feature::Ballot) {
    Value bits = b_.ballot(expression(dice["value"], boolean, depth));
    // A narrower type would lose the upper lanes.
    return type == u64 ? bits : adapt(bits % 251, type);
  }
  Value value = expression(dice["value"], type, depth);
  if (form == Feature::WarpReduce) {
    Feature how = some_reduction(dice["how"], type);
    Value term = order_free(dice["term"], how, value, b_.lane());
    if (!takes_own_reducer(dice)) return b_.warp_reduce(combiner_of(how), term);
    OwnReducer own(how, type, dice["ranks"].one_in(2));
    return own.result(b_.warp_reduce(own, own.terms(term, b_.lane())));
  }

  Dice own = dice["operand"];
  Value operand = own["any"].one_in(3) ? arithmetic(own["value"], some_type(own["type"], true), 1)
                                       : uniform(own["uniform"]);
  // The builder refuses a constant that does not fit an i64.
  if (operand.dtype() == u64) operand = cast(i64, operand);
  switch (form) {
  case Feature::ShuffleUp: return b_.shuffle_up(value, operand);
  case Feature::ShuffleDown: return b_.shuffle_down(value, operand);
  case Feature::ShuffleXor: return b_.shuffle_xor(value, operand);
  default: return b_.shuffle(value, operand);
  }
}

} // namespace heddle::fuzz
