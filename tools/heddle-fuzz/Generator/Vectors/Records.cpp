// Loads and stores of the fields of one record in each lane, which are moved in groups.
#include "Generator/Vectors/Vectors.h"

#include "Transcript.h"

#include <numeric>

namespace heddle::fuzz {

/// The statements of one iteration, on a record that it reads and one that it may update.
class Generator::Vectors::RecordSteps {
public:
  RecordSteps(Vectors &owner, Value i, Fields in, Fields out, int64_t in_fields, int64_t out_fields)
      : v_(owner), i_(std::move(i)), in_(std::move(in)), out_(std::move(out)),
        in_fields_(in_fields), out_fields_(out_fields) {}

  void add(Dice dice) {
    switch (v_.g_.choose(
        dice["form"],
        {{Feature::WholeRecords, 3}, {Feature::MixedFields, 4}, {Feature::LoopOverFields, 1}})) {
    case Feature::WholeRecords: whole_records(dice); break;
    case Feature::MixedFields: steps(dice["steps"], dice["count"].between(2, 12), true); break;
    default: loop_over_fields(dice);
    }
    if (!loaded_.empty() && is_integer(v_.type_) && bits(v_.type_) < 32 && dice["math"].one_in(2))
      v_.keep(dice["result"], i_, {v_.narrow_math(dice["narrow"], loaded_)});
    else if (!dice["drop"].one_in(3))
      v_.keep(dice["kept"], i_, loaded_);
  }

private:
  static Value field(int64_t number) { return constant(i64, number); }

  /// All or most of the fields, in any order.
  static std::vector<int64_t> some_fields(Dice dice, int64_t count) {
    constexpr size_t most = 17;
    std::vector<int64_t> fields(count);
    std::iota(fields.begin(), fields.end(), 0);
    if (dice["shuffled"].one_in(2)) dice["order"].shuffle(fields);
    if (dice["partial"].one_in(3))
      std::erase_if(fields, [&](int64_t f) { return dice["skipped"][f].one_in(3); });
    fields.resize(std::min(fields.size(), most));
    return fields;
  }

  Value some_value(Dice dice) {
    if (loaded_.empty()) loaded_.push_back(in_(field(0)));
    Value x = dice["first"].pick(loaded_);
    return dice["plain"].one_in(2) ? x : v_.blend(dice["how"], x, dice["second"].pick(loaded_));
  }

  void whole_records(Dice dice) {
    bool is_in_place = dice["in place"].one_in(4);
    for (int64_t f : some_fields(dice["loads"], is_in_place ? out_fields_ : in_fields_))
      loaded_.push_back((is_in_place ? out_ : in_)(field(f)));
    if (dice["only loads"].one_in(4)) return;
    for (int64_t f : some_fields(dice["stores"], out_fields_)) {
      Value value = some_value(dice["value"][f]);
      out_(field(f)) = value;
    }
  }

  void loop_over_fields(Dice dice) {
    Loop kind = dice["kind"].pick({Loop::Serial, Loop::Serial, Loop::Vectorize});
    v_.b_.for_range(0, std::min(in_fields_, out_fields_), kind, [&](const Value &f) {
      Value x = in_(f);
      out_(f) = dice["updates"].one_in(2) ? v_.blend(dice["how"], x, out_(f)) : x;
    });
  }

  void steps(Dice dice, int64_t count, bool may_branch) {
    for (int64_t k = 0; k < count; ++k)
      if (Dice own = dice[k]; own.bits() != 0) step(own, may_branch);
  }

