// The tile operations of a tile kernel.
#include "Generator/Reducers.h"
#include "Generator/Tiles.h"

namespace heddle::fuzz {

using Kind = Parameter::Kind;

/// A box of a new argument, which is this block's and this iteration's own. It may overhang.
Generator::Tiles::Window Generator::Tiles::window(Dice dice, Kind kind, DType type,
                                                  const Lengths &lengths) {
  Shape shape;
  Values origin, extents;
  for (const Counter &counter : g_.counters_) {
    if (counter.domain.most == 1 && !dice["unit"].one_in(4)) continue;
    shape.dimensions.push_back({counter.domain});
    origin.push_back(counter.position);
    extents.push_back(constant(i64, 1));
  }
  for (size_t d = 0; d < lengths.size(); ++d) {
    Dice own = dice[d];
    Feature form = g_.choose(own["form"], {{Feature::Exact, 8},
                                           {Feature::Inside, 2},
                                           {Feature::Overhangs, 2},
                                           {Feature::MayOverhang, 2}});
    int64_t shift = form == Feature::Exact ? 0 : own["shift"].pick({0, 1, 4, 3, 8});
    Dimension dimension{{Domain::Kind::Constant, lengths[d] + shift}};
    Value first = constant(i64, shift);
    if (form == Feature::Overhangs) {
      dimension.domain.most = std::max<int64_t>(lengths[d] - own["less"].below(4), 1);
      if (own["before"].one_in(2)) first = -first;
    }
    if (form == Feature::MayOverhang) {
      dimension = {g_.short_.most < 10 ? g_.short_ : g_.small_, 1, lengths[d] - 1};
      first = (g_.extent_of(g_.long_) & own["mask"].pick({0, 1, 4})) - own["before"].one_in(4) * 1;
    }
    shape.dimensions.push_back(dimension);
    origin.push_back(first);
    extents.push_back(constant(i64, lengths[d]));
  }
  return {g_.declare(dice, kind, type, shape).buffer.tile(origin, extents),
          int(origin.size() - lengths.size())};
}

void Generator::Tiles::copy_in(Dice dice, const Sheet &sheet) {
  DType type = dice["converts"].one_in(4) ? g_.some_type(dice["from"]) : sheet.buffer.dtype();
  CopyOptions options;
  if (dice["padded"].one_in(2)) options.pad.emplace(g_.expression(dice["pad"], type, 0));
  b_.copy(window(dice["window"], Kind::Input, type, sheet.shape).tile, sheet.whole(), options);
  is_fenced_ = true;
}

void Generator::Tiles::copy_out(Dice dice, const Sheet &sheet) {
  DType type = dice["converts"].one_in(6) ? g_.some_type(dice["to"]) : sheet.buffer.dtype();
  b_.copy(sheet.whole(), window(dice["window"], Kind::Output, type, sheet.shape).tile);
  is_fenced_ = true;
}

/// The boxes match in their last dimensions, and have extents of 1 in the others.
void Generator::Tiles::copy_between(Dice dice, const Sheet &from, const Sheet &to) {
  Lengths read(from.shape.size(), 1), written(to.shape.size(), 1);
  for (size_t d = 1; d <= std::min(read.size(), written.size()); ++d) {
    size_t r = read.size() - d, w = written.size() - d;
    int64_t most = std::min(from.shape[r], to.shape[w]);
    read[r] = written[w] = dice["all"][d].one_in(2) ? most : dice["length"][d].between(1, most);
  }
  b_.copy(from.part(dice["from"], read), to.part(dice["to"], written));
  is_fenced_ = true;
}

void Generator::Tiles::fill_part(Dice dice, const Sheet &sheet) {
  Lengths lengths;
  for (int64_t length : sheet.shape) lengths.push_back(dice[lengths.size()].between(1, length));
  b_.fill(sheet.part(dice["box"], lengths), g_.expression(dice["value"], sheet.buffer.dtype(), 1));
  is_fenced_ = true;
}

void Generator::Tiles::reduce(Dice dice, const Sheet &given) {
  if (given.shape.empty()) return;
  DType type = given.buffer.dtype();
  Feature how = g_.some_reduction(dice["how"], type);
  int dim = dice["last"].one_in(2) ? int(given.shape.size()) - 1
                                   : int(dice["dim"].below(std::ssize(given.shape)));

  const Sheet *source = &given;
  if (how == Feature::Product || (how == Feature::Sum && is_float(type))) {
    source = &sheets_.emplace_back(allocate(dice["terms"], type, given.shape));
    for_each(dice["terms"], given.shape, true, [&](const Indices &indices) {
      Values at = values_of(indices);
      source->at(at) = g_.order_free(dice["term"], how, given.at(at), at[dim]);
    });
  }

  Lengths shape = given.shape;
  if (dice["keeps"].one_in(4))
    shape[dim] = 1;
  else
    shape.erase(shape.begin() + dim);
  Sheet result =
      allocate(dice, dice["converts"].one_in(6) ? g_.some_type(dice["to"]) : type, shape);
  // Terms that need no preparing may come straight from an argument, and so may overhang.
  auto [from, first_dim] = source == &given && dice["direct"].one_in(3)
                               ? window(dice["window"], Kind::Input, type, given.shape)
                               : Window{source->whole(), source->block.has_value()};
  ReduceOptions options{.dim = first_dim + dim};
  // The builder refuses to widen the total of a Reducer that adds narrow integers.
  bool may_widen = how == Feature::Sum && is_integer(type) && result.buffer.dtype() != type;
  if (!may_widen && g_.takes_own_reducer(dice))
    b_.reduce(OwnReducer(how, type, false), from, result.whole(), options);
  else
    b_.reduce(combiner_of(how), from, result.whole(), options);
  sheets_.push_back(std::move(result));
  is_fenced_ = true;
}

void Generator::Tiles::for_each(Dice dice, const Lengths &shape, bool is_whole,
                                const std::function<void(const Indices &)> &body) {
  Values extents;
  for (int64_t length : shape) {
    Dice own = dice["extent"][extents.size()];
    Value whole = constant(i64, length);
    extents.push_back(is_whole || !own["shorter"].one_in(4) ? whole
                      : own["computed"].one_in(2)           ? min(whole, g_.extent_of(g_.long_))
                                                            : whole - 1);
  }
  if (shape.empty()) extents.push_back(constant(i64, 1));

  for_each_of(extents, [&](const Values &places) {
    Frame frame(g_);
    Indices indices;
    for (size_t d = 0; d < shape.size(); ++d) {
      enter(dice["index"][d], places[d], shape[d]);
      g_.counters_.back().takes_jumps = true;
      indices.push_back({places[d], shape[d]});
    }
    body(indices);
  });
}

void Generator::Tiles::for_each_of(const Values &extents,
                                   const std::function<void(const Values &)> &run) {
  if (extents.size() == 1) b_.for_each(extents, [&](Value i) { run({i}); });
  if (extents.size() == 2) b_.for_each(extents, [&](Value i, Value j) { run({i, j}); });
  if (extents.size() == 3) b_.for_each(extents, [&](Value i, Value j, Value k) { run({i, j, k}); });
  is_fenced_ = true;
}

/// `size` ordinary statements come first, and may skip the store.
void Generator::Tiles::compute(Dice dice, const Sheet &sheet, bool is_new, int size) {
  DType type = sheet.buffer.dtype();
  for_each(dice, sheet.shape, is_new, [&](const Indices &indices) {
    Values at = values_of(indices);
    if (size > 0) {
      g_.remember(dice["own"], sheet.at(at));
      g_.block(dice["statements"], size);
    }
    Value value = combination(dice["value"], type, indices, &sheet);
    if (int64_t length = dice["along"].pick(lengths_);
        g_.work() * length <= 4 * max_work && dice["reduces"].one_in(3)) {
      g_.coverage_.count(Feature::ReduceInForEach);
      Value end = constant(i64, length);
      if (dice["shorter"].one_in(4)) end = min(end, g_.extent_of(g_.long_));
      Value total = g_.reduce(dice["reduce"], type, constant(i64, 0), end, Loop::Vectorize,
                              constant(i64, 0), [&](const Value &k) {
                                Frame frame(g_);
                                enter(dice["k"], k, length);
                                Indices more = indices;
                                more.push_back({k, length});
                                return combination(dice["term"], type, more, &sheet);
                              });
      value = dice["alone"].one_in(2) ? total : type == boolean ? total ^ value : total + value;
    }
    if (is_new)
      sheet.at(at) = value;
    else
      assign_to(dice, sheet.at(at), value, g_.coverage_);
  });
}

Value Generator::Tiles::combination(Dice dice, DType type, const Indices &indices,
                                    const Sheet *but) {
  Value value = g_.expression(dice["base"], type, dice["depth"].pick({0, 0, 1, 2}));
  for (int k = dice["count"].pick({0, 1, 1, 1, 2}); k > 0; --k)
    if (const Sheet *sheet = some_sheet(dice[k]["sheet"], but)) {
      Value term = g_.adapt(element(dice[k], *sheet, indices), type);
      value = type == boolean ? value ^ term : term * 3 + value;
    }
  return value;
}

/// Mostly at the indices as they are, which lets a fragment stay in registers.
Value Generator::Tiles::element(Dice dice, const Sheet &sheet, const Indices &indices) {
  std::vector<const Index *> left;
  for (const Index &index : indices) left.push_back(&index);
  Values at;
  for (int64_t length : sheet.shape) {
    Dice own = dice[at.size()];
    auto match = std::ranges::find(left, length, &Index::length);
    if (match == left.end() || own["other"].one_in(12)) {
      Value any = indices.empty() ? constant(i64, 0) : own["index"].pick(indices).value;
      at.push_back((any + own["by"].below(length)) % length);
    } else {
      at.push_back((*match)->value);
      left.erase(match);
    }
  }
  return sheet.at(at);
}

} // namespace heddle::fuzz
