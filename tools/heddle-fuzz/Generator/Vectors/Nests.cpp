// Recurrences whose loads are carried, nests that are jammed and totals whose lanes are kept, each
// with its near misses.
#include "Generator/Vectors/Vectors.h"

namespace heddle::fuzz {

void Generator::Vectors::recurrence(Dice dice) {
  int64_t step = dice["step"].pick({1, 1, 1, 2}),
          distance = dice["distance"].pick<int64_t>({step, step, 2, 0});
  bool falls = dice["falls"].one_in(4), has_columns = dice["columns"].one_in(4);
  std::vector<Dimension> shape = {along()};
  if (has_columns) shape.push_back({g_.short_});
  Array in = array(dice["in"], Kind::Input, type_, shape);
  Array out = array(dice["out"], Kind::Output, type_, shape);

  auto scan = [&](const Values &column) {
    auto at = [&](const Array &array, const Value &k) {
      Values indices = column;
      indices.insert(indices.begin(), k);
      return array.at(indices);
    };
    auto body = [&](const Value &k) {
      Value before = falls ? k + distance : k - distance;
      int64_t twist = dice["twist"].below(14);
      auto sometimes = [&](const Body &action) { b_.if_scope(lane_test(dice["test"], k), action); };
      if (twist == 1) sometimes([&] { b_.continue_loop(); });
      if (twist == 2) at(out, before) = at(in, before);
      Value previous = at(out, before);
      Value next = blend(dice["how"], previous, at(in, k));
      if (twist == 3) sometimes([&] { b_.continue_loop(); });
      if (twist == 4) sometimes([&] { b_.break_loop(); });
      if (twist == 5) return sometimes([&] { at(out, k) = next; });
      at(out, k) = next;
      if (twist == 6) sometimes([&] { at(out, k) = previous; });
      if (twist == 7) at(out, min(k, unknown(dice["place"], 7))) = previous;
    };
    falls ? b_.for_range(count_ - 1 - distance, -1, -step, body)
          : b_.for_range(distance, count_, step, body);
  };
  if (!has_columns) return scan({});
  b_.for_range(0, out.extents[1], Loop::Vectorize, [&](const Value &j) { scan({j}); });
}

void Generator::Vectors::product(Dice dice) {
  Dimension rows = dice["rows"].pick({Dimension{g_.short_}, fixed(4), fixed(9)});
  Dimension depth = dice["depth"].pick({Dimension{g_.short_}, fixed(3), fixed(17)});
  Array left = array(dice["left"], Kind::Input, type_, {rows, depth});
  Array right = array(dice["right"], Kind::Input, type_, {depth, along()});
  Array out = array(dice["out"], Kind::Output, type_, {rows, along()});
  g_.note_work(rows.domain.most * depth.domain.most * long_extent, {{along()}});
  auto added = [&](const Value &total, const Value &i, const Value &k, const Value &j) {
    Value x = left.at({i, k}), y = right.at({k, j});
    return blend(dice["how"], total, type_ == boolean ? x & y : x * y);
  };
  Loop kind = dice["parallel"].one_in(3) ? Loop::Parallel : Loop::Serial;
  b_.for_range(0, left.extents[0], kind, [&](const Value &i) {
    // A triangular product's rows differ in length.
    Value steps = dice["triangular"].one_in(6) ? min(i, left.extents[1]) : left.extents[1];
    if (dice["lanes inside"].one_in(2))
      return b_.for_range(0, steps, [&](const Value &k) {
        vector_loop(dice["loop"],
                    [&](const Value &j) { out.at({i, j}) = added(out.at({i, j}), i, k, j); });
      });
    vector_loop(dice["loop"], [&](const Value &j) {
      Var total = b_.var("total", type_, out.at({i, j}));
      b_.for_range(0, steps, [&](const Value &k) { total = added(total, i, k, j); });
      out.at({i, j}) = total;
    });
  });
}

/// A serial loop over rows around a vector loop. Only some forms leave the rows independent.
void Generator::Vectors::rows_and_lanes(Dice dice) {
  Dimension rows = dice["rows"].pick({Dimension{g_.short_, 1, 3}, fixed(8), fixed(11), fixed(2)});
  int64_t most = rows.extent(rows.domain.most);
  Array in = array(dice["in"], Kind::Input, type_, {rows, along()});
  Array shared = array(dice["shared"], Kind::Input, type_, {along()});
  Array out = array(dice["out"], Kind::Output, type_, {rows, along()});
  Array turned = array(dice["turned"], Kind::Output, type_, {along(), rows});
  Array line = array(dice["line"], Kind::Output, type_, {along(1, most)});
  Array totals = array(dice["totals"], Kind::Output, i64, {rows});
  Value last = in.extents[0] - 1, zero = constant(i64, 0);

  auto update = [&](Dice own, const Value &i, const Value &j) {
    Value x = in.at({i, j});
    x = blend(own["mix"], x, shared[j]);
    auto onto = [&](const Array &array, const Values &indices) {
      array.at(indices) = blend(own["how"], array.at(indices), x);
    };
    auto from = [&](const Value &row) { out.at({i, j}) = blend(own["how"], out.at({row, j}), x); };
    switch (own["form"].below(12)) {
    case 1:
    case 2: return turned.at({j, i}) = x;
    case 3:
    case 4: return onto(line, {j});
    case 5: return onto(out, {i / 2, j});
    case 6: return from(own["row"].pick({max(i - 1, 0), min(i + 1, last), zero}));
    case 7: return maybe_masked(own["mask"], j, [&] { line[j] = x; });
    case 8: return onto(out, {last - i, j});
    default: return out.at({i, j}) = x;
    }
  };
  b_.for_range(dice["first"].pick({0, 0, 1}), last + 1, [&](const Value &i) {
    auto body = [&](const Value &j) {
      update(dice["update"], i, j);
      if (dice["twice"].one_in(3)) update(dice["second"], i, j);
    };
    switch (dice["nest"].below(10)) {
    case 1: return b_.for_range(0, min(i * 5, count_), Loop::Vectorize, body);
    case 2: // Each row's lanes meet other lanes of the next row.
      return vector_loop(dice["loop"], [&](const Value &j) {
        Value x = shared[j];
        line[i + j] = blend(dice["how"], line[i + j], x);
      });
    case 3: // A row's length is what the row before has stored.
      b_.for_range(0, min(totals[zero] & 63, count_), Loop::Vectorize, body);
      return totals[zero] = i * 7;
    case 4: {
      Value before = line[zero];
      vector_loop(dice["loop"], body);
      return totals[i] = cast(i64, before == line[zero]);
    }
    case 5: {
      Value sum = b_.reduce(Reduce::Sum, 0, count_, Loop::Vectorize, [&](const Value &j) {
        Value x = in.at({i, j});
        return cast(i64, x == shared[j]);
      });
      return totals[i] = sum;
    }
    default: return vector_loop(dice["loop"], body);
    }
  });
}

/// Each row's total joins a total of all rows. Only some forms give it no other use.
void Generator::Vectors::nested_totals(Dice dice) {
  Dimension rows = dice["rows"].pick({Dimension{g_.short_}, fixed(3), fixed(18)});
  Array in = array(dice["in"], Kind::Input, type_, {rows, along()});
  Array shared = array(dice["shared"], Kind::Input, type_, {along()});
  Reduce how = is_float(type_) ? dice["how"].pick({Reduce::Min, Reduce::Max})
               : type_ == boolean
                   ? dice["how"].pick({Reduce::And, Reduce::Or})
                   : dice["how"].pick({Reduce::Sum, Reduce::Sum, Reduce::Max, Reduce::Or});
  DType type = how == Reduce::Sum && bits(type_) < 32 ? i32 : type_;
  Array seen = array(dice["seen"], Kind::Output, type, {rows});
  auto combined = [&](const Value &x, const Value &y) {
    if (how == Reduce::Min || how == Reduce::Max) return how == Reduce::Min ? min(x, y) : max(x, y);
    return how == Reduce::Sum ? x + y : how == Reduce::And ? x & y : x | y;
  };
  auto row_total = [&](Dice own, const Value &i) {
    Value end = own["ragged"].one_in(4) ? min(i * 7, count_) : count_;
    return b_.reduce(how, 0, end, Loop::Vectorize, [&](const Value &j) {
      Value x = cast(type, in.at({i, j})), y = cast(type, shared[j]);
      if (type == boolean || is_float(type)) return select(lane_test(own["test"], j), x, y);
      // Some of these limits leave no number between them, or none outside.
      Value low = cast(type, constant(i64, own["low"].pick({0, 1, 97, -128, -3})));
      Value high = cast(type, constant(i64, own["high"].pick({122, 127, 255, 0, 1 << 20})));
      Value is_between =
          own["strict"].one_in(2) ? (x < high) & (x > low) : (x >= low) & (x <= high);
      return own["term"].pick({x * y, x, select(is_between, x, y)});
    });
  };

  Var total = b_.var("total", type, cast(type, unknown(dice["first"], 3)));
  b_.for_range(0, in.extents[0], [&](const Value &i) {
    auto of_row = [&](const Value &) { return row_total(dice["row"], i); };
    Value own =
        dice["deeper"].one_in(3) ? b_.reduce(how, 0, i & 3, Loop::Serial, of_row) : of_row(i);
    int64_t twist = dice["twist"].below(16);
    if (twist == 1) b_.if_scope(i == 1, [&] { b_.continue_loop(); });
    if (twist == 2) b_.if_scope(i == 2, [&] { b_.break_loop(); });
    if (twist == 3) seen[i] = own;
    if (twist == 4) seen[i] = total;
    if (twist == 5) own = combined(own, own);
    if (twist == 6) own = combined(own, row_total(dice["second"], i));
    if (twist == 7) return void(b_.if_scope(i != 1, [&] { total = combined(total, own); }));
    total = twist == 8   ? own
            : twist == 9 ? combined(combined(total, own), total)
                         : combined(total, own);
    if (twist == 10) seen[i] = total;
  });
  array(dice["out"], Kind::Output, type, {fixed(1)})[constant(i64, 0)] = total;
}

} // namespace heddle::fuzz