  void step(Dice dice, bool may_branch) {
    Value own = field(dice["field"].below(out_fields_));
    switch (dice["kind"].below(may_branch ? 16 : 13)) {
    case 0:
    case 1:
    case 2: return loaded_.push_back(in_(field(dice["field"].below(in_fields_))));
    case 3:
    case 4:
    case 5:
    case 6: return loaded_.push_back(out_(own));
    case 12: // No proof removes this load's bounds check.
      return loaded_.push_back(elsewhere(dice));
    case 13: return v_.b_.require(i_ != v_.unknown(dice["bad"], -1) + 1000, requirement);
    case 14: { // A field that only a call decides may be any member of a group.
      Value any = min(v_.unknown(dice["any"], 3), out_fields_ - 1);
      if (dice["reads"].one_in(2)) return loaded_.push_back(out_(any));
      Value value = some_value(dice["value"]);
      return out_(any) = value;
    }
    case 15: {
      Values before = loaded_;
      v_.b_.if_scope(v_.lane_test(dice["test"], i_),
                     [&] { steps(dice["arm"], dice["count"].between(1, 4), false); });
      loaded_.swap(before);
      return;
    }
    default: {
      Value value = some_value(dice["value"]);
      return out_(own) = value;
    }
    }
  }

  Value elsewhere(Dice dice) {
    Array other = v_.array(dice["other"], Kind::Input, v_.type_, {v_.along()});
    return other[v_.permuted(dice["order"], i_)];
  }

  Vectors &v_;
  Value i_;
  Fields in_, out_;
  int64_t in_fields_, out_fields_;
  Values loaded_;
};

void Generator::Vectors::records(Dice dice) {
  auto some_stride = [](Dice own) {
    return own.pick<int64_t>({2, 3, 4, 2, 3, 4, 1, 5, 6, 7, 8, 8, 12, 16, 17, 33});
  };
  int64_t in_stride = some_stride(dice["stride"]);
  int64_t out_stride = dice["differs"].one_in(2) ? some_stride(dice["other"]) : in_stride;
  // The last record may be cut short, and those of an input may overlap.
  int64_t in_fields =
      std::max<int64_t>(in_stride + dice["in fields"].pick({0, 0, 0, -1, -2, 2}), 1);
  int64_t out_fields = std::max<int64_t>(out_stride + dice["out fields"].pick({0, 0, 0, -1}), 1);
  vector_loop(dice["loop"], [&](const Value &i) {
    maybe_masked(dice["mask"], i, [&] {
      Value from = record_number(dice["from"], i), to = record_number(dice["to"], i);
      Fields in = record(dice["in"], Kind::Input, from, in_stride, in_fields);
      Fields out = record(dice["out"], Kind::Output, to, out_stride, out_fields);
      RecordSteps(*this, i, in, out, in_fields, out_fields).add(dice["body"]);
    });
  });
}

Value Generator::Vectors::record_number(Dice dice, const Value &i) {
  switch (g_.choose(
      dice["order"],
      {{Feature::RisingRecords, 4}, {Feature::FallingRecords, 1}, {Feature::ChosenRecords, 2}})) {
  case Feature::RisingRecords: return dice["narrow"].one_in(4) ? cast(i32, i) : i;
  case Feature::FallingRecords: return count_ - 1 - i;
  default: return permuted(dice["permutation"], i);
  }
}

Generator::Vectors::Fields Generator::Vectors::record(Dice dice, Kind kind, const Value &number,
                                                      int64_t stride, int64_t used) {
  Feature form = g_.choose(dice["form"], {{Feature::FlatRecords, 3},
                                          {Feature::RecordRows, 3},
                                          {Feature::RunTimeStride, 1},
                                          {Feature::SquareRecords, 1}});
  if (form == Feature::FlatRecords) {
    int64_t pad = extra_ > 0 || used > stride ? used - stride : 0;
    Array all = array(dice, kind, type_, {along(stride, pad)});
    return [=](const Value &f) { return all[number * stride + cast(number.dtype(), f)]; };
  }
  int64_t width = std::max(stride, used);
  if (form == Feature::SquareRecords) {
    Array all = array(dice, kind, type_, {along(), fixed((width + 1) / 2), fixed(2)});
    return [=](const Value &f) { return all.at({number, f / 2, f % 2}); };
  }
  Dimension row = form == Feature::RecordRows ? fixed(width) : Dimension{g_.short_, 1, used};
  Array all = array(dice, kind, type_, {along(), row});
  Value first = dice["at end"].one_in(2) ? all.extents[1] - used : constant(i64, 0);
  return [=](const Value &f) { return all.at({number, first + f}); };
}

} // namespace heddle::fuzz
