// Probes that walk through their array, with an index that a loop carries or takes from data.
#include "Generator/Probe.h"

namespace heddle::fuzz {
namespace {

DType cursor_type(Dice dice) { return dice["type"].pick({i64, i64, i64, i32, i32, u32, u8, i8}); }

} // namespace

void Generator::Probe::walk(Dice dice) {
  Feature form = g_.choose(dice["form"], {{Feature::CountedWalk, 4},
                                          {Feature::CursorWalk, 5},
                                          {Feature::FilterWalk, 3},
                                          {Feature::RunWalk, 3},
                                          {Feature::DecoderWalk, 3},
                                          {Feature::RingWalk, 4},
                                          {Feature::SearchWalk, 2},
                                          {Feature::ScanWalk, 2},
                                          {Feature::ChaseWalk, 1},
                                          {Feature::SparseRows, 3}});
  if (form == Feature::SparseRows) return sparse_rows(dice);
  traced(dice["trace"], [&] {
    switch (form) {
    case Feature::CursorWalk: return cursor_walk(dice);
    case Feature::FilterWalk: return filter(dice);
    case Feature::RunWalk: return run_of_steps(dice);
    case Feature::DecoderWalk: return decoder(dice);
    case Feature::RingWalk: return ring(dice);
    case Feature::SearchWalk: return search(dice);
    case Feature::ScanWalk: return scan(dice);
    case Feature::ChaseWalk: return chase(dice);
    default: return counted_walk(dice);
    }
  });
}

/// A while loop, in one of its spellings. One that `may_not_end` gets a limit on its rounds.
void Generator::Probe::repeat(Dice dice, bool may_not_end, const Lazy &condition,
                              const Body &body) {
  Body round = [&] {
    b_.if_scope(condition(), [] {}).else_scope([&] { b_.break_loop(); });
    body();
  };
  int64_t form = dice["spelling"].below(4);
  if (may_not_end || form == 3)
    return b_.for_range(0, extent_ + 4, [&](const Value &) { round(); });
  if (form == 2) return b_.while_loop([] { return constant(boolean, true); }, round);
  b_.while_loop(condition, body);
}

/// A condition that the compiler cannot decide. It mostly holds, so that walks get to their ends.
Value Generator::Probe::coin(Dice dice, const Value &round) {
  Value size = g_.extent_of(g_.long_);
  return dice["coin"].pick(
      {size != 3, (size & 1) == 1, round != size % 23, ((round + size) & 3) != 0});
}

/// A for loop, whose bounds or exits keep the index in the range.
void Generator::Probe::counted_walk(Dice dice) {
  int64_t step = dice["step"].pick({1, 1, 2, 3, 4});
  Value far = dice["endless"].one_in(2) ? constant(i64, INT64_MAX) : extent_ + 5;
  auto leave_if = [&](const Value &test) { b_.if_scope(test, [&] { b_.break_loop(); }); };
  switch (dice["shape"].below(7)) {
  case 1: return b_.for_range(end_ - 1, begin_ - 1, -step, [&](const Value &j) { touch(j); });
  case 2: // The last group is whole only if the step divides the length.
    return b_.for_range(begin_, end_, step, [&](const Value &j) { touch(j + (step - 1)); });
  case 3:
    return b_.for_range(begin_, end_ - (step - 1), step, [&](const Value &j) {
      b_.for_range(0, step, [&](const Value &k) { touch(j + k); });
    });
  case 4:
    return b_.for_range(begin_, far, [&](const Value &j) {
      leave_if(j >= end_);
      touch(j);
    });
  case 5:
    return b_.for_range(begin_, far, [&](const Value &j) {
      touch(j);
      leave_if(j >= end_ - 1);
    });
  case 6: // Only the data ends this one in time.
    return b_.for_range(0, extent_ + 2, [&](const Value &j) {
      touch(j);
      leave_if(all(coin(dice, j), j >= end_ - 1));
    });
  default: return b_.for_range(begin_, end_, step, [&](const Value &j) { touch(j); });
  }
}

/// A while loop that moves a Var from one end of the range to the other.
void Generator::Probe::cursor_walk(Dice dice) {
  DType type = cursor_type(dice);
  int64_t step = dice["step"].pick({1, 1, 1, 2, 3}), shape = dice["shape"].below(7);
  bool falls = shape == 1 || shape == 2;
  Value begin = cast(type, begin_), end = cast(type, end_);
  Var at = b_.var("at", type, !falls ? begin : shape == 1 ? end - 1 : end);
  auto loop_while = [&](const Lazy &condition, const Body &body) {
    repeat(dice, type != i64 && type != i32, condition, body);
  };
  Body visit_and_step = [&] {
    touch(at);
    at += falls ? cast(type, constant(i64, -step)) : constant(type, step);
  };
  switch (shape) {
  case 1: return loop_while([&] { return at >= begin; }, visit_and_step);
  case 2:
    return loop_while([&] { return at > begin; },
                      [&] {
                        at -= 1;
                        touch(at);
                      });
  case 3: // A step may jump over the end.
    return repeat(dice, true, [&] { return at != end; }, visit_and_step);
  case 4:
    return loop_while([&] { return at + step < end; },
                      [&] {
                        at += step;
                        touch(at);
                      });
  case 5: // What the loop's test knew is stale after it.
    loop_while([&] { return at < end; }, [&] { at += step; });
    return touch(at - 1);
  case 6: // The same, within one round.
    return loop_while([&] { return cast(i64, at) < extent_; },
                      [&] {
                        b_.if_scope(coin(dice, cast(i64, at)),
                                    [&] { at += cast(type, abs(slip_)); });
                        visit_and_step();
                      });
  default: return loop_while([&] { return at < end; }, visit_and_step);
  }
}

/// `out[count] = x; count += 1` in some rounds, so that the count stays below the round.
void Generator::Probe::filter(Dice dice) {
  DType type = cursor_type(dice);
  int64_t shape = dice["shape"].below(5);
  Var count = b_.var("count", type, cast(type, shape == 1 ? begin_ - 1 : begin_));
  b_.for_range(begin_, shape == 4 ? extent_ : end_, [&](const Value &round) {
    Value is_kept = coin(dice, round);
    if (shape == 2) {
      touch(count);
      count += cast(type, is_kept);
      return;
    }
    if (shape == 3) b_.if_scope(!is_kept, [&] { b_.continue_loop(); });
    b_.if_scope(is_kept, [&] {
      if (shape == 1) count += 1;
      touch(count);
      if (shape != 1) count += 1;
    });
    if (shape == 4) b_.if_scope(round == 1, [&] { count += cast(type, slip_); });
  });
}

/// A Var that takes one step in each round of a for loop, or in nearly each.
void Generator::Probe::run_of_steps(Dice dice) {
  DType type = cursor_type(dice);
  int64_t shape = dice["shape"].below(6);
  bool falls = dice["falls"].one_in(3), counts_down = dice["counts down"].one_in(3);
  // In shapes 1 and 4 the steps slip, and in the others the start does.
  Value start = falls ? end_ - 1 : begin_;
  if (shape == 1 || shape == 4) start = falls ? extent_ - 1 : constant(i64, 0);
  Value step = cast(type, shape == 1 ? 1 + abs(slip_) : constant(i64, 1));
  Var at = b_.var("at", type, cast(type, start));
  Body move = [&] { at = falls ? at - step : at + step; };
  Value low = constant(i64, 3), high = extent_ + (shape == 2 ? 4 : 3);
  Value first = counts_down ? high - 1 : low, limit = counts_down ? low - 1 : high;
  b_.for_range(first, limit, counts_down ? -1 : 1, [&](const Value &round) {
    if (shape == 2) b_.if_scope(round == first, [&] { b_.continue_loop(); });
    if (shape == 3) b_.if_scope(!coin(dice, round), [&] { b_.break_loop(); });
    if (shape == 4) b_.if_scope(all(round == 4, slip_ != 0), move);
    touch(at);
    move();
  });
}

/// A while loop that tests how far it has read, and touches the array at a second, slower Var.
void Generator::Probe::decoder(Dice dice) {
  int64_t shape = dice["shape"].below(4);
  // In shape 2 a round may write twice, and in shape 3 it may read nothing.
  bool range_slips = shape < 2;
  Var read = b_.var("read", i64, range_slips ? begin_ : constant(i64, 0));
  Var written = b_.var("written", i64, 0);
  Body write = [&] {
    touch(written);
    written += 1;
  };
  repeat(
      dice, false, [&] { return read < (range_slips ? end_ : extent_); },
      [&] {
        Value is_short = coin(dice, written);
        if (shape == 2) b_.if_scope(all(read == 1, slip_ != 0), write);
        b_.if_scope(shape == 1 ? is_short : constant(boolean, true), write);
        if (shape == 3)
          b_.if_scope(any(written != 2, slip_ == 0), [&] { read += 1; });
        else
          b_.if_scope(is_short, [&] { read += 1; }).else_scope([&] { read += 2; });
      });
}

/// A Var that each round moves and brings back into the range.
void Generator::Probe::ring(Dice dice) {
  Var at = b_.var("at", i64, dice["starts outside"].one_in(8) ? end_ - 1 : constant(i64, 0));
  bool touches_first = dice["touches first"].below(2) == 0;
  b_.for_range(0, extent_ * 2, [&](const Value &round) {
    if (touches_first) touch(at);
    switch (dice["shape"].below(6)) {
    case 1:
      at += 1;
      b_.if_scope(at == end_, [&] { at = begin_; });
      break;
    case 2: // A stack.
      b_.if_scope(coin(dice, round), [&] {
          b_.if_scope(at < end_ - 1, [&] { at += 1; });
        }).else_scope([&] { b_.if_scope(at > begin_, [&] { at -= 1; }); });
      break;
    case 3: at = select(at <= begin_, end_ - 1, at - 1); break;
    case 4: // The mask of a short array is negative, and confines nothing.
      at = (at + dice["by"].pick({1, -1, 3})) & (end_ - dice["shorter"].pick({1, 3, 9}));
      break;
    default: at = confined(dice["confined"], at + dice["by"].pick({1, 1, -1, 3}));
    }
    if (!touches_first) touch(at);
  });
}

/// A binary search, or a descent through an implicit tree.
void Generator::Probe::search(Dice dice) {
  Var low = b_.var("low", i64, begin_), high = b_.var("high", i64, end_);
  if (dice["tree"].one_in(3))
    return repeat(
        dice, true, [&] { return low < high; },
        [&] {
          touch(low);
          low = 2 * low + 1 + cast(i64, coin(dice, low));
        });
  repeat(
      dice, false, [&] { return low < high; },
      [&] {
        Value middle = dice["shifts"].one_in(2) ? (low + high) >> 1 : low + (high - low) / 2;
        touch(middle);
        b_.if_scope(coin(dice, middle), [&] { low = middle + 1; }).else_scope([&] {
          high = middle;
        });
      });
}

/// Looks for a 0 in an input as long as the dimension. Only some calls have one.
void Generator::Probe::scan(Dice dice) {
  Buffer text = index_input(dice, IndexData::Kind::Terminated, u8, dimension_);
  Value length = text.shape()[0];
  DType type = dice["type"].pick({i64, i64, i32});
  Var at =
      b_.var("at", type, cast(type, dice["starts below"].one_in(4) ? begin_ : constant(i64, 0)));
  ++g_.risky_accesses_;
  repeat(
      dice, false,
      [&]() -> Value {
        switch (dice["shape"].below(3)) {
        case 1: return all(at < length, text[at] != 0); // `all` evaluates both.
        case 2:
          return b_.if_then_else(
              at < length + slip_, [&] { return text[at] != 0; },
              [] { return constant(boolean, false); });
        default: return text[at] != 0;
        }
      },
      [&] {
        if (dice["copies"].one_in(2)) touch(at + slip_);
        at += 1;
      });
  *trace_ = cast(i64, at);
  if (dice["then touches"].one_in(2)) touch(at);
}

/// Follows links. The last one that is loaded is never used as an index.
void Generator::Probe::chase(Dice dice) {
  Buffer next =
      index_input(dice, IndexData::Kind::Indices, dice["type"].pick({i64, i32}), dimension_);
  Var at = b_.var("at", i64, 0);
  ++g_.risky_accesses_;
  b_.for_range(0, extent_, [&](const Value &) {
    touch(at);
    at = cast(i64, next[at]);
  });
}

/// The rows of a CSR matrix: an inner loop between two offsets that are loaded.
void Generator::Probe::sparse_rows(Dice dice) {
  Domain rows = g_.some_domain(dice["rows"], std::max<int64_t>(max_work / g_.work(), 2));
  Loop kind = !is_serial_ && dice["lanes"].one_in(2) ? Loop::Vectorize : Loop::Serial;
  // Only a serial loop must stop at its first overrun, so only it gets ends that are far away.
  auto data = kind == Loop::Serial ? IndexData::Kind::WildOffsets : IndexData::Kind::Offsets;
  Buffer offsets = index_input(dice, data, dice["type"].pick({i64, i32}), {rows, 1, 1});
  loop(dice["loop"], rows, [&](const Counter &row) {
    traced(dice["trace"], [&] {
      Value first = cast(i64, offsets[row.position]), last = cast(i64, offsets[row.position + 1]);
      if (dice["clamped"].one_in(4)) {
        first = max(first, begin_);
        last = min(last, end_);
      }
      if (kind == Loop::Serial) return b_.for_range(first, last, [&](const Value &j) { touch(j); });
      *trace_ =
          b_.reduce(Reduce::Sum, first, last, kind, [&](const Value &j) { return access(j); });
    });
  });
}

} // namespace heddle::fuzz
