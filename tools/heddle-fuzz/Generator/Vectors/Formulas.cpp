// Indices that keep a vector's lanes close together: constant patterns, sliding windows, flipped
// bits and small tables.
#include "Generator/Vectors/Vectors.h"

namespace heddle::fuzz {

/// An index from 0 to `slope * i + pad`, unless it `wanders`. Then it is at most that of the count.
struct Generator::Vectors::Formula {
  std::function<Value(const Value &i)> of;
  int64_t slope = 1, pad = 0;
  bool wanders = false;      ///< It may fall.
  bool is_injective = false; ///< So it can be stored to.
};

Generator::Vectors::Formula Generator::Vectors::constant_pattern(Dice dice) {
  int64_t factor = dice["factor"].pick({1, 1, 3, 5, 11, 7, 12, 2});
  int64_t first = dice["first"].pick({0, 0, 1, 5}), shift = dice["shift"].between(1, 4);
  int64_t divisor = int64_t(1) << shift, slope = (factor + divisor - 1) / divisor;
  bool spreads = factor >= divisor;
  switch (dice["form"].below(6)) {
  case 1:
    return {[=](auto &i) { return (i * factor + first) / divisor; }, slope, 3, false, spreads};
  case 2: return {[=](auto &i) { return i & (INT32_MAX - divisor + 1); }};
  case 3: // Runs of neighbours, with gaps between them.
    return {[=](auto &i) { return (i >> shift) * (divisor + factor) + (i & (divisor - 1)); },
            1 + slope, 0, false, true};
  case 4: return {[=](auto &i) { return (i * factor + first) & (divisor - 1); }, 0, 15, true};
  default:
    return {[=](auto &i) { return (i * factor + first) >> shift; }, slope, 3, false, spreads};
  }
}

Generator::Vectors::Formula Generator::Vectors::sliding_window(Dice dice, DType type) {
  Value k = cast(type, unknown(dice["k"], 15)), count = cast(type, count_);
  int64_t divisor = dice["divisor"].pick({3, 5, 7, 10}), factor = dice["factor"].pick({1, 2, 4, 9});
  auto resampled = [type](const Value &scale) {
    return [=](const Value &i) { return cast(type, cast(f32, i) * scale); };
  };
  switch (dice["form"].below(10)) {
  case 1: return {[=](auto &i) { return i / (k + 1); }};
  case 2: return {resampled(cast(f32, k) * 0.3F), 5};
  case 3: return {resampled(constant(f32, dice["scale"].pick({0.4, 0.75, 1.0, 1.5, 2.7}))), 3};
  case 4: return {[=](auto &i) { return (i + k) % count; }, 1, 0, true, true};
  case 5: return {[=](auto &i) { return (i + k) & 63; }, 0, 63, true};
  // The planner's guess at the slope of these is wrong in some lanes, or in all.
  case 6: return {[=](auto &i) { return select(i < k * 4, k * 4 - i, i - k * 4); }, 1, 60, true};
  case 7: return {[=](auto &i) { return select(i % divisor == 0, i / 2, i); }, 1, 0, true};
  case 8: return {[=](auto &i) { return min(i + k, count - 1); }, 1, 0, true};
  default: return {[=](auto &i) { return i * factor / divisor; }, 3, 0, false, factor >= divisor};
  }
}

void Generator::Vectors::follow(Dice dice, bool is_pattern) {
  DType type = dice["index type"].pick({i64, i64, i32, u32});
  Formula formula =
      is_pattern ? constant_pattern(dice["formula"]) : sliding_window(dice["formula"], type);
  bool stores = formula.is_injective && dice["stores"].one_in(3);
  int64_t taps = stores ? 1 : dice["taps"].pick({1, 1, 2, 3, 4});
  int64_t pad = formula.pad + taps - 1;
  Array all = array(dice["array"], stores ? Kind::Output : Kind::Input, type_,
                    {formula.slope == 0 ? fixed(pad + 1) : along(formula.slope, pad)});
  // The array is longer than it need be, so the indices are moved to meet either of its ends.
  Value last = cast(type, all.extents[0] - taps), start = constant(type, 0);
  if (!formula.wanders && dice["at end"].one_in(2))
    start = last - formula.of(cast(type, count_ - 1));

  vector_loop(dice["loop"], [&](const Value &i) {
    maybe_masked(dice["mask"], i, [&] {
      Value index = start + formula.of(cast(type, i));
      if (dice["falls"].one_in(8)) index = last - index;
      if (stores) {
        Value x = array(dice["values"], Kind::Input, type_, {along()})[i];
        return all[index] = x;
      }
      Values loaded;
      for (int64_t tap = 0; tap < taps; ++tap) loaded.push_back(all[index + tap]);
      if (is_integer(type_) && bits(type_) < 32 && dice["math"].one_in(3))
        loaded = {narrow_math(dice["narrow"], loaded)};
      keep(dice["kept"], i, loaded);
    });
  });
}

void Generator::Vectors::flip(Dice dice) {
  constexpr int most = 31;
  Value bits = dice["known"].one_in(3) ? constant(i64, dice["bits"].between(1, most))
                                       : unknown(dice["bits"], most);
  bool is_guarded = dice["guarded"].one_in(2), stores = dice["stores"].one_in(2);
  Array in = array(dice["in"], Kind::Input, type_, {along(1, is_guarded || stores ? 0 : most)});
  Array out = array(dice["out"], Kind::Output, type_, {along(1, is_guarded || !stores ? 0 : most)});
  vector_loop(dice["loop"], [&](const Value &i) {
    Value partner = i ^ bits;
    auto move = [&] {
      Value x = in[stores ? i : partner];
      out[stores ? partner : i] = x;
    };
    is_guarded ? void(b_.if_scope(partner < count_, move)) : move();
  });
}

void Generator::Vectors::small_table(Dice dice) {
  int64_t size = std::max<int64_t>(awkward_extent(dice["size"], 257), 1);
  int64_t fields = dice["fields"].pick({1, 1, 1, 2, 3});
  Feature home = g_.choose(dice["home"], {{Feature::TableArgument, 3},
                                          {Feature::TableConstant, 1},
                                          {Feature::TableLocal, 1},
                                          {Feature::TableOfAnySize, 2}});
  Dimension entries = home == Feature::TableOfAnySize ? along(fields) : fixed(size * fields);
  Array table = home == Feature::TableConstant
                    ? Array{g_.table(dice["table"], type_, size * fields), {}, {}}
                    : array(dice["table"], Kind::Input, type_, {entries});
  if (home == Feature::TableLocal) {
    Buffer copy = b_.allocate("copy", type_, {size * fields}, Scope::Local);
    b_.for_range(0, size * fields, [&](const Value &k) { copy[k] = table[k]; });
    table = {copy, {}, {}};
  }
  DType type = dice["index type"].pick({u8, u16, u32, i32, i64, i16});
  Array keys = array(dice["keys"], Kind::Input, type, {along()});
  int64_t last = std::min<int64_t>(size - 1, type == u8 ? 254 : size);

  vector_loop(dice["loop"], [&](const Value &i) {
    Value key = keys[i];
    std::optional<Value> guard;
    switch (dice["confined"].below(4)) {
    case 1: key = clamp(key, 0, last); break;
    case 2: key = floormod(key, last + 1); break;
    case 3: guard = all(key >= 0, key <= last); break;
    default: key = key & (std::bit_floor(uint64_t(last + 1)) - 1);
    }
    // The range of the key may be wider than the array.
    if (home == Feature::TableOfAnySize) {
      Value fits = cast(i64, key) < count_;
      guard = guard ? *guard & fits : fits;
    }
    auto look_up = [&] {
      Values loaded;
      Value first = fields == 1 ? key : cast(dice["wide"].pick({i64, i32}), key) * fields;
      for (int64_t f = 0; f < fields; ++f) loaded.push_back(table[first + f]);
      keep(dice["kept"], i, loaded);
    };
    guard ? void(b_.if_scope(*guard, look_up)) : maybe_masked(dice["mask"], i, look_up);
  });
}

} // namespace heddle::fuzz
