// Probes whose index is a function of a loop's position and of data, and the guards around them.
#include "Generator/Probe.h"

#include "IR/Loops.h"
#include "Transcript.h"

namespace heddle::fuzz {

void Generator::Probe::pointwise(Dice dice, const Counter &counter) {
  const Value &i = counter.position;
  switch (g_.choose(dice["form"], {{Feature::AffineIndex, 6},
                                   {Feature::OneIteration, 2},
                                   {Feature::ScaledIndex, 2},
                                   {Feature::HugeIndex, 2},
                                   {Feature::WrappingIndex, 3},
                                   {Feature::NeighbourIndices, 3},
                                   {Feature::DataIndex, 3},
                                   {Feature::ConfinedIndex, 6},
                                   {Feature::GuardedIndex, 9},
                                   {Feature::ReloadedIndex, 3},
                                   {Feature::SeldomReached, 2}})) {
  case Feature::OneIteration: {
    Value last = g_.extent_of(counter.domain) - 1;
    Value x = select(i == last, end_ - 1, i);
    return touch(dice["by cast"].one_in(2) ? x + cast(i64, i == 0) * begin_
                                           : select(i == 0, begin_, x));
  }
  case Feature::ScaledIndex: {
    Value size = g_.extent_of(g_.short_);
    return touch(dice["by"].pick({i * (dimension_.scale + slip_), i << slip_, i * (1 - slip_ * 2),
                                  i * size, i + size - 1, i * i * slip_}));
  }
  case Feature::HugeIndex: return touch(i + slip_ * huge_index(dice["by"]));
  case Feature::WrappingIndex: return touch(wrapping(dice, counter));
  case Feature::NeighbourIndices: {
    // The taps of a stencil, mostly the middle one first. In some calls an outer one wraps.
    Value size = g_.extent_of(g_.long_), is_far = (size & slip_) != 0;
    Value hidden_zero = (size >> 20) * (size - 7);
    Value middle = select(is_far, constant(i64, dice["far"].pick<int64_t>({INT64_MAX, INT64_MIN})),
                          dice["moves"].one_in(4) ? i : extent_ / 2 + hidden_zero);
    int64_t first = dice["first"].pick({1, 1, 1, 0, 2}), stride = dice["stride"].pick({1, 2});
    for (int64_t tap = 0; tap < 3; ++tap) touch(middle + ((first + tap * stride) % 3 - 1));
    return;
  }
  case Feature::DataIndex: {
    DType type = dice["type"].pick({i64, i32, i32, u32, u64, i16, u8, i8});
    return touch(index_input(dice, IndexData::Kind::Indices, type, {counter.domain})[i]);
  }
  case Feature::ConfinedIndex: return touch(confined(dice["how"], unconfined(dice["x"], counter)));
  case Feature::GuardedIndex: {
    Value x = unconfined(dice["x"], counter), test = range_test(dice["test"], x);
    return guard(dice["guard"], test, [&] { touch(x); });
  }
  case Feature::ReloadedIndex: return reload(dice, counter);
  case Feature::SeldomReached: {
    // The access fails whenever it is reached, but that is no reason to refuse the kernel.
    Value size = g_.extent_of(g_.long_);
    Value test = dice["test"].pick({slip_ > 0, size > longest_extent, i == 17, (size & 3) == 1});
    Value x = dice["x"].pick({extent_, constant(i64, -1), extent_ + i, -1 - i});
    return guard(dice["guard"], test, [&] { touch(x); });
  }
  default: return touch(affine(dice, counter));
  }
}

/// Over the dimension's own domain, it reaches one end of the range.
Value Generator::Probe::affine(Dice dice, const Counter &counter) {
  Value last = g_.extent_of(counter.domain) - 1;
  Value i = dice["reversed"].one_in(4) ? last - counter.position : counter.position;
  Value step = i * dimension_.scale;
  Value spare = end_ - extent_ + (dimension_.scale - 1 + dimension_.pad);
  switch (dice["shape"].below(5)) {
  case 1: return end_ - 1 - step + begin_;
  case 2: return cast(i32, step) + cast(i32, spare + begin_);
  case 3: return (2 * (step + spare + begin_) + 1) >> 1;
  case 4: return (3 * (step + spare + begin_) + 2) / 3;
  default: return begin_ + step + (dice["low"].one_in(3) ? end_ - extent_ : spare);
  }
}

/// It would be in bounds if integers did not wrap.
Value Generator::Probe::wrapping(Dice dice, const Counter &counter) {
  DType type = dice["type"].pick({i64, i32, u32, u8, i8, i64, u64, i16});
  int64_t headroom = dice["headroom"].pick<int64_t>(
      {counter.domain.most - 1, counter.domain.most - 2, 0, 3, 7, 15, 31, 100});
  headroom = std::clamp<int64_t>(headroom, 0, 127);
  Value base = constant_of(type, highest_bits(type) - headroom);
  Value sum = cast(type, counter.position) + base;
  switch (dice["shape"].below(4)) {
  case 1: return cast(i64, sum >> 1) - cast(i64, base >> 1);
  case 2: return cast(i64, sum / 3) - cast(i64, base / 3);
  case 3: return select(sum >= base, counter.position, extent_);
  default: return bits(type) < 64 ? cast(i64, sum) - cast(i64, base) : cast(i64, sum < base) * -1;
  }
}

/// An i64 that is often at an end of the range, or beyond it.
Value Generator::Probe::unconfined(Dice dice, const Counter &counter) {
  const Value &i = counter.position;
  switch (dice["source"].below(8)) {
  case 1: return cast(i64, g_.leaf(dice["leaf"], g_.some_type(dice["type"], true)));
  case 2: return g_.arithmetic(dice["value"], i64);
  case 3:
  case 4: {
    DType type = dice["type"].pick({i64, i64, i32, u32, i8});
    return cast(i64, index_input(dice, IndexData::Kind::Edges, type, {counter.domain})[i]);
  }
  case 5: return extent_ + 1 - i * 2;
  case 6: return i * 2 - 3;
  default: return i * dimension_.scale + dice["by"].pick({1, -1, 2, 3, -2});
  }
}

/// `x`, brought into the range without a branch. Most of these also fail if the range is empty.
Value Generator::Probe::confined(Dice dice, const Value &x) {
  Value length = end_ - begin_, last = end_ - 1;
  switch (dice["form"].below(12)) {
  case 1: return max(min(x, last), begin_);
  case 2: return floormod(x, length) + begin_;
  case 3: return x % length + begin_;
  case 4: return abs(x) % length + begin_;
  case 5: return (x & (length - 1)) + begin_;
  case 6: return cast(i64, min(cast(u32, x), cast(u32, length - 1))) + begin_;
  case 7: return select(all(x >= begin_, x < end_), x, 0);
  case 8: return (cast(i64, cast(u8, x)) * length >> 8) + begin_;
  case 9: return clamp(x, begin_ * 4, last * 4 + 3) / 4;
  case 10: return select(x < begin_, last, select(x > last, x - length, x));
  case 11: return cast(i64, cast(u64, x) % cast(u64, length)) + begin_;
  default: return clamp(x, begin_, last);
  }
}

/// Whether `x` is in the range. The last forms pass some large values too.
Value Generator::Probe::range_test(Dice dice, const Value &x) {
  int64_t form = dice.below(10);
  is_safe_ = is_exact_ && form < 6;
  switch (form) {
  case 2: return cast(u64, x - begin_) < cast(u64, end_ - begin_);
  case 3: return !any(x < begin_, x >= end_);
  case 4: return all(x > begin_ - 1, x <= end_ - 1);
  case 5: return all(max(x, begin_) == x, min(x, end_ - 1) == x);
  case 6: return all(x >= begin_, x + 1 <= end_);
  case 7: return cast(u32, x - begin_) < cast(u32, end_ - begin_);
  case 8: return all(x != begin_ - 1, x != end_);
  case 9: return all(x / 2 >= begin_, x < end_);
  default: return all(x >= begin_, x < end_);
  }
}

/// Runs the body only if the test holds.
void Generator::Probe::guard(Dice dice, const Value &test, const Body &body) {
  int may_break = own_loop_ && !ir::is_independent(*own_loop_);
  switch (g_.choose(dice["form"], {{Feature::GuardIf, 3},
                                   {Feature::GuardElse, 1},
                                   {Feature::GuardFlag, 1},
                                   {Feature::GuardRequire, 2},
                                   {Feature::GuardContinue, own_loop_ ? 3 : 0},
                                   {Feature::GuardBreak, 6 * may_break},
                                   {Feature::GuardZeroTrips, 2}})) {
  case Feature::GuardElse: return b_.if_scope(!test, [] {}).else_scope(body);
  case Feature::GuardFlag: {
    Var passed = b_.var("passed", boolean, false);
    b_.if_scope(test, [&] { passed = true; });
    b_.if_scope(passed, body);
    return;
  }
  case Feature::GuardRequire: b_.require(test, requirement); return body();
  case Feature::GuardContinue: b_.if_scope(!test, [&] { b_.continue_loop(); }); return body();
  case Feature::GuardBreak: b_.if_scope(!test, [&] { b_.break_loop(); }); return body();
  case Feature::GuardZeroTrips:
    return b_.for_range(0, select(test, dice["trips"].between(1, 2), constant(i64, 0)),
                        [&](const Value &) { body(); });
  default: b_.if_scope(test, body);
  }
}

/// Tests an index in memory and loads it again for the access. A write between may change it.
void Generator::Probe::reload(Dice dice, const Counter &counter) {
  Scope scope = !g_.is_in_launch() && dice["global"].one_in(2) ? Scope::Global : Scope::Local;
  Buffer cells = b_.allocate("cells", i64, {2}, scope);
  Value x = unconfined(dice["x"], counter);
  cells[0] = x;
  cells[1] = x;
  Value tested = dice["computed"].one_in(2) ? counter.position & 1 : constant(i64, 0);
  Value written = dice["written"].pick({tested, 1 - tested, g_.extent_of(g_.long_) & 1});
  Value change = end_ - extent_ + begin_;
  Body write = [&] {
    if (dice["atomically"].one_in(4))
      b_.atomic_add(cells[written], change);
    else
      cells[written] += change;
  };
  Value first = cells[tested];
  b_.if_scope(all(first >= 0, first < extent_), [&] {
    switch (dice["where"].below(3)) {
    case 1: b_.if_scope((counter.position & 3) != 2, write); return touch(cells[tested]);
    case 2:
      // The write follows the access, and reaches it by the back edge.
      return b_.for_range(0, 2, [&](const Value &) {
        touch(cells[tested]);
        write();
      });
    default: write(); return touch(cells[tested]);
    }
  });
}

} // namespace heddle::fuzz
