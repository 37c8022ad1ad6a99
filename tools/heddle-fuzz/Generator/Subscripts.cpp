// Subscripts that are in bounds, and that no other iteration of an independent loop writes.
#include "Generator/Generator.h"

namespace heddle::fuzz {
namespace {

Value in_range(Dice dice, const Value &x, const Value &extent) {
  return dice.one_in(3) ? cast(u64, x) < cast(u64, extent) : all(x >= 0, x < extent);
}

/// A type that holds every index of an array of this shape, in any call.
DType index_type(Dice dice, const Shape &shape) {
  auto is_long = [](const Dimension &d) { return d.domain.kind == Domain::Kind::LongSize; };
  int64_t most = std::ranges::any_of(shape.dimensions, is_long)
                     ? INT32_MAX
                     : shape.max_elements() * (1 + max_slack);
  DType type = dice.pick({i32, u32, i32, i16, u16, i8, u8});
  return Bits(most) <= highest_bits(type) ? type : i32;
}

/// A stencil's tap, held from 0 up to `extent`, provided that is positive.
Value clamped(Dice dice, const Value &position, const Value &extent) {
  DType type = dice["type"].pick({i64, i64, i64, i32, i32, u32, i8, u8});
  Value x = cast(type, position), by = cast(type, dice["by"].pick({1, -1, 2, -2, 0, 17, -40}));
  x = dice["falls"].one_in(4) ? cast(type, extent) + by - x : x + by;
  Value last = extent - 1;
  if (type == i32 && dice["narrow"].one_in(2)) return cast(i64, clamp(x, 0, cast(i32, last)));
  x = cast(i64, x);
  switch (dice["form"].below(4)) {
  case 0: return max(min(x, last), 0);
  case 1: return last - clamp(x, 0, last);
  case 2: return min(max(x, 3) - 3, last);
  default: return clamp(x, 0, last);
  }
}

} // namespace

Generator::Place Generator::locate(Dice dice, const KernelArray &array) {
  Values subscripts;
  Guards guards;
  if (array.is_set) {
    guards.push_back(*array.is_set);
    // A test that differs between lanes is no branch.
    if (!counters_.empty() && dice["in some lanes"].one_in(2))
      guards.push_back((counters_.back().position & 3) != 1);
  }
  for (size_t d = 0; d < array.extents.size(); ++d)
    subscripts.push_back(subscript(dice[d], array, d, guards));
  return {array.buffer, indices(dice, array, subscripts), guards};
}

/// What to hand to the buffer.
Values Generator::indices(Dice dice, const KernelArray &array, const Values &subscripts) {
  Values result = flattened(array, subscripts);
  if (!result.empty() && dice["narrow"].one_in(8)) {
    coverage_.count(Feature::Narrow);
    for (Value &index : result) index = cast(index_type(dice["type"], array.shape), index);
  }
  stray(dice["stray"], array, result);
  return result;
}

Values Generator::flattened(const KernelArray &array, const Values &subscripts) {
  if (!array.shape.is_flat) return subscripts;
  coverage_.count(Feature::Flattened);
  Value index = subscripts[0];
  for (size_t d = 1; d < subscripts.size(); ++d) index = index * array.extents[d] + subscripts[d];
  return {index};
}

Value Generator::subscript(Dice dice, const KernelArray &array, size_t d, Guards &guards) {
  const Dimension &dimension = array.shape.dimensions[d];
  const Value &extent = array.extents[d];
  for (const Claim &claim : claims_) {
    if (claim.array != &array || claim.dimension != d) continue;
    for (const Value &guard : claim.guards) guards.push_back(guard);
    return within(dice, dimension, claim.first);
  }

  if (array.has_owner(d) && dice["by thread"].below(4) != 0)
    return thread_subscript(dice, array, d, false, guards);

  const Counter *counter = dice["counter"].find(
      counters_, [&](const Counter &c) { return c.domain.lies_in(dimension.domain); });
  if (counter && !dice["free"].one_in(2 * plainness_))
    return within(dice, dimension, own_subscript(dice["own"], dimension, *counter, guards));

  Feature form = choose(dice["form"], {{Feature::Fixed, 2},
                                       {Feature::Guarded, 3},
                                       {Feature::Wrapping, counters_.empty() ? 0 : 1},
                                       {Feature::Displaced, counters_.empty() ? 0 : 2},
                                       {Feature::Grouped, counters_.empty() ? 0 : 2},
                                       {Feature::Clamped, counters_.empty() ? 0 : 4},
                                       {Feature::FromData, 4}});
  if (form == Feature::Grouped) {
    Value x = counters_.back().position + dice["from"].pick({0, 0, 0, 64, 4, 1});
    x = dice["masks"].one_in(2) ? x & dice["mask"].pick({63, 15, 3, -64, -8, 0x70})
                                : x >> dice["shift"].pick({6, 5, 3, 1});
    guards.push_back(in_range(dice["test"], x, extent));
    return x;
  }
  if (form == Feature::Displaced) {
    Value data = adapt(load(dice["data"], i64), i64) & 7;
    const Value &index = counters_.back().position;
    Value x = dice["sum"].pick({data + index, data - index, index - data});
    guards.push_back(in_range(dice["test"], x, extent));
    return x;
  }
  if (form == Feature::Guarded) {
    Value x = arithmetic(dice["value"], i64);
    guards.push_back(in_range(dice["test"], x, extent));
    return x;
  }
  if (form == Feature::Wrapping) {
    // Neighbouring iterations have neighbouring subscripts, until the narrow sum wraps.
    DType type = dice["type"].pick({u8, i8, u32, i32, u16});
    Value start = constant_of(type, wrap(type, highest_bits(type) - dice["start"].below(40)));
    Value x = cast(i64, cast(type, counters_.back().position) + start);
    if (is_signed(type)) x = x - cast(i64, lowest(type));
    guards.push_back(x < extent);
    return x;
  }

  int64_t least = dimension.extent(dimension.domain.is_constant() ? dimension.domain.most
                                   : counter                      ? 1
                                                                  : 0);
  if (least == 0) guards.push_back(extent > 0);
  if (form == Feature::Clamped) return clamped(dice["tap"], counters_.back().position, extent);
  if (form == Feature::Fixed) {
    Value x = constant(i64, dice["value"].below(std::max<int64_t>(least, 1)));
    return dice["from end"].one_in(3) ? extent - 1 - x : x;
  }
  return confine(dice["confine"], expression(dice["value"], some_type(dice["type"], true), 0),
                 extent);
}

/// The first of `scale` subscripts that no other iteration of the counter's loop gets.
Value Generator::own_subscript(Dice dice, const Dimension &dimension, const Counter &counter,
                               Guards &guards) {
  const Value &position = counter.position;
  Value count = extent_of(counter.domain), slot = position;
  bool may_overhang = !counter.domain.lies_in(dimension.domain);
  // The builder would take a subscript that folds to a constant for an accumulation.
  int varied = counter.domain.most > 1;
  switch (choose(dice["form"], {{Feature::Forward, 14 * plainness_},
                                {Feature::Reversed, 3},
                                {Feature::Offset, 1},
                                {Feature::Swizzled, 1},
                                {Feature::Rotated, varied},
                                {Feature::Permuted, 2 * varied}})) {
  case Feature::Reversed: slot = count - 1 - position; break;
  case Feature::Rotated: slot = (position + dice["by"].between(1, 70)) % count; break;
  case Feature::Offset:
    slot = position + dice["by"].pick({1, -1, 2, -3, 17, -64});
    may_overhang = true;
    break;
  case Feature::Swizzled:
    slot = position ^ dice["by"].pick({1, 2, 3, 7, 16});
    may_overhang = true;
    break;
  case Feature::Permuted: {
    Shape shape{{{counter.domain}}};
    DType type = dice["wide"].one_in(3) ? i64 : index_type(dice["type"], shape);
    slot = cast(i64, declare(dice, Parameter::Kind::Permutation, type, shape).buffer[position]);
    break;
  }
  default: break;
  }
  if (may_overhang) guards.push_back(in_range(dice["test"], slot, extent_of(dimension.domain)));
  if (dimension.scale > 1) coverage_.count(Feature::Scaled);
  return slot * dimension.scale + dice["pad"].below(dimension.pad + 1);
}

/// One of the `scale` subscripts from `first`.
Value Generator::within(Dice dice, const Dimension &dimension, const Value &first) {
  if (dimension.scale == 1) return first;
  if (!dice["computed"].one_in(4)) return first + dice["part"].below(dimension.scale);
  return first + confine(dice["confine"], arithmetic(dice["value"], i64, 1),
                         constant(i64, dimension.scale));
}

/// Any integer, as an i64 from 0 up to `extent`, provided that is positive.
Value Generator::confine(Dice dice, const Value &value, const Value &extent) {
  Value x = cast(i64, value);
  switch (dice.below(5)) {
  case 0: return clamp(x, 0, extent - 1);
  case 1: return floormod(x, extent);
  case 2: return cast(i64, cast(u32, value) % cast(u32, extent));
  case 3: return x & (extent - 1);
  default: return min(x & 31, extent - 1);
  }
}

/// Shares out some of the arrays that may be written among the iterations of an independent loop,
/// which is about to open.
void Generator::claim_arrays(Dice dice, const Counter &counter) {
  for (const KernelArray &array : arrays_) {
    Dice own = dice[array.key];
    if (!is_writable(array) || own["shared out"].below(4) == 0) continue;
    std::vector<size_t> fitting, others;
    for (size_t d = 0; d < array.extents.size(); ++d) {
      auto takes = [&](const Claim &claim) {
        return claim.array == &array && claim.dimension == d;
      };
      if (array.has_owner(d) || std::ranges::any_of(claims_, takes)) continue;
      (counter.domain.lies_in(array.shape.dimensions[d].domain) ? fitting : others).push_back(d);
    }
    if (fitting.empty() && (others.empty() || !own["overhangs"].one_in(3))) continue;
    size_t d = own["dimension"].pick(fitting.empty() ? others : fitting);
    Guards guards;
    Value first = own_subscript(own["subscript"], array.shape.dimensions[d], counter, guards);
    claims_.push_back({&array, d, first, guards});
  }
}

bool Generator::is_writable(const KernelArray &array) const {
  return !array.is_input &&
         std::ranges::count(claims_, &array, &Claim::array) == level() - array.level;
}

} // namespace heddle::fuzz
