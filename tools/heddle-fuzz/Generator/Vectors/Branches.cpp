// Branches whose masks a CPU drops, blends or peels away, and ones for which it must not.
#include "Generator/Vectors/Vectors.h"

namespace heddle::fuzz {

void Generator::Vectors::both_arms(Dice dice) {
  Array in = array(dice["in"], Kind::Input, type_, {fixed(2), along()});
  Array out = array(dice["out"], Kind::Output, type_, {fixed(2), along()});
  Array other = array(dice["other"], Kind::Output, type_, {along()});
  vector_loop(dice["loop"], [&](const Value &i) {
    std::function<void(Dice, bool)> arm;
    auto branch = [&](Dice own, bool may_nest) {
      b_.if_scope(lane_test(own["test"], i), [&] { arm(own["then"], may_nest); }).else_scope([&] {
        arm(own["else"], may_nest);
      });
    };
    arm = [&](Dice own, bool may_nest) {
      if (may_nest && own["nested"].one_in(4)) return branch(own["inner"], false);
      Value zero = constant(i64, 0), one = constant(i64, 1);
      Value x = in.at({own["source"].pick({zero, one}), i});
      out.at({own["elsewhere"].one_in(8) ? one : zero, i}) = x;
      // Most of these forbid delaying the store.
      switch (own["after"].below(10)) {
      case 1: return other[i] = x;
      case 2: return other[i] = out.at({zero, i});
      case 3: return other[i] = out.at({unknown(own["row"], 1), i});
      case 4: return out.at({unknown(own["row"], 1), i}) = blend(own["how"], x, x);
      case 5: return void(b_.if_scope(lane_test(own["leaves"], i), [&] { b_.continue_loop(); }));
      default: return;
      }
    };
    branch(dice["branch"], true);
  });
}

void Generator::Vectors::guarded_loads(Dice dice) {
  int64_t reach = dice["reach"].pick({0, 1, 2, 9, 20});
  // With all the padding, a load is in bounds whatever the branch.
  int64_t pad = std::max<int64_t>(reach - dice["lacks"].pick({0, 1, 20}), 0);
  Array in = array(dice["in"], Kind::Input, type_, {along(1, pad)});
  vector_loop(dice["loop"], [&](const Value &i) {
    Var result = b_.var("result", type_, cast(type_, i));
    auto read = [&](const Value &offset) {
      Value index = dice["falls"].one_in(3) ? in.extents[0] - 1 - i - offset : i + offset;
      auto add = [&] { result = blend(dice["how"], result, in[index]); };
      Value is_wanted = lane_test(dice["test"], i), is_inside = i + offset < in.extents[0];
      if (!dice["skips"].one_in(3)) return void(b_.if_scope(is_wanted & is_inside, add));
      b_.if_scope(!(is_wanted & is_inside), [&] { b_.continue_loop(); });
      add();
    };
    switch (dice["offset"].below(4)) {
    case 1: b_.for_range(0, min(unknown(dice["taps"], 31), reach) + 1, read); break;
    case 2: b_.for_range(0, min(i & 31, reach) + 1, read); break;
    default: read(constant(i64, reach));
    }
    keep(dice["kept"], i, {result});
  });
}

/// No other thread sees a local array, so a masked store may write back what its other lanes held.
void Generator::Vectors::private_array(Dice dice) {
  int64_t size = dice["size"].pick({32, 8, 16, 64, 13, 33, 96});
  int64_t stride = dice["stride"].pick({1, 1, 1, 2, 3}), total = size * stride;
  Array in = array(dice["in"], Kind::Input, type_, {fixed(2), fixed(total)});
  Array out = array(dice["out"], Kind::Output, type_, {fixed(2), fixed(total)});
  Array flags = array(dice["flags"], Kind::Input, i32, {fixed(size)});
  Buffer local = b_.allocate("local", type_, {total}, Scope::Local);
  Value zero = constant(i64, 0), one = constant(i64, 1);
  b_.for_range(0, total, Loop::Vectorize, [&](const Value &k) { local[k] = in.at({zero, k}); });

  Value shift = dice["known"].one_in(2) ? constant(i64, dice["shift"].between(-3, 9))
                                        : unknown(dice["shift"], 15) - 4;
  auto where_inside = [&](Dice own, const std::function<void(const Value &, const Value &)> &move) {
    b_.for_range(0, size, Loop::Vectorize, [&](const Value &k) {
      Value place = k + shift, is_active = all(place >= 0, place < size);
      if (own["flagged"].one_in(2)) is_active = is_active & ((flags[k] & 3) != 0);
      b_.if_scope(is_active, [&] { move(k, place * stride + own["field"].below(stride)); });
    });
  };
  where_inside(dice["store"], [&](auto &k, auto &place) { local[place] = in.at({one, k}); });
  where_inside(dice["load"], [&](auto &k, auto &place) { out.at({one, k}) = local[place]; });
  b_.for_range(0, total, Loop::Vectorize, [&](const Value &k) { out.at({zero, k}) = local[k]; });
}

/// A stencil whose taps treat the borders in any way. Some reach further than is peeled.
void Generator::Vectors::edges(Dice dice) {
  Array in = array(dice["in"], Kind::Input, type_, {along()});
  DType type = dice["index type"].pick({i64, i64, i64, i32});
  Value last = cast(type, count_) - 1;
  auto tap = [&](Dice own, const Value &i) -> Value {
    int64_t distance = own["distance"].pick({-1, 1, -2, 2, 0, 7, -8, 8, -9, 9});
    Value k = cast(type, i) + distance, centre = in[i];
    if (own["unknown"].one_in(8)) k = k + cast(type, unknown(own["more"], 3));
    auto or_centre = [&](const Value &is_inside) {
      return b_.if_then_else(is_inside, [&] { return Value(in[k]); }, [&] { return centre; });
    };
    switch (own["form"].below(7)) {
    case 1: return or_centre(all(k >= 0, k <= last));
    case 2: return or_centre(cast(u64, k) < cast(u64, count_));
    case 3: return in[clamp(select(k < 0, -k, select(k > last, 2 * last - k, k)), 0, last)];
    case 4: return select(k == own["end"].pick({last, last * 0}), cast(type_, i), centre);
    case 5: return select(k != own["end"].pick({last, last * 0}), centre, cast(type_, i));
    default: return in[clamp(k, 0, last)];
    }
  };
  auto stencil = [&](const Value &i) {
    Value total = tap(dice["tap"][0], i);
    for (int64_t k = dice["taps"].below(4); k > 0; --k)
      total = blend(dice["how"], total, tap(dice["tap"][k], i));
    return total;
  };
  if (!is_integer(type_) || !dice["reduces"].one_in(4))
    return vector_loop(dice["loop"], [&](const Value &i) { keep(dice["kept"], i, {stencil(i)}); });
  Value sum = b_.reduce(Reduce::Sum, 0, count_, Loop::Vectorize,
                        [&](const Value &i) { return cast(i64, stencil(i)); });
  array(dice["sum"], Kind::Output, i64, {fixed(1)})[constant(i64, 0)] = sum;
}

} // namespace heddle::fuzz
